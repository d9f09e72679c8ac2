from typing import Any

import typer

import benchbench

from ..options.commands import ExplainOptions
from .flags import Format, command


@command(ExplainOptions)
def explain(format: Format = "table", **options: Any) -> None:
    """Find the nodes that make one runtime slower than another."""
    found = benchbench.explain(**options)
    print(found.render(format), end="")
    raise typer.Exit(found.exit_status())
