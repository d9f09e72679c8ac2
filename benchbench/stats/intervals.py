"""Computes Student's intervals on a log scale, and tests many of them at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from . import student

FEWEST_PASSES = 3  # for an interval
NOISY_ABOVE = 1.25  # times the figure, for the further end of its interval


def is_noisy(middle: float | None, low: float | None, high: float | None) -> bool:
    return bool(middle and low and high and max(high / middle, middle / low) > NOISY_ABOVE)


@dataclass(frozen=True)
class Interval:
    center: float  # the logarithm of the figure
    error: float  # its standard error
    degrees: float  # of freedom
    run_error: float = 0.0  # a further standard error, which more passes would not shrink
    drift: float = 0.0  # a possible bias, in either direction

    @property
    def value(self) -> float:
        return math.exp(self.center)

    @property
    def has_ends(self) -> bool:
        return self.degrees >= FEWEST_PASSES - 1

    def half_width(self, confidence: float = 0.95) -> float:
        if not self.has_ends:
            return math.inf
        quantile = student.critical_value(confidence, self.degrees)
        return min(50.0, quantile * math.hypot(self.error, self.run_error) + self.drift)

    def ends(self, confidence: float = 0.95) -> tuple[float, float]:
        """Return the two ends of the interval.

        They are zero and infinity if there are too few values for one.
        """
        half = self.half_width(confidence)
        return math.exp(self.center - half), math.exp(self.center + half)

    def bounds(self) -> tuple[float, float] | tuple[None, None]:
        return self.ends() if self.has_ends else (None, None)

    @property
    def change(self) -> float:
        """Return how far a ratio's logarithm is from zero, less the drift."""
        return max(0.0, abs(self.center) - self.drift)

    def p_value(self) -> float:
        """Return the p-value of the change, by Student's two-sided test."""
        error = math.hypot(self.error, self.run_error, 1e-12)
        return 1 - student.probability_within(self.change / error, self.degrees) if self.has_ends else 1.0

    def passes_factor(self, suffices: Callable[["Interval"], bool]) -> int | None:
        """Return how many times more passes would narrow the interval until it `suffices`, or None if 16
        times would not.
        """
        for factor in (2, 4, 8, 16) if self.has_ends else ():
            if suffices(replace(self, error=self.error / math.sqrt(factor), degrees=self.degrees * factor)):
                return factor
        return None


def independent_ratio(new: Interval, old: Interval) -> Interval:
    """Return the ratio of two figures that come from separate runs."""
    return Interval(new.center - old.center, math.hypot(new.error, old.error), min(new.degrees, old.degrees))


def welch_degrees(new: Interval, old: Interval) -> float:
    """Return the degrees of freedom of a ratio of two independent figures, by Welch and Satterthwaite."""
    if not (new.has_ends and old.has_ends and (new.error or old.error)):
        return min(new.degrees, old.degrees)
    return (new.error**2 + old.error**2) ** 2 / (new.error**4 / new.degrees + old.error**4 / old.degrees)


def benjamini_hochberg(p_values: Sequence[float], rate: float) -> float:
    """Return the level up to which a p-value is significant, so that at most `rate` of the findings are
    false.
    """
    levels = rate * np.arange(1, len(p_values) + 1) / len(p_values)
    return float(levels[np.sort(p_values) <= levels].max(initial=levels[0]))


def scaled_mad(values: Sequence[float]) -> float:
    """Return the median absolute deviation, scaled to estimate a standard deviation."""
    return 1.4826 * float(np.median(np.abs(np.subtract(values, np.median(values)))))
