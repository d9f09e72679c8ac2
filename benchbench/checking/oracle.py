"""Expected outputs, from something that is independent of the runtime being checked."""

import contextlib
import math
from dataclasses import dataclass
from typing import Any

from ..runtimes.pool import Pool
from ..runtimes.process import Failure
from ..runtimes.spec import Contender
from ..runtimes.workload import Workload
from ..worker import tensors

REFERENCE = Contender("onnx.reference", "reference")
_JUDGES = (REFERENCE, Contender("onnxruntime", "onnxruntime"), Contender("openvino", "openvino"))
_TURNS_CHECKED = 8  # of a rotation

Outputs = list[list[tuple[str, tensors.Handle]]]  # for each turn of the rotation


@dataclass(frozen=True)
class Expectation:
    turns: list[list[dict[str, Any]]]  # what a worker's `verify` takes
    why_not: str  # why some output has nothing to be checked against

    @property
    def sources(self) -> dict[str, str | None]:
        return {want["name"]: want["source"] for want in self.turns[0]}


class Oracle:
    """In order: golden files, the generator's own evaluator, onnx.reference, another family's runtime.

    onnx.reference is written in Python, and gets `patience_s` before the next is asked.
    """

    def __init__(self, pool: Pool, patience_s: float) -> None:
        self.pool, self.patience_s = pool, patience_s
        self._too_large: dict[str, int] = {}  # by scenario: the smallest case that onnx.reference gave up on

    def _run(self, judge: Contender, workload: Workload, turns: int) -> Outputs:
        hurried, scenario = judge is REFERENCE, workload.plan.case.scenario
        if hurried and workload.plan.size >= self._too_large.get(scenario, math.inf):
            raise Failure("timeout", "")
        worker = self.pool.get(judge)
        patience = self.patience_s / worker.timeout if hurried else max(1, 60 / worker.timeout)
        try:
            worker.ask("load", patience, work=workload.request(judge), threads=self.pool.threads)
            stem = str(workload.folder / judge.what)
            outputs: Outputs = worker.ask("save", patience, stem=stem, variants=turns)["outputs"]
            given = {name: handle["dtype"] for name, handle in outputs[0]}
            if any(dtype and given.get(name) != dtype for name, dtype in workload.plan.outputs.items()):
                raise Failure("mismatch", "")  # a judge that contradicts the model's own types is wrong
            return outputs
        except Failure as failure:
            if hurried and failure.status == "timeout":
                self._too_large[scenario] = workload.plan.size
            raise
        finally:
            if worker.alive:
                with contextlib.suppress(Failure):
                    worker.ask("unload", patience)

    def _evaluate(self, workload: Workload, turns: int) -> Outputs:
        plan, outputs = workload.plan, []
        assert plan.evaluate
        for turn in range(turns):
            arrays = plan.evaluate(
                {name: tensors.view(handle) for name, handle in workload.feeds[turn].items()}
            )
            named = enumerate(zip(plan.outputs, arrays, strict=True))
            outputs.append(
                [(name, workload.store(array, f"formula-{turn}-{at}")) for at, (name, array) in named]
            )
        return outputs

    def expect(self, workload: Workload, contenders: list[Contender]) -> dict[str, Expectation]:
        """By label."""
        plan = workload.plan
        turns = min(plan.rotation, _TURNS_CHECKED)
        golden = {
            (name, turn): workload.store(array, f"golden-{turn}-{at}")
            for at, name in enumerate(plan.outputs)
            for turn in range(turns)
            if (array := plan.golden(name, turn)) is not None
        }
        answers: dict[str, Outputs | str] = {}

        def opinion(family: str | None) -> tuple[str | None, Outputs | None, str]:
            if len(golden) == turns * len(plan.outputs):
                return None, None, ""
            if plan.evaluate:
                return (
                    "numpy evaluator",
                    answers.get("") or answers.setdefault("", self._evaluate(workload, turns)),
                    "",
                )  # type: ignore[return-value]
            if plan.random:
                return None, None, "its outputs are random"
            excuses = []
            for judge in (judge for judge in _JUDGES if judge.family != family):
                if judge.label not in answers:
                    try:
                        answers[judge.label] = self._run(judge, workload, turns)
                    except Failure as failure:
                        answers[judge.label] = "too slow" if failure.status == "timeout" else failure.status
                if not isinstance(answer := answers[judge.label], str):
                    return judge.label, answer, ""
                excuses.append(f"{judge.label}: {answer}")
            return None, None, f"nothing independent can run it ({', '.join(excuses)}). Give [check.expected]"

        def expectation(family: str | None) -> Expectation:
            source, outputs, why_not = opinion(family)
            wanted = []
            for turn in range(turns):
                found = dict(outputs[turn]) if outputs else dict.fromkeys(plan.outputs if golden else ())
                wanted.append(
                    [
                        {
                            "name": name,
                            "tensor": golden.get((name, turn), handle),
                            "source": "golden file" if (name, turn) in golden else source,
                            "limits": plan.tolerances(name),
                        }
                        for name, handle in found.items()
                    ]
                )
            return Expectation(wanted, why_not)

        return {contender.label: expectation(contender.family) for contender in contenders}
