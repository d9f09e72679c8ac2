"""Sums up a runtime's speedup over a whole scenario."""

from collections import defaultdict
from dataclasses import dataclass

from ..results.metadata import Metadata
from ..stats.bootstrap import geometric_mean
from ..stats.intervals import Interval
from .estimates import Estimate


@dataclass(frozen=True)
class Headline:
    scenario: str
    runtime: str
    cpu: str
    mean: Interval  # the geometric mean of the cases' speedups
    cases: list[Estimate]  # from the worst to the best
    left_out: int  # cases in which a side computes in a narrower type, if there are others
    of_overhead: int  # likewise, cases whose ratio is mostly call overhead


def headlines(estimates: list[Estimate], metadata: Metadata) -> list[Headline]:
    """Return the mean speedup for each scenario, runtime and CPU model. Different models are never pooled."""
    groups: dict[tuple[str, str, str], list[Estimate]] = defaultdict(list)
    for row in estimates:
        if row.resampled_speedup:
            groups[row.scenario, row.runtime, metadata.machines[row.machine].cpu].append(row)
    narrowed = {
        (row.scenario, row.case, row.machine) for row in estimates if row.is_baseline and row.is_narrowed
    }
    lines = []
    for key, rows in groups.items():
        alike = [
            row for row in rows if row.is_narrowed == ((row.scenario, row.case, row.machine) in narrowed)
        ] or rows
        fair = sorted(
            [row for row in alike if not row.overhead.mostly_call_overhead] or alike,
            key=lambda row: row.speedup or 0,
        )
        mean = geometric_mean([row.resampled_speedup for row in fair if row.resampled_speedup]).interval
        lines.append(Headline(*key, mean, fair, len(rows) - len(alike), len(alike) - len(fair)))
    return lines
