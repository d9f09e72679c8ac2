"""Defines the figures of an estimate, a record for each concern.

Times are seconds per call. The ends of a figure's 95% interval follow it. None: there is no such figure.
"""

from dataclasses import dataclass, field

from ..common.enums import RowFlag
from ..results.code_profile import CodeProfile


@dataclass(frozen=True)
class CallOverhead:
    mostly_call_overhead: bool = False  # it sets a native kernel against a call from Python, on small work
    speedup_without_call: float | None = None  # the same race, less the empty call of the side in Python
    call_could_undo: bool = False  # the kernel is ahead, but not clearly so without that call


@dataclass(frozen=True)
class Conditions:
    baseline: str = ""
    machine: str = ""
    threads: int | None = None
    callers: int | None = None
    cache: str = "warm"  # or "cold"
    build: str | None = None  # a hash of the code that the runtime loaded
    guessed: list[str] = field(default_factory=list)  # the inputs whose made-up values may decide the work
    flags: list[RowFlag] = field(default_factory=list)  # why the time is not what it seems
    variant_changes: str | None = None  # what the model that `model=` names differs in
    empty_call_s: float | None = None  # the runtime's best time for a model that has next to no work


@dataclass(frozen=True)
class Sampling:
    mean_s: float | None = None  # of all its calls
    mean_low_s: float | None = None
    mean_high_s: float | None = None
    processes: int = 0
    samples: int = 0
    quiet_samples: int = 0
    disturbed: bool = False  # the time is noisy
    settle_s: float | None = None  # the warm-up after each wake
    settled: bool | None = None  # whether its time came to rest. None: not examined


@dataclass(frozen=True)
class Accuracy:
    checked_against: str | None = None
    disputed_by: str | None = None  # what gives other outputs, where nothing can say which are right
    max_error: float | None = None
    relative_error: float | None = None  # the norm of an output's error, over that of the expected output
    cosine: float | None = None  # the cosine similarity of those two outputs
    label_agreement: float | None = None  # of a classifier: the share of rows with the expected label
    max_ulp: float | None = None  # of an elementwise operator: its largest error, in units in the last place
    out_of_range: int | None = None  # and how many of its results the function never takes


@dataclass(frozen=True)
class Loading:
    load_s: float | None = None
    load_low_s: float | None = None
    load_high_s: float | None = None
    first_call_s: float | None = None
    first_call_low_s: float | None = None
    first_call_high_s: float | None = None
    memory_bytes: float | None = None


@dataclass(frozen=True)
class Rates:
    elements_per_s: float | None = None
    bytes_per_s: float | None = None
    flops_per_s: float | None = None
    roof_share: float | None = None
    roof: str | None = None  # "copy" or "matmul": the measured limit that it comes nearest to


@dataclass(frozen=True)
class Latency:
    p50_s: float | None = None
    p50_low_s: float | None = None
    p50_high_s: float | None = None
    p95_s: float | None = None
    p95_low_s: float | None = None
    p95_high_s: float | None = None
    p99_s: float | None = None
    p99_low_s: float | None = None
    p99_high_s: float | None = None


@dataclass(frozen=True)
class Throughput:
    calls_per_s: float | None = None  # by all callers together
    calls_per_s_low: float | None = None
    calls_per_s_high: float | None = None
    cpu_s: float | None = None  # of all the worker's threads, for each call
    cpu_low_s: float | None = None
    cpu_high_s: float | None = None
    idle_cpu_s: float | None = None  # that it burns after its last call


@dataclass(frozen=True)
class MixedShapes:
    mixed_ratio: float | None = None  # its time over `alone_s`
    mixed_low: float | None = None
    mixed_high: float | None = None
    alone_s: float | None = None  # its time in a model that takes no other shape
    memory_growth_bytes: float | None = None  # for each round of the shapes


@dataclass(frozen=True)
class LayerFigures:
    layer_count: int | None = None  # of a layer: how often the model has it
    layer_share: float | None = None  # on the baseline's row of a layer: its part of the whole model's time
    # The rest are on the rows of the whole model.
    covered_share: float | None = None  # the sum of this runtime's layers, over its time for the model
    estimated_s: float | None = None  # the baseline's time, had it this runtime's speed in the raced layers
    estimated_low_s: float | None = None
    estimated_high_s: float | None = None


@dataclass(frozen=True)
class Source:
    commit: str | None = None  # of the repository that holds the runtime's code
    code_profile: CodeProfile | None = None
