"""Finds lasting steps and slow drift in a series of figures, each of which has its own standard error."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .intervals import Interval

_LEAST_ERROR = 1e-3
_FEWEST_FOR_SCATTER = 6
_MANY_DEGREES = 1000


def _weights(series: Sequence[Interval]) -> np.ndarray:
    """Return each figure's weight.

    None counts as more exact than the scatter between neighbours shows the series to be.
    """
    errors = np.array([min(interval.half_width(), 50.0) / 2 for interval in series])
    gaps = np.abs(np.diff([interval.center for interval in series]))
    scatter = (
        float(np.median(gaps)) / 0.954 if len(series) >= _FEWEST_FOR_SCATTER else 0.0
    )  # of normal errors
    return np.maximum(errors, max(scatter, _LEAST_ERROR)) ** -2.0


def levels(series: Sequence[Interval], penalty: float, shortest: int = 1) -> list[tuple[int, Interval]]:
    """Split a series into levels by optimal partitioning (Jackson and others, 2005).

    Return the start and the figure of each. A further level must lower the weighted sum of squares by
    `penalty`. One between two others has at least `shortest` figures.
    """
    values, weights = np.array([interval.center for interval in series]), _weights(series)
    total, first, second = (np.cumsum([0, *weights * values**power]) for power in range(3))
    best: list[tuple[float, list[int]]] = [(0.0, [])]
    for end in range(1, len(series) + 1):
        starts = [at for at in range(end) if end - at >= shortest or at == 0 or end == len(series)]
        squares = [
            second[end] - second[at] - (first[end] - first[at]) ** 2 / (total[end] - total[at])
            for at in starts
        ]
        cost, start = min(
            (best[at][0] + square + penalty, at) for at, square in zip(starts, squares, strict=True)
        )
        best.append((cost, [*best[start][1], start]))
    found = []
    for start, end in itertools.pairwise([*best[-1][1], len(series)]):
        weight = float(total[end] - total[start])
        found.append(
            (start, Interval(float(first[end] - first[start]) / weight, weight**-0.5, _MANY_DEGREES))
        )
    return found


def trend(places: Sequence[int], series: Sequence[Interval]) -> Interval:
    """Return the ratio of the series' end to its start, along the weighted least-squares line.

    It needs at least two figures.
    """
    weights, x = _weights(series), np.array(places, float)
    x -= np.average(x, weights=weights)
    spread, span = float(np.sum(weights * x**2)), places[-1] - places[0]
    slope = float(np.sum(weights * x * np.array([interval.center for interval in series]))) / spread
    return Interval(slope * span, span / math.sqrt(spread), len(series) - 2)
