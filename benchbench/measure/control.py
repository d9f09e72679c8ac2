"""The control: readings of the state of a CPU, taken while every worker is paused."""

import contextlib
import json
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import Incomplete
from ..machine import system
from ..results.records import MachineRecord
from ..runtimes.environments import cache_folder
from ..stats import quiet
from . import probe

_CPUS_READ = 8  # at most, since each takes a process
_WAKING_S = 0.00015
_REMEMBERED_S = 24 * 3600

Reading = tuple[float, float]  # clock, contention


class Control:
    """Reads the CPUs that one thread count uses, and learns what a quiet reading looks like."""

    def __init__(self, cpus: list[int], known_level: float | None = None) -> None:
        self.cpus = cpus[:_CPUS_READ]
        self.known_level = known_level
        self._quotients: deque[float] = deque(maxlen=20_000)

    @contextlib.contextmanager
    def fresh(self) -> Iterator[None]:
        """New processes for the probes. They have a process's luck too, at times as much as a
        neighbour's burst, and one that served a whole run would tilt every figure of it alike."""
        command = [sys.executable, "-I", "-S", probe.__file__]
        pipes: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.DEVNULL,
        }
        with contextlib.ExitStack() as stack:
            self._probes: list[Any] = [
                stack.enter_context(subprocess.Popen(command + place, 0, **pipes, **system.DETACHED))
                for place in [[str(cpu)] for cpu in reversed(self.cpus)] or [[]]
            ]
            yield

    @contextlib.contextmanager
    def placed(self) -> Iterator[None]:
        """The parent works on a measured CPU, so that it does not fall idle between samples."""
        before = system.allowed_cpus() if self.cpus else []
        system.pin(self.cpus[:1])
        try:
            yield
        finally:
            system.pin(before)

    def read(self) -> Reading:
        """With several CPUs, the best clock and the worst contention, since threads wait for the slowest.

        They are read at the same moment: a host may put two of them on one core, which shows only then.
        """
        start = time.perf_counter() + _WAKING_S * (len(self._probes) > 1)
        try:
            for process in self._probes:
                process.stdin.write(b"%f" % start)
            readings = [tuple(map(float, process.stdout.read(64).split())) for process in self._probes]
            clock, contention = min(one[0] for one in readings), max(one[1] for one in readings)
        except (OSError, IndexError):
            raise Incomplete("a process that reads the control was ended. Add --resume to go on.") from None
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
