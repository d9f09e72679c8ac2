"""Runs several callers on one loaded model. Each calls again as soon as it has its answer."""

from __future__ import annotations

import random
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from time import perf_counter
from typing import Any, Callable, NamedTuple, TypeVar

from . import protocol

T = TypeVar("T")

_FEWEST_CALLS = 3  # that count, for each caller in a turn
_CHECKING_S = 0.05
_MOST_CHECKED = 10  # calls of each caller


class Caller(NamedTuple):
    run: Any
    prepared: dict[int, object]  # its own inputs, by the number of their set


class CallerTurn(NamedTuple):
    """The calls that one caller made in one turn, with their times."""

    seconds: list[float]  # of each call that counts
    span_s: float  # from the start of the first of those to the end of the last
    calls: int  # with those before and after


class CallerGroup:
    def __init__(self, callers: list[Caller]) -> None:
        self.callers = callers
        self._threads = ThreadPoolExecutor(len(callers))
        self.calls = 0
        self._rates: list[float] = []  # of each turn

    def _together(self, job: Callable[[Caller], T]) -> list[T]:
        start = threading.Barrier(len(self.callers))

        def when_all_are_ready(caller: Caller) -> T:
            start.wait()
            return job(caller)

        return list(self._threads.map(when_all_are_ready, self.callers))

    def turn(self, request: protocol.CallersTurn) -> list[float]:
        """Run one turn, and return a sample of its call times.

        Calls count only under the full load, so each caller starts early and goes on until all have finished.
        """
        fewest = max(_FEWEST_CALLS, -(-request.fewest // len(self.callers)))
        done: list[Caller] = []

        def turn(caller: Caller) -> CallerTurn:
            run, feeds, calls = caller.run, cycle(caller.prepared.values()), 0
            try:
                settled = perf_counter() + request.warm_up_s
                while not calls or perf_counter() < settled:
                    run(next(feeds))
                    calls += 1
                ends = [perf_counter()]
                while len(ends) <= fewest or ends[-1] - ends[0] < request.timed_s:
                    run(next(feeds))
                    ends.append(perf_counter())
            finally:
                done.append(caller)
            while len(done) < len(self.callers):
                run(next(feeds))
                calls += 1
            seconds = [end - start for start, end in zip(ends, ends[1:])]
            return CallerTurn(seconds, ends[-1] - ends[0], calls + len(seconds))

        turns = self._together(turn)
        self.calls += sum(turn.calls for turn in turns)
        self._rates.append(sum(len(turn.seconds) / turn.span_s for turn in turns))
        seconds = [call_s for turn in turns for call_s in turn.seconds]
        return random.sample(seconds, min(len(seconds), request.most))

    def calls_per_s(self) -> float | None:
        return sum(self._rates) / len(self._rates) if self._rates else None

    def answers(self, call: Callable[[Any, object], T], sets: int) -> Iterator[tuple[int, T]]:
        """Yield the results of `call` while all callers are calling, each with the number of its set of
        inputs.

        Only the first `sets` are yielded.
        """
        end = perf_counter() + _CHECKING_S

        def some(caller: Caller) -> list[tuple[int, T]]:
            found: list[tuple[int, T]] = []
            for number, prepared in cycle(caller.prepared.items()):
                found.append((number, call(caller.run, prepared)))
                if len(found) >= _MOST_CHECKED or (len(found) >= _FEWEST_CALLS and perf_counter() > end):
                    break
            return found

        return (
            (number, answer)
            for of_caller in self._together(some)
            for number, answer in of_caller
            if number < sets
        )
