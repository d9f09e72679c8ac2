"""The timing loop."""

from __future__ import annotations

import gc
import math
import os
from itertools import cycle, islice
from time import perf_counter
from typing import Callable

from . import host

_WARM_UP_S = 0.002
_CPU_CLOCK_NEEDS_S = 1.0 if os.name == "nt" else 0.002


class Timer:
    """Calls `run` on each of `feeds` in rotation. The loop is as bare as timeit's."""

    def __init__(self, run: Callable[[object], object], feeds: list[object]) -> None:
        self._run = run
        self._feeds = cycle(feeds)
        self.total_s = 0.0  # of every call so far, timed or not
        self._turns_s = self._turns_cpu_s = 0.0
        self._calls = self._turns_calls = 0

    def _time(self, calls: int) -> float:
        """Seconds per call."""
        run, feeds = self._run, list(islice(self._feeds, calls))
        start = perf_counter()
        for feed in feeds:
            run(feed)
        elapsed = perf_counter() - start
        self.total_s += elapsed
        self._calls += calls
        return elapsed / calls

    def _until(self, end: float, batch: int) -> list[float]:
        """Seconds per call of each batch, until the clock reads `end`. There is always one."""
        times = [self._time(batch)]
        while perf_counter() < end:
            times.append(self._time(batch))
        return times

    def warm(self, calls: int | None, limit_s: float) -> float:
        """Make `calls` calls, or a few milliseconds' worth. Return the shortest."""
        if calls is None:
            calls, limit_s = 10_000, min(limit_s, _WARM_UP_S)
        shortest, end = math.inf, perf_counter() + limit_s
        for _ in range(calls):
            shortest = min(shortest, self._time(1))
            if perf_counter() >= end:
                break
        return shortest

    def trace(self, ends_s: list[float], batch: int) -> list[float]:
        """How a call's time changes after a wake: its median in each window of time, after one batch."""
        collect_garbage()
        start = perf_counter()
        self._time(batch)
        windows = [self._until(start + end, batch) for end in ends_s]
        return [sorted(times)[(len(times) - 1) // 2] for times in windows]

    def turn(self, settle_s: float, batch: int, calls: int, samples: int) -> list[float]:
        """Untimed calls for `settle_s`, then samples of `calls` calls each, as seconds per call."""
        collect_garbage()
        calls_before, cpu_start, start = self._calls, host.cpu_seconds(), perf_counter()
        if settle_s:
            self._until(start + settle_s, batch)
        seconds = [self._time(calls) for _ in range(samples)]
        self._turns_cpu_s += host.cpu_seconds() - cpu_start
        self._turns_s += perf_counter() - start
        self._turns_calls += self._calls - calls_before
        return seconds

    def busy_cpus(self) -> float | None:
        """How many the process kept busy in its turns, if they were long enough for a coarse clock."""
        return self._turns_cpu_s / self._turns_s if self._turns_s > _CPU_CLOCK_NEEDS_S else None

    def call_cpu_s(self) -> float | None:
        """Of all its threads, for each call of its turns."""
        return self._turns_cpu_s / self._turns_calls if self._turns_s > _CPU_CLOCK_NEEDS_S else None


class MixedTimer(Timer):
    """Before each timed call, the model takes each of `others`, which have other shapes."""

    def __init__(self, run: Callable[[object], object], feeds: list[object], others: list[object]) -> None:
        super().__init__(run, feeds)
        self._others = others
        self._own_s = 0.0  # of `total_s`, in the calls on its own shape

    def _time(self, calls: int) -> float:
        run, timed_s, began = self._run, 0.0, perf_counter()
        for feed in islice(self._feeds, calls):
            for other in self._others:
                run(other)
            start = perf_counter()
            run(feed)
            timed_s += perf_counter() - start
        self.total_s += perf_counter() - began
        self._own_s += timed_s
        self._calls += calls
        return timed_s / calls

    def call_cpu_s(self) -> float | None:
        """Its own shape's share of a round's."""
        round_s = super().call_cpu_s()
        return round_s * self._own_s / self.total_s if round_s else None

    def one_round(self) -> float:
        """Returns its seconds."""
        before_s = self.total_s
        self._time(1)
        return self.total_s - before_s

    def warm(self, calls: int | None, limit_s: float) -> float:
        """Returns the time of a whole round, since that is what a sample costs."""
        super().warm(calls, limit_s)
        return self.one_round()


def collect_garbage() -> None:
    """The collector is off, so cyclic garbage is cleared before the calls start."""
    if gc.get_count()[0] > 1000:
        gc.collect(0)
