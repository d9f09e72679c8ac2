"""Tells quiet samples from disturbed ones."""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ..results.records import Visit

MARGIN = 1.25  # a reading within this factor of the level is quiet. A shared core gives 1.5 or more
# A machine that was quiet for less of the time was busy, unless its quiet came in spells. Otherwise bursts
# pass between two readings so often that half of the samples which the control calls quiet are not.
SELDOM = 0.2
_LASTING = 2 / 3  # in spells, at least this share of the turns that begin quiet also end so
_FEWEST_IN_SPELLS = 2  # processes of the median case and runtime. One alone has no scatter to go by
_SURELY_QUIET = 0.5  # the least share of the quiet samples that met no burst
# Quantiles of a busy sweep's samples. A call that needs one busy CPU of two may find it free half of the
# time, and by chance more often. In a larger pool, only the slowest samples may be those of a busy CPU.
_SURELY_BUSY = 0.75
_SLOWEST = 0.9
# A busy core's times scatter more. A narrower band would hide some of that from the intervals.
_BUSY_BAND = 1.4
_ENOUGH = 9  # quiet samples, to tell what a quiet sample takes
_ANOTHER_STATE = 1.12


def level(loads: np.ndarray) -> float:
    """The load of a core that is not shared: a low percentile of all readings."""
    return float(np.quantile(loads, 0.02))


def lower(own: float, known: float | None) -> float:
    """A run's own level, unless the machine is known to be much quieter than that at times."""
    return known if known and own > _ANOTHER_STATE * known else own


def load(samples: np.ndarray, when: str) -> np.ndarray:
    """Contention over clock, as read "before" or "after" each sample."""
    return samples[f"contention_{when}"] / samples[f"clock_{when}"]


def loads(samples: np.ndarray) -> np.ndarray:
    """For each sample, the worse of its two."""
    return np.maximum(load(samples, "before"), load(samples, "after"))


def slowdown(samples: np.ndarray, level: float) -> float:
    """The logarithm of how far above `level` the load typically was."""
    return max(0.0, math.log(np.median(loads(samples)) / level))


def came_in_spells(began_quiet: np.ndarray, is_quiet: np.ndarray, quiet_processes: list[int]) -> bool:
    """Of a sweep's samples: whether its quiet moments were no chance, and enough to go round."""
    is_lasting = is_quiet.sum() >= _LASTING * began_quiet.sum()
    return bool(is_lasting and np.median(quiet_processes) >= _FEWEST_IN_SPELLS)


def _typical(seconds: np.ndarray, is_quiet: np.ndarray, is_busy: bool) -> float:
    """It is one of the samples."""
    if is_busy:
        return float(np.quantile(seconds, _SURELY_BUSY, method="lower"))
    # The busier the machine, the more of the quiet samples met a burst. This is the median of the others.
    middle = max(_SURELY_QUIET, is_quiet.mean()) / 2
    quiet = float(np.quantile(seconds[is_quiet], middle, method="lower")) if is_quiet.any() else math.inf
    if is_quiet.sum() >= min(_ENOUGH, len(seconds) / 2):
        return quiet
    return min(quiet, float(np.quantile(seconds, SELDOM, method="lower")))


def is_typical(seconds: np.ndarray, is_quiet: np.ndarray, is_busy: bool) -> np.ndarray:
    """For each sample, whether it is near what a sample takes in the machine's state."""
    middle, band = _typical(seconds, is_quiet, is_busy), _BUSY_BAND if is_busy else MARGIN
    return (seconds >= middle / band) & (seconds <= middle * band)


def gap_to_slower_state(seconds: np.ndarray) -> float:
    """In a busy sweep: the log distance from the typical sample to a slower state. Zero if there is none."""
    typical, slowest = np.quantile(seconds, [_SURELY_BUSY, _SLOWEST], method="lower")
    return math.log(slowest / typical) if slowest > _BUSY_BAND * typical else 0.0


def levels(visits: list[Visit], known: Mapping[int, float]) -> dict[int | None, float]:
    """By the number of CPUs, for the visits of one machine. `known` are its levels from earlier runs."""
    found: dict[int | None, list[np.ndarray]] = defaultdict(list)
    for visit in visits:
        if len(visit.samples):
            found[visit.cpus].append(load(visit.samples, "after"))
    return {
        threads: lower(level(np.concatenate(parts)), known.get(threads) if threads else None)
        for threads, parts in found.items()
    }
