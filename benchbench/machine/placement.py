"""Decides which CPUs a number of threads gets."""

import math
from collections import Counter
from dataclasses import dataclass

from ..common.errors import BenchbenchError
from . import system


def _weak(ratings: dict[int, int]) -> set[int]:
    return {cpu for cpu, rating in ratings.items() if rating < 0.85 * max(ratings.values())}


def _nearness(places: dict[str, tuple[str, str]], first: str | None) -> dict[tuple[str, str], int]:
    """Rank the NUMA nodes in the order in which to fill them, the roomiest first.

    `places` has each core's socket and node. Among equals, the node of the `first` core comes last.
    """
    nodes, sockets = Counter(places.values()), Counter(socket for socket, _ in places.values())
    busiest = places.get(first or "", ("", ""))

    def rank(place: tuple[str, str]) -> tuple[object, ...]:
        socket = place[0]
        return -sockets[socket], socket == busiest[0], socket, -nodes[place], place == busiest, place

    return {place: at for at, place in enumerate(sorted(nodes, key=rank))}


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
        usable = chosen or allowed
        if outside := [cpu for cpu in usable if not system.can_use(cpu)]:
            choices = ",".join(map(str, allowed))
            raise BenchbenchError(
                f"--cpus: this process may not use CPU {outside[0]}. Choose from {choices}."
            )
        cores = {cpu: system.core_of(cpu) for cpu in usable}
        speeds = {cpu: system.top_frequency(cpu) for cpu in cores}
        capacities = {cpu: system.capacity(cpu) for cpu in cores}
        efficient = system.efficiency_cpus() | _weak(speeds) | _weak(capacities)
        places = {cpu: system.place_of(cpu) for cpu in cores}
        nearness = _nearness({cores[cpu]: place for cpu, place in places.items()}, first=cores.get(0))
        seen: Counter[str] = Counter()
        ranks = {}
        for cpu, core in cores.items():
            # One CPU of each core first, filling one node and one socket before the next. Efficiency cores
            # come late, and so does CPU 0, which takes most interrupts.
            ranks[cpu] = seen[core], cpu in efficient, nearness[places[cpu]], core == cores.get(0)
            seen[core] += 1
        quota = system.cpu_quota()
        limit = min(len(cores), max(1, math.floor(quota))) if quota else len(cores)
        order = sorted(cores, key=ranks.__getitem__)
        kinds = {cpu: (*ranks[cpu][:3], speeds[cpu], capacities[cpu]) for cpu in order}
        equals = [cpu for cpu in order if kinds[cpu] == kinds[order[0]]]
        return cls(order, len(seen), limit, pin and system.CAN_PIN, equals)

    def threads(self, asked: int | str) -> int:
        return min(self.limit, asked if isinstance(asked, int) else self.cores)

    def cpus(self, threads: int, moves: int = 0) -> list[int]:
        """Return the CPUs for so many threads, or none if placement is left to the system.

        One thread that has met a busy core can move to the next of its kind. A pool stays, since other cores
        may share other caches.
        """
        if not self.pinned:
            return []
        if threads == 1:
            return [self.equals[moves % len(self.equals)]]
        return self.order[:threads]
