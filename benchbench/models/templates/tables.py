"""Writes the tables of a new scenario file, as TOML with comments."""

import json
import re
import textwrap
from typing import NamedTuple

import numpy as np
import onnx
from onnx import defs

from ...scenario import document
from ...scenario.examples import Example
from ...scenario.scenario import as_literal
from ...worker import tensors

_FEW = 64  # elements that are written out
_AXES = '# Each axis is swept. "$name" stands for its value, in a shape or anywhere else.'
_VARIADIC = defs.OpSchema.FormalParameterOption.Variadic


class SweptShapes(NamedTuple):
    shapes: dict[int, list[int | str]]  # of the inputs that it changes, by their position
    axis: str | None  # its line under [axes]


def first_sentence(description: str | None) -> str:
    """Return the first sentence of a piece of an operator's documentation."""
    if not description:
        return ""
    without_links = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", " ".join(description.split()))
    sentence = re.split(r"(?<=\w\w)\.\s", without_links)[0]
    return textwrap.shorten(sentence, 100, placeholder="...").rstrip(".,")


def _elements(array: np.ndarray) -> list[float] | list[str]:
    name = tensors.name_of(array.dtype)
    if name == "string":
        return tensors.strings(array)
    if name != "bool":
        array = array.astype(float if tensors.is_inexact(name) else np.int64)
    return array.reshape(-1).tolist()


def plain_value(value: object) -> object:
    """Turn the value of an attribute or of an example into the numbers, text and tables of a scenario."""
    if isinstance(value, onnx.TensorProto):
        array = onnx.numpy_helper.to_array(value)
        value = {"dtype": tensors.name_of(array.dtype), "shape": array.shape, "values": _elements(array)}
    if isinstance(value, dict):
        return {key: plain_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if isinstance(value, bytes | str):
        return as_literal(value.decode() if isinstance(value, bytes) else value)
    return float(str(np.float32(value))) if isinstance(value, float) else value


def to_toml(value: object) -> str:
    if isinstance(value, onnx.GraphProto):
        return f"'''\n{onnx.printer.to_text(value)}\n'''"
    return document.to_toml(plain_value(value))


def _model(schema: defs.OpSchema, opset: int, given: dict[str, object]) -> list[str]:
    """Write the [model] table. An attribute that is not given is there as a comment."""
    lines = ["[model]", f'op = "{schema.name}"']
    if schema.domain:
        lines.append(f'domain = "{schema.domain}"')
    lines.append(f"opset = {opset}")
    if schema.attributes:
        lines += ["", "[model.attributes]"]
    for name, declared in schema.attributes.items():
        default = declared.default_value
        shown = to_toml(onnx.helper.get_attribute_value(default)) if default.type else "..."
        if declared.description:
            lines.append(f"# {first_sentence(declared.description)}.")
        lines.append(f"{name} = {to_toml(given[name])}" if name in given else f"# {name} = {shown}")
    return lines


def _input(array: np.ndarray, shape: list[int | str] | None, is_first: bool) -> list[str]:
    """Write an input's table.

    With a `shape` to sweep, its values are drawn from the range of the example's.
    """
    dtype, elements = tensors.name_of(array.dtype), _elements(array)
    lines = [f'dtype = "{dtype}"', f"shape = {json.dumps(list(array.shape) if shape is None else shape)}"]
    if dtype == "string" or (shape is None and array.size <= _FEW):
        lines.append(f"values = {to_toml(elements)}")
        if not is_first and dtype == "int64" and array.ndim < 2:  # such as a shape, or the axes
            lines.append("constant = true")
    elif tensors.is_inexact(dtype):
        finite = [element for element in elements if np.isfinite(element)]
        lines.append(f"uniform = [{min(finite, default=0):.3g}, {max(finite, default=1):.3g}]")
    else:
        lines.append(f"integers = [{int(min(elements))}, {int(max(elements)) + 1}]")
    return lines


def _inputs(
    node: onnx.NodeProto, schema: defs.OpSchema, arrays: list[np.ndarray], sweep: SweptShapes
) -> list[str]:
    lines, fed = [], enumerate(arrays)
    for position, name in enumerate(node.input):
        formal = schema.inputs[min(position, len(schema.inputs) - 1)]
        about = first_sentence(formal.description) if formal.description else formal.name
        key = f"{formal.name}_{position}" if formal.option == _VARIADIC else formal.name
        lines += ["", f"# {about}.", f"[inputs.{key}]"]
        if name:
            at, array = next(fed)
            lines += _input(array, sweep.shapes.get(at), is_first=at == 0)
        else:
            lines.append("omit = true")
    return lines


def node_tables(
    graph: onnx.GraphProto, schema: defs.OpSchema, opset: int, arrays: list[np.ndarray], sweep: SweptShapes
) -> str:
    """Write the tables for a graph of one node, from an example of its inputs."""
    node = graph.node[0]
    given = {stored.name: onnx.helper.get_attribute_value(stored) for stored in node.attribute}
    lines = _model(schema, opset, given) + _inputs(node, schema, arrays, sweep)
    if len(node.output) > 1 or schema.outputs[0].option == _VARIADIC:
        for output in graph.output:
            lines += ["", f"[outputs.{json.dumps('out_' + output.name)}]"]
    axes = ["[axes]", sweep.axis] if sweep.axis else ["# [axes]", "# size = [100, 10_000]"]
    return "\n".join([*lines, "", _AXES, *axes, ""])


def _keys(table: dict[str, object]) -> list[str]:
    """Write the keys of a table, leaving "$size" and "$batch" as references to axes."""
    return [f"{key} = {to_toml(value)}".replace('"$$', '"$') for key, value in table.items()]


def example_tables(example: Example, schema: defs.OpSchema, opset: int) -> str:
    if example.graph:
        lines = ["# The operator sits in a small graph, which is timed whole.", "[model]"]
        lines.append(f"text = '''\n{example.text}'''")
    else:
        lines = _model(schema, example.opset or opset, example.attributes)
    for position, (name, table) in enumerate(example.named_inputs(example.types[0]).items()):
        formal = schema.inputs[min(position, len(schema.inputs) - 1)]
        about = first_sentence(formal.description) if formal.description else formal.name
        lines += ["", f"# {about}.", f"[inputs.{name}]", *_keys(table)]
    for name, table in example.outputs.items():
        lines += ["", f"[outputs.{name}]", *_keys(table)]
    if axes := [f"{axis} = [{size:_}]" for axis, size in example.axes.items() if example.uses(axis)]:
        lines += ["", _AXES, "[axes]", *axes]
    return "\n".join([*lines, ""])
