from pathlib import Path
from typing import Annotated

import benchbench

from ..options.commands import Force
from ..options.declaration import Flag
from ..text import plain
from .flags import command


@command()
def new(
    op: Annotated[str, Flag("", "A standard operator, such as Softmax.", "OP")],
    output: Annotated[
        Path | None, Flag("-o --output", "Default: the operator's name, with .toml. '-' prints it.", "FILE")
    ] = None,
    force: Force = False,
) -> None:
    """Write a working scenario file for an operator."""
    if str(output) == "-":
        from ..models.templates import scenario_text

        print(scenario_text(op), end="")
    else:
        print(plain(benchbench.new(op, output, force=force)))
