"""The outcome of `compare`."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..results.records import Footer
from ..stats.verdicts import AGAINST, VERDICTS, Change

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    notes: list[str]  # what a reader should know before trusting it
    threshold: float
    metric: str
    old: str  # what to call each side
    new: str
    footers: list[Footer] = field(repr=False)
    basis: str = ""  # why a ratio need not be the quotient of the two figures beside it

    def counts(self) -> dict[str, int]:
        """How many changes have each verdict, the worst first."""
        found = Counter(change.verdict for change in self.changes)
        return {verdict: found[verdict] for verdict in VERDICTS if found[verdict]}

    def exit_status(self, strict: bool = False) -> int:
        counts = self.counts()
        return 1 if counts.keys() & set(AGAINST) else 3 if strict and "inconclusive" in counts else 0

    def render(self, format: str = "table") -> str:
        from ..reporting import changes

        return changes.render(self, format)

    def figures(self) -> dict[str, "Figure"]:
        from ..reporting import plots

        return {name: draw() for name, draw in plots.of_comparison(self).items()}
