"""Lists the values at which kernels go wrong, for each input of a model."""

import math

import numpy as np

from ..models import elementwise
from ..models.elementwise import Elementwise
from ..models.inputs import Tensor, value_range
from ..models.plan import Plan
from ..worker import tensors

# These compare or round, and ONNX does not say what that makes of a NaN.
OPEN_FOR_NAN = {
    *("Max", "Min", "Relu", "Clip", "Sign", "Shrink", "ThresholdedRelu", "HardSigmoid", "HardSwish"),
    *("ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "TopK", "MaxPool", "GlobalMaxPool", "MaxRoiPool"),
    *("Softmax", "LogSoftmax", "ReduceLogSumExp", "NonMaxSuppression", "Celu", "Elu", "Selu"),
    *("Binarizer", "Hardmax", "Unique"),
}
# ONNX does not say what these make of a value that the type of their output lacks.
_OPEN_BEYOND_RANGE = {"Cast", "CastLike", "QuantizeLinear", "DynamicQuantizeLinear"}
# These neither round nor overflow, but for the negative of an integer type's lower end.
_EXACT = {
    *("Abs", "Neg", "Sign", "Relu", "Max", "Min", "Clip", "Where", "Identity", "Transpose", "Concat"),
    *("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Reshape", "DequantizeLinear"),
    *("ReduceMax", "ReduceMin", "ArgMax", "ArgMin", "MaxPool", "MatMulInteger"),
    *("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot"),
}
_BEYOND_EXP = {"float64": 1000.0}  # where exp overflows. For narrower types 100 is enough
_BEYOND_INT32 = 1e10
_STEP_BACK = 1e-4  # from the point at which a result overflows, so that rounding does not decide
_HALVINGS = 40


def operators(plan: Plan) -> set[str]:
    return {node.op_type for node in plan.flow.nodes} if plan.flow else {""}


def is_exact(plan: Plan) -> bool:
    return operators(plan) <= _EXACT


@np.errstate(all="ignore")
def _is_ordinary(operator: Elementwise, inputs: np.ndarray) -> np.ndarray:
    """Tell for each input whether its result is a normal number, and not an end of the function's range."""
    results = tensors.widened(operator.in_float64([inputs]).astype(operator.dtype))
    is_normal = np.isfinite(results) & (np.abs(results) >= float(tensors.float_info(operator.dtype).tiny))
    return np.asarray(is_normal & (results > operator.function.low) & (results < operator.function.high))


def turning_points(operator: Elementwise, dtype: np.dtype) -> list[float]:
    """Find the last inputs before the results of a function of one variable overflow, vanish or saturate."""
    info = tensors.float_info(dtype)
    powers, points = 2.0 ** np.arange(-1, info.maxexp), []
    for ladder in (powers, -powers):
        is_ordinary = _is_ordinary(operator, ladder)
        for at in np.flatnonzero(is_ordinary[:-1] & ~is_ordinary[1:])[:1]:
            inside, outside = ladder[at : at + 2]
            for _ in range(_HALVINGS):
                middle = np.array([inside / 2 + outside / 2])
                inside, outside = (
                    (middle[0], outside) if _is_ordinary(operator, middle)[0] else (inside, middle[0])
                )
            points.append(float(np.array(inside * (1 - max(_STEP_BACK, float(info.eps)))).astype(dtype)))
    return points


def _large_values(plan: Plan, dtype: np.dtype) -> list[float]:
    """Return large finite values.

    The very largest are left out of sums, where the order of terms decides an overflow.
    """
    operator, largest = elementwise.of(plan), float(tensors.float_info(dtype).max)
    sizes = [_BEYOND_EXP.get(dtype.name, 100.0)]
    if is_exact(plan) or (operator and len(operator.node.input) == 1):
        sizes += [size for size in (_BEYOND_INT32, largest) if size <= largest]
    values = [sign * size for size in sizes for sign in (1, -1)]
    return values + (turning_points(operator, dtype) if operator and len(operator.node.input) == 1 else [])


def of(tensor: Tensor, plan: Plan) -> dict[str, float]:
    """Return the special values of an input, by name.

    One with given values, or that decides work, has none.
    """
    if tensor.spec.given(("values", "fill", "file")) or tensor.decides or type(tensor) is not Tensor:
        return {}
    if tensor.dtype in ("string", "bool") or "complex" in tensor.dtype:
        return {}
    ops, dtype = operators(plan), tensors.dtype_of(tensor.dtype)
    if not tensors.is_inexact(tensor.dtype):
        low, high = value_range(tensor.dtype)
        ends = (low + 1 if low and ops & {"Abs", "Neg"} else low, high) if is_exact(plan) else ()
        return {str(end): end for end in ends}
    denormal = float(tensors.float_info(dtype).smallest_subnormal)
    values = {"-0.0": -0.0, f"{denormal:.2g}": denormal, f"{-denormal:.2g}": -denormal}
    if not ops & _OPEN_BEYOND_RANGE and dtype.itemsize > 1:
        values |= {f"{value:.6g}": value for value in _large_values(plan, dtype)}
        values |= {"inf": math.inf, "-inf": -math.inf} | ({} if ops & OPEN_FOR_NAN else {"nan": math.nan})
    return values
