"""How much of a sweep is done, for the progress bar."""

from ..results.records import Visit
from ..runtimes.spec import present
from .blocks import BASE_COST_S, Block
from .effort import Effort


class Forecast:
    def __init__(self, blocks: list[Block], effort: Effort) -> None:
        self._costs = [
            sum(item.cost - BASE_COST_S + effort.share for item in block.items)
            * max(1, present(block.contenders))
            for block in blocks
        ]
        self._spent = [0.0] * len(blocks)
        self._least = [0.0] * len(blocks)

    def done(self, block: int, visits: list[Visit]) -> float:
        """The share that is done after these visits. A block with a slow first pass outlasts its budget."""
        seconds = sum(visit.visit_s for visit in visits)
        self._spent[block] += seconds
        if visits and not visits[0].pass_:
            self._least[block] += seconds * Effort.passes_at(seconds)
        done = sum(self._spent)
        left = max(self._costs[block], self._least[block]) - self._spent[block]
        return done / (done + max(left, 0.03 * self._costs[block]) + sum(self._costs[block + 1 :]))
