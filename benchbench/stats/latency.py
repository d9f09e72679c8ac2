"""Percentiles of single calls, none left out."""

import math

import numpy as np

from .intervals import FEWEST_PROCESSES, Interval, t_quantile
from .measurements import Measurement

PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
_BEYOND = 5  # samples that must lie beyond a percentile for it to be given


def calls_needed(name: str) -> int:
    return round(_BEYOND / (1 - PERCENTILES[name]))


def log_mean(measurement: Measurement, share: float) -> Interval | None:
    """The percentile, with what each process adds to its error by the jackknife. So two can be paired."""
    if not measurement.sweep.is_latency or percentile(measurement, share) is None:
        return None
    own = [np.log(visit.samples["seconds"]) for visit in measurement.visits]
    center, count = float(np.quantile(np.concatenate(own), share)), len(own)
    if count < FEWEST_PROCESSES:
        return Interval(center, {}, count - 1)
    without = np.array([np.quantile(np.concatenate(own[:at] + own[at + 1 :]), share) for at in range(count)])
    errors = (without.mean() - without) * math.sqrt((count - 1) / count)
    passes = [visit.pass_ for visit in measurement.visits]
    return Interval(center, dict(zip(passes, errors.tolist(), strict=True)), count - 1)


def with_closed_ends(
    measurement: Measurement, share: float
) -> tuple[float, float | None, float | None] | None:
    """As `percentile`, but an end that it leaves open is the jackknife's, if there is one."""
    found, mean = percentile(measurement, share), log_mean(measurement, share)
    if found is None or mean is None:
        return None
    (value, low, high), ends = found, mean.bounds()
    return value, low if low > 0 else ends[0], high if high < math.inf else ends[1]


def percentile(measurement: Measurement, share: float) -> tuple[float, float, float] | None:
    """The percentile with its 95% interval, in seconds. An end that the data leave open is 0 or infinity.

    The share of calls below it is uncertain by at least the binomial error, and by more when the
    processes disagree. That range of shares is turned back into times (Woodruff's method).
    """
    times = np.log(measurement.samples["seconds"])
    count = len(times)
    if round(count * (1 - share), 6) < _BEYOND:
        return None
    value = float(np.quantile(times, share))
    sizes = np.array([len(visit.samples) for visit in measurement.visits])
    below = np.add.reduceat((times <= value).astype(int), np.cumsum(sizes) - sizes)
    if len(sizes) < FEWEST_PROCESSES:
        return math.exp(value), 0.0, math.inf
    scatter = float(np.sum((below - sizes * below.sum() / count) ** 2)) * len(sizes) / (len(sizes) - 1)
    half_width = max(
        t_quantile(len(sizes) - 1, 0.95) * math.sqrt(scatter) / count,
        1.96 * math.sqrt(share * (1 - share) / count),
    )
    low = math.exp(np.quantile(times, share - half_width)) if share - half_width > 0 else 0.0
    high = math.exp(np.quantile(times, share + half_width)) if share + half_width < 1 else math.inf
    return math.exp(value), low, high
