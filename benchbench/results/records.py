"""What a results file holds: visits, and a footer that describes them."""

import functools
import json
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

import numpy as np
from pydantic import BaseModel, ConfigDict

from ..axes import Axes, point
from ..enums import Goal, Metric, RowFlag, Status
from .columns import OF_SAMPLE, OF_VISIT

FORMAT_VERSION = 7
SAMPLE = np.dtype(list(OF_SAMPLE.items()))
_NO_SAMPLES = np.empty(0, SAMPLE)


class Node(TypedDict):
    """One that a runtime's profiler saw."""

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


@functools.lru_cache(maxsize=256)
def _axes(text: str) -> tuple[Axes, str]:
    axes = json.loads(text)
    return axes, point(axes)


@dataclass(slots=True, eq=False)
class Visit:
    """One case in one worker process. The fields are the columns of the same names."""

    scenario: str
    case: str
    runtime: str
    machine: str
    axis_values: str
    status: Status = Status.OK
    reason: str = ""
    process: int | None = None
    pass_: int = 0
    calls: int | None = None
    fingerprint: str | None = None
    thread_count: int | None = None
    runtime_settings: str | None = None
    checked_against: str | None = None
    max_error: float | None = None
    load_s: float | None = None
    first_call_s: float | None = None
    memory_bytes: int | None = None
    visit_s: float = 0.0
    work_elements: int | None = None
    work_bytes: int | None = None
    work_flops: int | None = None
    working_set_bytes: int | None = None
    roof_bytes_per_s: float | None = None
    roof_flops_per_s: float | None = None
    node_profile: str | None = None
    settle_s: float | None = None
    calling_s: float | None = None
    build_hash: str | None = None
    earlier_build_of: str | None = None  # the label of the runtime whose earlier build this is
    relative_error: float | None = None
    cosine: float | None = None
    disputed_by: str | None = None
    variant: str | None = None
    made_up_inputs: str | None = None
    row_flags: str | None = None
    times_collect: bool | None = None
    caller_count: int | None = None
    cpu_count: int | None = None
    calls_per_s: float | None = None
    busy_cpus: float | None = None
    idle_cpu_s: float | None = None
    alone_of: str | None = None  # the label of the runtime that mixes shapes, where this is it on one shape
    memory_growth_bytes: int | None = None
    cpu_wait_share: float | None = None
    call_cpu_s: float | None = None
    denormals_in: str | None = None  # "weights", "inputs", or both
    full_reason: str = ""  # it may quote the user's data, so it is no column
    samples: np.ndarray = field(default_factory=lambda: _NO_SAMPLES)  # of the type SAMPLE

    @property
    def key(self) -> tuple[str, str, str, str, int]:
        return self.scenario, self.case, self.machine, self.runtime, self.pass_

    @property
    def axes(self) -> Axes:
        return _axes(self.axis_values)[0]

    @property
    def point(self) -> str:
        return _axes(self.axis_values)[1]

    @property
    def serves(self) -> str | None:
        """The label of the runtime for whose sake it was measured, if it has no row of its own."""
        return self.earlier_build_of if self.earlier_build_of else self.alone_of

    @property
    def timed_s(self) -> float:
        return float(self.samples["seconds"].sum()) * self.calls if self.calls else 0.0

    @property
    def settings(self) -> dict[str, object]:
        """What the runtime read back."""
        return json.loads(self.runtime_settings) if self.runtime_settings else {}

    @property
    def profile(self) -> list[Node]:
        return json.loads(self.node_profile) if self.node_profile else []

    @property
    def made_up(self) -> list[MadeUp]:
        return json.loads(self.made_up_inputs) if self.made_up_inputs else []

    @property
    def flags(self) -> set[RowFlag]:
        return {RowFlag(word) for word in self.row_flags.split(",")} if self.row_flags else set()

    def add_flags(self, flags: set[RowFlag]) -> None:
        if flags:
            self.row_flags = ",".join(sorted(self.flags | flags))

    def cells(self) -> dict[str, object]:
        return {name: getattr(self, "pass_" if name == "pass" else name) for name in OF_VISIT}

    @classmethod
    def from_cells(cls, cells: dict[str, Any], samples: np.ndarray) -> "Visit":
        fields = {"pass_" if name == "pass" else name: cell for name, cell in cells.items()}
        fields["status"] = Status(fields["status"])
        return cls(**fields, samples=samples)


def worst(visits: list[Visit]) -> Visit:
    """The visit whose status stands for them all."""
    return max(visits, key=lambda visit: list(Status).index(visit.status))


class Record(BaseModel):
    """Part of the footer. What is typed `Any` is JSON that a user or a runtime gave."""

    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="strings")


class Claim(Record):
    """A gate, with `limit` as a speedup, in seconds, or in calls each second."""

    runtime: str
    where: dict[str, list[Any]]
    kind: str
    limit: float

    @property
    def percentile(self) -> str | None:
        """Such as p95, if it bounds a latency."""
        return self.kind.removeprefix("max_") if self.kind.startswith("max_p") else None

    @property
    def is_of_speedup(self) -> bool:
        return self.kind.endswith("_speedup")


class ScenarioRecord(Record):
    text: str
    description: str = ""
    runtimes: dict[str, str]  # label -> spec. The first is the baseline
    axes: dict[str, list[Any]]  # every value, in the sweep's order
    cases: int
    digest: str  # of the cases, and of the user's files that they read
    settings: dict[str, Any] = {}
    plot: dict[str, str] = {}
    gates: list[Claim] = []

    @property
    def baseline(self) -> str:
        return next(iter(self.runtimes))

    @property
    def speedup_metric(self) -> Metric:
        """Among callers that queue unfairly, the median is that of the lucky ones."""
        if goal := self.settings.get("goal"):
            return Goal(goal).metric
        return Metric.THROUGHPUT if self.settings.get("callers") else Metric.TIME

    @property
    def times_wrong_outputs(self) -> bool:
        return self.settings.get("check") == "warn"

    @property
    def is_of_tune(self) -> bool:
        return "max_p95_s" in self.settings

    @property
    def is_latency(self) -> bool:
        return bool(self.settings.get("latency") or self.settings.get("callers"))


class CodeRecord(Record):
    """What one runtime was asked for, and the code that it loaded."""

    options: dict[str, str] = {}
    releases: dict[str, str] = {}  # published packages, with their versions
    files: dict[
        str, str
    ] = {}  # the rest, with their hashes. A key is a name, a slash, and a hash of the folder

    def conflicts(self, other: "CodeRecord") -> list[str]:
        """The names of the packages and files that both have, and that differ."""
        ours, theirs = self.releases | self.files, other.releases | other.files
        return [key.split("/")[0] for key, value in theirs.items() if ours.get(key, value) != value]

    def conflicts_anywhere(self, other: "CodeRecord") -> list[str]:
        """As `conflicts`, whichever folders the files are in."""
        ours, theirs = (
            {(key.split("/")[0], value) for key, value in (one.releases | one.files).items()}
            for one in (self, other)
        )
        return sorted({name for name, _ in ours - theirs} & {name for name, _ in theirs - ours})

    def add(self, other: "CodeRecord") -> None:
        self.options = other.options
        self.releases |= other.releases
        self.files |= other.files


class MachineRecord(Record):
    name: str
    cpu: str
    python: str  # of the process that ran the noise probe
    numpy: str
    details: dict[str, Any] = {}
    environment: dict[str, str] = {}
    runtimes: dict[str, dict[str, dict[str, Any]]] = {}  # scenario -> label -> versions and settings
    code: dict[str, dict[str, CodeRecord]] = {}  # by scenario and label
    throttled_s: float = 0.0

    def facts(self, scenario: str, label: str) -> dict[str, Any]:
        """What is known of one runtime."""
        return self.runtimes.get(scenario, {}).get(label, {})

    def code_of(self, scenario: str, label: str) -> CodeRecord:
        return self.code.get(scenario, {}).get(label, CodeRecord())

    def changed_code(self, other: "MachineRecord") -> tuple[str, list[str]] | None:
        """The first runtime whose code is not the same in both, with the names of what differs."""
        for scenario, runtimes in other.code.items():
            for label, code in runtimes.items():
                if names := self.code_of(scenario, label).conflicts(code):
                    return label, names
        return None


class Footer(Record):
    format_version: int = FORMAT_VERSION
    benchbench: str
    created: str
    command: str = ""
    tag: str | None = None
    warmed_up: bool = True  # before each turn's samples
    partial: bool = False
    journal: str | None = None  # the first line of the journal that continues this file
    cut_short: bool | None = None  # in a merged file: whether it is partial for more than its missing shards
    shards: list[int] = []
    shard_count: int | None = None
    scenarios: dict[str, ScenarioRecord] = {}
    machines: dict[str, MachineRecord] = {}

    @property
    def missing_shards(self) -> list[int]:
        numbers = range(1, self.shard_count + 1) if self.shard_count else []
        return [number for number in numbers if number not in self.shards]


@dataclass
class Recording:
    footer: Footer
    visits: list[Visit] = field(default_factory=list)

    def put(self, visits: list[Visit]) -> None:
        """Add them. A visit is saved as it grows, so each takes the place of any earlier state of itself."""
        self.visits = list({visit.key: visit for visit in (*self.visits, *visits)}.values())
