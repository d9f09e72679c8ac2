"""`new`: a scenario file to start from."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

from ..common import writing
from ..common.errors import BenchbenchError, choose
from ..common.output_paths import file_meant
from ..common.text import count
from ..models import templates
from ..models.templates import of_layers
from ..options.inputs import Inputs
from ..options.selection import Selection
from ..options.settings import Settings, SweepOptions
from ..options.values import PathLike
from ..planning.job import plan_job
from ..scenario import catalog
from ..scenario.scenario import MODEL_SUFFIXES, load

log = logging.getLogger("benchbench")


class Draft(NamedTuple):
    name: str  # of its file, unless the user gives one
    text: str


def _of_layers(model: PathLike, folder: Path, sizes: SweepOptions) -> Draft:
    """Write a model's layers, at the sizes and with the inputs that `sizes` gives it."""
    scenario = load(model)
    settings = Settings(select=sizes.select, input=sizes.input, inputs=sizes.inputs, layers=True)
    cases = [
        planned.case for planned in plan_job([scenario], ["onnxruntime"], settings, is_local=False).cases
    ]
    if sum(case.layer_tally is not None for case in cases) != 1:
        raise BenchbenchError(
            f"--layers: {scenario.source} has several cases. Name a model, or choose one case with --select."
        )
    written = of_layers.tables(cases[1:], folder)
    left_out = ", ".join(count(number, f"{op} node") for op, number in written.left_out.items())
    if not written.text:
        raise BenchbenchError(
            f"--layers: no layer of {scenario.source} can be written without its own data ({left_out}). "
            "Remove --layers."
        )
    if left_out:
        log.warning("Left out, since they cannot be written without the model's own data: %s.", left_out)
    return Draft(f"{scenario.name}-layers", templates.layers_text(scenario.name, written.text))


def draft(op: PathLike | None, copy: str | None, folder: Path, layers: bool, sizes: SweepOptions) -> Draft:
    """Write the text of a new scenario, which is to be saved in `folder`."""
    if layers:
        if op is None or copy is not None:
            raise BenchbenchError("--layers takes a model's file, as in: benchbench new model.onnx --layers")
        return _of_layers(op, folder, sizes)
    if sizes.select or sizes.input or sizes.inputs:
        raise BenchbenchError("--select, --input and --inputs are for --layers. Add that, or remove them.")
    if copy is not None and op is None:
        bundled = catalog.bundled()
        return Draft(copy, bundled[choose("--copy", copy, bundled)].read_text("utf-8"))
    if op is None or copy is not None:
        raise BenchbenchError("new takes one of: an operator, a model's file, or --copy SCENARIO.")
    path = Path(op)
    if path.suffix.lower() in MODEL_SUFFIXES:
        return Draft(path.stem, templates.model_text(path, folder))
    if path.is_dir() and not templates.is_operator(os.fspath(op)):
        return Draft(path.resolve().name, templates.model_text(path, folder))
    name = templates.operator_name(os.fspath(op))
    return Draft(name, templates.scenario_text(name))


def new(
    op: PathLike | None = None,
    output: PathLike | None = None,
    *,
    force: bool = False,
    copy: str | None = None,
    layers: bool = False,
    select: Selection = None,
    input: Inputs = None,
    inputs: PathLike | None = None,
) -> Path:
    """Write a scenario file for an operator, a model or its layers, or copy a bundled one.

    Returns its path.
    """
    if output is None:
        output = os.curdir
    sizes = SweepOptions(select=select, input=input, inputs=inputs)
    name, text = draft(op, copy, file_meant(output, "any").parent, layers, sizes)
    path = file_meant(output, f"{name}.toml")
    if not force:
        writing.require_absent(path, "Add --force to replace it, or choose another name with -o.")
    writing.check_writable(path)
    writing.write(path, text.encode())
    return path
