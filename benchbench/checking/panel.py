"""Expected outputs, from something that is independent of the runtime being checked."""

import contextlib
import math
from dataclasses import dataclass

from ..enums import Status
from ..runtimes.contender import Contender
from ..runtimes.pool import Pool
from ..runtimes.process import Failure
from ..runtimes.workload import Workload
from ..worker import tensors
from ..worker.protocol import Expected, Load, Outputs, Save, Unload

REFERENCE = Contender("onnx.reference", "reference")
_JUDGES = (REFERENCE, Contender("onnxruntime", "onnxruntime"), Contender("openvino", "openvino"))
_JUDGE_LIMIT_S = 60.0  # at least, however short the user's timeout is
_SETS_CHECKED = 8  # of the sets of inputs in a rotation


@dataclass(frozen=True)
class Expectation:
    sets: list[list[Expected]]  # for each set of inputs
    why_unchecked: str  # why some output has nothing to be checked against


@dataclass(frozen=True)
class Opinion:
    """What something takes the outputs to be, or why there is none."""

    source: str | None = None
    outputs: Outputs | None = None
    why_not: str = ""


def _sets(workload: Workload) -> int:
    return min(workload.plan.rotation, _SETS_CHECKED)


def _golden(workload: Workload) -> Outputs:
    plan = workload.plan
    return [
        {
            name: workload.store(array, f"golden-{number}-{at}")
            for at, name in enumerate(plan.outputs)
            if (array := plan.golden(name, number)) is not None
        }
        for number in range(_sets(workload))
    ]


def _evaluated(workload: Workload) -> Opinion:
    """By the generator's own evaluator."""
    plan, outputs = workload.plan, []
    assert plan.evaluate
    for number, feeds in enumerate(workload.feeds[: _sets(workload)]):
        arrays = plan.evaluate({name: tensors.view(handle) for name, handle in feeds.items()})
        named = enumerate(zip(plan.outputs, arrays, strict=True))
        outputs.append({name: workload.store(array, f"formula-{number}-{at}") for at, (name, array) in named})
    return Opinion("numpy evaluator", outputs)


def _expectation(workload: Workload, golden: Outputs, opinion: Opinion) -> Expectation:
    """A golden file overrules the opinion."""
    plan, sets = workload.plan, []
    for number, files in enumerate(golden):
        given = opinion.outputs[number] if opinion.outputs else {}
        names = plan.outputs if any(golden) and not given else given
        sets.append(
            [
                Expected(
                    name=name,
                    tensor=files.get(name, given.get(name)),
                    source="golden file" if name in files else opinion.source,
                    tolerances=plan.tolerances(name),
                )
                for name in names
            ]
        )
    return Expectation(sets, opinion.why_not)


class Oracle:
    """In order: golden files, the generator's own evaluator, onnx.reference, another family's runtime.

    onnx.reference is written in Python, and gets `reference_limit_s` before the next is asked.
    """

    def __init__(self, pool: Pool, reference_limit_s: float) -> None:
        self.pool, self.reference_limit_s = pool, reference_limit_s
        self._too_large: dict[str, int] = {}  # by scenario: the smallest case that onnx.reference gave up on

    def expect(self, workload: Workload, contenders: list[Contender]) -> dict[str, Expectation]:
        """By label."""
        plan, golden = workload.plan, _golden(workload)
        families = dict.fromkeys(contender.family for contender in contenders)
        if all(len(files) == len(plan.outputs) for files in golden):
            opinions = dict.fromkeys(families, Opinion())
        elif plan.evaluate:
            opinions = dict.fromkeys(families, _evaluated(workload))
        elif plan.is_random:
            opinions = dict.fromkeys(families, Opinion(why_not="its outputs are random"))
        else:
            asked: dict[str, Opinion] = {}
            opinions = {family: self._independent(family, workload, asked) for family in families}
        return {one.label: _expectation(workload, golden, opinions[one.family]) for one in contenders}

    def _independent(self, family: str | None, workload: Workload, asked: dict[str, Opinion]) -> Opinion:
        """That of the first judge outside the family that has one. `asked` keeps each judge's."""
        judges = [judge for judge in _JUDGES if judge.family != family]
        for judge in judges:
            if judge.label not in asked:
                asked[judge.label] = self._ask(judge, workload)
            if asked[judge.label].outputs:
                return asked[judge.label]
        excuses = ", ".join(f"{judge.label}: {asked[judge.label].why_not}" for judge in judges)
        return Opinion(why_not=f"nothing independent can run it ({excuses}). Give [check.expected]")

    def _ask(self, judge: Contender, workload: Workload) -> Opinion:
        plan = workload.plan
        if judge is REFERENCE and plan.size >= self._too_large.get(plan.case.scenario, math.inf):
            return Opinion(why_not="too slow")
        try:
            outputs = self._run(judge, workload)
        except Failure as failure:
            if failure.status != Status.TIMEOUT:
                return Opinion(why_not=failure.status)
            if judge is REFERENCE:
                self._too_large[plan.case.scenario] = plan.size
            return Opinion(why_not="too slow")
        dtypes = {name: handle["dtype"] for name, handle in outputs[0].items()}
        if any(dtype and dtypes.get(name) != dtype for name, dtype in plan.outputs.items()):
            return Opinion(why_not=Status.MISMATCH)  # a judge that contradicts the model's own types is wrong
        return Opinion(judge.label, outputs)

    def _run(self, judge: Contender, workload: Workload) -> Outputs:
        worker = self.pool.get(judge)
        limit_s = self.reference_limit_s if judge is REFERENCE else max(worker.timeout_s, _JUDGE_LIMIT_S)
        try:
            worker.ask(Load(workload.work(judge), self.pool.threads), limit_s)
            return worker.ask(Save(str(workload.folder / judge.what), _sets(workload)), limit_s)
        finally:
            if worker.alive:
                with contextlib.suppress(Failure):
                    worker.ask(Unload(), limit_s)
