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
    equals: list[int]  # the best CPU, and one of each core that is just like it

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
        order = sorted(cores, key=ranks.__getitem__)
        kinds = {cpu: (ranks[cpu][0], speeds[cpu], system.capacity(cpu)) for cpu in order}
        equals = [cpu for cpu in order if kinds[cpu] == kinds[order[0]]]
        return cls(order, len(seen), limit, pin and system.CAN_PIN, equals)

    def threads(self, asked: int | str) -> int:
        return min(self.limit, asked if isinstance(asked, int) else self.cores)

    def cpus(self, threads: int, moves: int = 0) -> list[int]:
        """Empty when placement is left to the system.

        One thread that has met a busy core can move to the next of its kind. A pool stays, since
        other cores may share other caches.
        """
        if not self.pinned:
            return []
        if threads == 1:
            return [self.equals[moves % len(self.equals)]]
        return self.order[:threads]
