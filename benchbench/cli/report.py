from pathlib import Path
from typing import Annotated

import benchbench

from ..common.text import plain
from ..options.commands import ForceFiles
from ..options.declaration import Flag
from .flags import PlotFormats, ResultsFiles, command


@command()
def report(
    results: ResultsFiles,
    output: Annotated[
        Path | None, Flag("-o --output", "Default: a folder beside the latest file, with its name.", "DIR")
    ] = None,
    plot_format: PlotFormats = None,
    force: ForceFiles = False,
) -> None:
    """Draw the plots and an HTML page. Several files give a history."""
    written = benchbench.report(results, output, formats=plot_format or "png", force=force)
    for path in written.files:
        print(plain(path))
    print("\n" + written.render(), end="")
