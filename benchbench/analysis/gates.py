"""Judges a scenario's gates, and keeps the evidence. `reporting.words.gates` puts the outcomes into words."""

import statistics
from dataclasses import dataclass
from enum import Enum, auto

from ..common import units
from ..common.axes import matches
from ..common.enums import GateOutcome, Metric, RowFlag, Status
from ..results.metadata import Claim, Metadata
from ..stats.intervals import Interval
from .estimates import Estimate


class Skip(Enum):
    RUNTIME_ABSENT = auto()
    CASES_ABSENT = auto()
    NEEDS_LATENCY = auto()
    IS_BASELINE = auto()
    SHARDS_MISSING = auto()


@dataclass(frozen=True)
class GateEvidence:
    outcome: GateOutcome
    case: Estimate  # the one that decided it, or that stands for them all
    figure: tuple[float, float, float] | None  # with its interval, from 0 to infinity where that is open
    budget_s: float | None = None  # the least that could decide it


@dataclass(frozen=True)
class GateResult:
    scenario: str
    claim: Claim
    outcome: GateOutcome
    skip: Skip | None = None
    evidence: GateEvidence | None = None
    unmeasured: Estimate | None = None  # a case that lacks the figure, where that decides the outcome
    flagged: Estimate | None = None  # a case, or its baseline, whose time can support no claim
    helped_by_call: Estimate | None = None  # a case that meets the claim only through its rival's Python call


def _speedup(case: Estimate) -> Interval:
    assert case.resampled_speedup
    return case.resampled_speedup.interval


def _budget_s(limit: float, case: Estimate, confidence: float) -> float | None:
    """Return the least budget that would decide whether this case's speedup is above `limit`."""
    factor = _speedup(case).passes_factor(
        lambda new: new.ends()[0] >= limit or new.ends(confidence)[1] < limit
    )
    return units.rounded_up(factor * case.measurement.spent_s) if factor else None


def _every_speedup(limit: float, cases: list[Estimate]) -> GateEvidence:
    """Judge the claim that every case has at least this speedup.

    Any one case can fail it, so each interval is first widened for their number (Bonferroni).
    """
    confidence = 1 - 0.05 / len(cases)
    case = min(cases, key=lambda case: _speedup(case).ends(confidence)[1])
    outcome = GateOutcome.FAILED
    if _speedup(case).ends(confidence)[1] >= limit:
        case = min(cases, key=lambda case: _speedup(case).ends()[0])
        is_supported = case.speedup_low is not None and case.speedup_low >= limit
        outcome = GateOutcome.PASSED if is_supported else GateOutcome.UNDECIDED
    figure = _speedup(case).value, *_speedup(case).ends()
    return GateEvidence(outcome, case, figure, _budget_s(limit, case, confidence))


def _median_speedup(limit: float, cases: list[Estimate]) -> GateEvidence:
    figures = [(_speedup(case).value, *_speedup(case).ends()) for case in cases]
    middle, low, high = map(statistics.median, zip(*figures, strict=True))
    typical = sorted(cases, key=lambda case: _speedup(case).value)[len(cases) // 2]
    outcome = GateOutcome.UNDECIDED
    if high < limit:
        outcome = GateOutcome.FAILED
    elif low > 0 and low >= limit:
        outcome = GateOutcome.PASSED
    return GateEvidence(outcome, typical, (middle, low, high), _budget_s(limit, typical, 0.95))


def _bound(claim: Claim, case: Estimate) -> GateEvidence:
    """Judge one case against a bound on its latency, its throughput or its CPU time."""
    is_rate = claim.kind == "min_calls_per_s"
    if claim.percentile:
        figure = case.measurement.latency(claim.percentile)
    else:
        figure = case.measurement.figure(Metric.THROUGHPUT if is_rate else Metric.CPU)
    if figure is None:
        return GateEvidence(GateOutcome.UNDECIDED, case, None)
    interval = (-figure if is_rate else figure).interval
    low, high = interval.ends()
    outcome = GateOutcome.PASSED if (low > claim.limit) == is_rate else GateOutcome.FAILED
    return GateEvidence(
        GateOutcome.UNDECIDED if low <= claim.limit <= high else outcome, case, (interval.value, low, high)
    )


def _evidence(claim: Claim, cases: list[Estimate]) -> GateEvidence:
    if not claim.is_of_speedup:
        found, sign = [_bound(claim, case) for case in cases], -1 if claim.kind.startswith("min_") else 1
        return max(
            found,
            key=lambda evidence: (
                list(GateOutcome).index(evidence.outcome),
                sign * evidence.figure[0] if evidence.figure else 0,
            ),
        )
    if claim.kind == "min_speedup":
        return _every_speedup(claim.limit, cases)
    return _median_speedup(claim.limit, cases)


def _skip(
    claim: Claim, cases: list[Estimate], metadata: Metadata, scenario: str, is_installed: bool
) -> Skip | None:
    record = metadata.scenarios[scenario]
    if claim.runtime not in record.runtimes or not is_installed:
        return Skip.RUNTIME_ABSENT
    if not cases:
        return Skip.CASES_ABSENT
    if not claim.is_of_speedup:
        return None if record.is_latency or not claim.percentile else Skip.NEEDS_LATENCY
    if cases[0].is_baseline:
        return Skip.IS_BASELINE
    return Skip.SHARDS_MISSING if claim.kind == "median_speedup" and metadata.missing_shards else None


def _flagged(claim: Claim, cases: list[Estimate], estimates: list[Estimate]) -> Estimate | None:
    """Return the gravest of the rows that the claim rests on."""
    keys = {(case.scenario, case.case, case.machine) for case in cases}
    baselines = [
        row for row in estimates if row.is_baseline and (row.scenario, row.case, row.machine) in keys
    ]
    rows = [row for row in (cases + baselines if claim.is_of_speedup else cases) if row.flags]
    return min(rows, key=lambda row: list(RowFlag).index(row.flags[0]), default=None)


def _helped_by_the_call(claim: Claim, cases: list[Estimate]) -> Estimate | None:
    """Return a kernel's case if the claim would fail without the baseline's call from Python."""

    def net_speedup(case: Estimate) -> float:
        if case.overhead.speedup_without_call:
            return case.overhead.speedup_without_call
        return (
            0.0 if case.overhead.call_could_undo and case.measurement.head.is_native else case.speedup or 0.0
        )

    if not claim.is_of_speedup:
        return None
    ranked = sorted(cases, key=net_speedup)
    deciding = ranked[len(ranked) // 2 if claim.kind == "median_speedup" else 0]
    return deciding if net_speedup(deciding) < claim.limit else None


def _judge(claim: Claim, estimates: list[Estimate], metadata: Metadata, scenario: str) -> GateResult:
    cases = [
        row
        for row in estimates
        if (row.scenario, row.runtime) == (scenario, claim.runtime) and matches(row.axes, claim.where)
    ]
    statuses = {row.status for row in estimates if (row.scenario, row.runtime) == (scenario, claim.runtime)}
    if skip := _skip(claim, cases, metadata, scenario, is_installed=statuses != {Status.UNAVAILABLE}):
        return GateResult(scenario, claim, GateOutcome.SKIPPED, skip)
    measured, unmeasured = [], []
    for case in cases:
        if case.resampled_speedup if claim.is_of_speedup else case.median_s:
            measured.append(case)
        else:
            unmeasured.append(case)
    if not measured:
        return GateResult(scenario, claim, GateOutcome.SKIPPED, unmeasured=unmeasured[0])
    evidence = _evidence(claim, measured)
    if evidence.outcome != GateOutcome.FAILED and (flagged := _flagged(claim, measured, estimates)):
        is_false = RowFlag.STORED_ANSWER in flagged.flags and flagged.runtime == claim.runtime
        return GateResult(
            scenario, claim, GateOutcome.FAILED if is_false else GateOutcome.UNDECIDED, flagged=flagged
        )
    if evidence.outcome == GateOutcome.PASSED and (helped := _helped_by_the_call(claim, measured)):
        return GateResult(scenario, claim, GateOutcome.UNDECIDED, helped_by_call=helped)
    if unmeasured and evidence.outcome == GateOutcome.PASSED:
        return GateResult(scenario, claim, GateOutcome.UNDECIDED, unmeasured=unmeasured[0])
    return GateResult(scenario, claim, evidence.outcome, evidence=evidence)


def evaluate(estimates: list[Estimate], metadata: Metadata) -> list[GateResult]:
    return [
        _judge(claim, estimates, metadata, name)
        for name, scenario in metadata.scenarios.items()
        for claim in scenario.gates
    ]
