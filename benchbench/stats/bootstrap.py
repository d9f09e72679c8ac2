"""Computes the cluster bootstrap.

The values of one pass share a process and a stretch of time, so they are resampled together.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .intervals import Interval

_RESAMPLES = 500
_MOST_COPIES = 12  # of one pass in a resample. More have a chance of one in a billion


@dataclass(frozen=True, eq=False)
class Resampled:
    """The logarithm of a figure, with how far it moves in each resample."""

    center: float
    deviations: np.ndarray
    passes: int

    def __sub__(self, other: "Resampled") -> "Resampled":
        """Return the ratio of two figures of one run.

        Both were resampled alike, so the noise that they share cancels.
        """
        passes = min(self.passes, other.passes)
        return Resampled(self.center - other.center, self.deviations - other.deviations, passes)

    def __neg__(self) -> "Resampled":
        return Resampled(-self.center, -self.deviations, self.passes)

    def minus_constant(self, amount: float) -> "Resampled":
        """Subtract a smaller, known amount from the figure, which makes its relative error larger."""
        figure = math.exp(self.center)
        return Resampled(math.log(figure - amount), self.deviations * figure / (figure - amount), self.passes)

    @functools.cached_property
    def interval(self) -> Interval:
        return Interval(self.center, float(self.deviations.std()), self.passes - 1)


@functools.cache
def _arrivals(number: int) -> np.ndarray:
    """Return, for each resample, the random times at which a pass is drawn. The pass's number is the seed."""
    return np.random.default_rng(number).exponential(size=(_RESAMPLES, _MOST_COPIES)).cumsum(axis=1)


@functools.lru_cache(maxsize=256)
def _copies(passes: tuple[int, ...]) -> np.ndarray:
    """Return how often each resample has each of n passes. A resample takes the first n that are drawn.

    So figures with the same passes get the same resamples, and those that share some get like ones.
    """
    arrivals = np.stack([_arrivals(number) for number in passes], axis=1)
    last = np.sort(arrivals.reshape(_RESAMPLES, -1), axis=1)[:, len(passes) - 1]
    return (arrivals <= last[:, None, None]).sum(axis=2, dtype=np.int32)


def _resampled(figure: float, figures: np.ndarray, passes: int) -> Resampled:
    """Record a figure with its resamples, widened because a bootstrap of n values understates their variance
    by (n - 1) / n.
    """
    deviations = np.log(figures / figure) * math.sqrt(passes / max(1, passes - 1))
    return Resampled(math.log(figure), deviations, passes)


def percentile(values: np.ndarray, passes: np.ndarray, share: float) -> Resampled:
    """Resample a percentile of `values`, interpolated as numpy does.

    `passes` has the number of each value's pass.
    """
    order = np.argsort(values)
    numbers, places = np.unique(passes[order], return_inverse=True)
    counts = _copies(tuple(numbers.tolist()))[:, places].cumsum(axis=1, dtype=np.int32)
    ranks = share * (counts[:, -1:] - 1)
    below, above = (values[order][(counts <= at).sum(axis=1)] for at in (np.floor(ranks), np.ceil(ranks)))
    figures = below + (above - below) * (ranks[:, 0] % 1)
    return _resampled(float(np.quantile(values, share)), figures, len(numbers))


def mean(values: np.ndarray, passes: np.ndarray) -> Resampled:
    numbers, places = np.unique(passes, return_inverse=True)
    copies = _copies(tuple(numbers.tolist()))
    sums, counts = ((copies * np.bincount(places, weights)).sum(axis=1) for weights in (values, None))
    return _resampled(float(values.mean()), sums / counts, len(numbers))


def geometric_mean(figures: Sequence[Resampled]) -> Resampled:
    centers, passes = [figure.center for figure in figures], sorted(figure.passes for figure in figures)
    deviations = np.mean([figure.deviations for figure in figures], axis=0)
    return Resampled(float(np.mean(centers)), deviations, passes[(len(passes) - 1) // 2])
