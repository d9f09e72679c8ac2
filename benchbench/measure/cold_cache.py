"""Works out what a case needs on this machine if it is to be timed with a cold cache."""

import numpy as np

from ..common import units
from ..machine import cache_size
from ..runtimes.workload import Workload
from ..worker.protocol import MakeCold

_TIMES_THE_CACHE = 4  # that is read to empty it, since a cache does not drop the oldest lines first
_MOST_COPIES = 16


def _most_copies(size: int, cache: int) -> int:
    return max(1, min(_MOST_COPIES, _TIMES_THE_CACHE * cache // max(1, size)))


def further_memory(size: int, cache: int) -> int:
    """Return the bytes that a worker needs for a cold case of that size, beyond those for a warm one."""
    return _most_copies(size, cache) * size


def evicting_bytes(cache: int) -> int:
    """Return the size of the file that workers read to empty the cache."""
    return _TIMES_THE_CACHE * cache


def why_impossible(size: int, cache: int, runtimes: int, free_bytes: int) -> str | None:
    if not cache:
        return (
            "a cold time needs the size of the CPU's caches, which this system does not tell. "
            f"Set {cache_size.VARIABLE}"
        )
    needed = evicting_bytes(cache) + runtimes * (size + further_memory(size, cache))
    if needed > free_bytes:
        return f"cold times need {units.size(needed)} of memory, and {units.size(free_bytes)} is free"
    return None


def request(workload: Workload, cache: int) -> MakeCold:
    plan, path = workload.plan, workload.folder.parent / f"evicting-{cache}"
    if not path.exists():
        np.ones(evicting_bytes(cache), np.uint8).tofile(path)
    weights = plan.model_bytes + sum(tensor.size for tensor in plan.inputs if tensor.constant)
    return MakeCold(str(path), _most_copies(plan.size, cache), weights)
