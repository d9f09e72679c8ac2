"""What the control read around the samples: whether a core was shared, and where the host had the CPUs."""

import math
from typing import NamedTuple

import numpy as np

MARGIN = 1.25  # a load within this factor of the level is quiet. A shared core gives 1.5 or more
MOVED = 1.5  # a handover or a clock that changes by a larger factor shows that the host moved the CPUs
# The nearer distance is preferred, since runs are compared with each other. With a smaller share of the
# samples than this, too few processes would have met it.
_NEARER = 1 / 3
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


def clocks(samples: np.ndarray) -> np.ndarray:
    """For each sample, the faster of its two clock readings. A disturbance only adds."""
    return np.minimum(samples["clock_before"], samples["clock_after"])


def slowdown(samples: np.ndarray, level: float) -> float:
    """The logarithm of how far above `level` the load typically was."""
    return max(0.0, math.log(np.median(loads(samples)) / level))


def moves(readings: np.ndarray | float, usual: float) -> np.ndarray:
    """The log distance of each reading from the usual one. Zero within `MOVED`, or where one was not read."""
    factors = np.divide(readings, usual, out=np.ones_like(readings), where=readings * usual > 0)
    distances = np.abs(np.log(factors))
    return np.where(distances > math.log(MOVED), distances, 0.0)


class Usual(NamedTuple):
    """The readings that a sweep's times stand for, on one number of CPUs."""

    clock_s: float
    handover_s: float  # zero: none was read

    @classmethod
    def of(cls, samples: np.ndarray, is_quiet: np.ndarray) -> "Usual":
        """With no quiet sample there is no handover, since a shared core slows it at any distance."""
        handovers = samples["handover_s"]
        read = handovers[is_quiet & (handovers > 0)]
        handover_s = float(np.quantile(read, _NEARER, method="lower")) if len(read) else 0.0
        chosen = samples[is_quiet & (moves(handovers, handover_s) == 0)] if is_quiet.any() else samples
        return cls(float(np.median(clocks(chosen))), handover_s)

    def moves(self, samples: np.ndarray) -> np.ndarray:
        """For each sample. CPUs far apart slow the handover, and two on one core slow the clock."""
        return np.maximum(moves(samples["handover_s"], self.handover_s), moves(clocks(samples), self.clock_s))
