"""The rounds of one block. Every loaded case takes a turn on each runtime, so all share the same moments."""

import math
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from ..runtimes.workspace import Workspace
from . import settling
from .control import Control, Reading
from .effort import Effort
from .visitor import Visitor

_FEWEST_ROUNDS = 6
_QUIET_TURNS = 2  # that a process should have had before its block ends
_LONG_TURN_S = 0.1  # a runtime whose turns are longer sits out some rounds

T = TypeVar("T")
Block = list[list[Visitor]]  # for each case, its visitors


def _is_due(visitor: Visitor, round_: int) -> bool:
    return round_ % math.ceil(visitor.turn_s / _LONG_TURN_S) == 0


@dataclass(frozen=True)
class Rounds:
    block: Block
    control: Control
    effort: Effort
    workspace: Workspace
    tick: Callable[[], None]  # called between two rounds, when no worker is awake
    quiet_turns: Counter[tuple[str, str]]  # of each case and runtime, in all the sweep's passes so far

    def run(self) -> None:
        visits = [visitor.visit for case in self._going() for visitor in case]
        if not visits:
            return
        is_large = any(visit.is_large for visit in visits)
        cache_readings: list[float] = []
        with self.control.reading(self.workspace.folder):
            self._trace()
            for _ in self._rounds():
                if is_large:
                    cache_readings.append(self.control.cache_s(len(cache_readings)))
                self.tick()
        for visit in visits:
            visit.cache_s = statistics.median(cache_readings) if cache_readings else None

    def _rounds(self) -> Iterator[None]:
        """Pauses after each round. With -r, they go on until every process has its samples."""
        turns_s = [visitor.turn_s for case in self._going() for visitor in case]
        self.control.survey(self.effort.waiting_s(turns_s))
        end = math.inf if self.effort.settings.repeat else time.monotonic() + self.effort.rounds_s(turns_s)
        number = 0
        while self._going() and (number < _FEWEST_ROUNDS or time.monotonic() < end):
            self._round(number)
            number += 1
            yield
        end = time.monotonic() + self.effort.waiting_s(turns_s)
        while self._lacking_quiet() and time.monotonic() < end:
            self._quiet_round(number, min(end, time.monotonic() + 1.0))
            number += 1
            yield

    def _trace(self) -> None:
        """Traces go round as turns do, so that each wake finds the caches as a turn will."""
        visitors = [visitor for case in self.block for visitor in case]
        while wanting := [visitor for visitor in visitors if visitor.wants_trace]:
            for visitor in wanting:
                visitor.trace()
            self.tick()
        for case in self._going():
            least_s = settling.shared_s([one.settle_s for one in case], case[0].visit.is_large)
            for visitor in case:
                visitor.plan_turns(least_s)

    def _going(self) -> Block:
        cases = ([visitor for visitor in case if visitor.has_turns_left] for case in self.block)
        return [case for case in cases if case]

    def _round(self, number: int) -> None:
        """The runtimes of a case take their turns one after another, so that they meet the same machine.

        Quiet moments may be scarce, so each goes to the waiting case that has had fewest.
        """
        waiting = sorted(_shuffled(self._going()), key=self._fewest_quiet_turns)
        needs_every_turn = self.effort.settings.repeat or self.effort.settings.is_latency
        reading = self.control.read()
        while waiting:
            for visitor in _shuffled(waiting.pop(0 if self.control.is_quiet(reading) else -1)):
                if needs_every_turn or _is_due(visitor, number):
                    reading = self._turn(visitor, number, reading)

    def _lacking_quiet(self) -> Block:
        """A long turn is not waited for, since the readings around it say little about its inside."""
        return [
            case
            for case in self._going()
            if any(one.quiet_turns < _QUIET_TURNS and one.turn_s <= _LONG_TURN_S for one in case)
        ]

    def _quiet_round(self, number: int, end: float) -> None:
        """A further turn for the cases that lack quiet ones, for as long as a quiet spell lasts."""
        if not self.control.wait_for_quiet(end):
            return
        reading = self.control.read()
        for case in sorted(_shuffled(self._lacking_quiet()), key=self._fewest_quiet_turns):
            if not self.control.is_quiet(reading):
                return
            for visitor in _shuffled(case):
                if visitor.turn_s <= _LONG_TURN_S:
                    reading = self._turn(visitor, number, reading)

    def _fewest_quiet_turns(self, case: list[Visitor]) -> int:
        return min(self.quiet_turns[one.visit.case, one.visit.runtime] for one in case)

    def _turn(self, visitor: Visitor, number: int, before: Reading) -> Reading:
        """Gives the reading after it. After Ctrl-Z or sleep, the turn is taken again."""
        while visitor.worker:
            suspensions = self.workspace.suspensions()
            seconds = visitor.turn()
            after = self.control.read()
            if self.workspace.suspensions() == suspensions:
                visitor.keep(number, seconds, before, after)
                if self.control.is_quiet(before) and self.control.is_quiet(after):
                    self.quiet_turns[visitor.visit.case, visitor.visit.runtime] += 1
                    visitor.quiet_turns += 1
                return after
            before = after
        return before


def _shuffled(items: list[T]) -> list[T]:
    return random.sample(items, len(items))
