"""A runtime's speedup over a whole scenario."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

from ..results.records import Footer
from .estimates import Estimate
from .intervals import Interval


@dataclass(frozen=True)
class Headline:
    scenario: str
    runtime: str
    cpu: str
    mean: Interval  # the geometric mean of the cases' speedups
    cases: list[Estimate]  # from the worst to the best


def _mean(cases: list[Estimate]) -> Interval:
    """Cases that one process served share its luck, so errors are summed by process before squaring."""
    intervals = [case._speedup for case in cases if case._speedup]
    center = statistics.fmean(interval.center for interval in intervals)
    errors = [interval.error for interval in intervals if interval.error]
    if len(errors) < len(intervals):
        return Interval(center)
    sums: dict[int | None, float] = defaultdict(float)
    for case in cases:
        for process, residual in case._residuals.items():
            sums[process] += residual
    freedom = statistics.median(interval.freedom for interval in intervals)
    together = math.hypot(*sums.values()) * math.sqrt(1 + 1 / freedom)
    below, above = (statistics.fmean(getattr(i, side) for i in intervals) for side in ("below", "above"))
    return Interval(center, max(together, math.hypot(*errors)) / len(cases), freedom, below, above)


def headlines(estimates: list[Estimate], footer: Footer) -> list[Headline]:
    """One for each scenario, contender and CPU model: different models are never pooled."""
    groups: dict[tuple[str, str, str], list[Estimate]] = defaultdict(list)
    for estimate in estimates:
        if estimate._speedup:
            groups[estimate.scenario, estimate.runtime, footer.machines[estimate.machine].cpu].append(
                estimate
            )
    return [
        Headline(*key, _mean(cases), sorted(cases, key=lambda e: e.speedup or 0))
        for key, cases in groups.items()
    ]
