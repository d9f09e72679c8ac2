"""Percentiles of single calls, none left out."""

import math

import numpy as np

from .intervals import FEWEST, student
from .series import Series

PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
_BEYOND = 5  # samples that must lie beyond a percentile for it to be given


def percentile(series: Series, share: float) -> tuple[float, float | None, float | None] | None:
    """The percentile with its 95% interval, in seconds. An end that the data do not bound is None.

    The share of calls below it is uncertain by at least the binomial error, and by more when the
    processes disagree. That range of shares is turned back into times (Woodruff's method).
    """
    count = len(series.times)
    if round(count * (1 - share), 6) < _BEYOND:
        return None
    value = float(np.quantile(series.times, share))
    sizes = np.bincount(series.passes)
    below = np.bincount(series.passes, series.times <= value)[sizes > 0]
    sizes = sizes[sizes > 0]
    if len(sizes) < FEWEST:
        return math.exp(value), None, None
    scatter = float(np.sum((below - sizes * below.sum() / count) ** 2)) * len(sizes) / (len(sizes) - 1)
    reach = max(
        student(len(sizes) - 1, 0.95) * math.sqrt(scatter) / count,
        1.96 * math.sqrt(share * (1 - share) / count),
    )
    low, high = (
        math.exp(np.quantile(series.times, end)) if 0 < end < 1 else None
        for end in (share - reach, share + reach)
    )
    return math.exp(value), low, high
