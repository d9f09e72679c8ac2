"""Everything that is particular to an operating system: CPUs, containers, pausing and killing."""

import contextlib
import ctypes
import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

CAN_PIN = hasattr(os, "sched_setaffinity")
CAN_FORK = sys.platform == "linux"
CGROUPS = Path("/sys/fs/cgroup")
CPU_FILES = Path("/sys/devices/system/cpu")
CPU_INFO = Path("/proc/cpuinfo")

# A group of its own keeps a process out of reach of the terminal's Ctrl-C and fg.
DETACHED: dict[str, Any] = {"start_new_session": True} if os.name == "posix" else {"creationflags": 0x200}


def read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def allowed_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else list(range(os.cpu_count() or 1))


def core_of(cpu: int) -> str:
    """The same for CPUs that share a physical core."""
    if not CAN_PIN:
        return str(cpu % (psutil.cpu_count(logical=False) or 1))
    return read(CPU_FILES / f"cpu{cpu}/topology/thread_siblings_list") or str(cpu)


def top_frequency(cpu: int) -> int:
    return int(read(CPU_FILES / f"cpu{cpu}/cpufreq/cpuinfo_max_freq") or 0)


def capacity(cpu: int) -> str:
    """The scheduler's rating of a CPU, where the cores of a machine differ."""
    return read(CPU_FILES / f"cpu{cpu}/cpu_capacity")


def pin(cpus: list[int]) -> None:
    """Move the calling thread."""
    if sys.platform == "linux" and cpus:
        os.sched_setaffinity(0, cpus)


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's group and those above it, in either version of cgroups."""
    for line in read(Path("/proc/self/cgroup")).splitlines():
        _, controllers, place = line.split(":", 2)
        if controller in controllers.split(",") or not controllers:
            group = Path(place.lstrip("/"))
            yield from (CGROUPS / (controllers and controller) / part for part in (group, *group.parents))


def cpu_quota() -> float | None:
    """How many CPUs' worth of time a container grants."""
    quotas = []
    for group in _cgroups("cpu"):
        both = (
            read(group / "cpu.max")
            or f"{read(group / 'cpu.cfs_quota_us')} {read(group / 'cpu.cfs_period_us')}"
        )
        quota, _, period = both.partition(" ")
        if quota.isdigit() and period.isdigit():
            quotas.append(int(quota) / int(period))
    return min(quotas, default=None)


def throttled_s() -> float:
    """For how long the quota has held this container back since it started."""
    units = {"throttled_usec": 1e-6, "throttled_time": 1e-9}
    lines = (line.split() for group in _cgroups("cpu") for line in read(group / "cpu.stat").splitlines())
    return max((int(line[1]) * units[line[0]] for line in lines if line[0] in units), default=0.0)


def free_memory() -> int:
    free = [psutil.virtual_memory().available]
    for group in _cgroups("memory"):
        limit = read(group / "memory.max") or read(group / "memory.limit_in_bytes")
        if limit.isdigit():
            stat = dict(line.split() for line in read(group / "memory.stat").splitlines())
            free.append(int(limit) - int(stat.get("anon") or stat.get("total_rss") or 0))
    return max(0, min(free))


def open_files_limit() -> int:
    if sys.platform == "win32":
        return 8192
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return limit if limit > 0 else 1 << 20


@contextlib.contextmanager
def adopting_orphans() -> Iterator[bool]:
    """Meanwhile, the children of a descendant that ends become ours. Yields whether the system agreed."""
    set_child_subreaper = 36
    prctl = ctypes.CDLL(None).prctl
    try:
        yield prctl(set_child_subreaper, ctypes.c_ulong(1)) == 0
    finally:
        prctl(set_child_subreaper, ctypes.c_ulong(0))


def _tree(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def pause(process: psutil.Process) -> None:
    """Stop a process and its children. Returns once it has really stopped, or has ended."""
    with contextlib.suppress(OSError, psutil.Error):
        if sys.platform == "win32":
            for member in _tree(process):
                member.suspend()
            return
        os.killpg(process.pid, signal.SIGSTOP)
        if sys.platform == "linux":
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            return
        while process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
            time.sleep(0)


def wake(process: psutil.Process) -> None:
    with contextlib.suppress(OSError, psutil.Error):
        if sys.platform == "win32":
            for member in _tree(process):
                member.resume()
        else:
            os.killpg(process.pid, signal.SIGCONT)


def kill(process: psutil.Process) -> None:
    """End a process and its children, and do not wait for that."""
    with contextlib.suppress(OSError, psutil.Error):
        if sys.platform == "win32":
            for member in _tree(process):
                member.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def readable(descriptor: int, timeout: float) -> bool:
    """Wait until a pipe has data, or has been closed."""
    if sys.platform == "linux":  # select() takes no descriptor above 1,023, and a block may need more
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        return bool(poll.poll(1000 * timeout))
    if sys.platform != "win32":
        return bool(select.select([descriptor], [], [], timeout)[0])
    import _winapi
    import msvcrt

    end = time.monotonic() + timeout
    with contextlib.suppress(OSError):
        while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]:
            if time.monotonic() > end:
                return False
            time.sleep(0.0005)
    return True
