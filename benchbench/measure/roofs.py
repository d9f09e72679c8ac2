"""The machine's measured limits for a case, on the CPUs and threads that the case uses."""

import contextlib
import math

from ..checking.oracle import REFERENCE
from ..models.work import Work
from ..runtimes.pool import Pool
from ..runtimes.process import Failure


class Roofs:
    def __init__(self) -> None:
        self._known: dict[tuple[int, int | str], float | None] = {}

    def _rate(self, pool: Pool, what: int | str) -> float | None:
        """`what` is the size of a copy, or the dtype of a matrix product."""
        if (pool.threads, what) not in self._known:
            sizes, dtypes = ([what], []) if isinstance(what, int) else ([], [what])
            self._known[pool.threads, what] = None
            with contextlib.suppress(Failure):
                patience = max(1, 60 / pool.timeout)
                reply = pool.get(REFERENCE).ask(
                    "roof", patience, sizes=sizes, dtypes=dtypes, threads=pool.threads
                )
                self._known[pool.threads, what] = (reply["copy"] + reply["matmul"])[0]
        return self._known[pool.threads, what]

    def measure(self, pool: Pool, work: Work) -> tuple[float | None, float | None]:
        """Bytes and FLOPs per second. Sizes are rounded to a quarter of an octave, so that near cases
        share one measurement."""
        copy = self._rate(pool, round(2 ** (round(4 * math.log2(work.bytes)) / 4))) if work.bytes else None
        return copy, self._rate(pool, work.dtype) if work.flops else None
