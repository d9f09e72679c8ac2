"""Works out how far two right answers of a model may differ, because of the arithmetic inside it."""

import math
from typing import NamedTuple

import onnx

from .declarations import Types
from .flow import RESHAPING, Flow

# The error of one step, as a share of its output.
_HALF = {"float16": 2e-3, "bfloat16": 8e-3}
_PER_TENSOR = 5e-2  # 8 bits with one scale, which a few large values stretch
_PER_BLOCK = 2e-2
_MOST_STEPS = 25  # errors add as independent ones do, but a network's later layers also damp them

COPYING = RESHAPING | {"CastLike", "Concat", "Gather", "Shape", "Split", "Tile", "Where"}
_PRODUCTS = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
# They round their activations to 8 bits, or a runtime may. So does every QLinear operator.
_QUANTIZED = {
    **dict.fromkeys(("DynamicQuantizeLSTM", "DynamicQuantizeMatMul", "QAttention", "QGemm"), _PER_TENSOR),
    **dict.fromkeys(("MatMulBnb4", "MatMulNBits", "QMoE"), _PER_BLOCK),
}


class Rounding(NamedTuple):
    """The error that a model's own arithmetic allows. It has none if it computes in 32 bits or more."""

    share: float = 0.0  # of an output
    is_quantized: bool = False


def _total(steps: list[float]) -> Rounding:
    return Rounding(math.hypot(*sorted(steps)[-_MOST_STEPS:]), max(steps, default=0.0) >= _PER_BLOCK)


def _quantizing_error(node: onnx.NodeProto, flow: Flow) -> float | None:
    """Return the error that a node's quantizing allows, if any.

    Quantizing a model's own input has one right answer.
    """
    op = node.op_type
    if op in ("QuantizeLinear", "DynamicQuantizeLinear"):
        is_alone = node.output[0] in flow.outputs and flow.maker(node.input[0]) is None
        return None if is_alone else _PER_TENSOR
    if op in _PRODUCTS:
        makers = filter(None, map(flow.maker, node.input[:2]))
        return _PER_BLOCK if any(maker.op_type == "DequantizeLinear" for maker in makers) else None
    return _PER_TENSOR if op.startswith("QLinear") else _QUANTIZED.get(op)


def rounding(flow: Flow, types: Types) -> Rounding:
    steps = []
    for node in flow.nodes:
        dtypes = {types[name][0] for name in node.input if name in types}
        if node.input and node.output and (error := _quantizing_error(node, flow)):
            steps.append(error)
        elif node.op_type not in COPYING:
            steps += [error for dtype, error in _HALF.items() if dtype in dtypes]
    return _total(steps)


def rounding_of_ir(layers: list[tuple[str | None, str]]) -> Rounding:
    """Return the error that an OpenVINO IR allows, given each layer's type and the type of its elements."""
    stored = {"f16": _HALF["float16"], "bf16": _HALF["bfloat16"]} | dict.fromkeys(
        ("i8", "u8", "i4", "u4", "nf4"), _PER_BLOCK
    )
    steps = [_PER_TENSOR if kind == "FakeQuantize" else stored.get(element, 0.0) for kind, element in layers]
    return _total(steps)
