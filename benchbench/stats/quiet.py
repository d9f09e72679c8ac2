"""Tells quiet samples from disturbed ones."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ..results.records import Visit

MARGIN = 1.25  # a reading within this factor of the level is quiet. A shared core gives 1.5 or more
SELDOM = 0.1  # a machine that was quiet for less of the time was busy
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


def mask(samples: np.ndarray, level: float) -> np.ndarray:
    """The samples that the control found quiet."""
    return loads(samples) <= MARGIN * level


def slowdown(samples: np.ndarray, level: float) -> float:
    """The logarithm of how far above `level` the load typically was."""
    return max(0.0, float(np.log(np.median(loads(samples)) / level)))


def counted(samples: np.ndarray, level: float) -> np.ndarray:
    """The samples of one case and runtime that stand for a quiet machine, or come nearest to it.

    The control errs on the safe side: it reads every CPU of a pool, though a call may need only one. So
    a sample also counts if it is about as fast as the quiet ones. A slow one that is quiet always counts.
    """
    is_quiet, seconds = mask(samples, level), samples["seconds"]
    if is_quiet.sum() >= min(_ENOUGH, len(samples) / 2):
        typical = np.median(seconds[is_quiet])
    else:
        typical = np.quantile(seconds, SELDOM)
    return is_quiet | (seconds <= MARGIN * typical)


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
