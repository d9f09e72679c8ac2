"""Runs a model with onnx.reference, the standard's own evaluator in Python.

It is slow, and is the usual reference for the others.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from ..tolerance import RTOL
from .common import SWITCH, Refused, Run, check_options, runner

VERSION = onnx.__version__

# These operators round more than once, and mean the same in any floating type.
_WIDENED = {
    *("MatMul", "Gemm", "Einsum", "Det", "Conv", "ConvTranspose", "Attention", "LSTM", "GRU", "RNN"),
    *("Sum", "Mean", "CumSum", "CumProd", "ReduceSum", "ReduceMean", "ReduceProd", "ReduceSumSquare"),
    *("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "DFT", "STFT"),
    *("AveragePool", "GlobalAveragePool", "LpPool", "GlobalLpPool", "LRN", "LpNormalization"),
    *("BatchNormalization", "InstanceNormalization"),
    *("Softmax", "LogSoftmax", "SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss"),
    *("Exp", "Log", "Pow", "Erf", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan"),
    *("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Sigmoid", "Softplus", "Elu", "Selu", "Celu"),
}


class ZipMap(OpRun):
    """The operator that exported classifiers end with, which onnx.reference lacks."""

    op_domain = "ai.onnx.ml"

    def _run(self, x: np.ndarray, classlabels_int64s: Any = None, classlabels_strings: Any = None) -> Any:
        labels = list(classlabels_strings or classlabels_int64s)
        return ([dict(zip(labels, row)) for row in x.reshape(-1, len(labels)).tolist()],)

    def _check_and_fix_outputs(self, res: Any) -> Any:
        return res


def evaluator(model: onnx.ModelProto, kind: type[ReferenceEvaluator] = ReferenceEvaluator) -> Any:
    try:
        return kind(model, new_ops=[ZipMap])
    except NotImplementedError as error:
        raise Refused(str(error).split(", list of available")[0][:200]) from None


def parse(model: bytes, model_path: str | None) -> onnx.ModelProto:
    return onnx.load(model_path) if model_path else onnx.load_from_string(model)


def _is_float(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.name in RTOL and value.dtype.kind != "c"


def _run_in_float64(run: Callable[..., Any], *inputs: Any, **keywords: Any) -> Any:
    """Run a node in float64, and round its outputs once, to the type of its first input."""
    if not _is_float(inputs[0]):
        return run(*inputs, **keywords)
    outputs = run(*(value.astype(np.float64) if _is_float(value) else value for value in inputs), **keywords)
    return tuple(value.astype(inputs[0].dtype) if _is_float(value) else value for value in outputs)


def _trailing_axes(x: np.ndarray, axis: int) -> tuple[int, ...]:
    return tuple(range(axis % x.ndim, x.ndim))


class LayerNormalization(OpRun):
    """LayerNormalization in float64. onnx.reference's own narrows its input to float32."""

    def _run(self, x: np.ndarray, scale: np.ndarray, bias: Any = None, **attributes: Any) -> Any:
        axes, wide = _trailing_axes(x, attributes["axis"]), x.astype(np.float64)
        mean = wide.mean(axes, keepdims=True)
        factor = (np.square(wide - mean).mean(axes, keepdims=True) + float(attributes["epsilon"])) ** -0.5
        y = (wide - mean) * factor * scale.astype(np.float64) + (
            0 if bias is None else bias.astype(np.float64)
        )
        stashed = onnx.helper.tensor_dtype_to_np_dtype(attributes["stash_type"])
        return y.astype(x.dtype), mean.astype(stashed), factor.astype(stashed)


class RMSNormalization(OpRun):
    """RMSNormalization in float64. onnx.reference's own narrows its input to float32."""

    def _run(self, x: np.ndarray, scale: np.ndarray, **attributes: Any) -> Any:
        wide = x.astype(np.float64)
        mean_square = np.square(wide).mean(_trailing_axes(x, attributes["axis"]), keepdims=True)
        y = wide / np.sqrt(mean_square + float(attributes["epsilon"])) * scale.astype(np.float64)
        return (y.astype(scale.dtype),)


class Float64Evaluator(ReferenceEvaluator):
    """An evaluator whose nodes compute in float64, so that each gives a correctly rounded answer."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        keywords["new_ops"] = [ZipMap, LayerNormalization, RMSNormalization]
        super().__init__(*arguments, **keywords)
        for node in self.rt_nodes_:
            if node.op_type in _WIDENED and not node.domain:
                node.run = functools.partial(_run_in_float64, node.run)


def validate(options: dict[str, str]) -> None:
    check_options(options, {"float64": SWITCH})


def load(model: bytes, threads: int, model_path: str | None = None, float64: str = "off") -> Run:
    np.seterr(all="ignore")
    kind = Float64Evaluator if SWITCH[float64.lower()] else ReferenceEvaluator
    return runner(functools.partial(evaluator(parse(model, model_path), kind).run, None), {})
