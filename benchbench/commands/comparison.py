"""Defines `Comparison`, which `compare` returns."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.writing import Folder
from ..options.values import PathLike, listed
from ..reporting.reports.changes import Changes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Changes):
    def exit_status(self, strict: bool = False) -> int:
        return self.conclusion.judged(strict).exit_status

    def figures(self) -> dict[str, "Figure"]:
        from ..reporting.plots import over_time

        return {name: draw() for name, draw in over_time.comparison_plots(self).items()}

    def save_plots(
        self, folder: PathLike, formats: str | Iterable[str] = "png", force: bool = False
    ) -> list[Path]:
        from ..reporting.plots import files, over_time

        return files.save(over_time.comparison_plots(self), Folder(folder, force), listed(formats))
