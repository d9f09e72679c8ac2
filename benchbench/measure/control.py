"""The control: readings of the state of a CPU, taken while every worker is paused."""

import contextlib
import json
import math
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import Incomplete
from ..machine import system
from ..machine.placement import Placement
from ..results.records import MachineRecord
from ..runtimes.environments import cache_folder
from ..stats import quiet
from . import probe

_CPUS_READ = 8  # at most, since each takes a process
_WAKING_S = 0.00015
_COPIED_BYTES = 48 << 20  # by all the CPUs together
_FEWEST_READINGS = 50  # for a quiet level
_REMEMBERED_S = 24 * 3600


class Reading(NamedTuple):
    """The seconds that the two probes took."""

    clock: float
    contention: float


class Control:
    """Reads the CPUs that one thread count uses, and learns what a quiet reading looks like."""

    def __init__(self, placement: Placement, threads: int, known_level: float | None = None) -> None:
        self.placement, self.threads, self.known_level = placement, threads, known_level
        self._moves = 0
        self._quotients: deque[float] = deque(maxlen=20_000)
        self._readings = 0  # by the present probes

    @property
    def cpus(self) -> list[int]:
        """Where the next workers should run."""
        return self.placement.cpus(self.threads, self._moves)

    @contextlib.contextmanager
    def reading(self, folder: Path) -> Iterator[None]:
        """Start the probes. They have a process's luck too, so each block gets new ones.

        Meanwhile the parent works on a measured CPU, which then does not fall idle between two turns.
        Afterwards, if most readings were busy, the next block tries another core.
        """
        token_file = folder / "token"
        token_file.write_bytes(bytes(1))
        command = [sys.executable, "-I", "-S", probe.__file__, str(token_file)]
        pipes: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.DEVNULL,
        }
        places = [[str(cpu)] for cpu in reversed(self.cpus[:_CPUS_READ])] if self.cpus else [[]]
        with contextlib.ExitStack() as stack:
            self._probes: list[Any] = [
                stack.enter_context(subprocess.Popen(command + place, 0, **pipes, **system.DETACHED))
                for place in places
            ]
            if self.cpus:
                stack.callback(system.pin, system.allowed_cpus())
                system.pin(self.cpus[:1])
            self._readings = 0
            yield
        latest = list(self._quotients)[-self._readings :]
        if self._readings and np.median(latest) > quiet.MARGIN * self.level():
            self._moves += 1

    def _ask(self, name: bytes, numbers: list[int]) -> list[list[float]]:
        """The answers of as many probes as there are numbers."""
        start = time.perf_counter() + (_WAKING_S if len(numbers) > 1 else 0)
        probes = self._probes[: len(numbers)]
        with contextlib.suppress(OSError):
            for process, number in zip(probes, numbers, strict=True):
                process.stdin.write(b"%s %f %d" % (name, start, number))
            answers = [[float(word) for word in process.stdout.read(64).split()] for process in probes]
            if all(answers):
                return answers
        raise Incomplete("a process that reads the control was ended. Add --resume to go on.")

    def handover_s(self) -> float | None:
        """The time that a word takes between two of the CPUs. A host may move them apart at any time."""
        return self._ask(b"handover", [0, 1])[0][0] if len(self._probes) > 1 else None

    def copy_s(self) -> float:
        """The time in which the CPUs together copy more than their caches hold."""
        shares = [_COPIED_BYTES // len(self._probes)] * len(self._probes)
        return max(seconds for (seconds,) in self._ask(b"copy", shares))

    def read(self) -> Reading:
        """With several CPUs, the best clock and the worst contention, since threads wait for the slowest.

        They are read at the same moment: a host may put two of them on one core, which shows only then.
        """
        readings = [Reading(*answer) for answer in self._ask(b"core", [0] * len(self._probes))]
        reading = Reading(min(one.clock for one in readings), max(one.contention for one in readings))
        self._quotients.append(reading.contention / reading.clock)
        self._readings += 1
        return reading

    def own_level(self) -> float | None:
        """What its own readings say, once there are enough of them."""
        return quiet.level(np.array(self._quotients)) if len(self._quotients) >= _FEWEST_READINGS else None

    def level(self) -> float:
        own = self.own_level()
        return quiet.lower(math.inf if own is None else own, self.known_level)


class QuietLevelCache:
    """The quiet levels that this machine showed within the last day. A run that passes wholly inside
    a neighbour's burst would otherwise take the burst for quiet."""

    def __init__(self, key: str, machine: MachineRecord) -> None:
        self.path = cache_folder() / "levels" / f"{key}-{machine.python}.json"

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
