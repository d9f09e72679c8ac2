"""What a worker asks of its operating system. Where a system has no answer, there is none."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys

LINUX = sys.platform == "linux"
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if LINUX else None


def threads() -> list[int]:
    return [int(task) for task in os.listdir("/proc/self/task")] if LINUX else []


def pin(cpus: list[int]) -> None:
    """Confine every thread, and so each one that they start, to `cpus`."""
    if not cpus:
        return
    for task in threads():
        with contextlib.suppress(OSError):
            os.sched_setaffinity(task, cpus)


def cpus_in_use() -> list[int]:
    """Every CPU on which some thread of this process may run."""
    cpus: set[int] = set()
    for task in threads():
        with contextlib.suppress(OSError):
            cpus |= os.sched_getaffinity(task)
    return sorted(cpus)


def _write(path: str, text: str) -> bool:
    try:
        with open(path, "w") as file:
            file.write(text)
    except OSError:
        return False
    return True


def volunteer_for_oom_kill() -> None:
    """When memory runs out, the kernel should take this worker and not the run that it serves."""
    if LINUX:
        _write("/proc/self/oom_score_adj", "1000")


def release_memory() -> None:
    if _trim:
        _trim(0)


def peak_memory() -> int:
    with open("/proc/self/status", "rb") as file:
        return next(int(line.split()[1]) * 1024 for line in file if line.startswith(b"VmHWM"))


def reset_peak_memory() -> int | None:
    """Start a new high-water mark of resident memory, and return its level."""
    return peak_memory() if LINUX and _write("/proc/self/clear_refs", "5") else None
