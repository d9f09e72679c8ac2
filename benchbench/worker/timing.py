"""Holds the loop that times a runtime's calls."""

from __future__ import annotations

import math
from itertools import cycle, islice
from time import perf_counter
from typing import Callable

_WARM_UP_S = 0.002


class Timer:
    """Calls `run` on each of `feeds` in rotation. The loop is as bare as timeit's."""

    def __init__(self, run: Callable[[object], object], feeds: list[object]) -> None:
        self._run = run
        self._feeds = cycle(feeds)
        self.calls, self.total_s = 0, 0.0  # of every call so far, timed or not

    def _time(self, calls: int) -> float:
        """Make `calls` calls, and return the seconds per call."""
        run, feeds = self._run, list(islice(self._feeds, calls))
        start = perf_counter()
        for feed in feeds:
            run(feed)
        elapsed = perf_counter() - start
        self.calls += calls
        self.total_s += elapsed
        return elapsed / calls

    def one_call(self) -> float:
        return self._time(1)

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

    def turn(
        self, warm_up_s: float, batch: int, calls: int, samples: int
    ) -> tuple[list[tuple[float, float]], list[float]]:
        """Warm up and then take samples. Return the times of the warm-up, and the samples."""
        trace, start, now = [], perf_counter(), 0.0
        while now < warm_up_s:
            trace.append((now, self._time(batch)))
            now = perf_counter() - start
        return trace, [self._time(calls) for _ in range(samples)]

    def own_share(self) -> float:
        """Return the share of the timer's time that goes on the case's own calls."""
        return 1.0


class MixedTimer(Timer):
    """A timer that calls the model with each of `others`, which have other shapes, before each timed call."""

    def __init__(self, run: Callable[[object], object], feeds: list[object], others: list[object]) -> None:
        super().__init__(run, feeds)
        self._others = others
        self._own_s = 0.0

    def _time(self, calls: int) -> float:
        run, timed_s, began = self._run, 0.0, perf_counter()
        for feed in islice(self._feeds, calls):
            for other in self._others:
                run(other)
            start = perf_counter()
            run(feed)
            timed_s += perf_counter() - start
        self.calls += calls
        self.total_s += perf_counter() - began
        self._own_s += timed_s
        return timed_s / calls

    def own_share(self) -> float:
        return self._own_s / self.total_s if self.total_s else 1.0

    def one_round(self) -> float:
        """Make one call with each shape, and return the seconds that they took together."""
        before_s = self.total_s
        self._time(1)
        return self.total_s - before_s

    def warm(self, calls: int | None, limit_s: float) -> float:
        """Warm up, and return the time of a whole round of shapes, since that is what a sample costs."""
        super().warm(calls, limit_s)
        return self.one_round()
