"""A runtime's speedup over a whole scenario."""

import statistics
from collections import defaultdict
from dataclasses import dataclass

from ..results.records import Footer
from .estimates import Estimate
from .intervals import Interval, weighted_sum


@dataclass(frozen=True)
class Headline:
    scenario: str
    runtime: str
    cpu: str
    mean: Interval  # the geometric mean of the cases' speedups
    cases: list[Estimate]  # from the worst to the best
    left_out: int  # cases in which a side computes in a narrower type, if there are others


def headlines(estimates: list[Estimate], footer: Footer) -> list[Headline]:
    """One for each scenario, contender and CPU model: different models are never pooled."""
    groups: dict[tuple[str, str, str], list[tuple[Interval, Estimate]]] = defaultdict(list)
    for estimate in estimates:
        if estimate.log_speedup:
            cpu = footer.machines[estimate.machine].cpu
            groups[estimate.scenario, estimate.runtime, cpu].append((estimate.log_speedup, estimate))
    lines = []
    narrowed = {(e.scenario, e.case, e.machine) for e in estimates if e.is_baseline and e.is_narrowed}
    for key, own in groups.items():
        alike = [
            (speedup, e)
            for speedup, e in own
            if e.is_narrowed == ((e.scenario, e.case, e.machine) in narrowed)
        ]
        pairs = alike or own
        degrees = statistics.median_low(speedup.degrees for speedup, _ in pairs)
        mean = weighted_sum([(1 / len(pairs), speedup) for speedup, _ in pairs], degrees)
        ranked = [estimate for _, estimate in sorted(pairs, key=lambda pair: pair[0].center)]
        lines.append(Headline(*key, mean, ranked, len(own) - len(pairs)))
    return lines
