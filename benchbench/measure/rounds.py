"""Runs the rounds of a block.

Every loaded case takes a turn on each runtime, so all share the same moments.
"""

import math
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ..runtimes.workspace import Workspace
from .case_runner import CaseRunner
from .effort import Effort
from .noise_probe import NoiseProbe, Reading

_FEWEST_ROUNDS = 6
_QUIET_TURNS = 2  # that a process should have had before its block ends
_LONG_TURN_S = 0.1  # a runtime whose turns are longer sits out some rounds, and is not waited for

Cases = list[list[CaseRunner]]  # for each case, its runners


def _going(block: Cases) -> Cases:
    cases = ([runner for runner in case if runner.has_turns_left] for case in block)
    return [case for case in cases if case]


@dataclass
class Rounds:
    """Runs the rounds of every block of one sweep."""

    effort: Effort
    workspace: Workspace
    tick: Callable[[], None]  # called between two cases, when no worker is awake
    limit_turns: Callable[[list[CaseRunner]], None] = lambda _: None  # called for each case before each round
    waited_s: float = 0.0  # for quiet moments, with the turns that they gave
    _quiet_turns: Counter[tuple[str, str]] = field(default_factory=Counter)  # by case and runtime

    def first(self, block: Cases, probe: NoiseProbe) -> None:
        """Give a turn to each worker that has had none, so that a block that is slow to load has samples
        early.
        """
        with probe.running():
            self._round([[runner for runner in case if not runner.turns_taken] for case in block], probe, 0)

    def run(self, block: Cases, probe: NoiseProbe, most_waiting_s: float) -> None:
        """Run a block's rounds, and then wait for quiet moments.

        `most_waiting_s` limits the waiting of the whole sweep so far.
        """
        if not _going(block):
            return
        self._limit(block)
        turns_s = [runner.turn_s for case in _going(block) for runner in case if not runner.is_limited]
        end = time.monotonic() + self.effort.rounds_s(turns_s)
        number = 0
        with probe.running():
            while _going(block) and (number < _FEWEST_ROUNDS or time.monotonic() < end):
                self._round(
                    [[runner for runner in case if self._is_due(runner, number)] for case in block],
                    probe,
                    number,
                )
                number += 1
                self._limit(block)
            start = time.monotonic()
            end = start + (0 if self.effort.takes_every_turn else most_waiting_s - self.waited_s)
            while (lacking := self._lacking_quiet(block)) and time.monotonic() < end:
                if probe.wait_for_quiet(min(end, time.monotonic() + 1)):
                    self._round(lacking, probe, number, quiet_until=end)
                    number += 1
                self.tick()
            self.waited_s += time.monotonic() - start
        probe.move_if_busy()

    def _limit(self, block: Cases) -> None:
        for case in filter(None, block):
            self.limit_turns(case)

    def _is_due(self, runner: CaseRunner, number: int) -> bool:
        if not runner.has_turns_left or not number:
            return not runner.turns_taken
        return self.effort.takes_every_turn or number % math.ceil(runner.turn_s / _LONG_TURN_S) == 0

    def _lacking_quiet(self, block: Cases) -> Cases:
        cases = ([runner for runner in case if runner.turn_s <= _LONG_TURN_S] for case in _going(block))
        return [case for case in cases if any(runner.quiet_turns < _QUIET_TURNS for runner in case)]

    def _round(self, block: Cases, probe: NoiseProbe, number: int, quiet_until: float | None = None) -> None:
        """Run one round.

        The runtimes of a case take their turns one after another, so that they meet the same machine. Quiet
        moments may be scarce, so each goes to the waiting case that has had fewest. With `quiet_until`, the
        round lasts only while the CPUs are quiet.
        """
        waiting = _going(random.sample(block, len(block)))
        waiting.sort(
            key=lambda case: min(
                self._quiet_turns[runner.process_run.case, runner.process_run.runtime] for runner in case
            )
        )
        reading = probe.read()
        while waiting and (
            quiet_until is None or (probe.is_quiet(reading) and time.monotonic() < quiet_until)
        ):
            case = waiting.pop(0 if probe.is_quiet(reading) else -1)
            for runner in random.sample(case, len(case)):
                reading = self._turn(runner, probe, number, reading)
            self.tick()

    def _turn(self, runner: CaseRunner, probe: NoiseProbe, number: int, before: Reading) -> Reading:
        """Give a runner one turn, and return the probe's reading after it.

        After Ctrl-Z or sleep, the turn is taken again.
        """
        while runner.worker:
            suspensions = self.workspace.suspensions()
            seconds, after = runner.turn(), probe.read()
            if self.workspace.suspensions() == suspensions:
                runner.keep(number, seconds, before, after)
                if probe.is_quiet(before) and probe.is_quiet(after):
                    self._quiet_turns[runner.process_run.case, runner.process_run.runtime] += 1
                    runner.quiet_turns += 1
                return after
            before = after
        return before
