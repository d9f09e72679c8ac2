"""The cases to be measured, grouped by scenario, and their split into shards."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

from ..runtimes.spec import Contender
from ..scenario.cases import Case

BASE_COST_S = 0.6  # of the smallest case


@dataclass(frozen=True)
class PlannedCase:
    case: Case
    threads: int | str  # as asked
    size: int  # the bytes that one runtime must hold
    cost: float  # estimated seconds for each runtime, the same on every machine


@dataclass(frozen=True)
class Sweep:
    """Cases of one scenario that are measured together, on one machine."""

    scenario: str
    contenders: list[Contender]
    cases: list[PlannedCase]


def by_scenario(cases: list[PlannedCase], contenders: dict[str, list[Contender]]) -> list[Sweep]:
    groups: dict[str, list[PlannedCase]] = defaultdict(list)
    for planned in cases:
        groups[planned.case.scenario].append(planned)
    return [Sweep(scenario, contenders[scenario], own) for scenario, own in groups.items()]


def shard(
    cases: list[PlannedCase], contenders: dict[str, list[Contender]], number: int, total: int
) -> list[PlannedCase]:
    """Shard `number` of `total`, from 1. The dearest case goes first, to the lightest shard."""
    costs = [planned.cost * len(contenders[planned.case.scenario]) for planned in cases]
    loads = [(0.0, k) for k in range(1, min(total, len(cases)) + 1)]
    mine = []
    for index in sorted(range(len(cases)), key=lambda at: -costs[at]):
        load, lightest = loads[0]
        heapq.heapreplace(loads, (load + costs[index], lightest))
        if lightest == number:
            mine.append(index)
    return [cases[index] for index in sorted(mine)]
