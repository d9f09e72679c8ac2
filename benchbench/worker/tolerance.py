"""Decides how far an element of an output may be from the expected one.

An element may be off by `rtol` of its own size, plus room for the rounding that reaches it. That room
follows the element's *reach*: the size of the numbers that it was computed from, each weighed by its effect
on the element. The terms of a sum reach it, and a large neighbour does not.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import tensors
from .protocol import Tolerances

# Other floating types have 8 bits or fewer, and are allowed one step.
RTOL = {
    "float64": 1e-7,
    "complex128": 1e-7,
    "float32": 1e-4,
    "complex64": 1e-4,
    "float16": 1e-2,
    "bfloat16": 4e-2,
}
_WORST_OVER_TYPICAL = 5  # among the errors that rounding makes in the elements of one output
_TYPICAL_STEPS = 32  # the spread of a quantized output, in its own units


class Allowance(NamedTuple):
    """The error that is allowed in each element of one output."""

    rtol: float
    least_room: float = 0.0
    usual_room: float = 0.0  # the most that an element gets, unless its terms cancel
    usual_share: float = 0.0  # of its reach, up to `usual_room`
    unavoidable_share: float = 0.0  # of its reach, with no limit: no arithmetic in this type does better
    max_mean_error: float = np.inf

    def room(self, reach: np.ndarray) -> np.ndarray:
        """Return the absolute error that elements of this reach may have, beyond their `rtol`."""
        usual = np.minimum(self.usual_share * reach, self.usual_room)
        return np.maximum(np.maximum(usual, self.unavoidable_share * reach), self.least_room)


def scale(expected: np.ndarray) -> float:
    """Return the 90th percentile of an output's nonzero magnitudes."""
    flat = expected.reshape(-1)
    step = flat.size // 4096 | 1  # odd, so that it does not keep to one column
    sizes = np.sort(np.abs(tensors.widened(flat[::step])))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(sizes[int(0.9 * (sizes.size - 1))]) if sizes.size else 1e-2


def _by_type(expected: np.ndarray, dtype: np.dtype, tolerances: Tolerances) -> Allowance:
    name = tensors.name_of(dtype)
    if not tensors.is_inexact(name):
        return Allowance(0.0)
    info = tensors.float_info(dtype)
    if name not in RTOL:
        return Allowance(float(info.eps))
    # float16 is computed in a wider type, so nothing flushes its denormals. In other types, a vectorized exp
    # gives zero up to one power of two above them, which the real attention scores of a Softmax reach.
    smallest = info.smallest_subnormal if name == "float16" else 2 * info.smallest_normal
    return Allowance(
        RTOL[name],
        least_room=0.0 if tolerances.get("keeps_denormals") else float(smallest),
        usual_room=RTOL[name] * (tolerances.get("scale") or scale(expected)),
        usual_share=RTOL[name],
        unavoidable_share=min(2 * float(info.eps), RTOL[name] / 32),
    )


def allowance(expected: np.ndarray, dtype: np.dtype, tolerances: Tolerances) -> Allowance:
    """Return what an output of `dtype` is allowed, with the user's tolerances in place of the defaults."""
    allowed = _by_type(expected, dtype, tolerances)
    if "atol" in tolerances:
        allowed = Allowance(allowed.rtol, least_room=tolerances["atol"])
    return allowed._replace(
        rtol=tolerances.get("rtol", allowed.rtol), max_mean_error=tolerances.get("max_mean_error", np.inf)
    )


def for_coarse_arithmetic(expected: np.ndarray, usual: Allowance, tolerances: Tolerances) -> Allowance | None:
    """Return the wider allowance of a model that computes more coarsely than it answers, if it has one."""
    rounding, name = tolerances.get("rounding", 0.0), tensors.name_of(expected.dtype)
    if not rounding or "rtol" in tolerances or "atol" in tolerances:
        return None
    if name in ("int8", "uint8"):
        steps = max(1, round(_TYPICAL_STEPS * rounding))
        return Allowance(0.0, least_room=steps, max_mean_error=tolerances.get("max_mean_error", steps / 4))
    rtol = _WORST_OVER_TYPICAL * rounding
    if not tensors.is_inexact(name) or rtol <= usual.rtol:
        return None
    room = rtol * scale(expected)
    # Quantized values share a scale, so there the rounding of a large neighbour does reach an element.
    least_room = room if tolerances.get("is_quantized") else usual.least_room
    return usual._replace(rtol=rtol, least_room=least_room, usual_room=room, usual_share=rtol)
