"""A sweep cut into blocks: cases that share their workers, and are built and measured together."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

from ..runtimes.spec import Contender
from ..scenario.cases import Case

MOST_CASES = 32
MOST_BYTES = 1 << 30
BASE_COST_S = 0.6  # of the smallest case


@dataclass(frozen=True)
class Item:
    case: Case
    threads: int | str  # as asked
    size: int  # the bytes that one runtime must hold
    cost: float  # estimated seconds for each runtime, the same on every machine


@dataclass(frozen=True)
class Block:
    scenario: str
    threads: int | str
    contenders: list[Contender]
    items: list[Item]

    @property
    def size(self) -> int:
        return sum(item.size for item in self.items)


def cut(items: list[Item], contenders: dict[str, list[Contender]], most: int = MOST_CASES) -> list[Block]:
    """`contenders` are by scenario. Blocks are of even length, within a bound on their bytes."""
    groups: dict[tuple[str, int | str], list[Item]] = defaultdict(list)
    for item in items:
        groups[item.case.scenario, item.threads].append(item)
    blocks: list[Block] = []
    for (scenario, threads), group in groups.items():
        length = -(-len(group) // -(-len(group) // most))
        for index, item in enumerate(group):
            if not index or len(blocks[-1].items) == length or blocks[-1].size + item.size > MOST_BYTES:
                blocks.append(Block(scenario, threads, contenders[scenario], []))
            blocks[-1].items.append(item)
    return blocks


def shard(items: list[Item], contenders: dict[str, list[Contender]], number: int, total: int) -> list[Item]:
    """Shard `number` of `total`, from 1. The dearest case goes first, to the lightest shard."""
    costs = [item.cost * len(contenders[item.case.scenario]) for item in items]
    loads = [(0.0, k) for k in range(1, min(total, len(items)) + 1)]
    mine = []
    for index in sorted(range(len(items)), key=lambda at: -costs[at]):
        load, k = loads[0]
        heapq.heapreplace(loads, (load + costs[index], k))
        mine += [index] * (k == number)
    return [items[index] for index in sorted(mine)]
