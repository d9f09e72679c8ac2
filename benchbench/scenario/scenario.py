"""Finds and reads a scenario, and validates it as far as it can before its cases are expanded."""

import dataclasses
import itertools
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..common import model_formats
from ..common.axes import LAYER_AXES
from ..common.errors import BenchbenchError, suggest
from ..common.text import joined, listing, sentence, shorten
from ..results.columns import RESERVED
from . import catalog, document
from .schema import Recipe, ScenarioFile, SweepKeys

T = TypeVar("T", bound=BaseModel)

MODEL_SUFFIXES = (".onnx", ".ort")
_TEST_DATA = "test_data_set_0"
_EXPECTED = {
    "missing": "it is missing. Add it",
    "dict_type": "expected a table",
    "model_type": "expected a table",
    "list_type": "expected a list",
    "string_type": "expected text in quotes",
    "bool_type": "expected true or false",
    "bool_parsing": "expected true or false",
}


@dataclass(frozen=True)
class Scenario:
    name: str
    source: str  # what messages call it
    folder: Path  # what its paths are relative to
    text: str
    sweep: SweepKeys
    recipe: dict[str, Any]  # still with its "$axis" references

    def error(self, key: str, message: str) -> BenchbenchError:
        return BenchbenchError(f"{self.source}: {key}: {message}")

    def references(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Yield each "$axis" in the recipe, as the keys that lead to it and the axis's name."""
        for where, value in document.leaves(self.recipe):
            if isinstance(value, str) and value.startswith("$") and not value.startswith("$$"):
                yield where, value[1:].strip()

    def axis_names(self) -> list[str]:
        names = [key for case in self.sweep.cases for key in case] + list(self.sweep.axes)
        return list(dict.fromkeys(names))

    @property
    def has_layers(self) -> bool:
        return "layers" in self.recipe

    def layer_axes(self) -> list[str]:
        """Name the axes that only its layers have: those that it lists, or that
        --layers finds in its model.
        """
        model = self.recipe.get("model")
        can_have_them = self.has_layers or (isinstance(model, dict) and "op" not in model)
        return [axis for axis in LAYER_AXES if can_have_them and axis not in self.axis_names()]


def _in_words(error: ErrorDetails) -> str:
    kind, value = error["type"], shorten(repr(error["input"]), 60)
    if kind == "value_error":
        return shorten(str(error["ctx"]["error"]), 400)
    if kind == "literal_error":
        known = re.findall("'([^']*)'", error["ctx"]["expected"])
        return f"unknown value {value}. {suggest(str(error['input']), known)}"
    message = _EXPECTED.get(kind, error["msg"].replace("Input", "it").replace(" after validation", ""))
    return message if kind in ("missing", "too_short", "too_long") else f"{message}, not {value}"


def validate(kind: type[T], data: Any, source: str) -> T:
    """Validate `data` as a `kind`, or raise an error that names the first bad key."""
    try:
        return kind.model_validate(data)
    except ValidationError as failure:
        error = failure.errors()[0]
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    raise BenchbenchError(joined(": ", source, key, sentence(_in_words(error))))


def _check_layers(data: dict[str, Any], source: str) -> None:
    tables = data["layers"]
    if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
        raise BenchbenchError(f"{source}: layers: expected a [[layers]] table for each layer.")
    if stray := [key for key in ("model", "inputs", "outputs") if key in data]:
        raise BenchbenchError(f"{source}: with [[layers]], each layer has its own {stray[0]}. Move it there.")


def parse(text: str, name: str, source: str, folder: Path) -> Scenario:
    data = document.parse(text, source)
    known = ScenarioFile.known_keys()
    if unknown := [key for key in data if key not in known]:
        raise BenchbenchError(f"{source}: unknown key '{unknown[0]}'. {suggest(unknown[0], known)}")
    if "layers" in data:
        _check_layers(data, source)
    elif "model" not in data:
        raise BenchbenchError(f"{source}: it has no [model] table. Run 'benchbench new Abs' for an example.")
    recipe = {key: data.pop(key) for key in list(data) if key in (*Recipe.model_fields, "layers")}
    scenario = Scenario(name, source, folder, text, validate(SweepKeys, data, source), recipe)
    _check_axes(scenario)
    return scenario


def _check_axes(scenario: Scenario) -> None:
    sweep, names = scenario.sweep, scenario.axis_names()
    for name in names:
        if name in RESERVED or (scenario.has_layers and name in LAYER_AXES):
            raise scenario.error(
                f"axis '{name}'", f"the results have a column of that name. Call it '{name}_'."
            )
        if not name.strip() or "=" in name or "," in name:
            raise scenario.error(f"axis '{name}'", "a name needs some text, with no '=' or ','.")
    if twice := [key for case in sweep.cases for key in case if key in sweep.axes]:
        raise scenario.error("cases", f"'{twice[0]}' is set both in [[cases]] and in [axes]. Keep one.")
    for where, axis in scenario.references():
        if axis not in names:
            hint = suggest(axis, names) if names else f"Add it under [axes]: {axis} = [...]."
            raise scenario.error(".".join(where), f"'${axis}' names no axis. {hint}")
    uses = [(f"tiers.{tier}", axis) for tier, axes in sweep.tiers for axis in axes]
    uses += [(f"plot.{key}", axis) for key, axis in sweep.plot if key != "kind" and axis]
    uses += [("gates.where", axis) for gate in sweep.gates for axis in gate.where]
    uses += [("thresholds.where", axis) for rule in sweep.thresholds for axis in rule.where]
    for key, axis in uses:
        if axis not in (*names, "threads", *(scenario.layer_axes() if key.endswith("where") else ())):
            raise scenario.error(key, f"there is no axis '{axis}'. {suggest(axis, names)}")
    plotted = [axis for key, axis in uses if key.startswith("plot")]
    if len(set(plotted)) < len(plotted):
        raise scenario.error("plot", "x, y and rows must name different axes.")


def as_literal(text: str) -> str:
    """Double a leading dollar sign, so that a scenario does not take the text for an axis."""
    return f"${text}" if text.startswith("$") else text


def quoted(text: str) -> str:
    return document.to_toml(as_literal(text))


def _of_folder(folder: Path) -> Scenario:
    """Return the scenario of a folder that holds one model, with the test data that the model zoo puts beside
    it.
    """
    files = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    found = next(
        filter(None, ([n for n in files if n.lower().endswith(kind)] for kind in MODEL_SUFFIXES)), []
    )
    if len(found) != 1:
        held = f"has several models ({listing(found)})" if found else "has no .onnx file"
        raise BenchbenchError(f"the folder '{folder}' {held}. Name the file to run.")
    text = f"[model]\nfile = {quoted(found[0])}\n"
    if (folder / _TEST_DATA / "input_0.pb").is_file():
        text += f"test_data = {quoted(_TEST_DATA)}\n"
    return parse(text, Path(os.path.abspath(folder)).name, str(folder), folder.absolute())


def load(name: str | os.PathLike[str]) -> Scenario:
    """Load a bundled scenario by name, a .toml file, or a model's file or folder with default settings."""
    path, bundled = Path(name), catalog.bundled()
    if isinstance(name, str) and name in bundled:
        return parse(document.read_text(bundled[name]), name, f"{name}.toml", catalog.FOLDER)
    if re.search("[\ud800-\udfff]", os.fspath(name)):
        raise BenchbenchError(f"'{name}': this name is not UTF-8 text, which results need. Rename it.")
    if os.fspath(name) and os.path.isdir(path):
        return _of_folder(path)
    if not os.path.isfile(path):
        nearby = [str(other) for kind in (".toml", *MODEL_SUFFIXES) for other in path.parent.glob(f"*{kind}")]
        hint = suggest(str(name), [*bundled, *nearby])
        raise BenchbenchError(f"'{name}' is neither a bundled scenario nor a file. {hint}")
    if path.suffix.lower() in MODEL_SUFFIXES:
        text = f"[model]\nfile = {quoted(path.name)}\n"
    elif path.suffix.lower() != ".toml" and (owner := model_formats.runtime_for(path)):
        file = shlex.quote(str(path))
        if owner == "openvino":
            how = f"--runtime onnxruntime --runtime openvino,model={file}"
            raise BenchbenchError(
                f"'{name}' is an OpenVINO IR. Race it with its ONNX file: benchbench run MODEL.onnx {how}"
            )
        raise BenchbenchError(
            f"'{name}' is a {model_formats.FRAMEWORKS[owner]} model. Export it to ONNX, and race the two: "
            f"benchbench run MODEL.onnx --original {file}"
        )
    else:
        text = document.read_text(path)
    return parse(text, path.stem, str(path), path.absolute().parent)


def with_distinct_names(scenarios: list[Scenario]) -> list[Scenario]:
    """Rename scenarios that share a name, as two `model.onnx` do, after the nearest part of their paths that
    differs.
    """
    named = []
    for scenario in scenarios:
        paths = [Path(os.path.abspath(other.source)) for other in scenarios if other.name == scenario.name]
        if len(set(paths)) < len(paths):
            raise BenchbenchError(f"'{scenario.source}' is named twice. Name it once.")
        location = Path(os.path.abspath(scenario.source))
        depths = {_first_difference(location, other) for other in paths if other != location}
        folders = [
            location.parts[-1 - depth]
            for depth in sorted(depths - {0}, reverse=True)
            if depth < len(location.parts) - 1
        ]
        name = "/".join([*folders, location.name if 0 in depths else scenario.name])
        named.append(dataclasses.replace(scenario, name=name))
    return named


def _first_difference(path: Path, other: Path) -> int:
    """Return how many parts from the end two paths first differ."""
    pairs = itertools.zip_longest(reversed(path.parts), reversed(other.parts))
    return next(depth for depth, (ours, theirs) in enumerate(pairs) if ours != theirs)
