"""Finds the size of the CPU's caches."""

import os

from ..common.errors import BenchbenchError
from . import system

VARIABLE = "BENCHBENCH_CPU_CACHE_MIB"


def of_cpus(cpus: list[int]) -> int:
    """Return the bytes of all the caches that these CPUs use, or 0 if the system does not tell."""
    if not (given := os.environ.get(VARIABLE, "").strip()):
        return system.cache_bytes(cpus or system.allowed_cpus())
    if not given.isdecimal() or not int(given):
        raise BenchbenchError(f"{VARIABLE} is '{given}'. Give a whole number of MiB, or unset it.")
    return int(given) << 20
