"""The quiet levels that this machine showed within the last day.

A run that passes wholly inside a neighbour's burst would otherwise take the burst for quiet.
"""

import time
from typing import NamedTuple

import numpy as np

from ..machine.cache import CacheFile
from ..results.records import MachineRecord

_REMEMBERED_S = 24 * 3600
_MOST_KEPT = 200


class Entry(NamedTuple):
    when: float
    threads: int
    level: float


class QuietLevelCache:
    def __init__(self, key: str, machine: MachineRecord) -> None:
        self._file = CacheFile(f"levels/{key}-{machine.python}.json", list[Entry])

    def _entries(self) -> list[Entry]:
        return [entry for entry in self._file.read() if time.time() - entry.when < _REMEMBERED_S]

    def recall(self, threads: int) -> float | None:
        levels = [entry.level for entry in self._entries() if entry.threads == threads]
        return float(np.quantile(levels, 0.1)) if levels else None

    def keep(self, levels: dict[int, float]) -> None:
        new = [Entry(time.time(), threads, level) for threads, level in levels.items()]
        self._file.write(self._entries()[-_MOST_KEPT:] + new)
