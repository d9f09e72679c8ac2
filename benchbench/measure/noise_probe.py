"""Reads how busy the workers' CPUs are, while every worker is paused. It only says when to measure."""

import contextlib
import math
import statistics
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..analysis.noise import QUIET_WITHIN, quiet_level
from ..common.errors import Incomplete
from ..machine import processes, system
from ..machine.placement import Placement
from . import probe

_CPUS_READ = 8  # at most, since each takes a process
_WAKING_S = 0.00015
_WATCH_EVERY_S = 0.004  # while a quiet moment is awaited
_IN_A_ROW = 4  # quiet readings. A shorter lull would be over before a turn is
_LEVEL_EVERY = 50  # readings


class Reading(NamedTuple):
    """The seconds that the two probes took.

    Threads wait for the slowest CPU, so this has the worst contention of any.
    """

    clock: float
    contention: float


class NoiseProbe:
    """Reads the noise on the CPUs that one count of threads uses."""

    def __init__(self, placement: Placement, threads: int) -> None:
        self._placement, self._threads = placement, threads
        self._moves = self._readings = 0
        self._level = math.inf
        self._loads: deque[float] = deque(maxlen=20_000)

    @property
    def cpus(self) -> list[int]:
        """Return where the next workers should run."""
        return self._placement.cpus(self._threads, self._moves)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Keep the probes running within this block.

        The parent moves to a measured CPU, so that it does not fall idle between turns.
        """
        command, pipe = [sys.executable, "-I", "-S", probe.__file__], subprocess.PIPE
        commands = [[*command, str(cpu)] for cpu in reversed(self.cpus[:_CPUS_READ])] or [command]
        with contextlib.ExitStack() as stack:
            self._processes = [
                stack.enter_context(
                    subprocess.Popen(words, 0, None, pipe, pipe, subprocess.DEVNULL, **processes.DETACHED)
                )
                for words in commands
            ]
            stack.callback(system.pin, system.allowed_cpus())
            system.pin(self.cpus[:1])
            yield

    def move_if_busy(self) -> None:
        """Move the next workers to another core, if the recent readings were mostly busy."""
        if self._loads and statistics.median(list(self._loads)[-_LEVEL_EVERY:]) > QUIET_WITHIN * self._level:
            self._moves += 1

    def _read(self, delay_s: float = 0.0) -> Reading:
        start = time.perf_counter() + delay_s + (_WAKING_S if len(self._processes) > 1 else 0)
        with contextlib.suppress(OSError, ValueError):
            for process in self._processes:
                assert process.stdin
                process.stdin.write(b"%f" % start)
            answers = [
                map(float, process.stdout.read(64).split()) for process in self._processes if process.stdout
            ]
            clocks, contentions = zip(*answers, strict=True)
            return Reading(min(clocks), max(contentions))
        raise Incomplete("a process of the noise probe was ended. Add --resume to go on.")

    def read(self) -> Reading:
        reading = self._read()
        self._loads.append(reading.contention / reading.clock)
        self._readings += 1
        if self._readings % _LEVEL_EVERY == 0:
            self._level = quiet_level(np.array(self._loads))
        return reading

    def is_quiet(self, reading: Reading) -> bool:
        return reading.contention <= QUIET_WITHIN * self._level * reading.clock

    def wait_for_quiet(self, end: float) -> bool:
        """Tell whether a quiet moment came before `end`.

        These readings would raise the level, so stay out.
        """
        in_a_row = 0
        while in_a_row < _IN_A_ROW and time.monotonic() < end:
            in_a_row = in_a_row + 1 if self.is_quiet(self._read(_WATCH_EVERY_S)) else 0
        return in_a_row == _IN_A_ROW
