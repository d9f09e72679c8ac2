"""Measures the results of an elementwise operator against the truth, in units in the last place (ULP)."""

import functools
from typing import NamedTuple

import numpy as np

from ..common.enums import FaultKind
from ..common.text import count
from ..models.elementwise import Elementwise, Operands
from ..models.precision import Truth
from ..runtimes.workload import Workload
from ..worker import tensors
from ..worker.protocol import Outputs

_EXPONENT_BITS = np.uint64(0x7FF << 52)
_NEAR_OVERFLOW = 4  # ULP. So close to the largest number, a result may round either way
_MOST_ELEMENTS = 1 << 22  # of one output, half from each end
_MOST_SLOW_ELEMENTS = 1 << 13  # where the truth needs mpmath
_CHUNK = 1 << 15  # elements at a time, so that all the arrays of a step fit in a core's cache


class Errors(NamedTuple):
    """What is wrong with each of some results."""

    ulp: np.ndarray  # 0 where the truth is denormal, and where the result or the truth is not finite
    faults: dict[FaultKind, np.ndarray]  # the places that have each


class UlpAccuracy(NamedTuple):
    """How near one runtime comes to the truth on the inputs of one case."""

    max_ulp: float  # infinite if it gives a NaN or an infinity where there is none, or the reverse
    out_of_range: int = 0  # results that the function never takes
    range_fault: str = ""  # those in words
    range_example: str = ""  # the first of them, with its inputs. It is for the terminal alone


@functools.cache
def _limits(low: float, high: float, dtype: np.dtype) -> list[float]:
    """Round the ends of a function's range outward to a type."""
    exact = np.array([low, high], np.float64)
    rounded = exact.astype(dtype)
    outward = np.nextafter(rounded, np.array([-np.inf, np.inf], dtype))
    is_inside = (tensors.widened(rounded) - exact) * [1, -1] > 0
    return list(tensors.widened(np.where(is_inside, outward, rounded)))


@np.errstate(all="ignore")
def errors(operator: Elementwise, operands: Operands, truth: Truth, got: np.ndarray) -> Errors:
    """Compare flat results with the truth. ONNX leaves an invalid operation on an infinity open."""
    info, given, exact = tensors.float_info(operator.dtype), tensors.widened(got), truth.value
    eps, largest, sizes = float(info.eps), float(info.max), np.abs(exact)
    powers = (exact.view(np.uint64) & _EXPONENT_BITS).view(np.float64)
    is_ordinary = np.isfinite(given) & (sizes <= largest)
    is_measured = is_ordinary & (sizes >= float(info.smallest_normal))
    gaps = (given - exact) / powers
    if np.ndim(truth.remainder):
        gaps -= exact / powers * truth.remainder
    ulp = np.where(is_measured, np.abs(gaps) / eps, 0.0)
    agrees = (got == exact.astype(got.dtype)) | (np.isnan(given) & np.isnan(exact))
    odd = np.flatnonzero(~(is_ordinary | agrees))
    odd_given, odd_exact = given[odd], exact[odd]
    is_open = np.zeros(odd.size, bool)
    for operand in operands:
        if operand is not None:
            is_open |= np.isinf(tensors.widened(np.broadcast_to(operand, got.shape)[odd])) & np.isnan(
                odd_exact
            )
    is_nan = np.isnan(odd_given) != np.isnan(odd_exact)
    # Both are held at the largest number, so that a result that is about to overflow may do so.
    gap = np.abs(np.clip(odd_given, -largest, largest) - np.clip(odd_exact, -largest, largest))
    is_clamped = np.isfinite(odd_given) & (sizes[odd] / largest > 1 + _NEAR_OVERFLOW * eps)
    low, high = _limits(operator.function.low, operator.function.high, operator.dtype)
    return Errors(
        ulp,
        {
            FaultKind.NAN: odd[is_nan & ~is_open],
            FaultKind.INF: odd[~is_nan & ((gap > _NEAR_OVERFLOW * eps * largest) | is_clamped)],
            FaultKind.RANGE: np.flatnonzero(((given < low) | (given > high)) & np.isfinite(given)),
        },
    )


def inputs_in_words(names: list[str], operands: Operands, shape: list[int], place: int) -> str:
    """Name the inputs of one element of an elementwise output, as in "X is 8.195495"."""
    named = ((name, operand) for name, operand in zip(names, operands, strict=True) if operand is not None)
    return " and ".join(
        f"{name} is {np.broadcast_to(operand, shape).flat[place]!s}" for name, operand in named
    )


def parts(size: int, most: int = _MOST_ELEMENTS) -> list[slice]:
    """Cut a flat tensor into pieces. Of one that has more than `most` elements, the middle is left out."""
    spans = [(0, size)] if size <= most else [(0, most // 2), (size - most // 2, size)]
    return [slice(at, min(at + _CHUNK, end)) for start, end in spans for at in range(start, end, _CHUNK)]


def measure(operator: Elementwise, workload: Workload, outputs: Outputs) -> UlpAccuracy:
    """Measure a runtime's `outputs`, which have the model's type and shape, for each set of inputs."""
    largest, outside, total, example = 0.0, 0, 0, ""
    most = _MOST_ELEMENTS if operator.has_a_quick_truth else _MOST_SLOW_ELEMENTS
    for input_set, handles in enumerate(outputs):
        got = tensors.view(handles[operator.output])
        operands = operator.operands(workload.plan, workload.fed_tensors(input_set))
        flat = [None if x is None else np.broadcast_to(x, got.shape).reshape(-1) for x in operands]
        for part in parts(got.size, most):
            some = [None if operand is None else operand[part] for operand in flat]
            found = errors(operator, some, operator.truth(some), got.reshape(-1)[part])
            is_unbounded = found.faults[FaultKind.NAN].size or found.faults[FaultKind.INF].size
            largest = max(largest, np.inf if is_unbounded else float(found.ulp.max()))
            if (places := found.faults[FaultKind.RANGE]).size and not example:
                first = part.start + int(places[0])
                inputs = inputs_in_words(list(operator.node.input), operands, list(got.shape), first)
                example = f"first at element {first}, which is {got.flat[first]!s}, where {inputs}"
            outside, total = outside + places.size, total + found.ulp.size
    if not outside:
        return UlpAccuracy(largest)
    span = f"[{operator.function.low:.7g}, {operator.function.high:.7g}]"
    verb, op = "is" if outside == 1 else "are", operator.node.op_type
    return UlpAccuracy(
        largest,
        outside,
        f"{outside:,} of {count(total, 'value')} {verb} outside {span}, the range of {op}",
        example,
    )
