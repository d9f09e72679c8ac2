"""The timing loop."""

from __future__ import annotations

import gc
import math
from itertools import cycle, islice
from time import perf_counter
from typing import Any, Callable

_WARM_UP_S = 0.002


class Timer:
    """Calls `run` on each of `feeds` in rotation. The loop is as bare as timeit's."""

    def __init__(self, run: Callable[[Any], Any], feeds: list[Any]) -> None:
        self._run = run
        self._feeds = cycle(feeds)

    def _time(self, calls: int) -> float:
        run, feeds = self._run, list(islice(self._feeds, calls))
        start = perf_counter()
        for feed in feeds:
            run(feed)
        return perf_counter() - start

    def warm(self, calls: int | None, limit_s: float) -> float | None:
        """Make `calls` calls, or a few milliseconds' worth. Return the shortest, if any was made."""
        if calls is None:
            calls, limit_s = 10_000, min(limit_s, _WARM_UP_S)
        shortest, end = math.inf, perf_counter() + limit_s
        for _ in range(calls):
            shortest = min(shortest, self._time(1))
            if perf_counter() >= end:
                break
        return shortest if calls else None

    def sample(self, untimed: int, calls: int, single: bool) -> list[float]:
        """Seconds per call: one figure for the whole batch, or one for each call."""
        if gc.get_count()[0] > 1000:  # the collector is off, so cyclic garbage is cleared between samples
            gc.collect(0)
        self._time(untimed)
        if single:
            return [self._time(1) for _ in range(calls)]
        return [self._time(calls) / calls]
