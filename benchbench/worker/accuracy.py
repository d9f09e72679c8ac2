"""Compares an output with what was expected: shape, dtype, NaN, then values."""

from __future__ import annotations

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


def _wide(array: np.ndarray) -> np.ndarray:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def default_tolerance(expected: np.ndarray) -> tuple[float, float]:
    """(rtol, atol). Sums cancel, so a small element may carry the rounding error of a large one:
    atol is rtol times the outputs' scale, the 90th percentile of their nonzero magnitudes."""
    name = tensors.name_of(expected.dtype)
    if not tensors.is_inexact(name):
        return 0.0, 0.0
    flat = expected.reshape(-1)
    step = flat.size // 4096 | 1  # odd, so that it does not keep to one column
    size = np.sort(np.abs(_wide(flat[::step])))
    size = size[np.isfinite(size) & (size > 0)]
    scale = float(size[int(0.9 * (size.size - 1))]) if size.size else 1e-2
    if name not in _RTOL:
        import ml_dtypes

        return float(ml_dtypes.finfo(expected.dtype).eps), 0.0
    return _RTOL[name], _RTOL[name] * scale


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
    if name in ("int64", "uint64"):  # a double cannot tell large neighbours apart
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


def _compare_values(got: np.ndarray, want: np.ndarray, tolerances: Tolerances) -> Difference:
    rtol, atol = tolerances["rtol"], tolerances["atol"]
    found = Difference(problem=None, max_error=0.0, mean_error=0.0, rtol=rtol, atol=atol)
    found["is_all_nan"] = _is_all_nan(want)
    if identical(got, want):
        return found
    got, want = got.reshape(-1), want.reshape(-1)
    largest, total, wrong, first = 0.0, 0.0, 0, 0
    for at in range(0, want.size, _CHUNK):
        error, size = _errors(got[at : at + _CHUNK], want[at : at + _CHUNK])
        beyond = np.flatnonzero(error > atol + rtol * size)
        if beyond.size and not wrong:
            first = at + int(beyond[0])
        largest = max(largest, float(error.max()))
        total += float(error.sum())
        wrong += beyond.size
    found["max_error"], found["mean_error"] = largest, total / want.size
    if wrong:
        found["problem"] = (
            f"{wrong:,} of {want.size:,} values are off (rtol {rtol:.2g}, atol {atol:.2g}), by up to "
            f"{largest:.3g}; element {first} is {got[first]!s}, expected {want[first]!s}"
        )
    elif found["mean_error"] > (limit := tolerances.get("max_mean_error", np.inf)):
        found["problem"] = f"mean error {found['mean_error']:.3g}, above max_mean_error {limit:g}"
    return found


def compare(
    got: np.ndarray, want: np.ndarray, tolerances: Tolerances, position: float | None = None
) -> Difference:
    """With `position`, the whole of a large tensor is looked at only if its window there is wrong."""
    got_type, want_type = tensors.name_of(got.dtype), tensors.name_of(want.dtype)
    if got.shape != want.shape:
        return Difference(problem=f"shape {list(got.shape)}, expected {list(want.shape)}")
    if got_type != want_type:
        return Difference(problem=f"dtype {got_type}, expected {want_type}")
    rtol, atol = default_tolerance(want)
    tolerances = {"rtol": rtol, "atol": atol, **tolerances}
    with np.errstate(all="ignore"):
        if position is not None and want.size > _WINDOW:
            in_part = _compare_values(*window(got, want, position), tolerances)
            if not in_part["problem"] and not in_part["is_all_nan"]:
                return in_part
        return _compare_values(got, want, tolerances)
