"""Which CPUs a number of threads gets."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from ..errors import BenchbenchError
from . import system


def parse_cpus(text: str) -> list[int]:
    cpus: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise BenchbenchError(f"--cpus: '{text}' is not a list of CPUs. Write one such as 0-3,8.")
        cpus += range(int(match[1]), int(match[2] or match[1]) + 1)
    return list(dict.fromkeys(cpus))


@dataclass(frozen=True)
class Placement:
    order: list[int]  # the CPUs that may be used, best first
    cores: int
    limit: int  # the most threads that can really run at once
    pinned: bool

    @classmethod
    def find(cls, chosen: list[int] | None = None, pin: bool = True) -> "Placement":
        allowed = system.allowed_cpus()
        if outside := [cpu for cpu in chosen or () if cpu not in allowed]:
            choices = ",".join(map(str, allowed))
            raise BenchbenchError(
                f"--cpus: this process may not use CPU {outside[0]}. Choose from {choices}."
            )
        cores = {cpu: system.core_of(cpu) for cpu in chosen or allowed}
        speeds = {cpu: system.top_frequency(cpu) for cpu in cores}
        seen: Counter[str] = Counter()
        ranks = {}
        for cpu, core in cores.items():
            # One CPU of each core first. Efficiency cores come late, and so does CPU 0, which takes
            # most interrupts.
            ranks[cpu] = seen[core], speeds[cpu] < 0.85 * max(speeds.values()), core == cores.get(0)
            seen[core] += 1
        limit = min(len(cores), max(1, math.floor(system.cpu_quota() or len(cores))))
        return cls(sorted(cores, key=ranks.__getitem__), len(seen), limit, pin and system.CAN_PIN)

    def threads(self, asked: int | str) -> int:
        return min(self.limit, asked if isinstance(asked, int) else self.cores)

    def cpus(self, threads: int) -> list[int]:
        """Empty when placement is left to the system."""
        return self.order[:threads] if self.pinned else []
