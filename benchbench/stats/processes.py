"""The table that every figure is taken from: one value for each process."""

import dataclasses
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..results.records import Visit
from .intervals import Mean, inliers, mean, student


@dataclass(frozen=True)
class Processes:
    """An element for each process of one case and runtime. Values and readings are logarithms."""

    passes: list[tuple[str, int]]  # machine and number
    values: np.ndarray
    readings: np.ndarray  # of one of the control's probes, while the value was measured
    counted: np.ndarray  # false for a process that had no sample of those asked for

    def mean(self, slope: float = 0.0, reading: float = 0.0) -> Mean:
        """As if the probe had read `reading` throughout, and the values followed it with that slope."""
        return mean(self.passes, self.values - slope * (self.readings - reading), self.counted)

    def without_stray_readings(self) -> "Processes":
        """A clock that reads far off tells of another state, such as two CPUs on one core of the host."""
        counted = self.counted.copy()
        counted[counted] = inliers(self.readings[counted])
        return dataclasses.replace(self, counted=counted)


def readings(samples: np.ndarray, probe: str) -> np.ndarray:
    """For each sample, the mean of the log readings before and after it."""
    return np.log(samples[f"{probe}_before"] * samples[f"{probe}_after"]) / 2


def reduce(visits: list[Visit], kept: list[np.ndarray], probe: str) -> Processes:
    """The median of each process's `kept` samples, beside that of their readings of `probe`."""
    rows = []
    for visit, mask in zip(visits, kept, strict=True):
        samples = visit.samples[mask] if mask.any() else visit.samples
        rows.append([np.log(samples["seconds"]), readings(samples, probe)])
    medians = np.array([np.median(row, axis=1) for row in rows])
    passes = [(visit.machine, visit.pass_) for visit in visits]
    return Processes(passes, medians[:, 0], medians[:, 1], np.array([mask.any() for mask in kept]))


def by_pass(tables: list[Processes]) -> Processes:
    """An element for each pass: how far its values and readings are, on average, from their own tables'."""
    rows = defaultdict(list)
    for table in tables:
        kept = np.flatnonzero(table.counted)
        kept = kept[inliers(table.values[kept])]
        center = table.values[kept].mean(), table.readings[kept].mean()
        for at in kept:
            rows[table.passes[at]].append((table.values[at] - center[0], table.readings[at] - center[1]))
    means = np.array([np.mean(row, axis=0) for row in rows.values()])
    return Processes(list(rows), means[:, 0], means[:, 1], np.ones(len(rows), bool))


@dataclass(frozen=True)
class Slope:
    """Whether some work follows a probe one for one, as work in the core follows the clock, or not at all.

    A fitted slope would carry its own error into every figure, so the fit only chooses between the two.
    """

    value: float  # 1 or 0
    is_clear: bool  # the data rule the other out


def slope(*tables: Processes) -> Slope:
    """From a least-squares fit of the values on the readings, within each table."""
    across, along = [], []
    for table in tables:
        values, found = table.values[table.counted], table.readings[table.counted]
        kept = inliers(values - found / 2)
        across.append(found[kept] - found[kept].mean())
        along.append(values[kept] - values[kept].mean())
    x, y = np.concatenate(across), np.concatenate(along)
    freedom = len(x) - len(tables) - 1
    if freedom < 1 or x @ x < 1e-12:
        return Slope(1.0, is_clear=False)
    fitted = float(x @ y / (x @ x))
    margin = student(freedom, 0.95) * math.sqrt(float(np.sum((y - fitted * x) ** 2) / freedom / (x @ x)))
    if fitted < 0.5 and fitted + 2 * margin < 1:  # most work does follow, so this takes strong evidence
        return Slope(0.0, is_clear=True)
    return Slope(1.0, is_clear=fitted - margin > 0)
