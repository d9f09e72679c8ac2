"""Times fixed pieces of work on one CPU, each time that it is asked. It runs as a script.

Their readings are compared between results files, so changing one changes the results format. It uses the
standard library alone, since a fresh process of it starts for every pass.
"""

import binascii
import json
import os
import sys
from collections.abc import Callable
from time import perf_counter

_BYTES = bytes(range(256)) * 16
_DOCUMENT = {"name": "control", "values": [1, 2.5, None, True], "inner": {"a": "b", "c": [1, 2, 3]}}


def _clock() -> None:
    """Run one chain of dependent table look-ups, whose time follows the core's clock and little else."""
    binascii.crc_hqx(_BYTES, 0)


def _contention() -> None:
    """Run branchy code spread over many functions, which slows as a runtime does when its core is shared."""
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


def main(cpu: str | None = None) -> None:
    """Answer each request with a reading.

    A request is the moment at which to read, so that several CPUs do so together.
    """
    if sys.platform == "linux" and cpu:
        os.sched_setaffinity(0, [int(cpu)])
    for _ in range(30):  # the interpreter specialises code that it has run a few times
        _contention()
    while start := os.read(0, 64):
        while perf_counter() < float(start):
            _contention()
        os.write(1, b"%.4e %.4e" % (_time(_clock), _time(_contention)))


if __name__ == "__main__":
    main(*sys.argv[1:])
