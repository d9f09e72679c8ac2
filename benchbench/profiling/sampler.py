"""Reads the program counters of a stopped process from /proc. That needs no root and no perf events."""

import contextlib
import os
import platform
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

from ..machine import processes

_SCHED_YIELD = {"x86_64": "24", "aarch64": "124"}  # the number of that system call
IS_POSSIBLE = sys.platform == "linux" and platform.machine() in _SCHED_YIELD


@dataclass
class Samples:
    addresses: Counter[int] = field(default_factory=Counter)  # of the threads that were running
    yields: int = 0  # threads that were giving their CPU away, as a spinning pool does


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int  # in its file
    path: str  # empty for code that was generated in memory


def _states(pid: int) -> Iterator[list[str]]:
    """Of each thread: the system call that it is in, or -1, and at the end its program counter."""
    for task in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(OSError):  # the thread has ended
            yield Path(f"/proc/{pid}/task/{task}/syscall").read_text().split()


def sample(process: psutil.Process, interval_s: float, is_done: Callable[[], bool]) -> Samples:
    """The intervals vary, so as not to fall into step with the calls. A sleeping thread is left out."""
    samples = Samples()
    while not is_done():
        time.sleep(interval_s * random.uniform(0.5, 1.5))
        processes.pause(process)
        try:
            for state in _states(process.pid):
                if state[0] == "-1":
                    samples.addresses[int(state[-1], 16)] += 1
                elif state[0] == _SCHED_YIELD[platform.machine()]:
                    samples.yields += 1
        finally:
            processes.wake(process)
    return samples


def code_mappings(pid: int) -> list[Mapping]:
    mappings = []
    for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines():
        span, permissions, offset, _, _, *path = os.fsdecode(line).split(maxsplit=5)
        if "x" in permissions:
            start, end = (int(one, 16) for one in span.split("-"))
            mappings.append(Mapping(start, end, int(offset, 16), "".join(path)))
    return mappings


@contextlib.contextmanager
def memory(pid: int) -> Iterator[Callable[[int, int], bytes]]:
    """A function that reads so many bytes at an address, or as many as are mapped."""

    def read(address: int, size: int) -> bytes:
        try:
            return os.pread(file.fileno(), size, address)
        except (OSError, OverflowError):
            return b""

    with open(f"/proc/{pid}/mem", "rb", buffering=0) as file:
        yield read
