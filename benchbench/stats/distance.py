"""How far apart a pool's CPUs were. A host may move them, and the `handover` probe then reads twice as long.

A handover of zero means that none was read.
"""

import math

import numpy as np

MOVED = 1.5  # the factor between two handovers beyond which the CPUs are not at the same distance
# The nearer distance is preferred, since runs are compared with each other. With a smaller share of the
# samples than this, too few processes would have met it.
_ENOUGH = 1 / 3


def usual(handovers: np.ndarray) -> float:
    """The handover that a sweep's times stand for. It is one of those given."""
    read = handovers[handovers > 0]
    return float(np.quantile(read, _ENOUGH, method="lower")) if len(read) else 0.0


def gaps(handovers: np.ndarray, usual_s: float) -> np.ndarray:
    """For each handover, its log distance from the usual one."""
    if not usual_s:
        return np.zeros(len(handovers))
    return np.abs(np.log(np.where(handovers > 0, handovers / usual_s, 1.0)))


def is_usual(handovers: np.ndarray, usual_s: float) -> np.ndarray:
    return gaps(handovers, usual_s) <= math.log(MOVED)
