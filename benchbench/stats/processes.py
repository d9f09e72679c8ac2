"""The table that every figure is taken from: one value for each process."""

import dataclasses
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..results.records import Visit
from .intervals import Mean, inliers, mean, t_quantile


@dataclass(frozen=True)
class Processes:
    """An element for each process of one case and runtime. Values and clocks are logarithms."""

    passes: list[tuple[str, int]]  # machine and number
    values: np.ndarray
    clocks: np.ndarray  # the clock probe's reading, while the value was measured
    counted: np.ndarray  # false for a process that met no moment of the state that the others stand for

    def mean(self, slope: float = 0.0, clock: float = 0.0) -> Mean:
        """As if the probe had read `clock` throughout, and the values followed it with that slope."""
        return mean(self.passes, self.values - slope * (self.clocks - clock), self.counted)

    def without_stray_clocks(self) -> "Processes":
        """A clock that reads far off tells of another state, such as two CPUs on one core of the host."""
        counted = self.counted.copy()
        counted[counted] = inliers(self.clocks[counted])
        return dataclasses.replace(self, counted=counted)


def reduce(visits: list[Visit], kept: list[np.ndarray]) -> Processes:
    """The median of each process's `kept` samples, beside that of their clock readings."""
    rows = []
    for visit, mask in zip(visits, kept, strict=True):
        samples = visit.samples[mask] if mask.any() else visit.samples
        clocks = np.minimum(samples["clock_before"], samples["clock_after"])  # a disturbance only adds
        rows.append(np.median(np.log([samples["seconds"], clocks]), axis=1))
    values, clocks = np.array(rows).T
    counted = np.array([mask.any() for mask in kept])
    return Processes([(visit.machine, visit.pass_) for visit in visits], values, clocks, counted)


def by_pass(tables: list[Processes]) -> np.ndarray:
    """A row for each pass: how far its clocks and values are, on average, from their own tables' means."""
    rows = defaultdict(list)
    for table in tables:
        kept = np.flatnonzero(table.counted)
        kept = kept[inliers(table.values[kept])]
        points = np.column_stack([table.clocks[kept], table.values[kept]])
        for at, point in zip(kept, points - points.mean(axis=0), strict=True):
            rows[table.passes[at]].append(point)
    means = np.array([np.mean(points, axis=0) for points in rows.values()])
    return means - means.mean(axis=0)


@dataclass(frozen=True)
class Slope:
    """Whether some work follows the clock one for one, as work in the core does, or not at all.

    A fitted slope would carry its own error into every figure, so the fit only chooses between the two.
    """

    value: float  # 1 or 0
    is_clear: bool  # the data rule the other out


def slope(*runs: np.ndarray) -> Slope:
    """From a least-squares fit of the values on the clocks, given what `by_pass` found for each run."""
    x, y = np.concatenate(runs).T
    degrees = len(x) - len(runs) - 1
    if degrees < 1 or x @ x < 1e-12:
        return Slope(1.0, is_clear=False)
    fitted = float(x @ y / (x @ x))
    margin = t_quantile(degrees, 0.95) * math.sqrt(float(np.sum((y - fitted * x) ** 2) / degrees / (x @ x)))
    if fitted < 0.5 and fitted + 2 * margin < 1:  # most work does follow, so this takes strong evidence
        return Slope(0.0, is_clear=True)
    return Slope(1.0, is_clear=fitted - margin > 0)
