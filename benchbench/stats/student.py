"""Computes Student's distribution. It is written out here because importing scipy adds 0.3 s to a command."""

import functools
import math


def probability_within(t: float, degrees: float) -> float:
    """Return the probability of a value between -t and t.

    Between two whole degrees it is interpolated in their reciprocals, as is done with printed tables.
    """
    below = math.floor(degrees)
    share = (1 / below - 1 / degrees) / (1 / below - 1 / (below + 1))
    return (1 - share) * _for_whole_degrees(t, below) + (share and share * _for_whole_degrees(t, below + 1))


def _for_whole_degrees(t: float, degrees: int) -> float:
    """Return the probability within ±t, by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    angle, is_odd = math.atan(t / math.sqrt(degrees)), degrees % 2
    total, term = 0.0, math.cos(angle) if is_odd else 1.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total


@functools.cache
def critical_value(confidence: float, degrees: float) -> float:
    """Return the t for which the probability within ±t is `confidence`."""
    low, high = 0.0, 1000.0
    while high - low > 1e-10:
        middle = (low + high) / 2
        low, high = (middle, high) if probability_within(middle, degrees) < confidence else (low, middle)
    return high
