"""Reads the program counters of a stopped process from /proc. That needs no root and no perf events."""

import contextlib
import os
import platform
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from ..machine import processes

# The system calls in which a thread waits: on x86-64, futex, the sleeps and the polls. Arm tells none.
_WAITING_CALLS = {
    "x86_64": {"7", "23", "35", "202", "230", "232", "270", "271", "281"},
    "aarch64": set[str](),
}
IS_POSSIBLE = sys.platform == "linux" and platform.machine() in _WAITING_CALLS


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int  # in its file
    path: str  # empty for code that was generated in memory


def _of_each_thread(pid: int, name: str) -> dict[str, str]:
    """Read that file of /proc for each thread. It raises PermissionError where ptrace is refused."""
    texts = {}
    for task in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # the thread has ended
            texts[task] = Path(f"/proc/{pid}/task/{task}/{name}").read_text(errors="replace")
    return texts


def working_addresses(states: dict[str, str], calls: dict[str, str], architecture: str) -> list[int]:
    """Return the program counters of the threads that were at work when the process was stopped.

    `states` are their `stat` files from just before the stop, and `calls` their `syscall` files from after.
    The second alone cannot tell: a thread in mmap is busy, and Arm shows no call for one that sleeps.
    """
    running = {task for task, state in states.items() if state.rpartition(") ")[2].startswith("R")}
    fields = (call.split() for task, call in calls.items() if task in running)
    return [int(call[-1], 16) for call in fields if call[1:] and call[0] not in _WAITING_CALLS[architecture]]


def is_permitted(pid: int) -> bool:
    """Tell whether the system lets this process inspect that one, which Yama or a container may forbid."""
    try:
        _of_each_thread(pid, "syscall")
        with memory(pid):
            return True
    except PermissionError:
        return False


def sample(process: psutil.Process, interval_s: float, is_done: Callable[[], bool]) -> Counter[int]:
    """Count the addresses of working threads.

    The intervals vary, so as not to fall into step with the calls.
    """
    addresses: Counter[int] = Counter()
    while not is_done():
        time.sleep(interval_s * random.uniform(0.5, 1.5))
        states = _of_each_thread(process.pid, "stat")
        processes.pause(process)
        try:
            addresses.update(
                working_addresses(states, _of_each_thread(process.pid, "syscall"), platform.machine())
            )
        finally:
            processes.wake(process)
    return addresses


def code_mappings(pid: int) -> list[Mapping]:
    mappings = []
    for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines():
        span, permissions, offset, _, _, *path = os.fsdecode(line).split(maxsplit=5)
        if "x" in permissions:
            start, end = (int(digits, 16) for digits in span.split("-"))
            mappings.append(Mapping(start, end, int(offset, 16), "".join(path)))
    return mappings


@contextlib.contextmanager
def memory(pid: int) -> Iterator[Callable[[int, int], bytes]]:
    """Yield a function that reads so many bytes at an address of a process, or as many as are mapped."""

    def read(address: int, size: int) -> bytes:
        try:
            return os.pread(file.fileno(), size, address)
        except (OSError, OverflowError):
            return b""

    with open(f"/proc/{pid}/mem", "rb", buffering=0) as file:
        yield read
