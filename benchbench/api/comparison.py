"""What `compare` returns."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..common import exit_status
from ..common.enums import Metric, Outcome, Verdict, Word
from ..common.writing import Folder
from ..options.values import PathLike, listed
from ..reporting.changes import Changes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Changes):
    def exit_status(self, strict: bool = False) -> int:
        return exit_status.status_for(self.outcomes(), strict=strict, partial=self.is_unanswered)

    @property
    def is_unanswered(self) -> bool:
        is_open = Verdict.INCONCLUSIVE in self.counts() and not any(one.ratio for one in self.changes)
        return self.is_partial or bool(self.large_doubts) or (is_open and self.metric != Metric.TIME)

    def outcomes(self) -> list[Word]:
        """A failing case counts as it did for `run`. A wrong output that was timed decides nothing."""
        found: list[Word] = [*self.counts()]
        found += [one.status for one in self.changes if one.verdict == Verdict.FAILING and one.status]
        if not any(one.ratio for one in self.changes):
            found.append(Outcome.NOTHING_COMPARED)
        return found + [Verdict.INCONCLUSIVE for one in self.changes if one.has_wrong_output]

    def figures(self) -> dict[str, "Figure"]:
        from ..reporting.plots import over_time

        return {name: draw() for name, draw in over_time.comparison_plots(self).items()}

    def save_plots(
        self, folder: PathLike, formats: str | Iterable[str] = "png", force: bool = False
    ) -> list[Path]:
        from ..reporting.plots import files, over_time

        return files.save(over_time.comparison_plots(self), Folder(folder, force), listed(formats))
