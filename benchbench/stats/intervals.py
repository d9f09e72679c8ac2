"""Means of one value for each process, with their intervals. All of it is on a log scale."""

import functools
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

FEWEST_PROCESSES = 3  # for an interval
ROUGH_ABOVE = 1.25  # with an interval that reaches further, a step to the next case may be chance
_TOO_NOISY_ABOVE = 4.0  # times its low end, for the high end of an interval
_HAMPEL = 3.0  # robust standard deviations from the median, beyond which a value is an outlier
_LEAST_GAP = math.log(1.5)  # a few values can agree by luck, and that must not make outliers of the rest
_STRAYS = 0.25  # the share of outliers up to which they are taken for accidents
_WILD = math.log(3)  # from the median. Even among scattered values, one this far off is an outlier


@functools.lru_cache(maxsize=4096)
def t_quantile(degrees: float, confidence: float) -> float:
    """Of Student's distribution with so many degrees of freedom, for a two-sided interval."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.5 + confidence / 2))


def is_too_noisy(low: float | None, high: float | None) -> bool:
    """The interval is too wide for the figure within it to mean anything."""
    return low is not None and high is not None and high > _TOO_NOISY_ABOVE * low


@dataclass(frozen=True)
class Interval:
    """A mean over processes, or a sum of such means, with Student's interval.

    Whatever was measured in one pass shares that pass's interpreters and moments. So errors are summed
    within a pass before they are squared: the cluster-robust standard error. For a difference of two
    means, that gives the paired interval.
    """

    center: float
    errors: Mapping[Hashable, float]  # what each pass adds to the standard error
    degrees: float  # of freedom
    systematic: float = 0.0  # a further standard error, which more passes would not shrink
    below: float = 0.0  # room for a bias, which only a finished ratio is given
    above: float = 0.0

    @property
    def value(self) -> float:
        return math.exp(self.center)

    @functools.cached_property
    def error(self) -> float | None:
        """The standard error. None: too little data for an interval."""
        error = math.hypot(self.systematic, *self.errors.values())
        return error if self.degrees >= FEWEST_PROCESSES - 1 and error > 1e-12 else None

    def half_width(self, confidence: float = 0.95) -> float:
        """Without the room for a bias."""
        return t_quantile(round(self.degrees, 1), confidence) * self.error if self.error else math.inf

    @property
    def width(self) -> float:
        """From one end to the other."""
        return 2 * self.half_width() + self.below + self.above

    def ends(self, confidence: float = 0.95) -> tuple[float, float]:
        """From zero to infinity where there is no interval."""
        half = min(self.half_width(confidence), 50.0) if self.error else math.inf
        return math.exp(self.center - half - self.below), math.exp(self.center + half + self.above)

    def bounds(self) -> tuple[float, float] | tuple[None, None]:
        return self.ends() if self.error else (None, None)

    def widened(self, below: float = 0.0, above: float = 0.0) -> "Interval":
        return replace(self, below=self.below + below, above=self.above + above)

    def holding(self, center: float) -> "Interval":
        """Widened for the chance that this other center is the right one."""
        return self.widened(max(0.0, self.center - center), max(0.0, center - self.center))

    def minus(self, other: "Interval") -> "Interval":
        """The ratio of two figures of one run."""
        return weighted_sum([(1.0, self), (-1.0, other)], min(self.degrees, other.degrees))

    def minus_independent(self, other: "Interval") -> "Interval":
        """The ratio of figures of two runs, with Welch's degrees of freedom."""
        degrees = 0.0
        if self.error and other.error:
            variance = self.error**2 + other.error**2
            degrees = variance**2 / (self.error**4 / self.degrees + other.error**4 / other.degrees)
        apart = replace(other, errors={("other run", at): error for at, error in other.errors.items()})
        return weighted_sum([(1.0, self), (-1.0, apart)], degrees)

    def passes_factor(self, suffices: Callable[["Interval"], bool]) -> int | None:
        """The factor on the passes that would narrow it enough, if its center stayed. None: too large."""
        for factor in (2, 4, 8, 16) if self.error else ():
            errors = {at: error / math.sqrt(factor) for at, error in self.errors.items()}
            if suffices(replace(self, errors=errors, degrees=self.degrees * factor)):
                return factor
        return None


def weighted_sum(terms: list[tuple[float, Interval]], degrees: float) -> Interval:
    errors: dict[Hashable, float] = defaultdict(float)
    center = variance = 0.0
    for weight, term in terms:
        center += weight * term.center
        variance += (weight * term.systematic) ** 2
        for at, error in term.errors.items():
            errors[at] += weight * error
    return Interval(center, dict(errors), degrees, math.sqrt(variance))


def _inliers(values: np.ndarray, are_scattered: bool) -> np.ndarray:
    """Hampel's identifier. Where outliers are many or expected, only the wild ones are left out."""
    gaps = np.abs(values - statistics.median_low(values))
    is_near = gaps <= max(_HAMPEL * 1.4826 * statistics.median_low(gaps), _LEAST_GAP)
    if are_scattered or np.sum(~is_near) > max(1, _STRAYS * len(values)):
        return is_near | (gaps <= _WILD)
    return is_near


def mean(
    passes: Sequence[int], values: np.ndarray, counted: np.ndarray | None = None, are_scattered: bool = False
) -> Interval:
    """The mean of the `counted` values that are no outliers. Of two halves far apart, it takes the faster.

    Many outliers are no strays, so they enter the error. Where too few values are left, all do.
    """
    counted = np.ones(len(values), bool) if counted is None else counted
    kept = counted.copy()
    kept[counted] = _inliers(values[counted], are_scattered)
    center = float(values[kept].mean())
    if np.mean(~kept[counted]) > _STRAYS or kept.sum() < FEWEST_PROCESSES:
        kept = counted if counted.sum() >= FEWEST_PROCESSES else np.ones(len(values), bool)
    count = int(kept.sum())
    errors = (values - center) / math.sqrt(count * max(1, count - 1))
    return Interval(
        center, {passes[at]: float(errors[at]) for at in np.flatnonzero(kept).tolist()}, count - 1
    )


def mean_correlation(groups: list[np.ndarray]) -> float:
    """Between rows of different groups. With one group, between its rows; with one row, at lag one."""
    groups = [rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12) for rows in groups]
    rows = np.array([rows.mean(axis=0) for rows in groups]) if len(groups) > 1 else groups[0]
    if len(rows) == 1:
        return float(rows[0, 1:] @ rows[0, :-1])
    return float(np.sum(rows.sum(axis=0) ** 2) - np.sum(rows**2)) / (len(rows) * (len(rows) - 1))
