"""Tells quiet samples from disturbed ones, by the control alone and never by their own times."""

from collections import defaultdict

import numpy as np

from ..results.records import Recording

MARGIN = 1.15  # a reading within this factor of the level is quiet
_ANOTHER_STATE = 1.12


def level(quotients: np.ndarray) -> float:
    """Contention over clock on a core that is not shared: a low percentile of all readings."""
    return float(np.quantile(quotients, 0.02))


def lower(own: float, known: float | None) -> float:
    """A run's own level, unless the machine is known to be much quieter than that at times."""
    return known if known and own > _ANOTHER_STATE * known else own


def quotients(samples: np.ndarray) -> np.ndarray:
    """For each sample, the worse of the readings before and after it."""
    return np.maximum(samples[:, 3] / samples[:, 2], samples[:, 5] / samples[:, 4])


def levels(recording: Recording) -> dict[tuple[str, int | None], float]:
    """By machine and thread count."""
    readings: dict[tuple[str, int | None], list[np.ndarray]] = defaultdict(list)
    for visit in recording.visits:
        if len(visit.samples):
            readings[visit.machine, visit.thread_count].append(visit.samples[:, 5] / visit.samples[:, 4])
    machines = recording.footer.machines
    return {
        (key, threads): lower(level(np.concatenate(parts)), machines[key].quiet_levels.get(threads or 0))
        for (key, threads), parts in readings.items()
    }
