from pathlib import Path
from typing import Annotated

import benchbench

from ..common.text import plain
from ..options.commands import Force
from ..options.declaration import Flag
from .flags import command


@command()
def new(
    op: Annotated[
        str | None, Flag("", "A standard operator such as Softmax, or a model.", "[OP|MODEL]")
    ] = None,
    copy: Annotated[str | None, Flag("--copy", "Copy this bundled scenario.", "SCENARIO")] = None,
    output: Annotated[
        str | None, Flag("-o --output", "Default: its name, with .toml. '-' prints it.", "FILE")
    ] = None,
    force: Force = False,
) -> None:
    """Write a working scenario file for an operator or a model."""
    if output == "-":
        from ..commands.new import draft

        print(draft(op, copy, Path()).text, end="")
    else:
        print(plain(benchbench.new(op, output, force=force, copy=copy)))
