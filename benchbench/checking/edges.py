"""The edge cases of `check --edges`: awkward sizes, unaligned buffers and special values."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import ml_dtypes
import numpy as np

from .. import models
from ..common.errors import BenchbenchError
from ..models import resizing
from ..models.inputs import Tensor, value_range
from ..models.plan import Plan
from ..scenario.cases import Case, Edge
from ..worker import tensors
from .staging import Staged

# Every size up to the first vector widths, and then those around the wider ones and their unrolled loops.
_SIZES = (*range(18), *(width + step for width in (24, 32, 48, 64, 96, 128, 256) for step in (-1, 0, 1)))
_SMALL_SIZES = (3, 5, 7, 11, 13)  # for the dimensions that stay, so that no two can be mixed up
# They compare or round, and ONNX does not say what that makes of a NaN.
_OPEN_FOR_NAN = {
    *(
        "Max",
        "Min",
        "Relu",
        "Clip",
        "Sign",
        "Shrink",
        "ThresholdedRelu",
        "HardSigmoid",
        "HardSwish",
        "Hardmax",
    ),
    *(
        "ReduceMax",
        "ReduceMin",
        "ArgMax",
        "ArgMin",
        "TopK",
        "MaxPool",
        "GlobalMaxPool",
        "MaxRoiPool",
        "Unique",
    ),
    *("Softmax", "LogSoftmax", "ReduceLogSumExp", "NonMaxSuppression", "Celu", "Elu", "Selu", "Binarizer"),
}
# Nor what they make of a value that the type of their output lacks.
_OPEN_BEYOND_RANGE = {"Cast", "CastLike", "QuantizeLinear", "DynamicQuantizeLinear"}
# They neither round nor overflow, but for the negative of an integer type's lower end.
_EXACT = {
    *(
        "Abs",
        "Neg",
        "Sign",
        "Relu",
        "Max",
        "Min",
        "Clip",
        "Where",
        "Identity",
        "Transpose",
        "Concat",
        "Reshape",
    ),
    *(
        "Equal",
        "Less",
        "Greater",
        "LessOrEqual",
        "GreaterOrEqual",
        "ReduceMax",
        "ReduceMin",
        "ArgMax",
        "ArgMin",
    ),
    *("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "MaxPool", "MatMulInteger", "DequantizeLinear"),
}


class Series(NamedTuple):
    """One kind of edge, at each size from the smallest."""

    cases: list[Case]
    is_of_sizes: bool  # if not, the others are tried only once the smallest or the largest has failed


def _planned(case: Case) -> Plan | None:
    """None if the model does not take those sizes."""
    try:
        return models.plan(case)
    except BenchbenchError:
        return None


def _has_outputs(plan: Plan | None) -> bool:
    shapes = [plan.type_of(name)[1] or () for name in plan.outputs] if plan else [(0,)]
    return all(size is None or size > 0 for shape in shapes for size in shape)


def smallest(plan: Plan) -> Plan:
    """Cases that differ only in their sizes have the same."""
    plan = _planned(resizing.resized(plan, {})) or plan
    for at, (name, size) in enumerate(resizing.sizes(plan).items()):
        small = _SMALL_SIZES[at % len(_SMALL_SIZES)]
        if name in plan.case.axes or size > max(_SMALL_SIZES):
            tries = (_planned(resizing.resized(plan, {name: one})) for one in (small, small + 16))
            plan = next((one for one in tries if one and _has_outputs(one)), plan)
    return plan


def _special_values(tensor: Tensor, ops: set[str]) -> dict[str, float]:
    """By name. An input with given values, or one that decides the work, keeps its own."""
    if tensor.spec.given(("values", "fill", "file")) or tensor.decides or type(tensor) is not Tensor:
        return {}
    if tensor.dtype in ("string", "bool") or "complex" in tensor.dtype:
        return {}
    if not tensors.is_inexact(tensor.dtype):
        low, high = value_range(tensor.dtype)
        ends = (low + 1 if low and ops & {"Abs", "Neg"} else low, high) if ops <= _EXACT else ()
        return {str(end): end for end in ends}
    denormal = float(ml_dtypes.finfo(tensors.dtype_of(tensor.dtype)).smallest_subnormal)
    values = {"-0.0": -0.0, f"{denormal:.2g}": denormal, f"{-denormal:.2g}": -denormal}
    if not ops & _OPEN_BEYOND_RANGE and tensors.dtype_of(tensor.dtype).itemsize > 1:
        values |= {"inf": math.inf, "-inf": -math.inf} | ({} if ops & _OPEN_FOR_NAN else {"nan": math.nan})
    return values


def series(plan: Plan) -> Iterator[Series]:
    """`plan` is at its smallest."""
    ops, names = {node.op_type for node in plan.flow.nodes} if plan.flow else {""}, list(resizing.sizes(plan))
    usual = Edge(least_scale=0.0 if ops <= _EXACT else 1.0)

    def at_each_size(name: str | None, edge: Edge, mark: dict[str, str], least: int = 1) -> list[Case]:
        cases = [resizing.resized(plan, {name: size}) for size in _SIZES[least:]] if name else [plan.case]
        return [dataclasses.replace(case, axes=case.axes | mark, edge=edge) for case in cases]

    for name in names:
        yield Series(at_each_size(name, usual, {}, least=0), is_of_sizes=True)
    last = names[-1] if names else None
    unaligned = dataclasses.replace(usual, is_unaligned=True)
    yield Series(at_each_size(last, unaligned, {"buffers": "unaligned"}), is_of_sizes=False)
    for tensor in plan.inputs:
        for word, value in _special_values(tensor, ops).items():
            edge = dataclasses.replace(usual, special=(tensor.name, value))
            yield Series(at_each_size(last, edge, {f"{tensor.name}[0]": word}), is_of_sizes=False)


def is_possible(case: Case) -> bool:
    """An empty input counts only if the outputs are empty too, since a reduction of nothing may be open."""
    plan = _planned(case)
    if plan is None or all(math.prod(tensor.shape) for tensor in plan.inputs):
        return _has_outputs(plan)
    return all(0 in (plan.type_of(name)[1] or ()) for name in plan.outputs)


def is_defined(staged: Staged) -> bool:
    """A reference runs it, and meets no invalid operation such as inf - inf, which ONNX leaves open."""
    special = staged.workload.plan.case.edge.special
    handles = [one["tensor"] for own in staged.expected.values() for one in own.sets[0] if one["tensor"]]
    if not handles or special is None or math.isnan(special[1]):
        return bool(handles)
    floats = (tensors.view(handle) for handle in handles if tensors.is_inexact(handle["dtype"]))
    return not any(np.isnan(array).any() for array in floats)
