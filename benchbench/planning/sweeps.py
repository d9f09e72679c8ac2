"""The cases to be measured, grouped by scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..options.values import Threads
from ..runtimes.contender import Contender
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

    def is_run_by(self, contender: Contender) -> bool:
        is_needless = contender.alone_of is not None and not self.others
        return not is_needless and (self.labels is None or contender.label in self.labels)


@dataclass(frozen=True)
class EarlierBuild:
    """It joins those of its cases in which its runtime now loads another build."""

    contender: Contender
    of: str  # that runtime's label
    cases: set[str]  # by name
    threshold: float  # of the comparison that the race is for
    is_set_up_otherwise: bool = False  # then it joins even if the build is the same

    def joins(self, case: str, loaded: Mapping[str, str | None]) -> bool:
        """`loaded` has the hash of each runtime's build, by its label."""
        return (
            case in self.cases
            and self.of in loaded
            and (self.is_set_up_otherwise or loaded[self.of] != self.contender.build)
        )


@dataclass(frozen=True)
class Sweep:
    """Cases of one scenario that are measured together, on one machine."""

    scenario: str
    contenders: list[Contender]
    cases: list[PlannedCase]
    earlier_builds: list[EarlierBuild] = field(default_factory=list)
