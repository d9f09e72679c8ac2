from pathlib import Path
from typing import Annotated

import benchbench

from ..common.text import plain
from ..options.commands import Force
from ..options.declaration import Flag
from ..options.settings import InputsFile, InputValues, Select, SweepOptions
from .flags import command


@command()
def new(
    op: Annotated[
        str | None, Flag("", "A standard operator such as Softmax, or a model.", "[OP|MODEL]")
    ] = None,
    copy: Annotated[str | None, Flag("--copy", "Copy this bundled scenario.", "SCENARIO")] = None,
    layers: Annotated[bool, Flag("--layers", "Write the model's layers, with made-up weights.")] = False,
    select: Select = None,
    input: InputValues = None,
    inputs: InputsFile = None,
    output: Annotated[
        str | None, Flag("-o --output", "Default: its name, with .toml. '-' prints it.", "FILE")
    ] = None,
    force: Force = False,
) -> None:
    """Write a working scenario file for an operator or a model."""
    if output == "-":
        from ..commands.new import draft

        print(
            draft(op, copy, Path(), layers, SweepOptions(select=select, input=input, inputs=inputs)).text,
            end="",
        )
    else:
        print(
            plain(
                benchbench.new(
                    op,
                    output,
                    force=force,
                    copy=copy,
                    layers=layers,
                    select=select,
                    input=input,
                    inputs=inputs,
                )
            )
        )
