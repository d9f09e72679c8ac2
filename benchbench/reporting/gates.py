"""The outcomes of gates, in words."""

import math
from dataclasses import dataclass

from .. import units
from ..axes import label
from ..enums import GateOutcome, Status
from ..results.records import Claim
from ..stats.gates import Evidence, Judgement, Skip

_SKIPS = {
    Skip.RUNTIME_ABSENT: "that runtime was not in this run",
    Skip.CASES_ABSENT: "none of its cases were in this run",
    Skip.NEEDS_LATENCY: "it needs --latency",
    Skip.IS_BASELINE: "that runtime is this run's baseline",
    Skip.SHARDS_MISSING: "a median is judged when the shards are merged",
}


def _claim(claim: Claim) -> str:
    limit = units.seconds(claim.limit) if claim.percentile else f"{claim.limit:g}"
    text = f"{claim.runtime} {claim.kind} {limit}"
    where = ",".join(f"{axis}={'|'.join(map(label, values))}" for axis, values in claim.where.items())
    return f"{text} on {where}" if where else text


def _advice(evidence: Evidence) -> str:
    if evidence.case.speedup_low is None:
        return "An interval needs three processes: run again without -r and -t"
    if evidence.budget_s:
        return f"About --budget {evidence.budget_s:g} should decide it"
    return "That is too near the limit for a longer run to tell"


def _of_speedup(claim: Claim, evidence: Evidence) -> str:
    assert evidence.figure
    value, low, high = evidence.figure
    interval = (
        f"{units.factor(low)} to {units.factor(high)}" if low > 0 and high < math.inf else "no interval"
    )
    subject = "the median is" if claim.kind == "median_speedup" else f"{evidence.case.case} has"
    text = f"{subject} {units.factor(value)} ({interval})"
    return f"{text}. {_advice(evidence)}" if evidence.outcome == GateOutcome.UNDECIDED else text


def _of_percentile(name: str, evidence: Evidence) -> str:
    if evidence.figure is None:
        return f"{evidence.case.case} has too few calls for {name}. Take more, with -r"
    text = f"{evidence.case.case} has {name} {units.seconds(evidence.figure[0])}"
    if evidence.outcome == GateOutcome.UNDECIDED:
        return f"{text}, too near the limit to tell. Take more calls, with -r"
    return text


def _detail(judgement: Judgement) -> str:
    claim = judgement.claim
    if judgement.skip:
        return _SKIPS[judgement.skip]
    if case := judgement.unmeasured:
        why = "the baseline has no time" if case.status == Status.OK else case.status
        if judgement.outcome == GateOutcome.SKIPPED:
            return f"{claim.runtime}: {why}"
        return f"it holds where it was measured, but {case.case} was not ({why})"
    assert judgement.evidence
    if claim.percentile:
        return _of_percentile(claim.percentile, judgement.evidence)
    return _of_speedup(claim, judgement.evidence)


@dataclass(frozen=True)
class GateVerdict:
    scenario: str
    claim: str
    verdict: GateOutcome
    detail: str

    @classmethod
    def of(cls, judgement: Judgement) -> "GateVerdict":
        return cls(judgement.scenario, _claim(judgement.claim), judgement.outcome, _detail(judgement))

    def line(self) -> str:
        return f"gate {self.verdict}: {self.claim}: {self.detail}."
