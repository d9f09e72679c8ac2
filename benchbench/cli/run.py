import logging
from typing import Annotated, Any

import typer

import benchbench

from ..options.commands import RunOptions
from ..options.declaration import Flag
from ..reporting.formats import RESULTS_FORMATS, TEXT_FORMATS
from . import console
from .flags import STRICT_HELP, command

log = logging.getLogger("benchbench")


@command(RunOptions)
def run(
    strict: Annotated[bool, Flag("--strict", STRICT_HELP, after="check")] = False,
    format: Annotated[
        str,
        Flag("--format", "As for 'show'. Default: table.", "FORMAT", choices=RESULTS_FORMATS, after="plots"),
    ] = "table",
    *,
    plots: bool,
    **options: Any,
) -> None:
    """Check and time scenarios; write results and plots."""
    with console.progress() as progress:
        results = benchbench.run(**options, plots=False, progress=progress)  # the table comes first
    print(results.render(format), end="", flush=True)
    if results.comparison and format in TEXT_FORMATS:
        print("\n" + results.comparison.render(format), end="", flush=True)
    elif results.comparison:
        log.info("%s.", results.comparison.conclusion())
    log.info("Results: %s", results.path)
    if plots and (folder := results.save_plots()):
        log.info("Plots: %s", folder)
    raise typer.Exit(results.exit_status(strict))
