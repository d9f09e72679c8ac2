"""Reads how busy the machine was from the noise probe and the turns. This never changes a figure."""

import functools
import statistics
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..stats.intervals import FEWEST_PASSES, scaled_mad
from .measurements import PERCENTILE, Measurement

QUIET_WITHIN = 1.25  # times the quiet level, for a reading. A shared core gives 1.5 or more
_TAKEN = 0.25  # of its turns, for which a worker waits for a CPU where other programs use them
_UNEVEN = 1.25  # times the median, for the mean
_DRIFTING, _DRIFTING_PASSES = 1.05, 5


def quiet_level(loads: np.ndarray) -> float:
    """Return the load of a core that nothing else uses.

    A load is the contention probe's time over the clock probe's.
    """
    return float(np.quantile(loads, 0.02))


def loads(samples: np.ndarray) -> np.ndarray:
    """Return the machine's load for each sample: the worse of the readings before and after it."""
    return np.maximum(
        *(samples[f"contention_{when}"] / samples[f"clock_{when}"] for when in ("before", "after"))
    )


@dataclass(frozen=True, eq=False)
class RunNoise:
    """The noise that was met by the rows of one scenario that had the same number of CPUs on one machine."""

    rows: list[Measurement]

    @functools.cached_property
    def samples(self) -> np.ndarray:
        return np.concatenate([row.samples for row in self.rows])

    @functools.cached_property
    def level(self) -> float:
        return quiet_level(loads(self.samples))

    def is_quiet(self, row: Measurement) -> np.ndarray:
        """Tell for each of a row's samples whether the machine was quiet."""
        return loads(row.samples) <= QUIET_WITHIN * self.level

    @functools.cached_property
    def contention_s(self) -> float:
        return float(np.quantile(self.samples["contention_after"], PERCENTILE))

    @functools.cached_property
    def scatter(self) -> float:
        """Return how far all rows move together from pass to pass, on a log scale.

        A whole run can move as far.
        """
        moves = defaultdict(list)
        for row in self.rows:
            times = np.log([np.quantile(turns, PERCENTILE) for turns in row.turns])
            for process_run, move in zip(row.process_runs, times - np.median(times), strict=True):
                moves[process_run.pass_].append(move)
        return scaled_mad([statistics.median(of_pass) for of_pass in moves.values()])


def taken_share(row: Measurement) -> float | None:
    """Return the share of a row's turns for which other programs had its CPUs, if that is large."""
    shares = [
        process_run.usage.cpu_wait_share
        for process_run in row.process_runs
        if process_run.usage.cpu_wait_share is not None
    ]
    return statistics.fmean(shares) if shares and statistics.fmean(shares) > _TAKEN else None


def is_uneven(row: Measurement) -> bool:
    """Tell whether some calls are much slower than the rest in every process,
    and not from waiting for a CPU.
    """
    times = [process_run.samples["seconds"] for process_run in row.process_runs]
    is_skewed = len(times) >= FEWEST_PASSES and all(
        of_process.mean() > _UNEVEN * np.median(of_process) for of_process in times
    )
    return is_skewed and not taken_share(row)


def has_settled(row: Measurement) -> bool | None:
    """Tell whether a row's time has stopped changing.

    It has not if later turns are slower in every process, or faster in every one.
    """
    halves = [np.array_split(turns, 2) for turns in row.turns if len(turns) > 3]
    if len(halves) < _DRIFTING_PASSES:
        return None
    changes = [np.median(late) / np.median(early) for early, late in halves]
    return not (min(changes) > _DRIFTING or max(changes) < 1 / _DRIFTING)
