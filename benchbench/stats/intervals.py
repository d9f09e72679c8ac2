"""A figure with its uncertainty, from one value for each process. All of it is on a log scale."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np

FEWEST = 3  # processes, for an interval
_TRIM = 0.2
_HUBER = 2.0  # median absolute deviations, beyond which a value pulls no harder
_DEVIATIONS = math.sqrt(math.pi / 2)  # standard ones in a mean absolute one
_MEDIAN_COST = 1.15  # a median's error over a mean's, for a few values


@functools.lru_cache(maxsize=4096)
def student(freedom: float, confidence: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.5 + confidence / 2))


@dataclass(frozen=True)
class Interval:
    center: float
    error: float | None = None  # the standard error. None: too little data for an interval
    freedom: float = 1.0
    below: float = 0.0  # room for a bias that more samples would not shrink
    above: float = 0.0

    @property
    def value(self) -> float:
        return math.exp(self.center)

    @property
    def slack(self) -> float:
        return max(self.below, self.above)

    def _half(self, confidence: float) -> float:
        return math.inf if self.error is None else student(round(self.freedom, 1), confidence) * self.error

    def reach(self, confidence: float = 0.95) -> float:
        """How far the farther end is from the center."""
        return self._half(confidence) + self.slack

    def bounds(self, confidence: float = 0.95) -> tuple[float, float] | tuple[None, None]:
        if self.error is None:
            return None, None
        half = min(self._half(confidence), 50.0)
        return math.exp(self.center - half - self.below), math.exp(self.center + half + self.above)

    def covering(self, other: float) -> "Interval":
        """Widened for the chance that `other` is the right center."""
        below, above = max(self.below, self.center - other), max(self.above, other - self.center)
        return dataclasses.replace(self, below=below, above=above)

    def over(self, other: "Interval") -> "Interval":
        """The ratio of two independent figures, with Welch's degrees of freedom."""
        center, below, above = self.center - other.center, self.below + other.above, self.above + other.below
        if self.error is None or other.error is None:
            return Interval(center)
        variance = self.error**2 + other.error**2
        freedom = variance**2 / (self.error**4 / self.freedom + other.error**4 / other.freedom)
        return Interval(center, math.sqrt(variance), min(freedom, 1000.0), below, above)

    def loosened(self, error: float) -> "Interval":
        """With a further error of known size."""
        return self.over(Interval(0.0, error, 1000.0))


def winsorized(values: np.ndarray) -> tuple[np.ndarray, int]:
    """The values with their extremes pulled in, and how many were left as they were."""
    ordered, cut = np.sort(values), int(_TRIM * len(values))
    return np.clip(values, ordered[cut], ordered[-1 - cut]), len(values) - 2 * cut


def across(values: np.ndarray) -> Interval:
    """The 20% trimmed mean, with Yuen's standard error. Too few values to trim give their median."""
    count = len(values)
    pulled, kept = winsorized(values)
    cut = (count - kept) // 2
    center = float(np.sort(values)[cut : count - cut].mean() if cut else np.median(values))
    if count < FEWEST or np.ptp(values) < 1e-12:
        return Interval(center)
    # A few values can leave a middle that agrees by luck, so the untrimmed spread sets a floor.
    error = math.sqrt(float(np.sum((pulled - pulled.mean()) ** 2)) / (kept * (kept - 1)))
    floor = 0.6 * float(np.mean(np.abs(values - center))) / math.sqrt(count) if count < 10 else 0.0
    return Interval(center, max(error * (1.0 if cut else _MEDIAN_COST), floor, 1e-6), kept - 1)


def weighted(values: np.ndarray, weights: np.ndarray) -> Interval:
    """Huber's robust mean, with weights that sum to 1. Uneven ones leave fewer degrees of freedom."""
    center = float(np.median(values))
    if len(values) < FEWEST or np.ptp(values) < 1e-12:
        return Interval(center)
    gaps = np.abs(values - center)
    limit = _HUBER * max(float(np.median(gaps)), 0.5 * float(gaps.mean()))
    for _ in range(12):
        center += float(weights @ np.clip(values - center, -limit, limit))
    pulls, count = weights * np.clip(values - center, -limit, limit), max(2.0, 1 / float(weights @ weights))
    inside = max(0.5, float(weights @ (np.abs(values - center) < limit)))
    error = math.sqrt(float(pulls @ pulls) * count / (count - 1)) / inside
    return Interval(center, max(error, 1e-6), count - 1)


def medians(groups: np.ndarray, values: np.ndarray, fewest: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The groups that have at least `fewest` values, and the median of each."""
    ordered = values[np.lexsort((values, groups))]
    sizes = np.bincount(groups)
    starts, names = np.cumsum(sizes) - sizes, np.flatnonzero(sizes >= fewest)
    starts, sizes = starts[names], sizes[names]
    return names, (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2


def pooled(groups: np.ndarray, values: np.ndarray) -> Interval:
    """The median of all the values, with an error from how far each group's own median is from it.

    A group weighs as much as it has values, and uneven weights leave fewer degrees of freedom.
    """
    names, figures = medians(groups, values)
    center, weights = float(np.median(values)), np.bincount(groups)[names] / len(values)
    if len(names) < FEWEST or np.ptp(figures) < 1e-12:
        return Interval(center)
    count = max(2.0, 1 / float(weights @ weights))
    spread = _DEVIATIONS * float(weights @ np.abs(figures - center)) * count / (count - 1)
    return Interval(center, max(1e-6, _MEDIAN_COST * spread / math.sqrt(count)), max(2.0, count - 1))
