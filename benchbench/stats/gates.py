"""Verdicts on a scenario's claims."""

import math
import statistics
from dataclasses import dataclass

from .. import units
from ..axes import label, matches
from ..results.records import Claim, Footer
from . import latency
from .estimates import Estimate
from .intervals import Interval


@dataclass(frozen=True)
class GateVerdict:
    scenario: str
    claim: str
    verdict: str  # passed, failed, undecided or skipped
    detail: str


def _span(estimate: Estimate) -> str:
    ends = estimate.speedup_low, estimate.speedup_high
    interval = f"{units.factor(ends[0])} to {units.factor(ends[1])}" if ends[0] and ends[1] else "no interval"
    return f"{estimate.case} has {units.factor(estimate.speedup or 1)} ({interval})"


def _speedup(case: Estimate) -> Interval:
    assert case.log_speedup
    return case.log_speedup.interval()


def _advice(limit: float, case: Estimate, confidence: float) -> str:
    """What would decide whether this case's speedup is above `limit`."""

    def decides(interval: Interval) -> bool:
        return interval.ends()[0] >= limit or interval.ends(confidence)[1] < limit

    if _speedup(case).error is None:
        return "An interval needs three processes: run again without -r and -t"
    if times := _speedup(case).effort_needed(decides):
        return f"About --budget {units.rounded_up(times * case.measurement.spent_s):g} should decide it"
    return "That is too near the limit for a longer run to tell"


def _every_speedup(limit: float, cases: list[Estimate]) -> tuple[str, str]:
    """Any one case can fail it, so each interval is widened for their number before it may (Bonferroni)."""
    confidence = 1 - 0.05 / len(cases)
    highs = [_speedup(case).ends(confidence)[1] for case in cases]
    if min(highs) < limit:
        return "failed", _span(cases[highs.index(min(highs))])
    weakest = min(cases, key=lambda case: _speedup(case).ends()[0])
    if weakest.speedup_low is not None and weakest.speedup_low >= limit:
        return "passed", _span(weakest)
    return "undecided", f"{_span(weakest)}. {_advice(limit, weakest, confidence)}"


def _median_speedup(limit: float, cases: list[Estimate]) -> tuple[str, str]:
    low = statistics.median(_speedup(case).ends()[0] for case in cases)
    high = statistics.median(_speedup(case).ends()[1] for case in cases)
    interval = f"{units.factor(low)} to {units.factor(high)}" if low and high < math.inf else "no interval"
    middle = statistics.median(_speedup(case).value for case in cases)
    detail = f"the median is {units.factor(middle)} ({interval})"
    if high < limit:
        return "failed", detail
    if low and low >= limit:
        return "passed", detail
    typical = sorted(cases, key=lambda case: _speedup(case).value)[len(cases) // 2]
    return "undecided", f"{detail}. {_advice(limit, typical, 0.95)}"


def _percentile(name: str, limit: float, cases: list[Estimate]) -> tuple[str, str]:
    found = []
    for case in cases:
        figure = latency.percentile(case.measurement, latency.PERCENTILES[name])
        if figure is None:
            found.append(
                (1, 0.0, "undecided", f"{case.case} has too few calls for {name}. Take more, with -r")
            )
            continue
        value, low, high = figure
        detail = f"{case.case} has {name} {units.seconds(value)}"
        if low and low > limit:
            found.append((2, value, "failed", detail))
        elif (high or math.inf) <= limit or (low and case.measurement.samples["seconds"].max() <= limit):
            found.append((0, value, "passed", detail))
        else:
            found.append(
                (1, value, "undecided", f"{detail}, too near the limit to tell. Take more calls, with -r")
            )
    return max(found)[2:]


def _judge(claim: Claim, estimates: list[Estimate], footer: Footer, scenario: str) -> tuple[str, str]:
    record, timed = footer.scenarios[scenario], claim.kind.startswith("max_")
    cases = [e for e in estimates if e.runtime == claim.runtime and matches(e.axes, claim.where)]
    measured = [case for case in cases if (case.median_s if timed else case.log_speedup)]
    if claim.runtime not in record.runtimes:
        return "skipped", "that runtime was not in this run"
    if not cases:
        return "skipped", "none of its cases were in this run"
    if timed and not record.settings.get("latency"):
        return "skipped", "it needs --latency"
    if not timed and cases[0].is_baseline:
        return "skipped", "that runtime is this run's baseline"
    if claim.kind == "median_speedup" and len(footer.shards) < (footer.shard_count or 0):
        return "skipped", "a median is judged when the shards are merged"
    lacking = next((case for case in cases if not (case.median_s if timed else case.log_speedup)), None)
    why = lacking and (lacking.status if lacking.status != "ok" else "the baseline has no time")
    if lacking and not measured:
        return "skipped", f"{claim.runtime}: {why}"
    if timed:
        verdict, detail = _percentile(claim.kind.removeprefix("max_"), claim.limit, measured)
    else:
        verdict, detail = (_every_speedup if claim.kind == "min_speedup" else _median_speedup)(
            claim.limit, measured
        )
    if lacking and verdict == "passed":
        return "undecided", f"it holds where it was measured, but {lacking.case} was not ({why})"
    return verdict, detail


def judge(estimates: list[Estimate], footer: Footer) -> list[GateVerdict]:
    verdicts = []
    for name, scenario in footer.scenarios.items():
        own = [estimate for estimate in estimates if estimate.scenario == name]
        for claim in scenario.gates:
            limit = units.seconds(claim.limit) if claim.kind.startswith("max_") else f"{claim.limit:g}"
            where = ",".join(f"{axis}={'|'.join(map(label, values))}" for axis, values in claim.where.items())
            text = f"{claim.runtime} {claim.kind} {limit}{' on ' + where if where else ''}"
            verdicts.append(GateVerdict(name, text, *_judge(claim, own, footer, name)))
    return verdicts
