"""Compares an output with what was expected: shape, dtype, NaN, then values."""

from __future__ import annotations

import math

import numpy as np

from . import tensors, tolerance
from .protocol import Difference, Tolerances
from .tolerance import Allowance

_CHUNK = 1 << 18  # elements at a time, so that checking a large output takes little memory
_WINDOW = 1 << 20  # elements of a large tensor that a later pass looks at

# The default relative tolerance. Other floating types have 8 bits or fewer, and are allowed one step.


def identical(left: np.ndarray, right: np.ndarray) -> bool:
    """Tell whether two arrays have the same shape, dtype and bits."""
    if left.shape != right.shape or tensors.name_of(left.dtype) != tensors.name_of(right.dtype):
        return False
    if tensors.name_of(left.dtype) == "string":
        return tensors.strings(left) == tensors.strings(right)
    a, b = tensors.raw(left), tensors.raw(right)
    if a.size % 8 == 0:
        a, b = a.view(np.uint64), b.view(np.uint64)
    return all(np.array_equal(a[at : at + _CHUNK], b[at : at + _CHUNK]) for at in range(0, a.size, _CHUNK))


def window(array: np.ndarray, position: float | None) -> np.ndarray:
    """Return a million elements of a large tensor, from `position` (0 to 1) of the way in, or else all."""
    if position is None or array.size <= _WINDOW:
        return array
    start = int(position * (array.size - _WINDOW))
    return array.reshape(-1)[start : start + _WINDOW]


def _errors(got: np.ndarray, want: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the absolute error of each element, and the magnitude that rtol applies to."""
    name = tensors.name_of(want.dtype)
    if name == "string":
        differs = np.array(tensors.strings(got), object) != np.array(tensors.strings(want), object)
        return differs.astype(float), np.zeros(len(differs))
    if name in ("int64", "uint64") and got.dtype == want.dtype:  # a double cannot tell large neighbours apart
        gap = np.maximum(got, want).view(np.uint64) - np.minimum(got, want).view(np.uint64)
        return tensors.widened(gap), np.abs(tensors.widened(want))
    got, want = tensors.widened(got), tensors.widened(want)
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
    return all(np.isnan(tensors.widened(flat[at : at + 4096])).all() for at in range(0, flat.size, 4096))


def _squares(array: np.ndarray) -> float:
    return float(np.square(np.abs(array)).sum())  # not by BLAS, which would wake its threads


def _add_scale(found: Difference, errors: float, given: float, expected: float) -> None:
    """Add the relative error and the cosine to `found`, from the sums of squares of the errors and of both
    outputs.
    """
    if expected and math.isfinite(errors + given + expected):
        found["relative_error"] = math.sqrt(errors / expected)
        if given:
            cosine = (given + expected - errors) / (2 * math.sqrt(given) * math.sqrt(expected))
            found["cosine"] = max(-1.0, min(1.0, cosine))


def in_words(found: Difference) -> str:
    """Describe the largest error, with its share of the whole output and the cosine."""
    scales = []
    if "relative_error" in found:
        scales.append(f"{100 * found['relative_error']:.3g}% of the output")
    if "cosine" in found:
        scales.append(f"cosine similarity {found['cosine']:.6g}")
    largest = f"up to {found['max_error']:.3g}"
    return f"{largest} ({', '.join(scales)})" if scales else largest


def _beyond(
    error: np.ndarray, size: np.ndarray, allowed: Allowance, reach: np.ndarray, start: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Find the wrong elements of a chunk that begins at `start`.

    Returns their places in the chunk, the room that each had, and the most room that any element needed.
    """
    doubted = np.flatnonzero(error > allowed.rtol * size + allowed.least_room)
    room = allowed.room(reach.flat[start + doubted].astype(np.float64))
    is_wrong = ~(error[doubted] <= allowed.rtol * size[doubted] + room)
    return doubted[is_wrong], room[is_wrong], float(room.max(initial=allowed.least_room))


def _add_problem(found: Difference, got: np.ndarray, want: np.ndarray, wrong: int, first: int) -> None:
    found["first"], found["example"] = first, f"which is {got[first]!s}, expected {want[first]!s}"
    if found["false_nans"]:
        found["problem"] = f"{found['false_nans']:,} of {want.size:,} values are NaN, and should not be"
    elif found["max_error"] == np.inf:
        found["problem"] = (
            f"{wrong:,} of {want.size:,} values are off, including an infinity or a NaN that does not match"
        )
    else:
        limits = f"rtol {found['rtol']:.2g}, atol {found['atol']:.2g}"
        found["problem"] = f"{wrong:,} of {want.size:,} values are off ({limits}), by {in_words(found)}"
    found["problem"] = f"{found['problem']}, first at element {first}"


def _compare_values(got: np.ndarray, want: np.ndarray, allowed: Allowance, reach: np.ndarray) -> Difference:
    found = Difference(problem=None, wrong_share=0.0, max_error=0.0, mean_error=0.0, false_nans=0)
    found.update({"rtol": allowed.rtol, "atol": allowed.least_room, "is_all_nan": _is_all_nan(want)})
    if identical(got, want) or not want.size:
        found["relative_error"], found["cosine"] = 0.0, 1.0
        return found
    got, want = got.reshape(-1), want.reshape(-1)
    total, wrong, first, squares = 0.0, 0, 0, np.zeros(3)
    for at in range(0, want.size, _CHUNK):
        error, size = _errors(got[at : at + _CHUNK], want[at : at + _CHUNK])
        places, room, most_room = _beyond(error, size, allowed, reach, at)
        if not wrong:
            first = at + int(places[0]) if places.size else 0
            found["atol"] = float(room[0]) if places.size else max(found["atol"], most_room)
        wrong += places.size
        found["max_error"] = max(found["max_error"], float(error.max()))
        total += float(error.sum())
        if tensors.name_of(want.dtype) != "string":
            given = tensors.widened(got[at : at + _CHUNK])
            squares += _squares(error), _squares(given[np.isfinite(given)]), _squares(size)
            nans = places[np.isnan(given[places])]
            first = at + int(nans[0]) if nans.size and not found["false_nans"] else first
            found["false_nans"] += nans.size
    found["mean_error"], found["wrong_share"] = total / want.size, wrong / want.size
    _add_scale(found, *squares.tolist())
    if wrong:
        _add_problem(found, got, want, wrong, first)
    elif found["mean_error"] > allowed.max_mean_error:
        found["problem"] = (
            f"mean error {found['mean_error']:.3g}, above max_mean_error {allowed.max_mean_error:g}"
        )
    return found


def _for_each_element(reach: np.ndarray | None, want: np.ndarray) -> np.ndarray:
    """Give the reach the shape of its output. One number stands for all elements, and none for no reach."""
    fits = reach is not None and reach.shape in ((), want.shape)
    return np.broadcast_to(reach if reach is not None and fits else 0.0, want.shape)


def _computed_in(got: np.ndarray, want: np.ndarray) -> np.dtype:
    """Return the type whose tolerance applies. A float64 output may have been computed in float32."""
    if got.dtype == want.dtype == np.float64 and _fits_float32(got) and not _fits_float32(want):
        return np.dtype(np.float32)
    return min(got.dtype, want.dtype, key=lambda dtype: dtype.itemsize)


@np.errstate(all="ignore")
def wrong_elements(
    got: np.ndarray, want: np.ndarray, tolerances: Tolerances, reach: np.ndarray | None
) -> np.ndarray:
    """Return the flat places of the elements that are beyond their tolerance, for tensors of one shape."""
    allowed = tolerance.allowance(want, _computed_in(got, want), tolerances)
    allowed = tolerance.for_coarse_arithmetic(want, allowed, tolerances) or allowed
    error, size = _errors(got.reshape(-1), want.reshape(-1))
    return _beyond(error, size, allowed, _for_each_element(reach, want), 0)[0]


def _fits_float32(array: np.ndarray) -> bool:
    """Tell whether a sample of the array's values is exact in float32."""
    sample = array.reshape(-1)[:: array.size // 4096 | 1]
    return np.array_equal(sample.astype(np.float32), sample, equal_nan=True)


def _rows_sorted(array: np.ndarray) -> np.ndarray:
    """Return the array with its rows sorted. The rows lie along its first dimension that is longer than 1."""
    rows = array.reshape(next((size for size in array.shape if size > 1), 1), -1)
    return rows[np.lexsort(tensors.widened(rows).T[::-1])].reshape(array.shape)


def compare(
    got: np.ndarray,
    want: np.ndarray,
    tolerances: Tolerances,
    reach: np.ndarray | None = None,
    position: float | None = None,
) -> Difference:
    """Compare an output with the expected one. Without a `reach`, each element has only its own size.

    With `position`, the whole of a large tensor is looked at only if its window there is wrong.
    """
    got_type, want_type = tensors.name_of(got.dtype), tensors.name_of(want.dtype)
    if got.shape != want.shape:
        return Difference(problem=f"shape {list(got.shape)}, expected {list(want.shape)}")
    wrong_type = Difference(problem=f"dtype {got_type}, expected {want_type}", expected_dtype=want_type)
    if (got_type == "string") != (want_type == "string"):
        return wrong_type
    found = _compare_numbers(got, want, tolerances, reach, position)
    if found["problem"] and tolerances.get("any_row_order") and want_type != "string":
        in_order = _compare_numbers(_rows_sorted(got), _rows_sorted(want), tolerances, reach, None)
        found = found if in_order["problem"] else in_order
    if got_type not in (want_type, tolerances.get("dtype")):
        values = (
            f"and {found['problem']}"
            if found["problem"]
            else f"with values right to {found['max_error']:.2g}"
        )
        found.update({**wrong_type, "problem": f"{wrong_type['problem']}, {values}"})
    return found


@np.errstate(all="ignore")
def _compare_numbers(
    got: np.ndarray,
    want: np.ndarray,
    tolerances: Tolerances,
    reach: np.ndarray | None,
    position: float | None,
) -> Difference:
    dtype, reaches = _computed_in(got, want), _for_each_element(reach, want)
    allowed, found = tolerance.allowance(want, dtype, tolerances), None
    if position is not None and want.size > _WINDOW:
        got_part, want_part, reach_part = (window(whole, position) for whole in (got, want, reaches))
        found = _compare_values(got_part, want_part, allowed, reach_part)
    if found is None or found["problem"] or found["is_all_nan"]:
        found = _compare_values(got, want, allowed, reaches)
    if found["problem"] and (coarse := tolerance.for_coarse_arithmetic(want, allowed, tolerances)):
        found, rounding = _compare_values(got, want, coarse, reaches), tolerances["rounding"]
        if tensors.is_inexact(want.dtype.name):
            found["allowed_share"] = rounding
            if not found["problem"] and found.get("relative_error", 0.0) > rounding:
                found["problem"] = (
                    f"it is off by {in_words(found)}, and its arithmetic allows {100 * rounding:.2g}%"
                )
    found["is_narrowed"] = got.dtype == want.dtype != dtype
    return found
