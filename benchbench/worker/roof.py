"""Measures the machine's own limits with numpy: copy bandwidth and matrix-multiply rate.

Each is the best of several tries, since a roof should not sink when the machine is disturbed.
"""

from __future__ import annotations

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
from numpy.lib.stride_tricks import as_strided

_BYTES_PER_TRY = 32 << 20
_TRIES = 8
_LARGE = 1 << 18


def copy_bandwidth(working_set: int, threads: int, cpus: list[int]) -> float:
    """Return the bytes read plus bytes written per second, with `working_set` bytes split between the
    threads.
    """
    share = max(64, working_set // 2 // threads)
    repeats = max(1, min(50_000, _BYTES_PER_TRY // share))
    together = threading.Barrier(threads)

    def copy(index: int) -> list[tuple[float, float]]:
        if cpus and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, [cpus[index % len(cpus)]])
        source, target = np.ones(share, np.uint8), np.ones(share, np.uint8)
        sources, targets = (as_strided(array, (repeats, share), (0, 1)) for array in (source, target))
        spans = []
        for attempt in range(_TRIES):
            together.wait()
            start = perf_counter()
            if attempt % 2 and share >= _LARGE:  # memcpy, which may write past the cache
                for _ in range(repeats):
                    np.copyto(target, source)
            else:  # a zero stride repeats the copy inside one call, with no Python in between
                np.bitwise_or(sources, sources, out=targets)
            spans.append((start, perf_counter()))
        return spans

    with ThreadPoolExecutor(threads) as pool:
        tries = list(zip(*pool.map(copy, range(threads))))
    if share < _LARGE:  # each core's own cache serves it, so a thread that woke late changes nothing
        best = min(max(end - start for start, end in spans) for spans in tries)
    else:
        best = min(max(end for _, end in spans) - min(start for start, _ in spans) for spans in tries)
    return 2 * share * repeats * threads / best


def matmul_peak(dtype: str) -> float:
    """Return the FLOPs per second of numpy's BLAS, on the threads that this process was started with."""
    best = 0.0
    for side, tries in ((192, 40), (512, 8), (1024, 2)):
        left, right, out = (np.ones((side, side), dtype) for _ in range(3))
        for _ in range(tries):
            start = perf_counter()
            np.matmul(left, right, out=out)
            best = max(best, 2 * side**3 / (perf_counter() - start))
    return best
