"""Reads what the operating system tells of CPUs and memory, in a container too."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

CAN_PIN = hasattr(os, "sched_setaffinity")
CGROUPS = Path("/sys/fs/cgroup")
CPU_FILES = Path("/sys/devices/system/cpu")
EFFICIENCY_CORES = Path("/sys/devices/cpu_atom/cpus")  # of an Intel CPU
CPU_INFO = Path("/proc/cpuinfo")


def read(path: Path, default: str = "") -> str:
    """Read one of the system's small files, or return `default` if it is missing or empty."""
    try:
        text = path.read_text().strip()
    except OSError:
        return default
    return text or default


def allowed_cpus() -> list[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    count = os.cpu_count()
    return list(range(count)) if count else [0]


def can_use(cpu: int) -> bool:
    """Tell whether this process may run on a CPU.

    An isolated CPU is outside the inherited mask, and can be used all the same.
    """
    allowed = allowed_cpus()
    if cpu in allowed or sys.platform != "linux":
        return cpu in allowed
    try:
        os.sched_setaffinity(0, [cpu])
    except OSError:
        return False
    os.sched_setaffinity(0, allowed)
    return True


def place_of(cpu: int) -> tuple[str, str]:
    """Return a CPU's socket and its NUMA node."""
    nodes = sorted(path.name for path in (CPU_FILES / f"cpu{cpu}").glob("node[0-9]*"))
    return read(CPU_FILES / f"cpu{cpu}/topology/physical_package_id"), "".join(nodes[:1])


def core_of(cpu: int) -> str:
    """Return a name that is equal for CPUs that share a physical core."""
    if not CAN_PIN:
        cores = psutil.cpu_count(logical=False)
        return str(cpu % cores) if cores else "0"
    return read(CPU_FILES / f"cpu{cpu}/topology/thread_siblings_list", default=str(cpu))


def top_frequency(cpu: int) -> int:
    return int(read(CPU_FILES / f"cpu{cpu}/cpufreq/cpuinfo_max_freq", default="0"))


def capacity(cpu: int) -> int:
    """Return the scheduler's rating of a CPU, on a machine whose cores differ."""
    return int(read(CPU_FILES / f"cpu{cpu}/cpu_capacity", default="0"))


def cache_bytes(cpus: list[int]) -> int:
    """Return the size of all the data caches that these CPUs use, or 0 if the system does not tell."""
    caches = {
        (read(index / "level"), read(index / "shared_cpu_list")): read(index / "size", default="0K")
        for cpu in cpus
        for index in (CPU_FILES / f"cpu{cpu}/cache").glob("index*")
        if read(index / "type") != "Instruction"
    }
    return sum(int(size.removesuffix("K")) << 10 for size in caches.values())


def cpu_flags() -> set[str]:
    """Return Linux's names for the instruction sets that the CPU has. Other systems give none."""
    lines = (line.partition(":") for line in read(CPU_INFO).splitlines())
    return next(
        (set(value.split()) for key, _, value in lines if key.strip() in ("flags", "Features")), set()
    )


def efficiency_cpus() -> set[int]:
    """Return the CPUs that the system calls efficiency cores."""
    ranges = (part.split("-") for part in read(EFFICIENCY_CORES).split(",") if part)
    return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}


def brand() -> str | None:
    """Return the name of a Mac's CPU, which Python calls just 'arm' or 'i386'."""
    if sys.platform != "darwin":
        return None
    command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def pin(cpus: list[int]) -> None:
    """Move the calling thread."""
    if sys.platform == "linux" and cpus:
        os.sched_setaffinity(0, cpus)


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield this process's control group and those above it, in either version of cgroups."""
    for line in read(Path("/proc/self/cgroup")).splitlines():
        _, controllers, place = line.split(":", 2)
        if controller in controllers.split(",") or not controllers:
            group = Path(place.lstrip("/"))
            root = CGROUPS / controller if controllers else CGROUPS  # version 2 has one tree for all
            yield from (root / part for part in (group, *group.parents))


def cpu_quota() -> float | None:
    """Return how many CPUs' worth of time a container grants."""
    quotas = []
    for group in _cgroups("cpu"):
        version_1 = f"{read(group / 'cpu.cfs_quota_us')} {read(group / 'cpu.cfs_period_us')}"
        quota, _, period = read(group / "cpu.max", default=version_1).partition(" ")
        if quota.isdigit() and period.isdigit():
            quotas.append(int(quota) / int(period))
    return min(quotas, default=None)


def throttled_s() -> float:
    """Return the seconds for which a CPU quota has held this container back since it started."""
    units = {"throttled_usec": 1e-6, "throttled_time": 1e-9}
    lines = (line.split() for group in _cgroups("cpu") for line in read(group / "cpu.stat").splitlines())
    return max((int(line[1]) * units[line[0]] for line in lines if line[0] in units), default=0.0)


def free_memory() -> int:
    free = [psutil.virtual_memory().available]
    for group in _cgroups("memory"):
        limit = read(group / "memory.max", default=read(group / "memory.limit_in_bytes"))
        if limit.isdigit():
            stat = dict(line.split() for line in read(group / "memory.stat").splitlines())
            free.append(int(limit) - int(stat.get("anon", stat.get("total_rss", 0))))
    return max(0, min(free))


def open_files_limit() -> int:
    if sys.platform == "win32":
        return 8192
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return limit if limit > 0 else 1 << 20
