"""Times with the machine's own speed taken out, so that two runs can be compared.

A sample's log time is taken to be the code's own, plus a slope times the clock reading, plus another
times the contention. Kernels differ in those slopes, so they are fitted for each case and runtime, and
what remains unknown of them widens the interval by as much as the two runs' conditions differ.
"""

import math
from typing import NamedTuple

import numpy as np

from .intervals import Interval, medians, weighted
from .series import Series

_UNCORRECTED_RUN_ERROR = 0.03
_CACHED_BYTES = 2 << 20
_WORTH = 4  # a process's samples are related: they count as this many independent ones
_QUIET_SAMPLES = 3  # in a process, for its figure to rest on them alone
_USUAL = 0.045  # how far the usual quiet reading is above the level, which is a low percentile


class Kind(NamedTuple):
    """What is known of a kind of work before any data."""

    slopes: np.ndarray
    doubt: np.ndarray  # how far off they may be
    wander: float  # neighbours differ, so the slope on contention is this much another in each run
    shared: float  # the part of a process's scatter that may last through a whole run
    patience: float  # a process whose contention was this much above the usual weighs half
    error: float  # what differs between two runs, and between no two processes of one


# One thread that works in the cache follows its core. A pool may not need the CPU that was busy.
# Large work waits for memory, which neighbours take for seconds at a time and no probe feels.
_IN_CACHE = Kind(np.array([1.0, 1.0]), np.array([0.12, 0.4]), 0.04, 0.0, 0.2, 0.008)
_POOLED = Kind(np.array([1.0, 0.7]), np.array([0.12, 0.5]), 0.4, 0.5, 0.1, 0.015)
_IN_MEMORY = Kind(np.array([0.5, 0.5]), np.array([0.5, 0.5]), 0.4, 1.0, 0.5, 0.04)


def _kind(runs: tuple[Series, ...]) -> Kind:
    heads = [run.visits[0] for run in runs]
    pooled = any((head.thread_count or 1) > 1 for head in heads)
    if any((head.working_set_bytes or 0) > _CACHED_BYTES for head in heads):
        return _IN_MEMORY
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


def _corrected(run: Series, by: np.ndarray, kind: Kind, level: float) -> tuple[Interval, np.ndarray]:
    """The run's time with the machine taken out, and the readings that it rests on.

    Each process gives the median of its quiet samples, or of all if it had too few. The busier those
    were, the more of its figure is correction, and the less it weighs.
    """
    calm = np.bincount(run.passes, run.quiet) >= _QUIET_SAMPLES
    kept = run.quiet | ~calm[run.passes] | run.unfiltered
    columns = np.column_stack([run.times - _readings(run) @ by, _readings(run)])[kept]
    figures, clock, contention = (medians(run.passes[kept], column)[1] for column in columns.T)
    busy = np.maximum(0.0, contention - level - _USUAL)
    weights = 1 / (1 + (busy / kind.patience) ** 2)
    weights /= weights.sum()
    lasting = math.hypot(kind.wander * float(weights @ busy), kind.shared * float(np.std(figures)), 1e-6)
    return weighted(figures, weights).loosened(lasting), np.array([weights @ clock, weights @ contention])


def ratio(old: Series, new: Series) -> Interval:
    """New over old."""
    kind, level = _kind((old, new)), math.log(min(old.level, new.level))
    fitted, covariance = slopes(old, new)
    (before, was), (after, now) = (_corrected(run, fitted, kind, level) for run in (old, new))
    return after.over(before).loosened(math.sqrt(kind.error**2 + (now - was) @ covariance @ (now - was)))


def uncorrected(old: Series, new: Series, same_cpu: bool) -> Interval:
    """For runs whose control readings cannot be compared. On one CPU they still hint at a doubt."""
    raw = new.time().over(old.time()).loosened(_UNCORRECTED_RUN_ERROR)
    return raw.covering(ratio(old, new).center) if same_cpu else raw
