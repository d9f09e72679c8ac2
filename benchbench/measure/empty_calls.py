"""Measures what a runtime takes for a call that has next to no work: the cost of its wrapper."""

import contextlib
import dataclasses
from pathlib import Path

from .. import models
from ..runtimes.process import Failure, Worker
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..scenario import scenario
from ..scenario.cases import expand
from ..worker.adapters import BUILT_IN
from ..worker.protocol import FirstCall, Turn

_ABS = 'model.op = "Abs"\ninputs.X = { dtype = "float32", shape = [1] }'
_FOREST = 'model = { generator = "tree_ensemble", trees = 1, depth = 1, features = 1, batch = 1 }'
_TURN = Turn(warm_up_s=0.002, batch=10, calls=10, samples=21)


class EmptyCalls:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._workloads: dict[str, Workload] = {}

    def _workload(self, text: str) -> Workload:
        if text not in self._workloads:
            (case,) = expand(scenario.parse(text, "empty", "empty", Path()))
            self._workloads[text] = Workload(
                models.plan(case), self._folder / f"empty-{len(self._workloads)}"
            )
        return self._workloads[text]

    def seconds(self, worker: Worker, runtime: RuntimeSpec, threads: int, is_forest: bool) -> float | None:
        """Return a runtime's best time for an empty model, in a worker that has done with its case.

        A runtime file may be written for one model alone, so it is not given another.
        """
        if runtime.what not in BUILT_IN or runtime.is_framework:
            return None
        plain = dataclasses.replace(runtime, model=None)
        for text in (_FOREST, _ABS) if is_forest else (_ABS, _FOREST):
            with contextlib.suppress(Failure):
                if worker.alive:
                    self._workload(text).load(worker, plain, threads)
                    worker.ask(FirstCall(keep_outputs=False))
                    return min(worker.ask(_TURN)["seconds"])
        return None
