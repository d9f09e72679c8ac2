"""Finds the machine's measured limits for a case, on the CPUs and threads that the case uses."""

import math

from ..checking.references import ONNX_REFERENCE
from ..models.work import WorkSize
from ..runtimes.factory import WorkerFactory
from ..runtimes.process import Failure
from ..worker.protocol import CopyRoof, MatMulRoof

_LIMIT_S = 60.0  # at least, however short the user's timeout is


class Roofs:
    def __init__(self) -> None:
        self._known: dict[tuple[int, str], float | None] = {}

    def _rate(self, factory: WorkerFactory, request: CopyRoof | MatMulRoof) -> float | None:
        key = factory.threads, repr(request)
        if key not in self._known:
            try:
                self._known[key] = factory.get(ONNX_REFERENCE).ask(request, max(factory.timeout_s, _LIMIT_S))
            except Failure:
                self._known[key] = None
        return self._known[key]

    def bytes_per_s(self, factory: WorkerFactory, work: WorkSize) -> float | None:
        """Return the machine's copy bandwidth for this much data.

        Sizes are rounded, so that near cases share one measurement.
        """
        if not work.bytes:
            return None
        size = round(2 ** (round(4 * math.log2(work.bytes)) / 4))
        return self._rate(factory, CopyRoof(size, factory.threads))

    def flops_per_s(self, factory: WorkerFactory, work: WorkSize) -> float | None:
        return self._rate(factory, MatMulRoof(work.dtype)) if work.flops else None
