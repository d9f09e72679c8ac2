"""Reads the attributes of a model's nodes as numbers and arrays, so that a kernel can be given them."""

from collections import Counter

import numpy as np
import onnx
from onnx import AttributeProto, defs, helper, numpy_helper

AttributeValue = int | float | np.ndarray

_LIST_TYPES = {AttributeProto.INTS: "int64", AttributeProto.FLOATS: "float32"}

_KINDS = defs.OpSchema.AttrType
_EMPTY: dict[object, np.ndarray] = {
    _KINDS.INTS: np.zeros(0, np.int64),
    _KINDS.FLOATS: np.zeros(0, np.float32),
    _KINDS.STRINGS: np.zeros((0, 1), np.uint8),
    _KINDS.TENSOR: np.zeros(0, np.uint8),
}


def _as_characters(texts: list[bytes]) -> np.ndarray:
    """Return a matrix with a row for each text. The rows are padded with zeros, and each ends in one."""
    width = 1 + max(map(len, texts), default=0)
    return np.array(texts, f"S{width}").view(np.uint8).reshape(len(texts), width)


def _value(attribute: AttributeProto) -> AttributeValue | None:
    """Return an attribute's value, or None for one that C has no form of, such as a graph."""
    value = helper.get_attribute_value(attribute)
    if attribute.type in _LIST_TYPES:
        return np.array(value, _LIST_TYPES[attribute.type])
    if attribute.type == AttributeProto.STRING:
        return _as_characters([value])[0]
    if attribute.type == AttributeProto.STRINGS:
        return _as_characters(value)
    if attribute.type == AttributeProto.TENSOR and value.data_type != onnx.TensorProto.STRING:
        return numpy_helper.to_array(value)
    return value if isinstance(value, int | float) else None


def _of_node(node: onnx.NodeProto, opsets: dict[str, int]) -> dict[str, AttributeValue]:
    """Return a node's attributes and their defaults. A list or a tensor that has neither is empty."""
    found: dict[str, AttributeValue | None] = {}
    if defs.has(node.op_type, opsets.get(node.domain, 1), node.domain):
        for name, formal in defs.get_schema(
            node.op_type, opsets[node.domain], node.domain
        ).attributes.items():
            if formal.default_value.type:
                found[name] = _value(formal.default_value)
            elif formal.type in _EMPTY:
                found[name] = _EMPTY[formal.type]
    found |= {attribute.name: _value(attribute) for attribute in node.attribute}
    return {name: value for name, value in found.items() if value is not None}


def of_model(model: onnx.ModelProto) -> dict[str, AttributeValue]:
    """Return the attributes of a model's nodes by name, leaving out any name that several nodes have."""
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    nodes = [_of_node(node, opsets) for node in model.graph.node if node.op_type != "Constant"]
    counts = Counter(name for attributes in nodes for name in attributes)
    return {name: value for attributes in nodes for name, value in attributes.items() if counts[name] == 1}
