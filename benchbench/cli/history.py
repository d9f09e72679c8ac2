import logging
from typing import Any

import typer

import benchbench

from ..options.commands import HistoryOptions
from . import console
from .flags import Format, command


@command(HistoryOptions)
def history(format: Format = "table", **options: Any) -> None:
    """Measure a range of commits, find its steps, and write a page."""
    with console.progress() as progress:
        found = benchbench.history(**options, progress=progress)
    logging.getLogger("benchbench").info("Page: %s", found.page)
    print(found.render(format), end="")
    raise typer.Exit(found.exit_status())
