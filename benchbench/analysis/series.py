"""The samples of one case and runtime, and the time that they stand for."""

import dataclasses
import math

import numpy as np

from ..results.records import Visit
from . import quiet
from .intervals import FEWEST, Interval, across, medians

_LONG_S = 0.01  # the readings around a longer sample say little about its inside


class Series:
    """Arrays with an element for each sample. Times and readings are logarithms.

    `level` is the control's quiet level. With `unfiltered`, every sample counts alike.
    """

    def __init__(self, visits: list[Visit], level: float, unfiltered: bool = False) -> None:
        self.visits = [visit for visit in visits if len(visit.samples)]
        samples = np.concatenate([visit.samples for visit in self.visits])
        logs = np.log(samples[:, 1:])
        self.passes = np.repeat([visit.pass_ for visit in self.visits], [len(v.samples) for v in self.visits])
        self.rounds = samples[:, 0].astype(int)
        self.times = logs[:, 0]
        self.clock, self.contention = (logs[:, 1] + logs[:, 3]) / 2, (logs[:, 2] + logs[:, 4]) / 2
        self.level = level
        self.quiet = quiet.quotients(samples) <= quiet.MARGIN * level
        self.unfiltered = unfiltered or float(np.median(samples[:, 1])) > _LONG_S
        self._fewest = 2 if len(samples) >= 8 * len(self.visits) else 1

    def figures(self, values: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
        """The median of `values` in each process that has enough of the `chosen` samples."""
        if chosen is None:
            return medians(self.passes, values)[1]
        return medians(self.passes[chosen], values[chosen], self._fewest)[1]

    @property
    def is_calm(self) -> bool:
        """Its time rests on quiet samples alone."""
        return not self.unfiltered and len(self.figures(self.times, self.quiet)) >= min(
            FEWEST, len(self.visits)
        )

    @property
    def is_disturbed(self) -> bool:
        return not self.is_calm and float(self.quiet.mean()) < 0.5

    def time(self) -> Interval:
        """Real seconds. Where too few samples were quiet it is the time of a busy machine, and the
        interval reaches down to what the control says a quiet one would take."""
        if self.is_calm:
            return across(self.figures(self.times, self.quiet))
        whole = across(self.figures(self.times))
        if self.unfiltered:
            return whole
        return dataclasses.replace(
            whole, below=max(0.0, float(np.median(self.contention - self.clock)) - math.log(self.level))
        )

    def steady_time(self) -> Interval | None:
        """How well another run could be compared with this one. None while it lacks quiet samples."""
        if self.unfiltered:
            return across(self.figures(self.times))
        if not self.is_calm:
            return None
        choices = [
            across(self.figures(values, self.quiet)) for values in (self.times - self.clock, self.times)
        ]
        return min(choices, key=Interval.reach)
