"""Asks the operating system about this process.

A function returns None, or nothing, on a system that cannot answer.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import time
from collections.abc import Iterator

LINUX = sys.platform == "linux"
SYSTEM_FOLDERS = (
    *("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/System/"),
    os.path.join(os.path.realpath(os.environ.get("SYSTEMROOT", "/System")), ""),
)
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
    """Return every CPU on which some thread of this process may run."""
    cpus: set[int] = set()
    for task in threads():
        with contextlib.suppress(OSError):
            cpus |= os.sched_getaffinity(task)
    return sorted(cpus)


def _libraries_of_linux() -> Iterator[tuple[str, bool]]:
    with open("/proc/self/maps", "rb") as file:
        mappings = [line.split(None, 5) for line in file.read().splitlines() if b"xp " in line]
    for path in (os.fsdecode(fields[5]) for fields in mappings if len(fields) == 6):
        is_gone = path.endswith(" (deleted)")
        if path.startswith("/") and (not is_gone or ".so" in path):  # the rest is generated machine code
            yield path.removesuffix(" (deleted)"), is_gone


def _libraries_of_macos() -> Iterator[str]:
    system = ctypes.CDLL(None)
    system._dyld_get_image_name.restype = ctypes.c_char_p
    return (os.fsdecode(system._dyld_get_image_name(at)) for at in range(system._dyld_image_count()))


def _libraries_of_windows() -> Iterator[str]:
    kernel = ctypes.CDLL("kernel32")
    handles, size, name = (ctypes.c_void_p * 4096)(), ctypes.c_ulong(), ctypes.create_unicode_buffer(32768)
    kernel.K32EnumProcessModules(ctypes.c_void_p(-1), handles, ctypes.sizeof(handles), ctypes.byref(size))
    for handle in filter(None, handles):
        kernel.GetModuleFileNameW(ctypes.c_void_p(handle), name, len(name))
        yield name.value


def libraries() -> Iterator[tuple[str, bool]]:
    """Yield the real path of each loaded library, and whether that file has
    since been removed or replaced.
    """
    if LINUX:
        return _libraries_of_linux()
    paths = _libraries_of_windows() if os.name == "nt" else _libraries_of_macos()
    return ((os.path.realpath(path), False) for path in paths)


def _write(path: str, text: str) -> bool:
    try:
        with open(path, "w") as file:
            file.write(text)
    except OSError:
        return False
    return True


def volunteer_for_oom_kill() -> None:
    """Ask Linux to kill this worker, and not the run that it serves, if memory runs out."""
    if LINUX:
        _write("/proc/self/oom_score_adj", "1000")


def release_memory() -> None:
    if _trim:
        _trim(0)


def cpu_seconds() -> float:
    """Return the CPU time of all threads.

    Each thread's clock is read first, since Linux otherwise updates it only at a tick.
    """
    cpu_seconds_by_thread()
    return time.process_time()


def cpu_seconds_by_thread() -> dict[int, float]:
    seconds = {}
    for task in threads():
        with contextlib.suppress(OSError):  # the clock's number is made as pthread_getcpuclockid makes it
            seconds[task] = time.clock_gettime(~task << 3 | 6)
    return seconds


def waited_seconds() -> float | None:
    """Return the time for which this process's threads were ready to run but had no CPU."""
    waits = []
    for task in threads():
        with contextlib.suppress(OSError), open(f"/proc/self/task/{task}/schedstat", "rb") as file:
            waits.append(int(file.read().split()[1]) * 1e-9)
    return sum(waits) if waits else None


def idle_seconds(cpus: list[int]) -> float:
    """Return the time for which those CPUs have run nothing, in steps of 10 ms.

    It is zero where the system does not tell.
    """
    if not LINUX or not cpus:
        return 0.0
    with open("/proc/stat") as file:
        ticks = {fields[0]: fields[4] for fields in map(str.split, file) if fields[0].startswith("cpu")}
    return sum(int(ticks.get(f"cpu{cpu}", 0)) for cpu in cpus) / os.sysconf("SC_CLK_TCK")


def resident_memory() -> int:
    with open("/proc/self/statm", "rb") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def private_memory() -> int | None:
    """Return the resident memory that this process has allocated and not freed, without any mapped files."""
    if not LINUX:
        return None
    release_memory()
    with open("/proc/self/statm", "rb") as file:
        _, resident, of_files = map(int, file.read().split()[:3])
    return (resident - of_files) * os.sysconf("SC_PAGE_SIZE")


def peak_memory() -> int:
    with open("/proc/self/status", "rb") as file:
        return next(int(line.split()[1]) * 1024 for line in file if line.startswith(b"VmHWM"))


def reset_peak_memory() -> int | None:
    """Start a new high-water mark of resident memory, and return its level."""
    return peak_memory() if LINUX and _write("/proc/self/clear_refs", "5") else None
