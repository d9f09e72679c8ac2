"""A script that times fixed pieces of work on the CPU that it is given, each time that it is asked.

Their readings are compared between results files, so changing one changes the results format.
It uses the standard library alone, since a fresh process of it starts for every pass.
"""

import binascii
import functools
import json
import mmap
import os
import sys
from collections.abc import Callable
from time import perf_counter

TOKENS = 256  # each is a file of one byte, and so has a page of memory to itself

_BYTES = bytes(range(256)) * 16
_HANDING_S = 0.0005
_SCANNED_BYTES = 16 << 20  # more than a core's own cache holds, and less than most shared ones
_RESTING_S = 0.001
_DOCUMENT = {"name": "control", "values": [1, 2.5, None, True], "inner": {"a": "b", "c": [1, 2, 3]}}


def _clock() -> None:
    """One chain of dependent table look-ups: it follows the core's clock, and little else."""
    binascii.crc_hqx(_BYTES, 0)


def _contention() -> None:
    """Branchy code spread over many functions: it slows as a runtime does when the core is shared."""
    for _ in range(2):
        text = json.dumps(_DOCUMENT)
        pairs = sorted((f"{key:>8}", repr(value)) for key, value in json.loads(text).items())
        dict(pairs).update(enumerate(text.upper().split(",")))  # type: ignore[arg-type]
    total = 0
    for step in range(100):
        total += step


def _time(probe: Callable[[], None]) -> float:
    probe()
    start = perf_counter()
    probe()
    middle = perf_counter()
    probe()
    return max(1e-9, min(middle - start, perf_counter() - middle))


def _token(folder: str, start: float) -> mmap.mmap:
    """A handover can take a fifth longer on one page of memory than on another, so a run must try many.

    Both probes are given the same moment to start, and its microseconds choose the token.
    """
    with open(os.path.join(folder, str(round(start * 1e6) % TOKENS)), "r+b") as file:
        shared = mmap.mmap(file.fileno(), 1)
    shared[0] = 0  # so that no page fault is timed
    return shared


def _handover(shared: mmap.mmap, mine: int) -> float:
    """Seconds to pass a token to the probe on another CPU and get it back. It grows with their distance."""
    tokens, end = 0, perf_counter() + _HANDING_S
    while perf_counter() < end:
        for _ in range(50):
            if shared[0] == mine:
                shared[0] = 1 - mine
                tokens += 1
    return _HANDING_S / max(1, tokens)


@functools.cache
def _scanned() -> bytes:
    return b"1" * _SCANNED_BYTES


def _scan() -> float:
    """Seconds to read a buffer, after a rest in which others may push it out of the shared cache."""
    buffer, start = _scanned(), perf_counter() + _RESTING_S
    while perf_counter() < start:
        pass
    start = perf_counter()
    buffer.find(0)
    return perf_counter() - start


def _cache() -> float:
    """The first two scans bring the buffer into the cache."""
    scans = [_scan() for _ in range(4)]
    return min(scans[2:])


def main(token_folder: str, cpu: str | None = None) -> None:
    """A request names the probe, the moment at which to start, so that several CPUs run it together,
    and the probe's number among them."""
    if sys.platform == "linux" and cpu:
        os.sched_setaffinity(0, [int(cpu)])
    for _ in range(30):  # the interpreter specialises code that it has run a few times
        _contention()
    while request := os.read(0, 64):
        name, start, number = request.split()
        shared = _token(token_folder, float(start)) if name == b"handover" else None
        while perf_counter() < float(start):
            _contention()
        if shared is not None:
            os.write(1, b"%.4e" % _handover(shared, int(number)))
        elif name == b"core":
            os.write(1, b"%.4e %.4e" % (_time(_clock), _time(_contention)))
        else:
            os.write(1, b"%.4e" % _cache())


if __name__ == "__main__":
    main(*sys.argv[1:])
