"""The one path by which a worker's outputs are checked."""

import math
from dataclasses import dataclass

from ..enums import OutputVerdict
from ..runtimes.contender import Contender
from ..runtimes.process import Worker
from ..worker import accuracy
from ..worker.protocol import Difference, Save, Verify
from . import appeal
from .judges import Opinion
from .panel import Dispute
from .staging import Staged

_ALL_NAN = "the expected output is all NaN. Give inputs in the operator's domain"
_WAYS_ON = (
    "If that is near enough, set rtol and atol under [check]. If the expected values are wrong, give others "
    "under [check.expected]. To time it all the same, run with --check warn"
)
_LEAVE_INPUTS = "Have the runtime write to a copy, since every call must get the same values"


@dataclass(frozen=True)
class CheckedOutput:
    name: str
    verdict: OutputVerdict
    reason: str  # why it did not pass
    source: str | None  # of the expected values. In a dispute, the other side
    difference: Difference


@dataclass(frozen=True)
class Verification:
    outputs: list[CheckedOutput]
    problem: str | None  # the first fault
    changed_input: bool

    @property
    def max_error(self) -> float | None:
        errors = [one.difference["max_error"] for one in self.outputs if "max_error" in one.difference]
        return max(errors, default=None)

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
        f"output '{name}' differs from that of {dispute.rival} {gap}, and nothing can say which is right. "
        "Golden files under [check.expected] would, or set rtol and atol under [check]"
    )
    return CheckedOutput(name, OutputVerdict.DISPUTED, reason, dispute.rival, found)


def _compare(worker: Worker, staged: Staged, label: str, request: Verify) -> Verification:
    expected = staged.expected[label]
    reply = worker.ask(request, (2 + len(expected.sets)) * worker.timeout_s)
    advice = _LEAVE_INPUTS if reply["changed_input"] else _WAYS_ON
    # A changed input, or a wrong number of outputs, is a fault of every output.
    is_general = reply["changed_input"] or not any(one["problem"] for one in reply["outputs"].values())
    sources = {one["name"]: one["source"] for one in expected.sets[0]}
    outputs = []
    for name in sources if sources else staged.workload.plan.outputs:
        difference, source = reply["outputs"].get(name, Difference(problem=None)), sources.get(name)
        if problem := reply["problem"] if is_general else difference["problem"]:
            verdict, reason = OutputVerdict.REVIEW, f"{problem}. {advice}"
        elif name in expected.disputes:
            outputs.append(_disputed(name, expected.disputes[name]))
            continue
        elif difference.get("is_all_nan"):
            verdict, reason = OutputVerdict.UNCHECKED, _ALL_NAN
        elif source is None:
            verdict, reason = OutputVerdict.UNCHECKED, expected.why_unchecked
        else:
            verdict, reason = OutputVerdict.PASS, ""
        outputs.append(CheckedOutput(name, verdict, reason, source, difference))
    problem = f"{reply['problem']}. {advice}" if reply["problem"] else None
    return Verification(outputs, problem, reply["changed_input"])


def verify(
    worker: Worker, staged: Staged, contender: Contender, checks_inputs: bool, position: float | None = None
) -> Verification:
    """The first time, this looks at the first call's outputs. After that it makes new calls.

    Only a runtime's first answer may be appealed: one that passed and then differs contradicts itself.
    """
    label = contender.label

    def compare() -> Verification:
        return _compare(worker, staged, label, Verify(staged.expected[label].sets, checks_inputs, position))

    found, is_first = compare(), label not in staged.checked
    staged.checked.add(label)
    if not is_first or not found.problem or found.changed_input:
        return found
    sets = len(staged.expected[label].sets)
    saved = worker.ask(Save(str(staged.workload.folder / f"own-{worker.id}"), sets), sets * worker.timeout_s)
    rulings = appeal.hear(staged.panel, contender, Opinion(label, contender.family, saved))
    if not rulings:
        return found
    staged.expected[label] = staged.panel.expect(contender, rulings)
    again = compare()
    return found if not again.problem and any(ruling.is_wrong for ruling in rulings.values()) else again
