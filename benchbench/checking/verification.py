"""The one path by which a worker's outputs are checked."""

import dataclasses
import math
from dataclasses import dataclass

from ..common.enums import OutputVerdict
from ..common.text import joined
from ..runtimes.process import Worker
from ..runtimes.runtime_spec import RuntimeSpec
from ..worker import accuracy
from ..worker.protocol import Difference, Save, Verify
from . import consensus, original
from .expected import Dispute
from .references import ComputedOutputs
from .staging import Staged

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

    @property
    def max_error(self) -> float | None:
        """None if an output is wrong in a way that has no size."""
        errors = [one.difference["max_error"] for one in self.outputs if "max_error" in one.difference]
        has_size = any(one.difference["problem"] and "max_error" in one.difference for one in self.outputs)
        return max(errors, default=None) if has_size or not self.problem else None

    @property
    def is_narrowed(self) -> bool:
        return any(one.difference.get("is_narrowed") for one in self.outputs)

    @property
    def furthest(self) -> Difference:
        """That of the output that is off by the largest share of itself."""
        found = (one.difference for one in self.outputs)
        return max(found, key=lambda one: one.get("relative_error", -math.inf), default=Difference())

    def first(self, verdict: OutputVerdict) -> CheckedOutput | None:
        return next((one for one in self.outputs if one.verdict == verdict), None)

    @property
    def checked_against(self) -> str | None:
        """None unless every output was checked."""
        sources = {one.source for one in self.outputs}
        if self.first(OutputVerdict.UNCHECKED) or self.first(OutputVerdict.DISPUTED) or None in sources:
            return None
        if len(sources) == 1:
            return sources.pop()
        return ", ".join(f"{one.name}: {one.source}" for one in self.outputs)


def _disputed(name: str, dispute: Dispute) -> CheckedOutput:
    found = dispute.difference
    gap = f"by {accuracy.in_words(found)}" if "max_error" in found else f"in its form ({found['problem']})"
    reason = (
        f"output '{name}' differs from that of {dispute.source} {gap}, and nothing can say which is right. "
        "Golden files under [check.expected] would, or set rtol and atol under [check]"
    )
    return CheckedOutput(name, OutputVerdict.DISPUTED, reason, dispute.source, found)


def _reasons(problem: str, found: Difference, misuses_memory: bool) -> tuple[str, str]:
    """With advice that fits the fault, unless it came with that: one to be shared, and one in full."""
    if misuses_memory:
        return problem, problem
    if dtype := found.get("expected_dtype"):
        advice = f"Return it as {dtype}, as in output.astype('{dtype}'). {_TIME_IT}"
    elif "max_error" in found:
        advice = f"{_WAYS_ON}. {_TIME_IT}"
    else:
        advice = f"Return each of the model's outputs, in its order and shape. {_TIME_IT}"
    return f"{problem}. {advice}", f"{joined(', ', problem, found.get('example'))}. {advice}"


def _compare(worker: Worker, staged: Staged, label: str, request: Verify) -> Verification:
    expected = staged.expected[label]
    reply = worker.ask(request, (2 + len(expected.sets)) * worker.timeout_s)
    # A changed input, or a wrong number of outputs, is a fault of every output.
    general = reply["problem"] if reply["faulty_output"] is None else None
    sources = {one["name"]: one["source"] for one in expected.sets[0]}
    outputs = []
    for name in sources or staged.workload.plan.outputs:
        difference, source = reply["outputs"].get(name, Difference(problem=None)), sources.get(name)
        full_reason = ""
        if problem := general or difference["problem"]:
            verdict = OutputVerdict.REVIEW
            reason, full_reason = _reasons(
                problem, Difference() if general else difference, reply["misuses_memory"]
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
        *_reasons(reply["problem"], fault, reply["misuses_memory"]),
        reply["misuses_memory"],
        agreement,
    )


def _as_a_wrong_export(found: Verification, rows: str) -> Verification:
    start = joined(" in ", "the export differs from the original", rows)

    def reworded(reason: str) -> str:
        return f"{start}. {reason[:1].upper()}{reason[1:]}".replace(_WAYS_ON, _OF_AN_EXPORT) if reason else ""

    outputs = [
        dataclasses.replace(one, reason=reworded(one.reason), full_reason=reworded(one.full_reason))
        for one in found.outputs
    ]
    return dataclasses.replace(
        found,
        outputs=outputs,
        problem=reworded(str(found.problem)),
        full_problem=reworded(found.full_problem),
    )


def verify(
    worker: Worker, staged: Staged, runtime: RuntimeSpec, checks_inputs: bool, position: float | None = None
) -> Verification:
    """The first time, this looks at the first call's outputs. After that it makes new calls.

    Only for a runtime's first answer are other references asked. If it later differs, it contradicts itself.
    """
    label = runtime.label

    def compare() -> Verification:
        return _compare(worker, staged, label, Verify(staged.expected[label].sets, checks_inputs, position))

    found, is_first = compare(), label not in staged.checked
    staged.checked.add(label)
    if not is_first or not found.problem or found.misuses_memory:
        return found
    sets = len(staged.expected[label].sets)
    saved = worker.ask(Save(str(staged.workload.folder / f"own-{worker.id}"), sets), sets * worker.timeout_s)
    own, expected = ComputedOutputs(label, runtime.family, saved), staged.expected_outputs
    if expected.original and expected.first_outputs(runtime).outputs and not runtime.is_original:
        excused, words = original.explain(expected, runtime, own)
        if not excused:
            return _as_a_wrong_export(found, words)
        staged.expected[label] = expected.expect(runtime, excused)
        return dataclasses.replace(compare(), label_agreement=found.label_agreement, excused=words)
    consensuses = consensus.find(expected, runtime, own)
    if not consensuses:
        return found
    staged.expected[label] = staged.expected_outputs.expect(runtime, consensuses)
    again = compare()
    return found if not again.problem and any(found.is_wrong for found in consensuses.values()) else again
