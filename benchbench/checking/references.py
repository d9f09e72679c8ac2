"""Gets expected outputs from the references: golden files, a generator's evaluator, or other runtimes."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..common.enums import Status
from ..runtimes.factory import WorkerFactory
from ..runtimes.process import Failure, Worker
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..worker import tensors
from ..worker.protocol import Outputs, Save, Unload

ONNX_REFERENCE = RuntimeSpec("onnx.reference", "reference", options={"float64": "on"})
ONNXRUNTIME = RuntimeSpec("onnxruntime", "onnxruntime")
_RUNTIMES = [ONNXRUNTIME, RuntimeSpec("openvino", "openvino")]
_LARGE_MODEL_BYTES = 8 << 20  # onnx.reference takes seconds over one
_LIMIT_S = 60.0  # at least, however short the user's timeout is
_SETS_CHECKED = 8  # of the sets of inputs in a rotation


@dataclass(frozen=True)
class ComputedOutputs:
    """The outputs that one source gives, or why it gives none."""

    source: str
    family: str | None = None
    outputs: Outputs = field(default_factory=list)
    why_not: str = ""
    failure: str = ""  # in full, for the terminal alone

    def tensors(self, output: str) -> Outputs:
        """Return the tensors of one output, for each set of inputs.

        A sequence has one for each element, such as `Y[0]`.
        """
        return [
            {name: handle for name, handle in of_set.items() if output in (name, name.rpartition("[")[0])}
            for of_set in self.outputs
        ]


def sets_checked(workload: Workload) -> int:
    return min(len(workload.feeds), _SETS_CHECKED)


def golden(workload: Workload) -> ComputedOutputs:
    """Read the golden files. They may lack any output, for any set of inputs."""
    plan, outputs = workload.plan, Outputs()
    for number in range(sets_checked(workload)):
        arrays = {
            name: array for output in plan.outputs for name, array in plan.golden(output, number).items()
        }
        named = enumerate(arrays.items())
        outputs.append({name: workload.store(array, f"golden-{number}-{at}") for at, (name, array) in named})
    return ComputedOutputs("golden file", outputs=outputs)


def evaluated(workload: Workload) -> ComputedOutputs:
    """Compute the outputs with the generator's own evaluator."""
    plan, outputs = workload.plan, []
    assert plan.evaluate
    for number, feeds in enumerate(workload.feeds[: sets_checked(workload)]):
        arrays = plan.evaluate({name: tensors.view(feed["parts"][0]) for name, feed in feeds.items()})
        named = enumerate(zip(plan.outputs, arrays, strict=True))
        outputs.append({name: workload.store(array, f"formula-{number}-{at}") for at, (name, array) in named})
    return ComputedOutputs("numpy evaluator", "numpy evaluator", outputs)


def runtimes_for(workload: Workload, runtimes: list[RuntimeSpec]) -> list[RuntimeSpec]:
    """Choose one reference from each family of runtimes, the quickest first.

    Any built-in runtime in the race may serve.
    """
    is_large = workload.plan.model_bytes > _LARGE_MODEL_BYTES
    references = {
        runtime.family: runtime
        for runtime in ([*_RUNTIMES, ONNX_REFERENCE] if is_large else [ONNX_REFERENCE, *_RUNTIMES])
    }
    for runtime in runtimes:
        if runtime.family and not runtime.kept:
            references.setdefault(runtime.family, dataclasses.replace(runtime, label=runtime.what))
    return list(references.values())


class References:
    """Runs the references in workers. onnx.reference is slow, and is given up after `reference_limit_s`."""

    def __init__(self, factory: WorkerFactory, reference_limit_s: float) -> None:
        self.factory, self.reference_limit_s = factory, reference_limit_s
        # By scenario and operator: the smallest case that onnx.reference gave up on.
        self._too_large: dict[tuple[str, str | None], int] = {}

    def ask(self, reference: RuntimeSpec, workload: Workload) -> ComputedOutputs:
        plan = workload.plan
        kind = plan.case.scenario, plan.case.recipe.model.op
        if reference is ONNX_REFERENCE and plan.size >= self._too_large.get(kind, math.inf):
            return ComputedOutputs(reference.label, why_not="too slow")
        try:
            return ComputedOutputs(reference.label, reference.family, self._run(reference, workload))
        except Failure as failure:
            if failure.status != Status.TIMEOUT:
                return ComputedOutputs(reference.label, why_not=failure.status, failure=failure.full_reason)
            if reference is ONNX_REFERENCE:
                self._too_large[kind] = plan.size
            return ComputedOutputs(reference.label, why_not="too slow", failure=failure.full_reason)

    @contextlib.contextmanager
    def loaded(self, reference: RuntimeSpec, workload: Workload) -> Iterator[tuple[Worker, float]]:
        """Load a workload in a reference. Yields its worker, and the seconds that a call may take."""
        worker = self.factory.get(reference)
        limit_s = self.reference_limit_s if reference is ONNX_REFERENCE else max(worker.timeout_s, _LIMIT_S)
        try:
            workload.load(worker, reference, self.factory.threads, limit_s)
            yield worker, limit_s
        finally:
            if worker.alive:
                with contextlib.suppress(Failure):
                    worker.ask(Unload(), limit_s)

    def _run(self, reference: RuntimeSpec, workload: Workload) -> Outputs:
        stem = workload.folder / f"{reference.what}-{time.monotonic_ns()}"
        with self.loaded(reference, workload) as (worker, limit_s):
            return worker.ask(Save(str(stem), sets_checked(workload)), limit_s)
