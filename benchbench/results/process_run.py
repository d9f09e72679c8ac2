"""Defines the record of what one worker process found for one case.

`cells.py` flattens it into the columns of a results file.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from ..common import hiding
from ..common.axes import Axes, point
from ..common.enums import RowFlag, Status
from .code_profile import CodeProfile
from .columns import OF_SAMPLE

SAMPLE = np.dtype(list(OF_SAMPLE.items()))
NO_CHANGES = "it has the same nodes and the same weights"  # a value of `Work.variant_changes`
_NO_SAMPLES = np.empty(0, SAMPLE)


class ProfiledNode(TypedDict):
    """A node of the model, as a runtime's profiler timed it."""

    name: str
    op: str
    seconds: float
    kernel: NotRequired[str]
    shapes: NotRequired[str]  # of its inputs
    share: NotRequired[float]  # of a call under the profiler


class MadeUp(TypedDict):
    """An input that the user gave no values for."""

    name: str
    dtype: str
    shape: list[int]
    fed: str  # its values, in words
    decides: str | None  # such as "a trip count", if they may decide how much work is done
    flag: str  # what follows --input to set it


class WrongRows(TypedDict):
    """The rows in which an export differs from its original."""

    count: int
    total: int
    first: list[int]  # a few of their numbers, counted from 0


class LayerTally(TypedDict):
    """The nodes of a model that was cut into layers."""

    working: int
    idle: int  # views, arithmetic on shapes, and constants. They are not timed
    uncut: int  # of the working ones: those that take or give a sequence or a map
    may_exceed_cache: NotRequired[bool]  # the model is larger than the CPU's caches, or their size is unknown


class Reported(NamedTuple):
    """The settings that a runtime reports of itself and that benchbench acts on."""

    version: object = None
    threads: object = None
    streams: object = 1
    called_from: object = None  # "C" for a kernel
    prebuilt: object = False
    io_binding: object = False
    fell_back: object = False  # a node did not run on the kernels that the runtime's name stands for
    provider_nodes: object = None  # how many nodes its provider took, and how many there are
    untimed: object = None  # the part of the model that benchbench runs for it
    no_effect: object = None  # why one of its options did nothing
    remark: object = None


@dataclass(slots=True)
class Setup:
    """The build of a runtime that ran, with its threads, CPUs and settings."""

    threads: int | None = None
    callers: int | None = None
    cpus: int | None = None
    settings: dict[str, object] = field(default_factory=dict)  # as the runtime read them back
    build: str | None = None  # a hash of the code that the runtime loaded
    earlier_build_of: str | None = None  # the label of the runtime whose earlier build this is
    alone_of: str | None = None  # the label of the runtime that mixes shapes, where this is it on one shape
    cold_cache_bytes: int | None = None  # the size of the caches that were emptied, if its calls were cold

    @property
    def cache(self) -> str:
        return "warm" if self.cold_cache_bytes is None else "cold"

    @property
    def reported(self) -> Reported:
        return Reported(**{name: value for name, value in self.settings.items() if name in Reported._fields})


@dataclass(slots=True)
class WorkRecord:
    """The work that one call does, and the machine's measured limits for such work."""

    fingerprint: str | None = None  # a hash of the model and the inputs
    text_fingerprint: str | None = None  # a token for the text that was typed, of which that has only lengths
    variant: str | None = None  # the file that runs in place of the scenario's model
    variant_changes: str | None = None  # what that file differs in
    made_up: list[MadeUp] = field(default_factory=list)
    layer_count: int | None = None  # of a layer: how often the model has it
    layer_tally: LayerTally | None = None  # of a whole model, beside its layers
    denormals_in: str | None = None  # "weights", "inputs", or both
    rows: int | None = None  # of the first input
    elements: int | None = None
    bytes: int | None = None
    flops: int | None = None
    working_set_bytes: int | None = None
    roof_bytes_per_s: float | None = None
    roof_flops_per_s: float | None = None

    def is_like(self, other: "WorkRecord") -> bool:
        """Tell whether both have the same model and inputs, as far as their hashes can show."""
        has_same_text = hiding.may_be_equal(self.text_fingerprint, other.text_fingerprint)
        return self.fingerprint == other.fingerprint and has_same_text


@dataclass(slots=True)
class CheckRecord:
    """The result of comparing a process's outputs with the expected ones."""

    against: str | None = None
    disputed_by: str | None = None
    max_error: float | None = None
    relative_error: float | None = None
    cosine: float | None = None
    label_agreement: float | None = None
    max_ulp: float | None = None  # for an elementwise operator
    out_of_range: int | None = None  # its results that the function never takes
    wrong_rows: WrongRows | None = None


@dataclass(slots=True)
class LoadRecord:
    seconds: float | None = None
    first_call_s: float | None = None
    memory_bytes: int | None = None  # the peak that those two added


@dataclass(slots=True)
class Timing:
    """The way in which a process's samples were taken, and the time that this took."""

    calls: int | None = None  # in a sample
    warm_up_s: float | None = None  # before each turn's samples
    includes_collect: bool | None = None  # reading the outputs was timed too
    wall_s: float = 0.0  # its share of the run's
    calling_s: float | None = None  # in the runtime's calls, timed or not


@dataclass(slots=True)
class UsageRecord:
    """The CPU time and memory that a process used."""

    calls_per_s: float | None = None  # by all its callers
    busy_cpus: float | None = None
    call_cpu_s: float | None = None
    idle_cpu_s: float | None = None  # after its last call
    cpu_wait_share: float | None = None
    memory_growth_bytes: int | None = None  # for each round of mixed shapes


@dataclass(slots=True, eq=False)
class ProcessRun:
    scenario: str
    case: str
    runtime: str
    machine: str
    axes: Axes
    status: Status = Status.OK
    reason: str = ""
    full_reason: str = ""  # it may quote the user's data, so it is never saved
    pass_: int = 0
    process: int | None = None
    samples: np.ndarray = field(default_factory=lambda: _NO_SAMPLES)  # of the type SAMPLE
    flags: set[RowFlag] = field(default_factory=set)
    setup: Setup = field(default_factory=Setup)
    work: WorkRecord = field(default_factory=WorkRecord)
    check: CheckRecord = field(default_factory=CheckRecord)
    load: LoadRecord = field(default_factory=LoadRecord)
    timing: Timing = field(default_factory=Timing)
    usage: UsageRecord = field(default_factory=UsageRecord)
    profile: list[ProfiledNode] = field(default_factory=list)
    code_profile: CodeProfile | None = None

    @property
    def key(self) -> tuple[str, str, str, str, int]:
        return self.scenario, self.case, self.machine, self.runtime, self.pass_

    @property
    def point(self) -> str:
        """Return a key that is the same for equal axis values, whatever their order."""
        return point(self.axes)

    @property
    def is_native(self) -> bool:
        """Tell whether the runtime is a native kernel, which is called from C."""
        return self.setup.reported.called_from == "C"

    @property
    def serves(self) -> str | None:
        """Return the label of the runtime that this one was measured to be compared with.

        It is None for a runtime with a row of its own.
        """
        return self.setup.earlier_build_of or self.setup.alone_of

    @property
    def timed_s(self) -> float:
        return float(self.samples["seconds"].sum()) * (self.timing.calls or 0)


def worst(process_runs: list[ProcessRun]) -> ProcessRun:
    """Return the process run with the worst status."""
    return max(process_runs, key=lambda process_run: list(Status).index(process_run.status))
