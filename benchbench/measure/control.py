"""The control: readings of the state of a CPU, taken while every worker is paused."""

import contextlib
import math
import statistics
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import Incomplete
from ..machine import processes, system
from ..machine.placement import Placement
from ..stats import quiet
from . import probe

_CPUS_READ = 8  # at most, since each takes a process
_WAKING_S = 0.00015
_RECOVERY_S = 0.0025
_HANDOVER_EVERY_S = 0.05  # a host leaves its CPUs where they are for seconds
_SHARED_CORE = 1.5  # times the level
_ONE_CORE = 1.5  # times the fastest clock reading. Two probes on one core take 1.7 or more
_WATCH_EVERY_S = 0.004  # while a quiet spell is awaited
_SPELL = 4  # quiet readings in a row. A shorter lull would be over before a turn is
_SURVEYS, _SURVEY_S = 5, 0.25  # of a machine whose level is not remembered
_FEWEST_READINGS = 50  # for a quiet level


class Reading(NamedTuple):
    """The state of some CPUs at one moment."""

    load: float  # the worst contention over the best clock, since threads wait for the slowest
    clocks: dict[int | None, float]  # the clock probe's seconds on each CPU. None: it is not pinned
    reachable_load: float  # the load if every CPU were as free as the quieter ones
    handover_s: float = 0.0  # the latest that was read

    def on(self, cpu: int | None) -> tuple[float, float]:
        """The seconds of the clock and contention probes, for calls made on that CPU.

        Each core may have a clock of its own. For a CPU that was not read, the best stands in.
        """
        clock = self.clocks.get(cpu, min(self.clocks.values()))
        return clock, self.load * clock


def _start(command: list[str]) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, **processes.DETACHED
    )


def _receive(probe: "subprocess.Popen[bytes]") -> list[float]:
    assert probe.stdout
    return [float(word) for word in probe.stdout.read(64).split()]


class Control:
    """Reads the CPUs that one thread count uses, and learns what a quiet reading looks like."""

    def __init__(self, placement: Placement, threads: int, known_level: float | None = None) -> None:
        self.placement, self.threads, self.known_level = placement, threads, known_level
        self._moves = 0
        self._level = math.inf  # as last computed
        self._quietest_spell = math.inf  # its highest load
        self._surveys_left = 0 if known_level else _SURVEYS
        self._loads: deque[float] = deque(maxlen=20_000)
        self._readings = 0  # by the present probes
        self._handover_s = self._handover_due = 0.0
        self._fastest_clock = math.inf  # of all CPUs read together

    @property
    def cpus(self) -> list[int]:
        """Where the next workers should run."""
        return self.placement.cpus(self.threads, self._moves)

    @contextlib.contextmanager
    def reading(self, folder: Path) -> Iterator[None]:
        """Start the probes. Each process has a speed of its own, theirs too, so each block gets new ones.

        Meanwhile the parent works on a measured CPU, which then does not fall idle between two turns.
        Afterwards, if most readings were busy, the next block tries another core.
        """
        tokens = folder / "tokens"
        if not tokens.exists():
            tokens.mkdir()
            for number in range(probe.TOKENS):
                (tokens / str(number)).write_bytes(bytes(1))
        command = [sys.executable, "-I", "-S", probe.__file__, str(tokens)]
        cpus: list[int | None] = [*reversed(self.cpus[:_CPUS_READ])] if self.cpus else [None]
        with contextlib.ExitStack() as stack:
            self._probes = {
                cpu: stack.enter_context(_start(command if cpu is None else [*command, str(cpu)]))
                for cpu in cpus
            }
            if self.cpus:
                stack.callback(system.pin, system.allowed_cpus())
                system.pin(self.cpus[:1])
            self._readings = 0
            yield
        latest = list(self._loads)[-self._readings :]
        if self._readings and np.median(latest) > quiet.MARGIN * self.level():
            self._moves += 1

    def _ask(
        self, name: bytes, numbers: list[int], delay_s: float = 0.0, first: int = 0
    ) -> list[list[float]]:
        """The answers of as many probes as there are numbers. They keep their CPUs at work until then."""
        start = time.perf_counter() + delay_s + (_WAKING_S if len(numbers) > 1 else 0)
        probes = list(self._probes.values())[first : first + len(numbers)]
        with contextlib.suppress(OSError):
            for process, number in zip(probes, numbers, strict=True):
                assert process.stdin
                process.stdin.write(b"%s %f %d" % (name, start, number))
            answers = [_receive(process) for process in probes]
            if all(answers):
                return answers
        raise Incomplete("a process that reads the control was ended. Add --resume to go on.")

    def _read_handover(self) -> None:
        """The time that a word takes between two of the CPUs. A host may move them apart at any time.

        A disturbance only adds to it, so a rise is believed if a second reading shows it too.
        """
        seconds = self._ask(b"handover", [0, 1])[0][0]
        if seconds > quiet.MOVED * self._handover_s:
            seconds = min(seconds, self._ask(b"handover", [0, 1])[0][0])
        self._handover_s, self._handover_due = seconds, time.perf_counter() + _HANDOVER_EVERY_S

    def cache_s(self, round_: int) -> float:
        """It grows with the neighbours' use of the shared cache. Each round reads the next CPU's."""
        return self._ask(b"cache", [0], first=round_ % len(self._probes))[0][0]

    def read(self) -> Reading:
        """A pool that passed much between its cores leaves them a third slower for a millisecond or two.

        That is the runtime's own doing, and must not be taken for a neighbour. So a reading that is too
        high to be quiet, and too low for a shared core, is taken again until it is one or the other.
        """
        if self._readings % _FEWEST_READINGS == 0:
            self._level = self.level()
        reading, end = self._read_once(), time.perf_counter() + _RECOVERY_S
        while len(self._probes) > 1 and self._is_in_between(reading) and time.perf_counter() < end:
            reading = self._read_once()
        self._loads.append(reading.load)
        self._learn_from(reading)
        self._readings += 1
        # On a shared core, a handover is slow at any distance.
        if len(self._probes) > 1 and self.is_quiet(reading) and time.perf_counter() >= self._handover_due:
            self._read_handover()
        return reading._replace(handover_s=self._handover_s)

    def _learn_from(self, reading: Reading) -> None:
        """A quieter state than any known may be too rare for a percentile to show it.

        One reading alone can be low because its clock probe was disturbed, so it must last for a spell.
        """
        if quiet.lower(self.lowest_level, reading.reachable_load) < self.lowest_level:
            spell = [reading, *(self._read_once() for _ in range(_SPELL - 1))]
            self._quietest_spell = min(self._quietest_spell, max(one.reachable_load for one in spell))
            self._level = self.level()

    def survey(self, most_s: float) -> None:
        """Look for the level without a pause. The turns of a short run may all miss the quiet moments."""
        if self._surveys_left:
            self._surveys_left -= 1
            end = time.monotonic() + min(most_s, _SURVEY_S)
            while time.monotonic() < end:
                self._learn_from(self._read_once())

    def wait_for_quiet(self, end: float) -> bool:
        """Whether a quiet spell began before `end`, on the monotonic clock.

        The probes do not sleep meanwhile, since a host is likelier to give a working CPU a core of its own.
        These readings stay out of the level, which a long wait would raise to that of a busy machine.
        """
        in_a_row = 0
        while in_a_row < _SPELL and time.monotonic() < end:
            in_a_row = in_a_row + 1 if self.is_quiet(self._read_once(_WATCH_EVERY_S)) else 0
        return in_a_row == _SPELL

    def is_quiet(self, reading: Reading) -> bool:
        return reading.load <= quiet.MARGIN * self._level

    def _is_in_between(self, reading: Reading) -> bool:
        return quiet.MARGIN < reading.load / self._level < _SHARED_CORE

    def _read_once(self, delay_s: float = 0.0) -> Reading:
        """All CPUs at the same moment: a host may put two of them on one core, which shows only then.

        That slows both probes alike, as a slow clock does. One CPU that is read alone tells which it was.
        """
        clocks, contentions = zip(*self._ask(b"core", [0] * len(self._probes), delay_s), strict=True)
        self._fastest_clock = min(self._fastest_clock, *clocks)
        if len(clocks) > 1 and min(clocks) > _ONE_CORE * self._fastest_clock:
            [(clock_alone, _)] = self._ask(b"core", [0])
            if min(clocks) > _ONE_CORE * clock_alone:
                clocks = (clock_alone,) * len(clocks)
        loads = [contention / min(clocks) for contention in contentions]
        return Reading(max(loads), dict(zip(self._probes, clocks, strict=True)), self._reachable(loads))

    def _reachable(self, loads: list[float]) -> float:
        """A pool's CPUs may never be quiet all at once. If they are alike, the quiet ones show the level.

        That takes half of them, since the lowest of many readings is low by luck.
        """
        are_alike = set(self._probes) <= set(self.placement.equals)
        return statistics.median_low(loads) if are_alike else max(loads)

    @property
    def lowest_level(self) -> float:
        """That the machine is known to reach, from earlier runs or from a spell. Infinite before either."""
        return min(self.known_level, self._quietest_spell) if self.known_level else self._quietest_spell

    def own_level(self) -> float | None:
        """What its own readings say, once there are enough of them."""
        if len(self._loads) < _FEWEST_READINGS:
            return None
        return quiet.lower(quiet.level(np.array(self._loads)), self._quietest_spell)

    def level(self) -> float:
        own = self.own_level()
        return quiet.lower(math.inf if own is None else own, self.lowest_level)
