"""What `compare` returns."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from .. import exit_status
from ..enums import Verdict, Word
from ..options.values import PathLike, listed
from ..reporting.changes import Changes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Changes):
    def exit_status(self, strict: bool = False) -> int:
        return exit_status.of(self.outcomes(), strict=strict)

    def outcomes(self) -> list[Word]:
        """A failing case counts as it did for `run`. A wrong output that was timed decides nothing."""
        found: list[Word] = [*self.counts()]
        found += [one.status for one in self.changes if one.verdict == Verdict.FAILING and one.status]
        return found + [Verdict.INCONCLUSIVE for one in self.changes if one.has_wrong_output]

    def figures(self) -> dict[str, "Figure"]:
        from ..reporting.plots import drawings

        return {name: draw() for name, draw in drawings.of_comparison(self).items()}

    def save_plots(self, folder: PathLike, formats: str | Iterable[str] = "png") -> list[Path]:
        from ..reporting.plots import drawings, files

        return files.save(drawings.of_comparison(self), Path(os.path.expanduser(folder)), listed(formats))
