"""Defines the cases to be measured, grouped by scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..common.enums import Metric
from ..options.values import Threads
from ..runtimes.runtime_spec import RuntimeSpec
from ..scenario.cases import Case


@dataclass(frozen=True)
class PlannedCase:
    case: Case
    threads: Threads  # as asked
    size: int  # the bytes that one runtime must hold
    cost_s: float  # estimated for each runtime, the same on every machine
    text_inputs: frozenset[str] = frozenset()  # the names of the inputs that take strings
    others: tuple[Case, ...] = ()  # whose shapes its model takes between two of its own calls
    labels: frozenset[str] | None = None  # of the runtimes that run it. None: all
    original: RuntimeSpec | None = None  # whose outputs are the expected ones, even where it is not raced
    most_threads: int = 0  # of the runtimes that have their own
    profiles_code: bool = True  # under --profile, beside its nodes

    def is_run_by(self, runtime: RuntimeSpec) -> bool:
        is_needless = runtime.alone_of is not None and not self.others
        return not is_needless and (self.labels is None or runtime.label in self.labels)


@dataclass(frozen=True)
class Race:
    """Two runtimes whose ratio is to be told from a threshold. Measuring goes on while that is close."""

    old: str  # labels
    new: str
    threshold: float
    metric: Metric = Metric.TIME
    cases: frozenset[tuple[str, str]] | None = None  # each with its scenario. None: all

    def is_in(self, scenario: str, case: str) -> bool:
        return self.cases is None or (scenario, case) in self.cases


@dataclass(frozen=True)
class EarlierBuild:
    """An earlier build of a runtime.

    It joins those cases in which the runtime now has another build or other options, and a commit joins all.
    """

    runtime: RuntimeSpec
    of: str  # that runtime's label
    cases: set[str]  # by name
    warm_ups_s: dict[str, float] = field(default_factory=dict)  # by case: what was enough in its own run
    has_other_options: bool = False  # than the runtime has now

    def joins(self, case: str, loaded: Mapping[str, str | None]) -> bool:
        """Tell whether this build is raced in a case.

        `loaded` has the hash of each runtime's build there, by label.
        """
        differs = self.of in loaded and (loaded[self.of] != self.runtime.build or self.has_other_options)
        return case in self.cases and (differs or self.runtime.checkout is not None)


@dataclass(frozen=True)
class Sweep:
    """Cases of one scenario that are measured together, on one machine."""

    scenario: str
    runtimes: list[RuntimeSpec]
    cases: list[PlannedCase]
    earlier_builds: list[EarlierBuild] = field(default_factory=list)
    races: list[Race] = field(default_factory=list)
    has_gates: bool = False

    @property
    def all_runtimes(self) -> list[RuntimeSpec]:
        return [*self.runtimes, *(build.runtime for build in self.earlier_builds)]
