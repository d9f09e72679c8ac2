"""Times with the machine's own speed taken out, so that two runs can be compared.

A sample's log time is taken to be the code's own, plus a slope times the clock reading, plus another
times the contention. Kernels differ in those slopes, so they are fitted for each case and runtime, and
what remains unknown of them widens the interval by as much as the two runs' conditions differ.
"""

import math

import numpy as np

from .intervals import Interval, across
from .series import Series

_RUN_ERROR = 0.011  # what differs between two runs, and between no two processes of one
_UNCORRECTED_RUN_ERROR = 0.03
_CACHED_BYTES = 2 << 20
# The slopes before any data, and how far off they may be. Work that fits in the cache follows the
# core. Larger work waits for memory, to an extent that only the data can tell.
_IN_CACHE = np.array([1.0, 1.0]), np.array([0.12, 0.4])
_IN_MEMORY = np.array([0.5, 0.5]), np.array([0.5, 0.5])
_MODEL_ERROR = np.diag([0.0, 0.07**2])  # neighbours differ, so no slope holds exactly from run to run
_WORTH = 4  # a process's samples are related: they count as this many independent ones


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
    large = max(run.visits[0].working_set_bytes or 0 for run in runs) > _CACHED_BYTES
    prior, doubt = _IN_MEMORY if large else _IN_CACHE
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
    plausible = not large and (np.abs(fitted - prior) < 2 * np.sqrt(np.diag(covariance + _MODEL_ERROR))).all()
    return prior if plausible else fitted, covariance + _MODEL_ERROR


def _corrected(run: Series, by: np.ndarray) -> Interval:
    return across(run.figures(run.times - _readings(run) @ by))


def ratio(old: Series, new: Series) -> Interval:
    """New over old."""
    fitted, covariance = slopes(old, new)
    change = _readings(new).mean(axis=0) - _readings(old).mean(axis=0)
    error = math.sqrt(_RUN_ERROR**2 + change @ covariance @ change)
    return _corrected(new, fitted).over(_corrected(old, fitted)).loosened(error)


def uncorrected(old: Series, new: Series, same_cpu: bool) -> Interval:
    """For runs whose control readings cannot be compared. On one CPU they still hint at a doubt."""
    raw = new.time().over(old.time()).loosened(_UNCORRECTED_RUN_ERROR)
    return raw.covering(ratio(old, new).center) if same_cpu else raw
