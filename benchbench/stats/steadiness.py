"""Signs that a median does not tell the whole of what a runtime's calls cost."""

import math
import statistics

import numpy as np

from .intervals import FEWEST_PROCESSES, mean
from .measurements import Measurement

UNEVEN = 1.25  # a mean this far above the median is worth a word
_DRIFT = math.log(1.05)
_FEWEST_SAMPLES = 6  # in a process


def _by_process(measurement: Measurement) -> list[np.ndarray]:
    """The quiet samples of each process that has enough, in the order in which they were taken."""
    is_alike = measurement.is_quiet & measurement.is_unmoved
    pairs = zip(measurement.by_process(measurement.seconds), measurement.by_process(is_alike), strict=True)
    return [seconds[mask] for seconds, mask in pairs if mask.sum() >= _FEWEST_SAMPLES]


def mean_over_median(measurement: Measurement) -> float | None:
    """In the typical process. It is well above 1 for a runtime that is slow on every tenth call."""
    ratios = [seconds.mean() / np.median(seconds) for seconds in _by_process(measurement)]
    return float(statistics.median_low(ratios)) if len(ratios) >= FEWEST_PROCESSES else None


def has_settled(measurement: Measurement) -> bool | None:
    """False if its time was still changing long after a wake, or moves one way from turn to turn."""
    changes = []
    for seconds in _by_process(measurement):
        early, late = np.array_split(np.log(seconds), 2)
        changes.append(np.median(late) - np.median(early))
    if changes:
        drift = mean(range(len(changes)), np.array(changes))
        if abs(drift.center) - drift.half_width(0.99) > _DRIFT:
            return False
    return measurement.visits[-1].settled
