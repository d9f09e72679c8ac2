"""What `compare` returns."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from .. import exit_status
from ..options.values import PathLike, listed
from ..reporting.changes import Changes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Changes):
    def exit_status(self, strict: bool = False) -> int:
        return exit_status.of(self.counts(), strict=strict)

    def figures(self) -> dict[str, "Figure"]:
        from ..reporting.plots import drawings

        return {name: draw() for name, draw in drawings.of_comparison(self).items()}

    def save_plots(self, folder: PathLike, formats: str | Iterable[str] = "png") -> list[Path]:
        from ..reporting.plots import drawings, files

        return files.save(drawings.of_comparison(self), Path(folder), listed(formats))
