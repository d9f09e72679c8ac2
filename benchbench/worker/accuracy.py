"""Compares an output with what was expected: shape, dtype, NaN, then values."""

from __future__ import annotations

import math

import numpy as np

from . import tensors
from .protocol import Difference, Tolerances

_CHUNK = 1 << 18  # elements at a time, so that checking a large output takes little memory
_WINDOW = 1 << 20  # elements of a large tensor that a later pass looks at

# The default relative tolerance. Other floating types have 8 bits or fewer, and are allowed one step.
_RTOL = {
    "float64": 1e-7,
    "complex128": 1e-7,
    "float32": 1e-4,
    "complex64": 1e-4,
    "float16": 1e-2,
    "bfloat16": 4e-2,
}
_WORST_OVER_TYPICAL = 5  # of the errors that rounding makes in the elements of an output
_TYPICAL_STEPS = 32  # the spread of a quantized output, in its own units


def _wide(array: np.ndarray) -> np.ndarray:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _scale(expected: np.ndarray) -> float:
    """The 90th percentile of its nonzero magnitudes."""
    flat = expected.reshape(-1)
    step = flat.size // 4096 | 1  # odd, so that it does not keep to one column
    size = np.sort(np.abs(_wide(flat[::step])))
    size = size[np.isfinite(size) & (size > 0)]
    return float(size[int(0.9 * (size.size - 1))]) if size.size else 1e-2


def default_tolerance(expected: np.ndarray, dtype: np.dtype) -> tuple[float, float]:
    """(rtol, atol), for an output of `dtype`. Sums cancel, so a small element may carry the rounding
    error of a large one: atol is rtol times the output's scale."""
    name = tensors.name_of(dtype)
    if not tensors.is_inexact(name):
        return 0.0, 0.0
    if name not in _RTOL:
        import ml_dtypes

        return float(ml_dtypes.finfo(dtype).eps), 0.0
    return _RTOL[name], _RTOL[name] * _scale(expected)


def _for_rounding(expected: np.ndarray, rounding: float) -> Tolerances | None:
    """What coarse arithmetic inside the model allows each element."""
    name = tensors.name_of(expected.dtype)
    if name in ("int8", "uint8"):
        steps = max(1, round(_TYPICAL_STEPS * rounding))
        return Tolerances(rtol=0.0, atol=steps, max_mean_error=steps / 4)
    rtol = _WORST_OVER_TYPICAL * rounding
    return Tolerances(rtol=rtol, atol=rtol * _scale(expected)) if tensors.is_inexact(name) else None


def identical(left: np.ndarray, right: np.ndarray) -> bool:
    """The same shape, dtype and bits."""
    if left.shape != right.shape or tensors.name_of(left.dtype) != tensors.name_of(right.dtype):
        return False
    if tensors.name_of(left.dtype) == "string":
        return tensors.strings(left) == tensors.strings(right)
    a, b = tensors.raw(left), tensors.raw(right)
    if a.size % 8 == 0:
        a, b = a.view(np.uint64), b.view(np.uint64)
    return all(np.array_equal(a[at : at + _CHUNK], b[at : at + _CHUNK]) for at in range(0, a.size, _CHUNK))


def window(got: np.ndarray, want: np.ndarray, position: float | None) -> tuple[np.ndarray, np.ndarray]:
    """A million elements of two large tensors, from `position` (0 to 1) of the way in. Else the whole."""
    if position is None or got.shape != want.shape or want.size <= _WINDOW:
        return got, want
    start = int(position * (want.size - _WINDOW))
    return got.reshape(-1)[start : start + _WINDOW], want.reshape(-1)[start : start + _WINDOW]


def _errors(got: np.ndarray, want: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The absolute error of each element, and the magnitude that rtol applies to."""
    name = tensors.name_of(want.dtype)
    if name == "string":
        differs = np.array(tensors.strings(got), object) != np.array(tensors.strings(want), object)
        return differs.astype(float), np.zeros(len(differs))
    if name in ("int64", "uint64") and got.dtype == want.dtype:  # a double cannot tell large neighbours apart
        gap = np.maximum(got, want).view(np.uint64) - np.minimum(got, want).view(np.uint64)
        return _wide(gap), np.abs(_wide(want))
    got, want = _wide(got), _wide(want)
    error, size = np.abs(got - want), np.abs(want)
    odd = ~np.isfinite(error)
    if odd.any():  # NaN and infinities must be in the same places
        agree = (got == want) | (np.isnan(got) & np.isnan(want))
        error[odd] = np.where(agree[odd], 0.0, np.inf)
        size[odd] = 0.0
    return error, size


def _is_all_nan(array: np.ndarray) -> bool:
    if not array.size or not tensors.is_inexact(tensors.name_of(array.dtype)):
        return False
    flat = array.reshape(-1)
    return all(np.isnan(_wide(flat[at : at + 4096])).all() for at in range(0, flat.size, 4096))


def _squares(array: np.ndarray) -> float:
    return float(np.square(np.abs(array)).sum())  # not by BLAS, which would wake its threads


def _add_scale(found: Difference, errors: float, given: float, expected: float) -> None:
    """From the three sums of squares."""
    if expected and math.isfinite(errors + given + expected):
        found["relative_error"] = math.sqrt(errors / expected)
        if given:
            cosine = (given + expected - errors) / (2 * math.sqrt(given) * math.sqrt(expected))
            found["cosine"] = max(-1.0, min(1.0, cosine))


def in_words(found: Difference) -> str:
    """The size of an error, with its scale."""
    scales = []
    if "relative_error" in found:
        scales.append(f"{100 * found['relative_error']:.3g}% of the output")
    if "cosine" in found:
        scales.append(f"cosine similarity {found['cosine']:.6g}")
    largest = f"up to {found['max_error']:.3g}"
    return f"{largest} ({', '.join(scales)})" if scales else largest


def _compare_values(got: np.ndarray, want: np.ndarray, tolerances: Tolerances) -> Difference:
    rtol, atol = tolerances["rtol"], tolerances["atol"]
    found = Difference(problem=None, wrong_share=0.0, max_error=0.0, mean_error=0.0, rtol=rtol, atol=atol)
    found["is_all_nan"] = _is_all_nan(want)
    if identical(got, want) or not want.size:
        found["relative_error"], found["cosine"] = 0.0, 1.0
        return found
    got, want = got.reshape(-1), want.reshape(-1)
    largest, total, wrong, first = 0.0, 0.0, 0, 0
    squares = np.zeros(3)
    for at in range(0, want.size, _CHUNK):
        error, size = _errors(got[at : at + _CHUNK], want[at : at + _CHUNK])
        beyond = np.flatnonzero(error > atol + rtol * size)
        if beyond.size and not wrong:
            first = at + int(beyond[0])
        largest = max(largest, float(error.max()))
        total += float(error.sum())
        wrong += beyond.size
        if tensors.name_of(want.dtype) != "string":
            given = _wide(got[at : at + _CHUNK])
            squares += _squares(error), _squares(given[np.isfinite(given)]), _squares(size)
    found["max_error"], found["mean_error"] = largest, total / want.size
    found["wrong_share"] = wrong / want.size
    _add_scale(found, *squares.tolist())
    if wrong:
        found["problem"] = (
            f"{wrong:,} of {want.size:,} values are off (rtol {rtol:.2g}, atol {atol:.2g}), by "
            f"{in_words(found)}, first at element {first}"
        )
        found["example"] = f"which is {got[first]!s}, expected {want[first]!s}"
    elif found["mean_error"] > (limit := tolerances.get("max_mean_error", np.inf)):
        found["problem"] = f"mean error {found['mean_error']:.3g}, above max_mean_error {limit:g}"
    return found


def wrong_elements(got: np.ndarray, want: np.ndarray, tolerances: Tolerances) -> np.ndarray:
    """For each element of two tensors of one shape, by the tolerance that `compare` ends up with."""
    found = compare(got, want, tolerances)
    with np.errstate(all="ignore"):
        error, size = _errors(got.reshape(-1), want.reshape(-1))
    return error > found.get("atol", 0.0) + found.get("rtol", 0.0) * size


def _compare_in_part(
    got: np.ndarray, want: np.ndarray, tolerances: Tolerances, position: float | None
) -> Difference:
    if position is not None and want.size > _WINDOW:
        in_part = _compare_values(*window(got, want, position), tolerances)
        if not in_part["problem"] and not in_part["is_all_nan"]:
            return in_part
    return _compare_values(got, want, tolerances)


def _fits_float32(array: np.ndarray) -> bool:
    """Going by a sample of it."""
    sample = array.reshape(-1)[:: array.size // 4096 | 1]
    return np.array_equal(sample.astype(np.float32), sample, equal_nan=True)


def _rows_sorted(array: np.ndarray) -> np.ndarray:
    """Its rows run along its first dimension that is longer than 1."""
    rows = array.reshape(next((size for size in array.shape if size > 1), 1), -1)
    return rows[np.lexsort(_wide(rows).T[::-1])].reshape(array.shape)


def compare(
    got: np.ndarray, want: np.ndarray, tolerances: Tolerances, position: float | None = None
) -> Difference:
    """With `position`, the whole of a large tensor is looked at only if its window there is wrong."""
    got_type, want_type = tensors.name_of(got.dtype), tensors.name_of(want.dtype)
    if got.shape != want.shape:
        return Difference(problem=f"shape {list(got.shape)}, expected {list(want.shape)}")
    wrong_type = Difference(problem=f"dtype {got_type}, expected {want_type}", expected_dtype=want_type)
    if (got_type == "string") != (want_type == "string"):
        return wrong_type
    found = _compare_numbers(got, want, tolerances, position)
    if found["problem"] and tolerances.get("any_row_order") and want_type != "string":
        in_order = _compare_numbers(_rows_sorted(got), _rows_sorted(want), tolerances, None)
        found = found if in_order["problem"] else in_order
    if got_type not in (want_type, tolerances.get("dtype")):
        values = (
            f"and {found['problem']}"
            if found["problem"]
            else f"with values right to {found['max_error']:.2g}"
        )
        found.update({**wrong_type, "problem": f"{wrong_type['problem']}, {values}"})
    return found


def _compare_numbers(
    got: np.ndarray, want: np.ndarray, tolerances: Tolerances, position: float | None
) -> Difference:
    """A float64 output that was computed in float32 is held to float32's tolerance, and says so."""
    with np.errstate(all="ignore"):
        is_narrowed = got.dtype == want.dtype == np.float64 and _fits_float32(got) and not _fits_float32(want)
    dtype = np.dtype(np.float32) if is_narrowed else min(got.dtype, want.dtype, key=lambda one: one.itemsize)
    found = _compare_within(got, want, dtype, tolerances, position)
    found["is_narrowed"] = is_narrowed
    return found


def _compare_within(
    got: np.ndarray, want: np.ndarray, dtype: np.dtype, tolerances: Tolerances, position: float | None
) -> Difference:
    """The default tolerance is that of `dtype`, or else what the model's own arithmetic allows."""
    rtol, atol = default_tolerance(want, dtype)
    atol, rounding = max(atol, rtol * tolerances.get("least_scale", 0.0)), tolerances.get("rounding", 0.0)
    with np.errstate(all="ignore"):
        found = _compare_in_part(got, want, {"rtol": rtol, "atol": atol, **tolerances}, position)
        if not found["problem"] or not rounding or "rtol" in tolerances or "atol" in tolerances:
            return found
        looser = _for_rounding(want, rounding)
        if looser is None or (looser["rtol"] <= rtol and looser["atol"] <= atol):
            return found
        found = _compare_values(got, want, {**looser, **tolerances})
    if (
        not found["problem"]
        and tensors.is_inexact(want.dtype.name)
        and found.get("relative_error", 0.0) > rounding
    ):
        found["problem"] = f"it is off by {in_words(found)}, and its arithmetic allows {100 * rounding:.2g}%"
    return found
