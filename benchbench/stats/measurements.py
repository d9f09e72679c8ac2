"""From samples to one value for each process, and from those to a time."""

import functools
import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from ..enums import RowFlag, Status
from ..results.records import Visit, worst
from . import quiet
from .intervals import Interval, mean, mean_correlation

_LONG_CALL_S = 0.1  # the readings around a longer call say little about its inside
# A machine that was quiet for less of the time was busy, unless its quiet came in spells. Otherwise bursts
# pass between two readings so often that half of the samples which the control calls quiet are not.
_SELDOM = 0.2
_LASTING = 2 / 3  # in spells, at least this share of the turns that begin quiet also end so
_FEWEST_IN_SPELLS = 2  # quiet processes of the median case. One alone has no scatter to go by
# Quantiles of a busy sweep's samples. A call that needs one busy CPU of two may find it free half of the
# time, and by chance more often. In a larger pool, only the slowest samples may be those of a busy CPU.
_SURELY_BUSY = 0.75
_SLOWEST = 0.9
_FASTEST = 0.1  # the quantile of all its samples that a case's few quiet ones must come near
_ENOUGH = 9  # quiet samples, to tell what a quiet sample takes
_CROWDED = 4 / 3  # between the quartiles of large work's quiet samples. Most are within 1.2
_SHARED_CACHE = 1.5  # times its lowest, for the cache probe. Its buffer's place in memory moves it less
_BUSY_BAND = 1.4  # a busy core's times scatter more, and a narrower band would hide that from the intervals


@dataclass(eq=False)
class Measurement:
    """One case and runtime, on one machine. Its arrays have an element for each sample."""

    visits: list[Visit]
    level: float  # the control's quiet level
    sweep: "Sweep"

    @property
    def head(self) -> Visit:
        return self.visits[0]

    @property
    def outcome(self) -> Visit:
        return worst(self.visits)

    @functools.cached_property
    def is_timed(self) -> bool:
        status = self.outcome.status
        is_trusted = status == Status.OK or (status == Status.MISMATCH and self.sweep.times_wrong_outputs)
        return is_trusted and all(len(visit.samples) for visit in self.visits)

    @functools.cached_property
    def flags(self) -> list[RowFlag]:
        found = {flag for visit in self.visits for flag in visit.flags}
        return [flag for flag in RowFlag if flag in found and self.is_timed]

    @property
    def spent_s(self) -> float:
        """The wall time that it was charged."""
        return sum(visit.visit_s for visit in self.visits)

    @functools.cached_property
    def samples(self) -> np.ndarray:
        return np.concatenate([visit.samples for visit in self.visits])

    def by_process(self, column: np.ndarray) -> list[np.ndarray]:
        return np.split(column, np.cumsum([len(visit.samples) for visit in self.visits])[:-1])

    def has_any(self, column: np.ndarray) -> np.ndarray:
        """For each process, whether the column is true for one of its samples."""
        return np.array([own.any() for own in self.by_process(column)])

    @functools.cached_property
    def is_controlled(self) -> bool:
        """Whether the control may choose and adjust its samples."""
        return not self.sweep.is_latency and float(self.samples["seconds"].min()) <= _LONG_CALL_S

    @functools.cached_property
    def is_quiet(self) -> np.ndarray:
        return quiet.loads(self.samples) <= quiet.MARGIN * self.level

    @property
    def usual(self) -> quiet.Usual:
        return self.sweep.usual[self.head.cpus]

    @functools.cached_property
    def is_unmoved(self) -> np.ndarray:
        """Whether the CPUs were where the sweep's times have them, or that is not asked."""
        return (self.usual.moves(self.samples) == 0) | (not self.is_controlled)

    @functools.cached_property
    def is_disturbed(self) -> bool:
        """Its time may be that of a busy machine.

        It has no quiet sample, or only a few that met a burst all the same, as its faster samples show.
        """
        if self.sweep.is_busy or self.is_crowded:
            return True
        met_bursts = np.all(self.quiet_s > quiet.MARGIN * _quantile(self.seconds, _FASTEST))
        return self.is_controlled and len(self.quiet_s) < _ENOUGH and bool(met_bursts)

    @property
    def is_scaled(self) -> bool:
        return self.is_controlled and self.sweep.clock_gains[self.head.runtime, self.head.is_large] > 0

    @functools.cached_property
    def seconds(self) -> np.ndarray:
        """At the usual clock. A core may change its clock from one turn to the next."""
        seconds = self.samples["seconds"]
        return seconds * self.usual.clock_s / quiet.clocks(self.samples) if self.is_scaled else seconds

    @functools.cached_property
    def quiet_s(self) -> np.ndarray:
        """The times of its quiet samples on unmoved CPUs."""
        return self.seconds[self.is_quiet & self.is_unmoved]

    @property
    def is_crowded(self) -> bool:
        """It is large work, and neighbours take a changing share of its cache."""
        return self.head.is_large and (self.sweep.is_busy or self.head.runtime in self.sweep.crowded)

    @property
    def has_typical_time(self) -> bool:
        return self.is_controlled and not self.is_crowded

    @functools.cached_property
    def counts(self) -> np.ndarray:
        """Whether a sample stands for the sweep's state.

        The control errs both ways: it reads every CPU of a pool, though a call may need only one, and a burst
        can pass between two readings. So it only says what a typical sample takes, and those near that count.
        Its word alone is taken in a process that was mostly quiet, which may have a speed of its own.
        """
        if not self.has_typical_time:
            return np.ones(len(self.samples), bool)
        is_eligible = self.is_unmoved | (not self.is_unmoved.any())
        typical_s = _typical_s(self.seconds[is_eligible], self.is_quiet[is_eligible], self.sweep.is_busy)
        band = _BUSY_BAND if self.sweep.is_busy else quiet.MARGIN
        is_near = np.abs(np.log(self.seconds / typical_s)) <= math.log(band)
        is_believed = np.concatenate([own & (own.mean() > 0.5) for own in self.by_process(self.is_quiet)])
        return is_eligible & (is_near if self.is_disturbed else is_near | is_believed)

    @functools.cached_property
    def counted(self) -> np.ndarray:
        """For each process, whether it has a sample that counts."""
        return self.has_any(self.counts)

    def _gap_to_state(self) -> float:
        """The log distance by which its samples may miss the sweep's state, as a longer run's would not."""
        if not self.is_disturbed or not self.has_typical_time:
            return 0.0
        if self.sweep.is_busy:
            typical, slowest = _quantile(self.seconds, _SURELY_BUSY), _quantile(self.seconds, _SLOWEST)
            return math.log(slowest / typical) if slowest > _BUSY_BAND * typical else 0.0
        return max(quiet.slowdown(self.samples, self.level), float(np.median(self.usual.moves(self.samples))))

    @functools.cached_property
    def time(self) -> Interval:
        """Log seconds per call, in the sweep's state."""
        processes = zip(self.by_process(np.log(self.seconds)), self.by_process(self.counts), strict=True)
        values = [np.median(logs[counts] if counts.any() else logs) for logs, counts in processes]
        time = mean([visit.pass_ for visit in self.visits], np.array(values), self.counted, self.is_crowded)
        gap = self._gap_to_state()
        return replace(time, errors={**time.errors, self: gap / 2}) if gap else time


ByRuntime = dict[str, Measurement]  # one case on one machine, by label


def _quantile(seconds: np.ndarray, share: float) -> float:
    return float(np.quantile(seconds, share, method="lower"))


def _typical_s(seconds: np.ndarray, is_quiet: np.ndarray, is_busy: bool) -> float:
    """What a sample takes in the sweep's state. It is one of the samples."""
    if is_busy:
        return _quantile(seconds, _SURELY_BUSY)
    # The busier the machine, the more of the quiet samples met a burst. This is the median of the others.
    typical_s = _quantile(seconds[is_quiet], max(0.5, is_quiet.mean()) / 2) if is_quiet.any() else math.inf
    is_enough = is_quiet.sum() >= min(_ENOUGH, len(seconds) / 2)
    return typical_s if is_enough else min(typical_s, _quantile(seconds, _SELDOM))


def _scatter(seconds: np.ndarray) -> float:
    """The sum of the absolute log deviations from the median, which a wild sample does not swamp."""
    return float(np.abs(np.log(seconds / np.median(seconds))).sum())


@dataclass(eq=False)
class Sweep:
    """One scenario on one machine. All its times stand for one state of that machine."""

    is_latency: bool
    times_wrong_outputs: bool  # as with --check warn
    timed: list[Measurement] = field(default_factory=list)

    @functools.cached_property
    def is_busy(self) -> bool:
        if not self.timed:
            return False
        is_quiet = np.concatenate([one.is_quiet for one in self.timed])
        if not any(one.is_controlled for one in self.timed):  # its times rest on all their samples
            return bool(is_quiet.mean() < 0.5)
        began_quiet = sum(
            np.sum(quiet.load(one.samples, "before") <= quiet.MARGIN * one.level) for one in self.timed
        )
        processes = np.median([one.has_any(one.is_quiet).sum() for one in self.timed])
        came_in_spells = is_quiet.sum() >= _LASTING * began_quiet and processes >= _FEWEST_IN_SPELLS
        return bool(is_quiet.mean() < _SELDOM and not came_in_spells)

    @functools.cached_property
    def usual(self) -> dict[int | None, quiet.Usual]:
        """By the number of CPUs, since more of them may run at a lower clock."""
        found = {}
        for cpus in {one.head.cpus for one in self.timed}:
            samples = np.concatenate([one.samples for one in self.timed if one.head.cpus == cpus])
            is_quiet = np.concatenate([one.is_quiet for one in self.timed if one.head.cpus == cpus])
            found[cpus] = quiet.Usual.of(samples, is_quiet & (not self.is_busy))
        return found

    @functools.cached_property
    def clock_gains(self) -> dict[tuple[str, bool], float]:
        """How much better samples agree once they are divided by the clock.

        One case says too little, so a runtime's cases are pooled. Large ones are apart: they wait for memory.
        """
        gains: dict[tuple[str, bool], float] = defaultdict(float)
        for one in self.timed:
            samples = one.samples[(one.is_quiet | self.is_busy) & one.is_unmoved]
            if one.is_controlled and len(samples):
                gain = _scatter(samples["seconds"]) - _scatter(samples["seconds"] / quiet.clocks(samples))
                gains[one.head.runtime, one.head.is_large] += gain
        return gains

    @functools.cached_property
    def crowded(self) -> set[str]:
        """The runtimes whose large cases scatter on quiet cores. A choice for each case would draw steps.

        Where the cache is seldom free, few cases meet such a moment. With the probe's word, one is enough.
        """
        spreads = defaultdict(list)
        for one in self.timed:
            if one.head.is_large and one.is_controlled and len(one.quiet_s):
                spreads[one.head.runtime].append(_quantile(one.quiet_s, 0.75) / _quantile(one.quiet_s, 0.25))
        telling = max if self.shares_its_cache else statistics.median
        return {runtime for runtime, own in spreads.items() if telling(own) > _CROWDED}

    @functools.cached_property
    def shares_its_cache(self) -> bool:
        """Whether neighbours used the shared cache for most of the time that its large work was measured."""
        visits = [visit for one in self.timed if one.head.is_large for visit in one.visits]
        readings = [visit.cache_s for visit in visits if visit.cache_s]
        levels = [visit.free_cache_s for visit in visits if visit.free_cache_s]
        return bool(readings and levels and np.median(readings) > _SHARED_CACHE * min(levels))

    @functools.cached_property
    def shared(self) -> float:
        """The share of a process's variance that is the machine's: it moves other runtimes too."""
        passes = range(1 + max(visit.pass_ for one in self.timed for visit in one.visits))
        by_runtime = defaultdict(list)
        for one in self.timed:
            by_runtime[one.head.runtime].append([one.time.errors.get(at, 0.0) for at in passes])
        return max(0.0, mean_correlation([np.array(rows) for rows in by_runtime.values()]))
