"""Puts the outcomes of gates into words."""

import math
from dataclasses import dataclass

from ...analysis.gates import GateEvidence, GateResult, Skip
from ...common import units
from ...common.axes import label
from ...common.enums import GateOutcome, Status
from ...results.metadata import Claim
from . import ratios, serving

_SKIPS = {
    Skip.RUNTIME_ABSENT: "that runtime was not in this run, or is unavailable",
    Skip.CASES_ABSENT: "none of its cases were in this run",
    Skip.NEEDS_LATENCY: "it needs --latency or --callers",
    Skip.IS_BASELINE: "that runtime is this run's baseline",
    Skip.SHARDS_MISSING: "a median is judged when the shards are merged",
}


def _claim(claim: Claim) -> str:
    limit = units.seconds(claim.limit) if claim.kind.startswith("max_") else f"{claim.limit:g}"
    text = f"{claim.runtime} {claim.kind} {limit}"
    where = ",".join(f"{axis}={'|'.join(map(label, values))}" for axis, values in claim.where.items())
    return f"{text} on {where}" if where else text


def _advice(evidence: GateEvidence) -> str:
    if evidence.case.speedup_low is None:
        return "An interval needs three processes: run again without -r and -t"
    if evidence.budget_s:
        return f"Run again with --budget {evidence.budget_s:g} or more"
    return "That is too near the limit for a longer run to tell"


def _of_speedup(claim: Claim, evidence: GateEvidence) -> str:
    assert evidence.figure
    value, low, high = evidence.figure
    margin = ratios.margin(value, low, high) if low > 0 and high < math.inf else "no interval"
    subject = "the median case" if claim.kind == "median_speedup" else evidence.case.case
    words = ratios.speedup_words(value)
    text = f"{subject} is {'as fast' if words == 'same' else words} ({margin})"
    return f"{text}. {_advice(evidence)}" if evidence.outcome == GateOutcome.UNDECIDED else text


def _of_percentile(name: str, evidence: GateEvidence) -> str:
    if evidence.figure is None:
        return f"{evidence.case.case} has too few calls for {name}. Take more, with -r"
    text = f"{evidence.case.case} has {name} {units.seconds(evidence.figure[0])}"
    if evidence.outcome == GateOutcome.UNDECIDED:
        return f"{text}, but its interval reaches past the limit. Take more calls, with -r"
    return text


def _of_cost(claim: Claim, evidence: GateEvidence) -> str:
    if evidence.figure is None:
        return f"the CPU time of {evidence.case.case} was not recorded"
    value = evidence.figure[0]
    shown = f"{units.seconds(value)} of CPU time" if claim.kind == "max_cpu" else serving.rate(value)
    is_open = evidence.outcome == GateOutcome.UNDECIDED
    return f"{evidence.case.case} has {shown}{', but the limit is within its interval' if is_open else ''}"


def _detail(result: GateResult) -> str:
    claim = result.claim
    if result.skip:
        return _SKIPS[result.skip]
    if row := result.flagged:
        return f"{row.runtime} is flagged in {row.case} ({', '.join(row.flags)})"
    if row := result.helped_by_call:
        return f"{row.case} meets it only because {row.baseline} pays for a call from Python"
    if case := result.unmeasured:
        why = "the baseline has no time" if case.status == Status.OK else case.status
        if result.outcome == GateOutcome.SKIPPED:
            return f"{claim.runtime}: {why}"
        return f"it holds where it was measured, but {case.case} was not ({why})"
    assert result.evidence
    if claim.percentile:
        return _of_percentile(claim.percentile, result.evidence)
    return (_of_speedup if claim.is_of_speedup else _of_cost)(claim, result.evidence)


@dataclass(frozen=True)
class GateVerdict:
    scenario: str
    claim: str
    verdict: GateOutcome
    detail: str
    is_moot: bool = False  # its runtime was left out or is not installed, so it is not shown

    @classmethod
    def from_result(cls, result: GateResult) -> "GateVerdict":
        is_moot = result.skip == Skip.RUNTIME_ABSENT
        return cls(result.scenario, _claim(result.claim), result.outcome, _detail(result), is_moot)

    def line(self) -> str:
        return f"gate {self.verdict}: {self.claim}: {self.detail}."
