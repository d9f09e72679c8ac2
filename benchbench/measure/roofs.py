"""The machine's measured limits for a case, on the CPUs and threads that the case uses."""

import contextlib
import math

from ..checking.oracle import REFERENCE
from ..models.work import Work
from ..runtimes.pool import Pool
from ..runtimes.process import Failure


class Roofs:
    def __init__(self) -> None:
        self._known: dict[tuple[int, int | str], float] = {}

    def _rate(self, pool: Pool, what: int | str) -> float | None:
        """`what` is the size of a copy, or the dtype of a matrix product."""
        if (pool.threads, what) not in self._known:
            sizes, dtypes = ([what], []) if isinstance(what, int) else ([], [what])
            with contextlib.suppress(Failure):
                patience = max(1, 60 / pool.timeout)
                reply = pool.get(REFERENCE).ask(
                    "roof", patience, sizes=sizes, dtypes=dtypes, threads=pool.threads
                )
                self._known[pool.threads, what] = (reply["copy"] + reply["matmul"])[0]
        return self._known.get((pool.threads, what))

    def measure(self, pool: Pool, work: Work) -> dict[str, float | None]:
        """Sizes are rounded to a quarter of an octave, so that near cases share one measurement."""
        size = work.bytes and round(2 ** (round(4 * math.log2(work.bytes)) / 4))
        return {
            "roof_bytes_per_s": self._rate(pool, size) if size else None,
            "roof_flops_per_s": self._rate(pool, work.dtype) if work.flops else None,
        }
