from pathlib import Path
from typing import Annotated, Any

import typer

import benchbench

from ..common.errors import BenchbenchError
from ..options.commands import CompareOptions, ForceFiles
from ..options.declaration import Flag
from . import console
from .flags import All, Format, PlotFormats, command


@command(CompareOptions)
def compare(
    strict: Annotated[bool, Flag("--strict", "End with exit 3 if a case is inconclusive.")] = False,
    format: Format = "table",
    all: All = False,
    output: Annotated[Path | None, Flag("-o --output", "Draw the changes here.", "DIR")] = None,
    plot_format: PlotFormats = None,
    force: ForceFiles = False,
    **options: Any,
) -> None:
    """Compare two results files, or two runtimes of one."""
    if plot_format and not output:
        raise BenchbenchError("--plot-format is for the plots that -o draws. Add -o DIR.")
    with console.progress() as progress:
        comparison = benchbench.compare(**options, progress=progress)
    if output:
        comparison.save_plots(output, plot_format or "png", force)
    print(comparison.render(format, all, strict), end="")
    raise typer.Exit(comparison.exit_status(strict))
