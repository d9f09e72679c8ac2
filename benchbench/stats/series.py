"""The samples of one case and runtime, and the time that they stand for."""

import math

import numpy as np

from ..results.records import Visit
from . import quiet
from .intervals import FEWEST, Interval, pooled

_QUIET_SAMPLES = 10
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

    @property
    def is_calm(self) -> bool:
        """Enough of its samples were quiet for its time to rest on them alone."""
        processes = len(set(self.passes[self.quiet].tolist()))
        enough = int(self.quiet.sum()) >= min(_QUIET_SAMPLES, len(self.times) / 2)
        return not self.unfiltered and enough and processes >= min(FEWEST, len(self.visits))

    @property
    def is_disturbed(self) -> bool:
        return not self.is_calm and float(self.quiet.mean()) < 0.5

    def time(self) -> Interval:
        """Real seconds. Where too few samples were quiet it is the time of a busy machine, and the
        interval reaches down to what the control says a quiet one would take."""
        if self.is_calm:
            return pooled(self.passes[self.quiet], self.times[self.quiet])
        whole = pooled(self.passes, self.times)
        if self.unfiltered:
            return whole
        busy = float(np.median(self.contention - self.clock)) - math.log(self.level)
        return whole.covering(whole.center - max(0.0, busy))
