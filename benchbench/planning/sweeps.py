"""The cases to be measured, grouped by scenario."""

from dataclasses import dataclass

from ..options.values import Threads
from ..runtimes.spec import Contender
from ..scenario.cases import Case


@dataclass(frozen=True)
class PlannedCase:
    case: Case
    threads: Threads  # as asked
    size: int  # the bytes that one runtime must hold
    cost_s: float  # estimated for each runtime, the same on every machine


@dataclass(frozen=True)
class Sweep:
    """Cases of one scenario that are measured together, on one machine."""

    scenario: str
    contenders: list[Contender]
    cases: list[PlannedCase]
