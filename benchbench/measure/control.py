"""The control: two fixed pieces of work that show the state of a CPU, run while every worker is paused.

Their readings are compared between results files, so changing either one changes the results format.
"""

import contextlib
import json
import time
from collections import deque
from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np

from ..analysis import quiet
from ..results.records import MachineRecord
from . import system
from .environments import cache_folder

_CHAIN, _SUMS = np.ones(4096), np.empty(4096)
_SMALL = np.ones(16, np.float32)
_DOCUMENT = {"name": "control", "values": [1, 2.5, None, True], "inner": {"a": "b", "c": [1, 2, 3]}}
_CPUS_READ = 4  # at most, since each takes time between two samples
_REMEMBERED_S = 24 * 3600

Reading = tuple[float, float]  # clock, contention


def _clock() -> None:
    """One chain of dependent additions: it follows the core's clock, and little else."""
    np.add.accumulate(_CHAIN, out=_SUMS)


def _contention() -> None:
    """Branchy code spread over many functions: it slows as a runtime does when the core is shared."""
    for _ in range(3):
        np.add(_SMALL, _SMALL).sum()
        _SMALL.astype(np.float64).reshape(4, 4).T.copy()
    json.loads(json.dumps(_DOCUMENT))
    total = 0
    for step in range(250):
        total += step


def _time(probe: Callable[[], None]) -> float:
    probe()
    start = perf_counter()
    probe()
    middle = perf_counter()
    probe()
    return max(1e-9, min(middle - start, perf_counter() - middle))


class Control:
    """Reads the CPUs that one thread count uses, and learns what a quiet reading looks like."""

    def __init__(self, cpus: list[int], known_level: float | None = None) -> None:
        self.cpus = cpus[:_CPUS_READ]
        self.known_level = known_level
        self._quotients: deque[float] = deque(maxlen=20_000)

    @contextlib.contextmanager
    def placed(self) -> Iterator[None]:
        before = system.allowed_cpus() if self.cpus else []
        system.pin(self.cpus[:1])
        try:
            yield
        finally:
            system.pin(before)

    def read(self) -> Reading:
        """With several CPUs, the reading of the most disturbed one: threads wait for the slowest."""
        readings = []
        for cpu in self.cpus or [0]:
            if len(self.cpus) > 1:
                system.pin([cpu])
            readings.append((_time(_clock), _time(_contention)))
        self.cpus.reverse()  # the next reading starts where this one ended
        clock, contention = max(readings, key=lambda reading: reading[1])
        self._quotients.append(contention / clock)
        return clock, contention

    def own_level(self) -> float | None:
        """What its own readings say, once there are enough of them."""
        return quiet.level(np.array(self._quotients)) if len(self._quotients) >= 50 else None

    def level(self) -> float:
        return quiet.lower(self.own_level() or np.inf, self.known_level)


class Memory:
    """The quiet levels that this machine showed within the last day. A run that passes wholly inside
    a neighbour's burst would otherwise take the burst for quiet."""

    def __init__(self, key: str, machine: MachineRecord) -> None:
        self.path = cache_folder() / "levels" / f"{key}-{machine.python}-{machine.numpy}.json"

    def _entries(self) -> list[tuple[float, int, float]]:
        try:
            entries = [
                (float(at), int(threads), float(level))
                for at, threads, level in json.loads(self.path.read_text())
            ]
        except (OSError, ValueError, TypeError):
            return []
        return [entry for entry in entries if time.time() - entry[0] < _REMEMBERED_S]

    def recall(self, threads: int) -> float | None:
        levels = [level for _, count, level in self._entries() if count == threads]
        return float(np.quantile(levels, 0.1)) if levels else None

    def keep(self, levels: dict[int, float]) -> None:
        entries = self._entries()[-200:] + [
            (time.time(), threads, level) for threads, level in levels.items()
        ]
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(json.dumps(entries))
