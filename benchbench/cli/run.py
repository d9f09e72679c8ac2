import dataclasses
import logging
from typing import TYPE_CHECKING, Annotated, Any

import typer

import benchbench

from ..options.commands import RunOptions
from ..options.declaration import Flag
from ..reporting.tables.formats import RESULTS_FORMATS, TEXT_FORMATS
from . import console
from .flags import STRICT_HELP, All, Details, command

if TYPE_CHECKING:
    from ..commands.results import Results

log = logging.getLogger("benchbench")


def _print_tables(results: "Results", format: str, details: bool, all_rows: bool, strict: bool) -> str:
    """Print the tables, and return the answer, which the caller prints last."""
    if format not in TEXT_FORMATS:
        print(results.render(format, strict=strict), end="", flush=True)
        if results.comparison:
            log.info("%s.", dataclasses.replace(results.comparison, strict=strict).headline())
        elif reasons := results.conclusion.judged(strict).why_no_verdict():
            log.info("%s", *reasons)
        return ""
    document = results.document_of_run(format, details, all_rows, strict)
    print(document.render_body(format), end="", flush=True)
    answer = document.render_answer(format)
    return f"\n{answer}" if answer else ""


@command(RunOptions)
def run(
    strict: Annotated[bool, Flag("--strict", STRICT_HELP, after="check")] = False,
    format: Annotated[
        str,
        Flag("--format", "As for 'show'. Default: table.", "FORMAT", choices=RESULTS_FORMATS, after="plots"),
    ] = "table",
    details: Details = False,
    all: All = False,
    *,
    plots: bool,
    **options: Any,
) -> None:
    """Check and time scenarios; write results and plots."""
    with console.progress() as progress:
        results = benchbench.run(**options, plots=False, progress=progress)  # the table comes first
    if format != "table" or results.comparison:
        results.log_failures()
    ending = _print_tables(results, format, details, all, strict)
    if results.is_saved:
        log.info("Results: %s", results.path)
    if plots and (folder := results.save_plots(force=options["force"])):
        log.info("Plots: %s", folder)

    print(ending, end="")
    raise typer.Exit(results.exit_status(strict))
