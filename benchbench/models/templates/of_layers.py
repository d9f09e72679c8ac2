"""Writes a model's layers as the tables of a scenario, with made-up weights and inputs."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import onnx

from ... import models
from ...common import sharing
from ...common.errors import BenchbenchError
from ...scenario import document, scenario
from ...scenario.cases import Case, CutNode, expand
from .. import single_node, stand_ins
from ..stand_ins import Draw
from .tables import plain_value, to_toml

_KINDS = onnx.AttributeProto
_PLAIN_KINDS = (_KINDS.FLOAT, _KINDS.INT, _KINDS.STRING, _KINDS.FLOATS, _KINDS.INTS, _KINDS.STRINGS)


class LayerTables(NamedTuple):
    text: str
    left_out: Counter[str]  # by operator: the nodes that cannot be written without the model's own data


def _holds_data(node: onnx.NodeProto, attribute: onnx.AttributeProto) -> bool:
    if attribute.type == _KINDS.TENSOR:
        return not stand_ins.is_structure(onnx.numpy_helper.to_array(attribute.t))
    if attribute.type not in _PLAIN_KINDS or not stand_ins.has_only_settings(node):
        return True
    value = plain_value(onnx.helper.get_attribute_value(attribute))
    return sharing.attribute(attribute.name, value) != value


def _draws(cut: CutNode) -> dict[str, Draw]:
    """Choose each input's values. A constant stays only if it is a single number, a shape or some axes."""
    found = stand_ins.draws(cut.outline, cut.inputs)
    for name in cut.constants:
        array = cut.inputs[name]
        if stand_ins.is_structure(array):
            found[name] = Draw.literal(array)
        elif found[name].key != "values":
            found[name] = Draw.like(array, is_weight=True)
    return found


def _input(draw: Draw, is_constant: bool) -> str:
    numbers = [float(f"{number:.2g}") for number in draw.numbers] if draw.key == "normal" else draw.numbers
    table = {"dtype": draw.dtype, "shape": draw.shape, draw.key: numbers}
    return to_toml(table | ({"constant": True} if is_constant else {}))


def _model(case: Case, cut: CutNode, folder: Path) -> dict[str, object]:
    (node,) = cut.outline.graph.node
    libraries = [
        entry if entry.isidentifier() else Path(os.path.relpath(entry, folder.resolve())).as_posix()
        for entry in case.libraries()
    ]
    table: dict[str, object] = {
        "op": node.op_type,
        "domain": node.domain,
        "opset": single_node.opset_of(cut.outline, node),
        "attributes": {given.name: onnx.helper.get_attribute_value(given) for given in node.attribute},
        "custom_ops": libraries if node.domain else [],
    }
    return {key: value for key, value in table.items() if value}


def _layer(case: Case, cut: CutNode, folder: Path) -> str | None:
    """Write one layer's table, or return None if it cannot be written without the model's own data."""
    (node,) = cut.outline.graph.node
    if any(_holds_data(node, attribute) for attribute in node.attribute):
        return None
    lines = ["[[layers]]", f"name = {to_toml(case.axes['layer'])}", f"count = {case.layer_count}"]
    lines.append(f"model = {to_toml(_model(case, cut, folder))}")
    draws = _draws(cut)
    for position, name in enumerate(node.input):
        if name:
            lines.append(f"inputs.{document.to_key(name)} = {_input(draws[name], name in cut.constants)}")
        elif node.domain and any(node.input[position:]):  # a standard operator's names give their places
            lines.append(f"inputs.input_{position} = {{omit = true}}")
    if node.domain or len(cut.outputs) > 1:
        for name, (dtype, shape) in cut.outputs.items():
            lines.append(f"outputs.{document.to_key(name)} = {to_toml({'dtype': dtype, 'shape': shape})}")
    text = "\n".join([*lines, ""])
    try:
        models.plan(expand(scenario.parse(text, "new", "new", folder))[0])
    except BenchbenchError:
        return None
    return text


def tables(layers: list[Case], folder: Path) -> LayerTables:
    """Write some layers that were cut out of a model, for a scenario that is to be saved in `folder`."""
    texts, left_out = [], Counter[str]()
    for case in layers:
        assert case.cut and case.layer_count
        if text := _layer(case, case.cut, folder):
            texts.append(text)
        else:
            left_out[str(case.axes["op"])] += case.layer_count
    return LayerTables("\n".join(texts), left_out)
