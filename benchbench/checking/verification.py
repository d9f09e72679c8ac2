"""Checks a worker's outputs. Every command does that through `verify`."""

import dataclasses
import functools
import math
from dataclasses import dataclass

from ..common import units
from ..common.enums import OutputVerdict
from ..common.text import joined
from ..models import elementwise
from ..results.process_run import WrongRows
from ..runtimes.process import Worker
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..worker import accuracy, tensors
from ..worker.protocol import Difference, Save, Verify
from . import consensus, original, ulp
from .expected import Dispute
from .references import ComputedOutputs, sets_checked
from .staging import Staged
from .ulp import UlpAccuracy

_ALL_NAN = "the expected output is all NaN. Give inputs in the operator's domain"
_WAYS_ON = (
    "If that is near enough, set rtol and atol under [check]. If the expected values are wrong, give others "
    "under [check.expected]"
)
_OF_AN_EXPORT = "If that is near enough, set rtol and atol under [check]"
_TIME_IT = "To time it all the same, run with --check warn"


@dataclass(frozen=True)
class CheckedOutput:
    name: str
    verdict: OutputVerdict
    reason: str  # why it did not pass
    source: str | None  # of the expected values. In a dispute, the other side
    difference: Difference
    full_reason: str = ""  # with a wrong element's value


@dataclass(frozen=True)
class Verification:
    outputs: list[CheckedOutput]
    problem: str | None  # the first fault
    full_problem: str  # with a wrong element's value
    misuses_memory: bool
    label_agreement: float | None = None
    excused: str = ""  # the rows in which a right export differs from its original
    wrong_rows: WrongRows | None = None  # those in which a wrong export does
    accuracy: UlpAccuracy | None = None  # for an elementwise operator

    @property
    def max_error(self) -> float | None:
        """Return the largest error of any output, or None if one is wrong in a way that has no size, such as
        its shape.
        """
        errors = [
            output.difference["max_error"] for output in self.outputs if "max_error" in output.difference
        ]
        has_size = any(
            output.difference["problem"] and "max_error" in output.difference for output in self.outputs
        )
        return max(errors, default=None) if has_size or not self.problem else None

    @property
    def is_narrowed(self) -> bool:
        return any(output.difference.get("is_narrowed") for output in self.outputs)

    @property
    def furthest(self) -> Difference:
        """Return the difference of the output that is off by the largest share of itself."""
        found = (output.difference for output in self.outputs)
        return max(
            found, key=lambda difference: difference.get("relative_error", -math.inf), default=Difference()
        )

    def first(self, verdict: OutputVerdict) -> CheckedOutput | None:
        return next((output for output in self.outputs if output.verdict == verdict), None)

    @property
    def checked_against(self) -> str | None:
        """Name the sources of the expected outputs, or return None unless every output was checked."""
        sources = {output.source for output in self.outputs}
        if self.first(OutputVerdict.UNCHECKED) or self.first(OutputVerdict.DISPUTED) or None in sources:
            return None
        if len(sources) == 1:
            return sources.pop()
        return ", ".join(f"{output.name}: {output.source}" for output in self.outputs)


def _disputed(name: str, dispute: Dispute) -> CheckedOutput:
    found = dispute.difference
    gap = f"by {accuracy.in_words(found)}" if "max_error" in found else f"in its form ({found['problem']})"
    reason = (
        f"output '{name}' differs from that of {dispute.source} {gap}, and nothing can say which is right. "
        "Golden files under [check.expected] would, or set rtol and atol under [check]"
    )
    return CheckedOutput(name, OutputVerdict.DISPUTED, reason, dispute.source, found)


def _reasons(problem: str, found: Difference, misuses_memory: bool, has_original: bool) -> tuple[str, str]:
    """Add advice to a problem. Returns a reason that may be shared, and one in full for the terminal."""
    if misuses_memory:
        return problem, problem
    if dtype := found.get("expected_dtype"):
        advice = f"Return it as {dtype}, as in output.astype('{dtype}'). {_TIME_IT}"
    elif found.get("max_error") == math.inf:
        advice = _TIME_IT
    elif "max_error" in found:
        advice = f"{_OF_AN_EXPORT if has_original else _WAYS_ON}. {_TIME_IT}"
    else:
        advice = f"Return each of the model's outputs, in its order and shape. {_TIME_IT}"
    return f"{problem}. {advice}", f"{joined(', ', problem, found.get('example'))}. {advice}"


def _add_inputs(found: Difference, workload: Workload, shape: list[int]) -> None:
    """Add a wrong element's inputs to its example, if the model computes each element by itself."""
    flow, fed = workload.plan.flow, workload.fed_tensors(found["input_set"])
    if flow and all(node.op_type == "Constant" or elementwise.is_elementwise(node) for node in flow.nodes):
        names = [name for name in fed if fed[name]["shape"] in ([], [1], shape)]
        inputs = ulp.inputs_in_words(
            names, [tensors.view(fed[name]) for name in names], shape, found["first"]
        )
        found["example"] = joined(", where ", found["example"], inputs)


def _compare(worker: Worker, staged: Staged, label: str, request: Verify) -> Verification:
    expected, has_original = staged.expected[label], staged.expected_outputs.original is not None
    reply = worker.ask(request, (2 + len(expected.sets)) * worker.timeout_s)
    for name, found in reply["outputs"].items():
        if "first" in found:
            _add_inputs(found, staged.workload, expected.tensors[found["input_set"]][name]["shape"])
    # A changed input, or a wrong number of outputs, is a fault of every output.
    general = reply["problem"] if reply["faulty_output"] is None else None
    sources = {output["name"]: output["source"] for output in expected.sets[0]}
    outputs = []
    for name in sources or staged.workload.plan.outputs:
        difference, source = reply["outputs"].get(name, Difference(problem=None)), sources.get(name)
        full_reason = ""
        if problem := general or difference["problem"]:
            verdict = OutputVerdict.REVIEW
            reason, full_reason = _reasons(
                problem, Difference() if general else difference, reply["misuses_memory"], has_original
            )
        elif name in expected.disputes:
            outputs.append(_disputed(name, expected.disputes[name]))
            continue
        elif difference.get("is_all_nan"):
            verdict, reason = OutputVerdict.UNCHECKED, _ALL_NAN
        elif source is None:
            verdict, reason = OutputVerdict.UNCHECKED, expected.why_unchecked
        else:
            verdict, reason = OutputVerdict.PASS, ""
        outputs.append(CheckedOutput(name, verdict, reason, source, difference, full_reason))
    of_labels = reply["outputs"].get(str(staged.workload.plan.label), Difference())
    agreement = 1 - of_labels["wrong_share"] if "wrong_share" in of_labels else None
    if not reply["problem"]:
        return Verification(outputs, None, "", False, agreement)
    fault = reply["outputs"][reply["faulty_output"]] if reply["faulty_output"] is not None else Difference()
    return Verification(
        outputs,
        *_reasons(reply["problem"], fault, reply["misuses_memory"], has_original),
        reply["misuses_memory"],
        agreement,
    )


def _as_a_wrong_export(found: Verification, rows: str) -> Verification:
    start = joined(" in ", "the export differs from the original", rows)

    def reworded(reason: str) -> str:
        return f"{start}. {reason[:1].upper()}{reason[1:]}" if reason else ""

    outputs = [
        dataclasses.replace(output, reason=reworded(output.reason), full_reason=reworded(output.full_reason))
        for output in found.outputs
    ]
    return dataclasses.replace(
        found,
        outputs=outputs,
        problem=reworded(str(found.problem)),
        full_problem=reworded(found.full_problem),
    )


def _excused(passed: Verification, true: Verification, words: str) -> Verification:
    """Pass an export whose differing rows are excused, but keep the `true` size of its errors."""
    errors = {output.name: output.difference for output in true.outputs}
    outputs = [
        dataclasses.replace(
            output, difference={**errors[output.name], "problem": output.difference["problem"]}
        )
        for output in passed.outputs
    ]
    return dataclasses.replace(passed, outputs=outputs, label_agreement=true.label_agreement, excused=words)


def _may_be_rounding(found: Verification) -> bool:
    """Tell whether some values are off by an amount that their reach might allow."""
    differences = (output.difference for output in found.outputs)
    return not found.misuses_memory and any(
        "first" in difference and difference["rtol"] > 0 for difference in differences
    )


def _beyond_its_bound(found: Verification, bound: float) -> Verification:
    assert found.accuracy
    problem = f"its error is up to {units.ulp(found.accuracy.max_ulp)}, above max_ulp = {bound:g}. {_TIME_IT}"
    (output,) = found.outputs
    failed = dataclasses.replace(output, verdict=OutputVerdict.REVIEW, reason=problem, full_reason=problem)
    return dataclasses.replace(found, outputs=[failed], problem=problem, full_problem=problem)


class _Verifier:
    """Checks one worker's outputs for one case."""

    def __init__(self, worker: Worker, staged: Staged, runtime: RuntimeSpec, request: Verify) -> None:
        self.worker, self.staged, self.runtime, self.request = worker, staged, runtime, request
        self.expected = staged.expected_outputs

    def _ask(self, is_review: bool) -> Verification:
        sets, reach = self.staged.expected[self.runtime.label].sets, self.expected.reach
        request = dataclasses.replace(self.request, expected=sets, reach=reach, is_review=is_review)
        return _compare(self.worker, self.staged, self.runtime.label, request)

    def compare(self) -> Verification:
        """Judge the outputs. Their reach takes time to measure, so that is done only if they need it."""
        found = self._ask(is_review=False)
        if self.expected.reach or not _may_be_rounding(found):
            return found
        self.expected.measure_reach(self.staged.expected[self.runtime.label].tensors)
        return self._ask(is_review=True)

    @functools.cached_property
    def saved(self) -> ComputedOutputs:
        """Return the runtime's outputs, from new calls."""
        sets, stem = sets_checked(self.staged.workload), self.staged.workload.folder / f"own-{self.worker.id}"
        outputs = self.worker.ask(Save(str(stem), sets), sets * self.worker.timeout_s)
        return ComputedOutputs(self.runtime.label, self.runtime.family, outputs)

    def after_appeal(self, found: Verification) -> Verification:
        """Judge a wrong answer again, by what the other references or the original model say."""
        expected, runtime = self.expected, self.runtime
        if expected.original and expected.first_outputs(runtime).outputs and not runtime.is_original:
            excused, words, wrong_rows = original.explain(expected, runtime, self.saved)
            if not excused:
                return dataclasses.replace(_as_a_wrong_export(found, words), wrong_rows=wrong_rows)
            self.staged.expected[runtime.label] = expected.expect(runtime, excused)
            return _excused(self.compare(), found, words)
        consensuses = consensus.find(expected, runtime, self.saved)
        if not consensuses:
            return found
        self.staged.expected[runtime.label] = expected.expect(runtime, consensuses)
        again = self.compare()
        return (
            found
            if not again.problem and any(consensus.is_wrong for consensus in consensuses.values())
            else again
        )

    def accuracy(self, found: Verification) -> UlpAccuracy | None:
        """Measure the error in ULP, if the model is one elementwise operator and the output has its form."""
        operator = elementwise.of(self.staged.workload.plan)
        if operator is None or found.max_error is None or found.misuses_memory:
            return None
        is_reference_exact = operator.function.is_exact and not self.expected.golden.outputs[0]
        if is_reference_exact and found.max_error == 0:
            return UlpAccuracy(0.0)
        if not self.expected.conforms(self.saved, operator.output):
            return None
        measured = ulp.measure(operator, self.staged.workload, self.saved.outputs)
        # An output that is wrong only where the truth is zero has no error that ULP can express.
        return None if found.problem and measured.max_ulp < 1 else measured


def verify(
    worker: Worker, staged: Staged, runtime: RuntimeSpec, checks_inputs: bool, position: float | None = None
) -> Verification:
    """Check a worker's outputs: the first time those of its first call, and after that those of new calls.

    Only for a runtime's first answer are other references asked. If it later differs, it contradicts itself.
    """
    label, plan = runtime.label, staged.workload.plan
    verifier = _Verifier(worker, staged, runtime, Verify([], [], checks_inputs, position))
    found = verifier.compare()
    if label not in staged.checked:
        staged.checked.add(label)
        if found.problem and not found.misuses_memory:
            found = verifier.after_appeal(found)
        if measured := verifier.accuracy(found):
            staged.accuracy[label] = measured
    found = dataclasses.replace(found, accuracy=staged.accuracy.get(label))
    bound = plan.max_ulp(next(iter(plan.outputs)))
    if found.accuracy and not found.problem and bound is not None and found.accuracy.max_ulp > bound:
        return _beyond_its_bound(found, bound)
    return found
