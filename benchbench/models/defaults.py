"""Values for the inputs that a scenario says nothing about."""

import dataclasses

import onnx

from ..worker.tensors import is_inexact
from .inputs import Tensor, value_range
from .work import Types

# Operators that hand their first input's values on unchanged.
_RESHAPING = {
    "Cast",
    "Expand",
    "Flatten",
    "Identity",
    "Reshape",
    "Slice",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
}
# Operators that take any small positive integer as data, in any input.
_ARITHMETIC = {
    *("Abs", "Add", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor", "Concat", "Div", "Equal", "Gemm"),
    *("Greater", "GreaterOrEqual", "Less", "LessOrEqual", "MatMul", "Max", "Min", "Mod", "Mul", "Neg", "Sub"),
}
_INDEXING = {"Gather", "GatherElements", "ScatterElements"}


def _uses(graph: onnx.GraphProto, name: str) -> list[tuple[onnx.NodeProto, int]]:
    """The nodes that compute with a tensor's values, each with the position at which it takes them."""
    names, found = {name}, []
    for node in graph.node:
        for position, taken in enumerate(node.input):
            if taken not in names or node.op_type in ("Shape", "Size"):
                continue
            if node.op_type in _RESHAPING and position == 0:
                names.add(node.output[0])
            else:
                found.append((node, position))
    return found


def _index_bound(node: onnx.NodeProto, types: Types) -> int:
    shape = types.get(node.input[0], (None, None))[1]
    axis = next((attribute.i for attribute in node.attribute if attribute.name == "axis"), 0)
    size = shape[axis] if shape and -len(shape) <= axis < len(shape) else None
    return size if size else 1


def _source(tensor: Tensor, graph: onnx.GraphProto, types: Types) -> dict[str, object]:
    if tensor.dtype == "string":
        return {}
    if "mask" in tensor.name.lower():
        return {"fill": 1}
    if is_inexact(tensor.dtype):
        return {"uniform": [0.5, 2.0]} if tensor.dtype == "float8_e8m0fnu" else {}  # it has no sign
    low, high = (int(end) for end in value_range(tensor.dtype))
    uses = _uses(graph, tensor.name)
    if bounds := [_index_bound(node, types) for node, at in uses if node.op_type in _INDEXING and at == 1]:
        return {"integers": [0, min(*bounds, high + 1)]}
    divides = any(node.op_type in ("Div", "Mod") and at == 1 for node, at in uses)
    if high <= 255:
        return {"integers": [1 if divides else low, high + 1]}
    outputs = {output.name for output in graph.output}
    # The first input of most operators is data. Whatever feeds further nodes may end up as an index.
    if divides or all(
        (node.op_type in _ARITHMETIC or at == 0) and node.output[0] in outputs for node, at in uses
    ):
        return {"integers": [1, 100]}
    return {"fill": 0}


def complete(inputs: list[Tensor], graph: onnx.GraphProto, types: Types) -> list[Tensor]:
    """Floats are standard normal and masks are ones. An integer that indexes a table spans the table,
    and one whose use cannot be told is zero, which is safe as any index."""
    return [
        tensor
        if tensor.has_source
        else dataclasses.replace(tensor, spec=tensor.spec.model_copy(update=_source(tensor, graph, types)))
        for tensor in inputs
    ]
