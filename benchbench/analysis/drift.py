"""Times with the machine's own speed taken out, so that two runs can be compared.

A sample's log time is taken to be the code's own, plus a slope times the clock reading, plus another
times the contention. Kernels differ in those slopes, so they are fitted for each case and runtime, and
what remains unknown of them widens the interval by as much as the two runs' conditions differ.
"""

import math
from typing import NamedTuple

import numpy as np

from .intervals import Interval, across, medians
from .series import Series

_RUN_ERROR = 0.009  # what differs between two runs, and between no two processes of one
_UNCORRECTED_RUN_ERROR = 0.03
_CACHED_BYTES = 2 << 20
_WORTH = 4  # a process's samples are related: they count as this many independent ones
_QUIET_PROCESSES = 4  # in each run, for a ratio of the quiet samples alone


class Kind(NamedTuple):
    """What is known of a kind of work before any data."""

    slopes: np.ndarray
    doubt: np.ndarray  # how far off they may be
    wander: float  # neighbours differ, so the slope on contention is this much another in each run
    shared: float  # the part of a process's scatter that may last through a whole run


# One thread that works in the cache follows its core. A pool may not need the CPU that was busy.
# Large work waits for memory, which neighbours take for seconds at a time and no probe feels.
_IN_CACHE = Kind(np.array([1.0, 1.0]), np.array([0.12, 0.4]), 0.04, 0.0)
_POOLED = Kind(np.array([1.0, 0.7]), np.array([0.12, 0.5]), 0.3, 0.3)
_IN_MEMORY = Kind(np.array([0.5, 0.5]), np.array([0.5, 0.5]), 0.15, 1.0)


def _kind(runs: tuple[Series, ...]) -> Kind:
    heads = [run.visits[0] for run in runs]
    pooled = any((head.thread_count or 1) > 1 for head in heads)
    if any((head.working_set_bytes or 0) > _CACHED_BYTES for head in heads):
        return _IN_MEMORY._replace(wander=_POOLED.wander) if pooled else _IN_MEMORY
    return _POOLED if pooled else _IN_CACHE


def _readings(series: Series) -> np.ndarray:
    return np.column_stack([series.clock, series.contention - series.clock])


def _centered(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values, axis=0)
    pulled = np.clip(values, ordered[len(values) // 50], ordered[-1 - len(values) // 20])
    return pulled - pulled.mean(axis=0)


def slopes(*runs: Series) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and their covariance, from what varies within each run.

    A reading's own noise would flatten a plain regression, so each is replaced by what the readings
    two rounds before and after predict of it (two-stage least squares).
    """
    kind = _kind(runs)
    prior, doubt = kind.slopes, kind.doubt
    information, evidence = np.diag(doubt**-2), prior / doubt**2
    for run in (run for run in runs if len(run.times) >= 10):
        readings, times = _centered(_readings(run)), _centered(run.times)
        around = np.roll(readings, 2, axis=0) + np.roll(readings, -2, axis=0)
        predicted = around @ np.linalg.lstsq(around, readings, rcond=None)[0]
        noise = max(0.003, min(float(np.std(times - readings @ guess)) for guess in (prior, (1, 0), (0, 0))))
        weight = min(1.0, _WORTH * len(run.visits) / len(times)) / noise**2
        information = information + weight * predicted.T @ predicted
        evidence = evidence + weight * predicted.T @ times
    covariance = np.linalg.inv(information)
    fitted = np.clip(covariance @ evidence, 0.0, (1.2, 2.0))
    # Most small kernels do follow the probes one for one, and a fit within its error would only add noise.
    plausible = np.abs(fitted - prior) < 2 * np.sqrt(np.diag(covariance) + np.array([0, 2 * kind.wander**2]))
    return prior if kind is _IN_CACHE and plausible.all() else fitted, covariance


def ratio(old: Series, new: Series) -> Interval:
    """New over old: from all samples or from the quiet ones alone, whichever leaves less doubt."""
    kind, level = _kind((old, new)), math.log(min(old.level, new.level))
    fitted, covariance = slopes(old, new)

    def corrected(run: Series, kept: np.ndarray, figures: np.ndarray) -> Interval:
        busy = max(0.0, float(_readings(run)[kept, 1].mean()) - level)
        lasting = math.hypot(kind.wander * busy, kind.shared * float(np.std(figures)))
        return across(figures).loosened(max(lasting, 1e-6))

    found = []
    for only_quiet in (False, True):
        sides, conditions = [], []
        for run in (old, new):
            kept = run.quiet if only_quiet else np.ones(len(run.times), bool)
            times = (run.times - _readings(run) @ fitted)[kept]
            figures = medians(run.passes[kept], times, 1 + only_quiet)[1]
            if not only_quiet or (len(figures) >= _QUIET_PROCESSES and not run.unfiltered):
                sides.append(corrected(run, kept, figures))
                conditions.append(_readings(run)[kept].mean(axis=0))
        if len(sides) == 2:
            change = conditions[1] - conditions[0]
            error = math.sqrt(_RUN_ERROR**2 + change @ covariance @ change)
            found.append(sides[1].over(sides[0]).loosened(error))
    return min(found, key=lambda interval: interval.reach(0.99))


def uncorrected(old: Series, new: Series, same_cpu: bool) -> Interval:
    """For runs whose control readings cannot be compared. On one CPU they still hint at a doubt."""
    raw = new.time().over(old.time()).loosened(_UNCORRECTED_RUN_ERROR)
    return raw.covering(ratio(old, new).center) if same_cpu else raw
