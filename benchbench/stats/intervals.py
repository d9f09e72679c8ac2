"""Means of one value for each process, and their intervals. All of it is on a log scale."""

import dataclasses
import functools
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

FEWEST_PROCESSES = 3  # for an interval
ROUGH_ABOVE = 1.25  # with an interval that reaches further, a step to the next case may be chance
_TOO_NOISY_ABOVE = 4.0  # times its low end, for the high end of an interval
_HAMPEL = 3.0  # robust standard deviations from the median, beyond which a value is an outlier
_LEAST_GAP = math.log(1.5)  # a few values can agree by luck, and that must not make outliers of the rest
_STRAYS = 0.25  # the share of outliers up to which they are left out of the error too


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
    """Student's interval."""

    center: float
    error: float | None = None  # the standard error. None: too little data for an interval
    degrees: float = 1.0  # of freedom
    below: float = 0.0  # room for a bias that more samples would not shrink
    above: float = 0.0
    systematic: float = 0.0  # the part of `error` that more passes would not shrink

    @property
    def value(self) -> float:
        return math.exp(self.center)

    def half_width(self, confidence: float = 0.95) -> float:
        """Without the room for a bias."""
        return math.inf if self.error is None else t_quantile(round(self.degrees, 1), confidence) * self.error

    @property
    def width(self) -> float:
        """From one end to the other."""
        return 2 * self.half_width() + self.below + self.above

    def bounds(self, confidence: float = 0.95) -> tuple[float, float] | tuple[None, None]:
        if self.error is None:
            return None, None
        half = min(self.half_width(confidence), 50.0)
        return math.exp(self.center - half - self.below), math.exp(self.center + half + self.above)

    def ends(self, confidence: float = 0.95) -> tuple[float, float]:
        """As `bounds`, but from zero to infinity where there is no interval."""
        low, high = self.bounds(confidence)
        return (0.0, math.inf) if low is None or high is None else (low, high)

    def widen_to(self, other: float) -> "Interval":
        """Widened for the chance that `other` is the right center."""
        below, above = max(self.below, self.center - other), max(self.above, other - self.center)
        return dataclasses.replace(self, below=below, above=above)

    def add_margins(self, below: float = 0.0, above: float = 0.0) -> "Interval":
        """Widened for a further bias."""
        return dataclasses.replace(self, below=self.below + below, above=self.above + above)

    def moved_to(self, center: float) -> "Interval":
        """With another center, and still holding all that it held."""
        shift = center - self.center
        below, above = self.below + max(shift, 0.0), self.above + max(-shift, 0.0)
        return dataclasses.replace(self, center=center, below=below, above=above)

    def minus(self, other: "Interval") -> "Interval":
        """The ratio of two independent figures, with Welch's degrees of freedom."""
        center, below, above = self.center - other.center, self.below + other.above, self.above + other.below
        if self.error is None or other.error is None:
            return Interval(center)
        variance = self.error**2 + other.error**2
        degrees = variance**2 / (self.error**4 / self.degrees + other.error**4 / other.degrees)
        systematic = math.hypot(self.systematic, other.systematic)
        return Interval(center, math.sqrt(variance), min(degrees, 1000.0), below, above, systematic)

    def add_systematic_error(self, error: float) -> "Interval":
        """With a further error that more passes would not shrink."""
        if self.error is None:
            return self
        return dataclasses.replace(
            self, error=math.hypot(self.error, error), systematic=math.hypot(self.systematic, error)
        )

    def passes_factor(self, suffices: Callable[["Interval"], bool]) -> int | None:
        """The factor on the passes that would narrow it enough, if its center stayed. None: too large."""
        if self.error is None:
            return None
        for factor in (2, 4, 8, 16):
            error = math.sqrt(self.systematic**2 + max(0.0, self.error**2 - self.systematic**2) / factor)
            if suffices(dataclasses.replace(self, error=error, degrees=self.degrees * factor)):
                return factor
        return None


@dataclass(frozen=True)
class Mean:
    """A mean over processes, or a sum of such means, with what each pass adds to its error.

    Whatever was measured in one pass shares that pass's interpreters and moments. So errors are summed
    within a pass before they are squared: the cluster-robust standard error. For a single mean this gives
    Student's interval, and for a difference of two the paired one.
    """

    center: float
    errors: dict[Hashable, float]  # by pass
    processes: int  # the independent values behind it

    def minus(self, other: "Mean") -> "Mean":
        return _combine([(1.0, self), (-1.0, other)], min(self.processes, other.processes))

    def plus(self, other: "Mean") -> "Mean":
        return _combine([(1.0, self), (1.0, other)], min(self.processes, other.processes))

    def add_error(self, source: Hashable, error: float) -> "Mean":
        return dataclasses.replace(self, errors=self.errors | {source: error})

    @property
    def deviation(self) -> float:
        """The standard deviation of one process's value."""
        return math.hypot(*self.errors.values()) * math.sqrt(self.processes)

    def interval(self) -> Interval:
        error = math.hypot(*self.errors.values())
        if self.processes < FEWEST_PROCESSES or error < 1e-12:
            return Interval(self.center)
        return Interval(self.center, error, self.processes - 1)


def _combine(terms: list[tuple[float, Mean]], processes: int) -> Mean:
    errors: dict[Hashable, float] = defaultdict(float)
    for weight, term in terms:
        for key, error in term.errors.items():
            errors[key] += weight * error
    return Mean(sum(weight * term.center for weight, term in terms), dict(errors), processes)


def average(means: list[Mean]) -> Mean:
    processes = statistics.median_low(one.processes for one in means)
    return _combine([(1 / len(means), one) for one in means], processes)


def inliers(values: np.ndarray) -> np.ndarray:
    """Hampel's identifier. Where the values fall into two equal halves, the faster one is believed."""
    gaps = np.abs(values - statistics.median_low(values))
    return gaps <= max(_HAMPEL * 1.4826 * statistics.median_low(gaps), _LEAST_GAP)


def mean(passes: Sequence[Hashable], values: np.ndarray, counted: np.ndarray | None = None) -> Mean:
    """The mean of the `counted` values that are no outliers.

    Many outliers are no strays, so they enter the error. Where too few values are left, all do.
    """
    counted = np.ones(len(values), bool) if counted is None else counted
    kept = counted.copy()
    kept[counted] = inliers(values[counted])
    center = float(values[kept].mean())
    if np.mean(~kept[counted]) > _STRAYS or kept.sum() < FEWEST_PROCESSES:
        kept = counted if counted.sum() >= FEWEST_PROCESSES else np.ones(len(values), bool)
    count = int(kept.sum())
    errors = (values - center) / math.sqrt(count * max(1, count - 1))
    return Mean(center, {passes[at]: float(errors[at]) for at in np.flatnonzero(kept).tolist()}, count)
