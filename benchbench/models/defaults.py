"""Values for the inputs that the user says nothing about."""

import contextlib
import dataclasses
import math

import onnx

from ..worker.tensors import is_inexact
from . import categories, thresholds
from .declarations import Types
from .flow import Flow, attribute
from .guesses import Guess, Guesser
from .inputs import Tensor, literal, value_range

Keys = dict[str, object]  # of an input's table

# Operators that take any small positive integer as data, in any input.
ARITHMETIC = {
    *("Abs", "Add", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor", "Concat", "Div", "Equal", "Gemm"),
    *("Greater", "GreaterOrEqual", "Less", "LessOrEqual", "MatMul", "Max", "Min", "Mod", "Mul", "Neg", "Sub"),
}
_LOOKUPS = ("LabelEncoder", "CategoryMapper")
INDEXING = {"Gather", "GatherElements", "ScatterElements"}


def _index_bound(node: onnx.NodeProto, types: Types) -> int:
    shape, axis = types.get(node.input[0], (None, None))[1], attribute(node, "axis", 0)
    size = shape[axis] if shape and -len(shape) <= axis < len(shape) else None
    return size or 1


def _as_index(tensor: Tensor, flow: Flow, types: Types) -> Keys | None:
    """Choose values for an integer input that indexes a table, so that they span the table."""
    uses = [use for use in flow.direct_uses(tensor.name) if use.op in INDEXING and use.position == 1]
    if not uses or "int" not in tensor.dtype or "mask" in tensor.name.lower():
        return None
    bounds = [_index_bound(use.node, types) for use in uses]
    return {"integers": [0, min(*bounds, int(value_range(tensor.dtype)[1]) + 1)]}


def _as_guessed(tensor: Tensor, guess: Guess | None) -> Keys | None:
    """Choose the first of a guess's values that fits an input."""
    for value in guess.values if guess else []:
        with contextlib.suppress(ValueError):
            if not isinstance(value, list):
                literal(value, tensor.dtype, ())
                return {"fill": value}
            literal(value, tensor.dtype, tensor.shape)
            return {"values": value} if math.prod(tensor.shape) > 1 else {"fill": value[0]}
    return None


def _as_data(tensor: Tensor, flow: Flow) -> Keys:
    """Choose values for an input that is plain data.

    Floats are standard normal and masks are ones. An integer of unknown use is zero, which is safe as any
    index.
    """
    if tensor.dtype == "string":
        return {}
    if "mask" in tensor.name.lower():
        return {"fill": 1}
    if is_inexact(tensor.dtype):
        return {"uniform": [0.5, 2.0]} if tensor.dtype == "float8_e8m0fnu" else {}  # it has no sign
    low, high = (int(end) for end in value_range(tensor.dtype))
    uses = flow.direct_uses(tensor.name)
    divides = any(use.op in ("Div", "Mod") and use.position == 1 for use in uses)
    if high <= 255:
        return {"integers": [1 if divides else low, high + 1]}
    # The first input of most operators is data. Whatever feeds further nodes may end up as an index.
    if divides or all(
        (use.op in ARITHMETIC or use.position == 0) and use.node.output[0] in flow.outputs for use in uses
    ):
        return {"integers": [1, 100]}
    return {"fill": 0}


def complete(inputs: list[Tensor], flow: Flow, types: Types) -> list[Tensor]:
    """Give values to every input that has none, and mark those as made up."""
    if all(tensor.has_source for tensor in inputs):
        return inputs
    guesser, known = Guesser(flow, types, inputs), categories.by_column(flow, types, inputs)
    tested = thresholds.by_input(flow, types, inputs)

    def made_up(tensor: Tensor) -> Tensor:
        guess, choice = guesser.guess(tensor), categories.choice(tensor, known, types)
        keys: Keys | None = {"choice": choice} if choice else _as_index(tensor, flow, types)
        if keys is None:
            keys = _as_guessed(tensor, guess)
        if keys is None:
            keys = _as_data(tensor, flow)
        paths = "the paths through a forest" if thresholds.reaches_a_forest(tensor, flow) else None
        if (
            choice
            and not paths
            and tensor.dtype != "string"
            and any(use.op in _LOOKUPS for use in flow.uses(tensor.name))
        ):
            paths = "which keys are looked up"
        return dataclasses.replace(
            tensor,
            spec=tensor.spec.model_copy(update=keys),
            is_made_up=True,
            decides=guess.decides if guess else paths,
            thresholds={} if choice or tensor.dtype == "string" else tested.get(tensor.name, {}),
        )

    return [tensor if tensor.has_source else made_up(tensor) for tensor in inputs]
