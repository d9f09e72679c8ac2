"""Measures what calls leave behind: threads that go on spinning, and memory that is not given back."""

from __future__ import annotations

import time
from typing import Callable

from . import host

_GLANCE_S = 0.01
_LONGEST_SPIN_S = 1.0  # that is waited for
_STRETCH_S = 0.03
_ROUNDS = 3  # in a stretch, at least
_NOISE_BYTES = 256 << 10  # of the allocator


def idle_cpu_s(call: Callable[[], object]) -> float:
    """Return the CPU time that the process uses after a call, until it comes to rest."""
    call()
    start, burnt_s = host.cpu_seconds(), 0.0
    for _ in range(round(_LONGEST_SPIN_S / _GLANCE_S)):
        time.sleep(_GLANCE_S)
        more_s = host.cpu_seconds() - start - burnt_s
        if more_s < 0.05 * _GLANCE_S:
            break
        burnt_s += more_s
    return burnt_s


def memory_growth(one_round: Callable[[], object]) -> int | None:
    """Return the bytes of memory that each round adds.

    After a first stretch of rounds, it must grow in two more, or the answer is zero.
    """
    if not host.LINUX:
        return None
    growths = []
    for _ in range(3):
        before, end, rounds = host.resident_memory(), time.perf_counter() + _STRETCH_S, 0
        while rounds < _ROUNDS or time.perf_counter() < end:
            one_round()
            rounds += 1
        grown = host.resident_memory() - before
        growths.append(grown // rounds if grown > _NOISE_BYTES else 0)
    return min(growths[1:])
