"""Times calls whose weights, state and inputs come from memory, while their code is in the cache.

The case is loaded several times. Each lap reads a buffer that is larger than the cache, which pushes all the
copies out. A few untimed calls of a spare copy bring the code back, and each other copy is then timed once.
"""

from __future__ import annotations

import os
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from . import after_calls, host
from .protocol import MakeCold
from .timing import Timer

if TYPE_CHECKING:
    from .loaded_case import LoadedCase

_LINE_BYTES = 64
_LONG_CALL_S = 0.002  # beside a call this long, bringing the code back takes only a few percent
_LOADING_S = 0.05  # for further copies, which only save time
_SPARE_CALLS, _SPARE_S = 3, 0.001  # that bring the code back, at most
_SPINNING_S = 0.002
_MEASURABLE_BYTES = 1 << 20
_LEAST_OWN_SHARE = 1 / 8  # of the weights' size, that a copy must add. A runtime may store them more densely


class Evictor:
    """Pushes everything out of the caches of this process's CPUs, by reading a
    large file that is in memory.
    """

    def __init__(self, path: str, cpus: list[int]) -> None:
        self._lines = np.asarray(np.memmap(path, np.int64, "r"))[:: _LINE_BYTES // 8]
        self._cpus = cpus

    def __call__(self) -> None:
        if len(self._cpus) < 2:
            self._lines.sum()
            return
        allowed = os.sched_getaffinity(0)
        for cpu, part in zip(self._cpus, np.array_split(self._lines, len(self._cpus))):
            os.sched_setaffinity(0, [cpu])  # each core has caches of its own
            part.sum()
        os.sched_setaffinity(0, allowed)


class ColdTimer(Timer):
    """Times one call of each copy in turn, and empties the cache before each lap of them."""

    def __init__(self, copies: list[LoadedCase], spare: LoadedCase | None, evict: Evictor) -> None:
        self.copies, self.spare, self._evict = copies, spare, evict
        self.calls, self.total_s, self._timed_s = 0, 0.0, 0.0

    def _time(self, calls: int) -> float:
        began, timed_s = perf_counter(), 0.0
        for _ in range(calls):
            place = self.calls % len(self.copies)
            if place == 0:
                self._evict()
                if self.spare:
                    self.spare.plain_timer.warm(_SPARE_CALLS, _SPARE_S)
            timed_s += self.copies[place].plain_timer.one_call()
            self.calls += 1
        self._timed_s += timed_s
        self.total_s += perf_counter() - began
        return timed_s / calls

    def warm(self, calls: int | None, limit_s: float) -> float:
        """Make one lap, and return its time for each timed call, since that is what a sample costs."""
        self._time(len(self.copies))
        return self.total_s / self.calls

    def turn(
        self, warm_up_s: float, batch: int, calls: int, samples: int
    ) -> tuple[list[tuple[float, float]], list[float]]:
        """Warm the code up on the spare copy, which leaves the others cold, and then take samples."""
        began = perf_counter()
        (self.spare or self.copies[0]).plain_timer.turn(warm_up_s, 1, 0, 0)
        self.total_s += perf_counter() - began
        return [], [self._time(calls) for _ in range(samples)]

    def own_share(self) -> float:
        return self._timed_s / self.total_s if self.total_s else 1.0


def _require_quiet_pools(case: LoadedCase, threads_before: int) -> None:
    """Refuse copies that each have a pool of threads, if one's pool would spin during the next one's call."""
    has_own_pool = len(host.threads()) > threads_before or not host.LINUX
    if case.threads > 1 and has_own_pool and after_calls.idle_cpu_s(case.plain_timer.one_call) > _SPINNING_S:
        raise NotImplementedError(
            "a cold time needs a second copy of the model, whose threads would spin during the "
            "first's calls. "
            "Use one thread, or turn spinning off"
        )


def _further_copies(case: LoadedCase, request: MakeCold) -> list[LoadedCase]:
    """Load at least one more copy of a case, and more while that is quick."""
    copies: list[LoadedCase] = []
    threads, held, end = len(host.threads()), host.private_memory(), perf_counter() + _LOADING_S
    while not copies or (len(copies) < request.most_copies and perf_counter() < end):
        copies.append(case.loaded_again())
        copies[-1].plain_timer.one_call()
        if len(copies) == 1:
            _require_quiet_pools(copies[0], threads)
    weights = request.weight_bytes * len(copies)
    if held is not None and weights >= _MEASURABLE_BYTES:
        added = (host.private_memory() or 0) - held - len(copies) * case.input_bytes()
        if added < _LEAST_OWN_SHARE * weights:
            raise NotImplementedError("it shares its weights between loads, so a second copy would warm them")
    case.require_own_weights(copies)
    return copies


def timer_for(case: LoadedCase, request: MakeCold, cpus: list[int]) -> ColdTimer:
    """Return a timer of a case's cold calls. Raise NotImplementedError if they cannot be had."""
    is_long = case.plain_timer.warm(2, _LONG_CALL_S) >= _LONG_CALL_S
    others = [] if is_long else _further_copies(case, request)
    spare = others.pop() if others else None
    return ColdTimer([case, *others], spare, Evictor(request.evicting_file, cpus))
