"""What can say what a model's outputs should be, and how each is asked."""

import contextlib
import dataclasses
import math
import time
from dataclasses import dataclass, field

from ..enums import Status
from ..runtimes.contender import Contender
from ..runtimes.pool import Pool
from ..runtimes.process import Failure
from ..runtimes.workload import Workload
from ..worker import tensors
from ..worker.protocol import Outputs, Save, Unload

REFERENCE = Contender("onnx.reference", "reference")
_RUNTIMES = [Contender("onnxruntime", "onnxruntime"), Contender("openvino", "openvino")]
_LARGE_MODEL_BYTES = 8 << 20  # onnx.reference takes seconds over one
_JUDGE_LIMIT_S = 60.0  # at least, however short the user's timeout is
_SETS_CHECKED = 8  # of the sets of inputs in a rotation


@dataclass(frozen=True)
class Opinion:
    """What something takes the outputs to be, or why it has no opinion."""

    source: str
    family: str | None = None
    outputs: Outputs = field(default_factory=list)
    why_not: str = ""

    def of(self, output: str) -> Outputs:
        """One output of the model. A sequence has a tensor for each element, such as `Y[0]`."""
        return [
            {name: handle for name, handle in one.items() if output in (name, name.rpartition("[")[0])}
            for one in self.outputs
        ]


def sets_checked(workload: Workload) -> int:
    return min(len(workload.feeds), _SETS_CHECKED)


def golden(workload: Workload) -> Opinion:
    """It may lack any output, for any set of inputs."""
    plan, outputs = workload.plan, Outputs()
    for number in range(sets_checked(workload)):
        arrays = {
            name: array for output in plan.outputs for name, array in plan.golden(output, number).items()
        }
        named = enumerate(arrays.items())
        outputs.append({name: workload.store(array, f"golden-{number}-{at}") for at, (name, array) in named})
    return Opinion("golden file", outputs=outputs)


def evaluated(workload: Workload) -> Opinion:
    """By the generator's own evaluator."""
    plan, outputs = workload.plan, []
    assert plan.evaluate
    for number, feeds in enumerate(workload.feeds[: sets_checked(workload)]):
        arrays = plan.evaluate({name: tensors.view(feed["parts"][0]) for name, feed in feeds.items()})
        named = enumerate(zip(plan.outputs, arrays, strict=True))
        outputs.append({name: workload.store(array, f"formula-{number}-{at}") for at, (name, array) in named})
    return Opinion("numpy evaluator", "numpy evaluator", outputs)


def runtimes_for(workload: Workload, contenders: list[Contender]) -> list[Contender]:
    """One of each family, the quickest to ask first. Any built-in runtime in the race may serve."""
    is_large = workload.plan.model_bytes > _LARGE_MODEL_BYTES
    judges = {one.family: one for one in ([*_RUNTIMES, REFERENCE] if is_large else [REFERENCE, *_RUNTIMES])}
    for contender in contenders:
        if contender.family and not contender.kept:
            judges.setdefault(contender.family, dataclasses.replace(contender, label=contender.what))
    return list(judges.values())


class Judges:
    """onnx.reference is written in Python, and gets only `reference_limit_s`."""

    def __init__(self, pool: Pool, reference_limit_s: float) -> None:
        self.pool, self.reference_limit_s = pool, reference_limit_s
        # By scenario and operator: the smallest case that onnx.reference gave up on.
        self._too_large: dict[tuple[str, str | None], int] = {}

    def ask(self, judge: Contender, workload: Workload) -> Opinion:
        plan = workload.plan
        kind = plan.case.scenario, plan.case.recipe.model.op
        if judge is REFERENCE and plan.size >= self._too_large.get(kind, math.inf):
            return Opinion(judge.label, why_not="too slow")
        try:
            return Opinion(judge.label, judge.family, self._run(judge, workload))
        except Failure as failure:
            if failure.status != Status.TIMEOUT:
                return Opinion(judge.label, why_not=failure.status)
            if judge is REFERENCE:
                self._too_large[kind] = plan.size
            return Opinion(judge.label, why_not="too slow")

    def _run(self, judge: Contender, workload: Workload) -> Outputs:
        worker = self.pool.get(judge)
        limit_s = self.reference_limit_s if judge is REFERENCE else max(worker.timeout_s, _JUDGE_LIMIT_S)
        try:
            workload.load(worker, judge, self.pool.threads, limit_s)
            return worker.ask(
                Save(str(workload.folder / f"{judge.what}-{time.monotonic_ns()}"), sets_checked(workload)),
                limit_s,
            )
        finally:
            if worker.alive:
                with contextlib.suppress(Failure):
                    worker.ask(Unload(), limit_s)
