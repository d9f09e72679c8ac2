"""Measures how much of the CPUs a worker's turns took, by the system's own accounting."""

from __future__ import annotations

import contextlib
import gc
import os
from collections.abc import Iterator
from time import perf_counter
from typing import Callable

from . import host

_CPU_CLOCK_NEEDS_S = 1.0 if os.name == "nt" else 0.002
_OF_OTHER_THREADS = 0.25  # of the CPU time. A helper thread takes less.


class Usage:
    """Adds up the CPU time of a worker's turns.

    Each figure is None until the turns have been long enough for a coarse clock.
    """

    def __init__(self) -> None:
        self._wall_s = self._cpu_s = self._idle_s = 0.0
        self._calls = 0
        self._waited_before_s: float | None = None
        self._threads_before_s: dict[int, float] = {}

    @contextlib.contextmanager
    def counting(self, calls: Callable[[], int], watched_cpus: list[int]) -> Iterator[None]:
        """Count the CPU time and the calls of the turn inside the block.

        The garbage collector is off, so cyclic garbage is cleared first. The idle time of `watched_cpus` is
        counted too, which only a long turn can tell.
        """
        if gc.get_count()[0] > 1000:
            gc.collect(0)
        if not self._wall_s:
            self._waited_before_s, self._threads_before_s = (
                host.waited_seconds(),
                host.cpu_seconds_by_thread(),
            )
        idle_before_s = host.idle_seconds(watched_cpus)
        calls_before, cpu_start, start = calls(), host.cpu_seconds(), perf_counter()
        yield
        self._cpu_s += host.cpu_seconds() - cpu_start
        self._wall_s += perf_counter() - start
        self._calls += calls() - calls_before
        self._idle_s += host.idle_seconds(watched_cpus) - idle_before_s

    def busy_cpus(self) -> float | None:
        return self._cpu_s / self._wall_s if self._wall_s > _CPU_CLOCK_NEEDS_S else None

    def call_cpu_s(self) -> float | None:
        return self._cpu_s / self._calls if self._wall_s > _CPU_CLOCK_NEEDS_S else None

    def has_more_threads(self, given: int) -> bool:
        """Tell whether the `given` busiest threads leave much of the CPU time to others.

        Counting busy CPUs cannot show this, since pinned threads have to share the CPUs that they were given.
        Threads that have ended count as others only where a single thread was given.
        """
        if not self._threads_before_s or self._wall_s <= _CPU_CLOCK_NEEDS_S:
            return False
        now = host.cpu_seconds_by_thread()
        spent_s = sorted((now[task] - self._threads_before_s.get(task, 0.0) for task in now), reverse=True)
        ended_s = max(0.0, self._cpu_s - sum(spent_s)) if given == 1 else 0.0
        return sum(spent_s[given:]) + ended_s > _OF_OTHER_THREADS * self._cpu_s

    def wait_share(self, cpus: int) -> float | None:
        """Return the share of the time that this process wanted a CPU but other programs had it.

        Its threads may wait for each other too, so this is at most what it left of `cpus` that was not idle.
        """
        waited_s = host.waited_seconds()
        if waited_s is None or self._waited_before_s is None or self._wall_s <= _CPU_CLOCK_NEEDS_S:
            return None
        of_others_s = cpus * self._wall_s - self._cpu_s - self._idle_s
        taken_s = max(0.0, min(waited_s - self._waited_before_s, of_others_s))
        return taken_s / max(taken_s + self._cpu_s, self._wall_s)
