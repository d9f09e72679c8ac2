"""Inputs whose values decide how much work a call does, and values with which it does real work."""

import math
import operator
import re
from dataclasses import dataclass

import numpy as np
import onnx

from ..worker.tensors import is_inexact
from .declarations import Types
from .flow import Flow, Use, all_nodes, attribute
from .inputs import Tensor

Value = int | float | list[int] | list[float]

_TRIPS, _BRANCH, LENGTH, _SHAPE = "a trip count", "a branch", "a length", "a shape"
# What an operator's input decides, by its position.
DECIDES = {
    "Loop": {0: _TRIPS, 1: _BRANCH},
    "If": {0: _BRANCH},
    **{op: {4: LENGTH} for op in ("LSTM", "GRU", "RNN")},
    "ReverseSequence": {1: LENGTH},
    "Range": dict.fromkeys((0, 1, 2), LENGTH),
    "Slice": dict.fromkeys((1, 2, 3, 4), LENGTH),
    "GroupQueryAttention": dict.fromkeys((5, 6), LENGTH),
    "STFT": dict.fromkeys((1, 3), LENGTH),
    "DFT": {1: LENGTH},
    **{op: {0: LENGTH} for op in ("BlackmanWindow", "HammingWindow", "HannWindow")},
    **{op: {1: _SHAPE} for op in ("AffineGrid", "CenterCropPad", "Col2Im", "Compress", "Expand", "OneHot")},
    **{op: {1: _SHAPE} for op in ("Pad", "Reshape", "Split", "SplitToSequence", "Upsample")},
    **{op: {0: _SHAPE} for op in ("ConstantOfShape", "NonZero", "Unique")},
    "Resize": dict.fromkeys((2, 3), _SHAPE),
    "Tile": {1: "a repeat count"},
    "TopK": {1: "a k"},
    "NonMaxSuppression": {0: _SHAPE, 1: _SHAPE, 2: "a k", 3: _SHAPE, 4: _SHAPE},
}
_COMPARISONS = {
    "Equal": operator.eq,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
}
_HEAVY = {"Attention", "Conv", "ConvTranspose", "Einsum", "Gemm", "GRU", "Loop", "LSTM", "MatMul", "Scan"}
_NAMED_AS_LENGTH = re.compile(r"(?:^|[^a-z])(?:seq)?len(?:gth)?s?(?![a-z])", re.IGNORECASE)
_SOME = 16  # trips or elements, where the graph does not tell
_MOST_ELEMENTS = 8  # of an input that is a setting, and not data


@dataclass(frozen=True)
class Guess:
    decides: str
    values: list[Value]  # from the best to the worst. None at all: it is data, and is made up as any other


@dataclass(frozen=True)
class Guesser:
    flow: Flow
    types: Types
    inputs: list[Tensor]

    def guess(self, tensor: Tensor) -> Guess | None:
        """Guess values for an input that decides how much work is done. Returns None for any other input."""
        uses, is_whole = self.flow.uses(tensor.name), "int" in tensor.dtype
        deciding = [use for use in uses if use.position in DECIDES.get(use.op, {})]
        deciding.sort(key=lambda use: not use.is_direct)
        compared = [use for use in uses if use.is_direct and use.op in _COMPARISONS]
        is_list = math.prod(tensor.shape[1:]) == 1
        if deciding and deciding[0].is_direct:
            values = [self._for(tensor, use) for use in deciding if use.is_direct]
        elif is_whole and is_list and (lengths := self._lengths(tensor, compared)):
            return Guess(LENGTH, lengths)
        elif deciding:
            values = [self._for_branch(use) for use in compared]
            if is_whole and math.prod(tensor.shape) == 1 and deciding[0].op not in ("If", "Slice"):
                values.append(self._for(tensor, deciding[0]))
        else:
            return None
        if math.prod(tensor.shape) <= _MOST_ELEMENTS:
            values.append(1)
        decides = DECIDES[deciding[0].op][deciding[0].position]
        return Guess(decides, [value for value in values if value is not None])

    def _shape(self, name: str) -> list[int]:
        """Return a tensor's shape, or an empty list unless every size in it is known."""
        for shape in (self.types.get(name, (None, None))[1], self.flow.declared_shape(name)):
            if shape is not None and None not in shape:
                return [size for size in shape if size is not None]
        return []

    def _size(self, name: str, axis: int) -> int | None:
        shape = self._shape(name)
        return shape[axis] if -len(shape) <= axis < len(shape) else None

    def _matching_dimension(self, tensor: Tensor) -> int:
        """Find the size that a length refers to, in the input with the most similar name: its last symbolic
        dimension, or else its second.
        """
        others = [other for other in self.inputs if len(other.shape) > 1 and other is not tensor]
        others = [other for other in others if tensor.shape[:1] in ((), (1,), other.shape[:1])]
        if not others:
            return _SOME
        stem = _NAMED_AS_LENGTH.sub("", tensor.name)
        other = max(others, key=lambda other: (bool(stem) and other.name.startswith(stem), other.size))
        symbolic = [at for at, dim in enumerate(other.dims) if at and isinstance(dim, str)]
        return other.shape[symbolic[-1] if symbolic else 1]

    def _lengths(self, tensor: Tensor, compared: list[Use]) -> list[Value]:
        """Suggest values for an input that is named as a length, or is compared with positions to make a
        mask.
        """
        for use in compared:
            other = use.node.input[1 - use.position]
            maker = self.flow.maker(other)
            if use.op != "Equal" and maker is not None and maker.op_type == "Range":
                return [max(self._shape(other), default=self._matching_dimension(tensor))]
        return [self._matching_dimension(tensor)] if _NAMED_AS_LENGTH.search(tensor.name) else []

    def _for_branch(self, comparison: Use) -> Value | None:
        """Suggest a value that leads to a condition's heavier branch: the constant that it is compared with,
        or a neighbour.
        """
        limit = self.flow.constant(comparison.node.input[1 - comparison.position])
        if limit is None or limit.size != 1 or limit.dtype.kind not in "iuf":
            return None
        later = self.flow.uses(comparison.node.output[0])
        branch = next((at for at, use in enumerate(later) if use.op == "If"), None)
        if branch is None:
            return None
        is_negated = sum(use.op == "Not" for use in later[:branch]) % 2 == 1
        wanted = _heavier_branch(later[branch].node)
        compare, constant = _COMPARISONS[comparison.op], limit.item()
        for value in (constant, constant + 1, constant - 1):
            holds = compare(value, constant) if comparison.position == 0 else compare(constant, value)
            if wanted is None or (holds != is_negated) == wanted:
                return value
        return None

    def _trips(self, loop: onnx.NodeProto) -> int:
        """Suggest a loop's count of trips: as many as the rows that its body reads, one in each trip."""
        body = attribute(loop, "body")
        uses = self.flow.direct_uses(body.input[0].name)
        rows = (
            self._size(use.node.input[0], attribute(use.node, "axis", 0))
            for use in uses
            if (use.op, use.position) == ("Gather", 1)
        )
        return min(filter(None, rows), default=_SOME)

    def _for(self, tensor: Tensor, use: Use) -> Value | None:
        """Suggest a value for one input of one node, going first by the output that the model declares."""
        node, count = use.node, math.prod(tensor.shape)
        data, result = self._shape(node.input[0]), self._shape(node.output[0]) if node.output else []
        axis = attribute(node, "axis", -1 if use.op in ("TopK", "OneHot") else 0)
        match use.op, use.position:
            case "Loop", 0:
                return self._trips(node)
            case "If", 0:
                return int(_heavier_branch(node) is not False)
            case (("LSTM" | "GRU" | "RNN"), 4):
                return self._size(node.input[0], attribute(node, "layout", 0))
            case "ReverseSequence", 1:
                return self._size(node.input[0], attribute(node, "time_axis", 0))
            case ("Range", 0) | ("Slice", 1):
                return 0
            case ("Range", 1) | ("GroupQueryAttention", 6):
                return self._matching_dimension(tensor)
            case "GroupQueryAttention", 5:
                return self._matching_dimension(tensor) - 1
            case "Slice", 2:
                return self._slice_ends(node, data, count)
            case "Slice", 3:
                return list(range(count))
            case "TopK", 1:
                size = self._size(node.input[0], axis)
                return result[axis] if result else min(_SOME, size or 1)
            case "OneHot", 1:
                return result[axis] if result else _SOME
            case "Tile", 1:
                is_told = len(result) == len(data) == count and all(data)
                return [after // before for before, after in zip(data, result, strict=True)] if is_told else 2
            case "Split", 1 if size := self._size(node.input[0], axis):
                return [len(part) for part in np.array_split(np.empty((size, 0)), max(1, count))]
            case ("Resize", 2) | ("Upsample", 1):
                return [1.0 if at < count - 2 else 2.0 for at in range(count)]
            case "Resize", 3 if not result:
                return [size if at < len(data) - 2 else 2 * size for at, size in enumerate(data)]
            case "Reshape", 1 if not result:
                return data if len(data) == count else [1] * (count - 1) + [-1]
            case "Expand", 1 if not result:
                return [_SOME if size == 1 else size for size in ([1] * count + data)[-count:]]
            case ("Resize", 3) | ("Reshape" | "Expand", 1) | ("ConstantOfShape", 0) if result:
                return result
            case ("ConstantOfShape", 0) | ("CenterCropPad", 1) | ("NonMaxSuppression", 2):
                return _SOME
            case "NonMaxSuppression", 3 | 4:
                return 0.5
        if DECIDES[use.op][use.position] == LENGTH and use.op not in ("Range", "Slice"):
            return None if is_inexact(tensor.dtype) else _SOME
        return None

    def _slice_ends(self, node: onnx.NodeProto, data: list[int], count: int) -> Value:
        """Suggest the ends of a Slice, so that it takes the whole of each axis."""
        axes = self.flow.constant(node.input[3]) if len(node.input) > 3 else None
        positions = range(count) if axes is None else axes.reshape(-1).tolist()
        if not all(-len(data) <= at < len(data) for at in positions):
            return 2**31 - 1
        return [data[at] for at in positions]


def _heavier_branch(node: onnx.NodeProto) -> bool | None:
    """Return the condition that leads to an If's heavier branch, or None if the two are much alike."""
    then, otherwise = (
        sum(20 if inner.op_type in _HEAVY else 1 for inner in all_nodes(attribute(node, name).node))
        for name in ("then_branch", "else_branch")
    )
    return then > otherwise if max(then, otherwise) > 1.5 * min(then, otherwise) else None
