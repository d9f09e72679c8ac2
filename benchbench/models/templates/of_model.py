"""Writes a scenario file for a user's model, with every input spelled out."""

import dataclasses
import itertools
import os
import re
from pathlib import Path

from ... import models
from ...common.errors import BenchbenchError
from ...common.text import plain
from ...results.columns import RESERVED
from ...scenario import document, scenario
from ...scenario.cases import Case, expand
from ...scenario.schema import SOURCES
from .. import graph, guesses
from ..containers import Map
from ..dimensions import Dimensions, usual_size
from ..inputs import Tensor
from .tables import to_toml

_LENGTH = 32  # to start from, for a dimension that is neither a batch nor an image's


def _key(name: str) -> str:
    return document.to_key(name)


def _path(case: Case, written: str, folder: Path) -> str:
    """Write a file's path in TOML, relative to the folder of the new scenario."""
    return to_toml(Path(os.path.relpath(case.path(written), folder.resolve())).as_posix())


def _values(tensor: Tensor, axes: dict[str, int], folder: Path) -> list[str]:
    spec = tensor.spec
    if spec.file:
        return [f"file = {_path(tensor.case, spec.file, folder)}"]
    if tensor.thresholds:
        return ["# With no values here, each column is drawn from the range of the forest's thresholds."]
    # The axes start at sizes that differ, so a length that equals one is that dimension.
    axis = next((name for name, size in axes.items() if size > 1 and size == spec.fill), None)
    if axis and tensor.decides == guesses.LENGTH:
        return [f"fill = {document.to_toml(f'${axis}')}"]
    if given := spec.given(SOURCES):
        return [f"{given[0]} = {to_toml(getattr(spec, given[0]))}"]
    return (
        ["integers = [0, 1000]  # the words w0 to w999"] if tensor.dtype == "string" else ["normal = [0, 1]"]
    )


def _input(tensor: Tensor, axes: dict[str, int], folder: Path) -> list[str]:
    dims = f"{len(tensor.keys)} keys" if isinstance(tensor, Map) else ", ".join(map(str, tensor.dims))
    lines = ["", plain(f"# {tensor.dtype}[{dims}]")]
    if tensor.decides:
        lines.append(f"# A guess: these values set {tensor.decides}, and so how much work a call does.")
    return [*lines, f"[inputs.{_key(tensor.name)}]", *_values(tensor, axes, folder)]


def _starting_sizes(case: Case) -> dict[str, int]:
    """Test data has its own."""
    dimensions = Dimensions(graph.source(case))
    free = [] if case.recipe.model.test_data else dimensions.free
    sizes, lengths = {}, itertools.count(_LENGTH, _LENGTH)
    for name in free:
        size = dimensions.defaults.get(name, usual_size(name))
        sizes[name] = size or next(lengths)
    return sizes


def text(model: Path, folder: Path) -> str:
    """Write the tables for a model file, for a scenario that is to be saved in `folder`."""
    (case,) = expand(scenario.load(model))
    if case.recipe.model.file is None:
        raise BenchbenchError(f"new: '{model}' is not a model. Name an .onnx file, or an operator.")
    sizes = _starting_sizes(case)
    axes = {
        name: size for name, size in sizes.items() if name not in RESERVED and not re.search("[=,]", name)
    }
    sized = case.recipe.model.model_copy(update={"dims": sizes})
    plan = models.plan(dataclasses.replace(case, recipe=case.recipe.model_copy(update={"model": sized})))
    lines = ["[model]", f"file = {_path(case, case.recipe.model.file, folder)}"]
    if others := [f"{_key(name)} = {size}" for name, size in sizes.items() if name not in axes]:
        lines.append(f"dims = {{ {', '.join(others)} }}")
    if axes:
        lines += ["", "# The model's symbolic dimensions. List several sizes to sweep one.", "[axes]"]
        lines += [f"{_key(name)} = [{size}]" for name, size in axes.items()]
    lines += ["", "# Each input takes one of: " + ", ".join(SOURCES) + "."]
    lines += [line for tensor in plan.inputs for line in _input(tensor, axes, folder)]
    if golden := plan.case.recipe.check.expected:
        lines += ["", "[check.expected]"]
        lines += [f"{_key(name)} = {_path(case, written, folder)}" for name, written in golden.items()]
    return "\n".join([*lines, ""])
