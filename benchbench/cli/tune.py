from typing import Any

import typer

import benchbench

from ..options.commands import TuneOptions
from .flags import Format, command


@command(TuneOptions)
def tune(format: Format = "table", **options: Any) -> None:
    """Find the best runtime, threads and callers for a model."""
    found = benchbench.tune(**options)
    print(found.render(format), end="")
    raise typer.Exit(found.exit_status())
