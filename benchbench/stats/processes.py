"""The table that every figure is taken from, with one value for each process, and what its passes show."""

import math
from dataclasses import dataclass

import numpy as np

from .intervals import inliers, t_quantile


@dataclass(frozen=True)
class Processes:
    """An element for each process of one case and runtime. Values and clocks are logarithms."""

    passes: np.ndarray
    values: np.ndarray
    clocks: np.ndarray  # the clock probe's reading, while the value was measured
    counted: np.ndarray  # false for a process that met no moment of the state that the others stand for


def reduce(passes: list[int], points: list[np.ndarray], kept: list[np.ndarray]) -> Processes:
    """Each process has `points`: a row for each sample, of its log seconds and its log clock reading."""
    medians = [
        np.median(own[mask] if mask.any() else own, axis=0) for own, mask in zip(points, kept, strict=True)
    ]
    values, clocks = np.array(medians).T
    counted = np.array([mask.any() for mask in kept])
    counted[counted] = inliers(clocks[counted])  # far off, as when a host puts two CPUs on one core
    return Processes(np.array(passes), values, clocks, counted)


def deviations(tables: list[Processes], passes: int) -> np.ndarray:
    """How far each clock and each value is from its table's mean: by those two, by table, and by pass."""
    found = np.zeros((2, len(tables), passes))
    for row, table in enumerate(tables):
        kept = np.flatnonzero(table.counted)
        kept = kept[inliers(table.values[kept])]
        points = np.array([table.clocks[kept], table.values[kept]])
        found[:, row, table.passes[kept]] = points - points.mean(axis=1, keepdims=True)
    return found


def follows_clock(*runs: np.ndarray) -> bool | None:
    """Whether work with these `deviations` follows the clock, as work in the core does. None: unclear.

    A fitted slope would carry its error into every figure, so least squares only chooses between 1 and 0.
    """
    x, y = np.hstack([run.mean(axis=1) for run in runs])
    degrees = np.count_nonzero(y) - len(runs) - 1
    if degrees < 1 or x @ x < 1e-12:
        return None
    slope = x @ y / (x @ x)
    margin = t_quantile(degrees, 0.95) * math.sqrt(np.sum((y - slope * x) ** 2) / degrees / (x @ x))
    if slope < 0.5 and slope + 2 * margin < 1:  # most work does follow, so this takes strong evidence
        return False
    return True if slope > margin else None


def mean_correlation(groups: list[np.ndarray]) -> float:
    """Between rows of different groups. With one group, between its rows; with one row, at lag one."""
    groups = [rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12) for rows in groups]
    rows = np.array([rows.mean(axis=0) for rows in groups]) if len(groups) > 1 else groups[0]
    if len(rows) == 1:
        return float(rows[0, 1:] @ rows[0, :-1])
    return float(np.sum(rows.sum(axis=0) ** 2) - np.sum(rows**2)) / (len(rows) * (len(rows) - 1))
