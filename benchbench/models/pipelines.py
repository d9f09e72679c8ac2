"""Follows each column of a model's inputs through a pipeline, which joins, picks and scales them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx

from .declarations import Types
from .flow import RESHAPING, Flow, attribute
from .inputs import Tensor

SPLITTING = ("StringSplit", "Tokenizer")
_KEEPING = RESHAPING | {"Imputer", "StringNormalizer", "Where", *SPLITTING}  # each column in its place
_MOST_COLUMNS = 65536


class InputColumn(NamedTuple):
    """A column inside a pipeline.

    Its values there are those of an input's column, times `scale`, plus `shift`.
    """

    input: str  # empty for one that comes from elsewhere
    place: int  # in the input's last dimension
    scale: float = 1.0
    shift: float = 0.0


def width(name: str, types: Types) -> int:
    shape = types.get(name, (None, None))[1]
    return shape[-1] if shape and len(shape) > 1 and shape[-1] and shape[-1] <= _MOST_COLUMNS else 1


def _picked(node: onnx.NodeProto, count: int, flow: Flow) -> list[int] | None:
    """Return the places of the columns that a node takes from its first input,
    if it is one that takes some.
    """
    given = [flow.constant(name) for name in node.input[1:4]]
    known = [array.reshape(-1).tolist() for array in given if array is not None]
    if not known or len(known) < len(given):
        return None
    if node.op_type == "ArrayFeatureExtractor" or (node.op_type == "Gather" and attribute(node, "axis", 0)):
        return [at for at in known[0] if -count <= at < count]
    if node.op_type == "Slice" and len(known) > 1 and (known[2][-1] if known[2:] else len(known[0]) > 1):
        return list(range(count))[known[0][-1] : known[1][-1]]
    return None


def _scaling(node: onnx.NodeProto, flow: Flow) -> tuple[np.ndarray | float, np.ndarray | float] | None:
    """Return the scale and the shift of a node that has only those."""
    if node.op_type == "Scaler":
        scale = np.array(attribute(node, "scale", 1.0))
        return scale, -scale * np.array(attribute(node, "offset", 0.0))
    if node.op_type not in ("Add", "Sub", "Mul", "Div") or (by := flow.constant(node.input[1])) is None:
        return None
    by = by.reshape(-1).astype(float)
    with np.errstate(all="ignore"):
        return {"Add": (1.0, by), "Sub": (1.0, -by), "Mul": (by, 0.0), "Div": (1 / by, 0.0)}[node.op_type]  # type: ignore[return-value]


def walk(
    flow: Flow, types: Types, inputs: list[Tensor]
) -> Iterator[tuple[onnx.NodeProto, list[InputColumn]]]:
    """Yield each node that some input columns reach, with the columns of the first of its inputs that has
    any.
    """
    columns = {
        tensor.name: [InputColumn(tensor.name, at) for at in range(width(tensor.name, types))]
        for tensor in inputs
    }
    for node in flow.nodes:
        first = next((columns[name] for name in node.input if name in columns), None)
        if first is None or not node.output:
            continue
        yield node, first
        op, output = node.op_type, node.output[0]
        if op == "Concat":
            parts = [columns.get(name, [InputColumn("", 0)] * width(name, types)) for name in node.input]
            columns[output] = [column for part in parts for column in part]
        elif op == "Split" and len(node.output) == len(first):
            columns |= {name: [column] for name, column in zip(node.output, first, strict=True)}
        elif (places := _picked(node, len(first), flow)) is not None:
            columns[output] = [first[at] for at in places]
        elif (scaling := _scaling(node, flow)) and all(np.size(part) in (1, len(first)) for part in scaling):
            scales, shifts = (np.broadcast_to(part, len(first)).tolist() for part in scaling)
            columns[output] = [
                column._replace(scale=column.scale * scale, shift=column.shift * scale + shift)
                for column, scale, shift in zip(first, scales, shifts, strict=True)
            ]
        elif op in _KEEPING:
            columns[output] = first
