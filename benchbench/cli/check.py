import logging
from typing import Annotated, Any

import typer

import benchbench

from ..options.commands import CheckOptions
from ..options.declaration import Flag
from ..reporting.tables.formats import DOCUMENT_FORMATS
from . import console
from .flags import STRICT_HELP, All, command


@command(CheckOptions)
def check(
    strict: Annotated[bool, Flag("--strict", STRICT_HELP, after="timeout")] = False,
    format: Annotated[
        str, Flag("--format", "Default: table.", choices=DOCUMENT_FORMATS, after="strict")
    ] = "table",
    all: All = False,
    **options: Any,
) -> None:
    """Check each runtime's outputs, with no timing."""
    with console.progress() as progress:
        checked = benchbench.check(**options, progress=progress)
    if format != "table":
        for reason in dict.fromkeys(
            f"{finding.runtime}: {finding.full_reason}" for finding in checked.failures
        ):
            logging.getLogger("benchbench").warning("%s", reason)
    print(checked.render(format, all), end="")
    raise typer.Exit(checked.exit_status(strict))
