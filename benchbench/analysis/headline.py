"""A runtime's speedup over a whole scenario."""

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
    """One for each scenario, runtime and CPU model: different models are never pooled."""
    groups: dict[tuple[str, str, str], list[Estimate]] = defaultdict(list)
    for e in estimates:
        if e.resampled_speedup:
            groups[e.scenario, e.runtime, metadata.machines[e.machine].cpu].append(e)
    narrowed = {(e.scenario, e.case, e.machine) for e in estimates if e.is_baseline and e.is_narrowed}
    lines = []
    for key, own in groups.items():
        alike = [e for e in own if e.is_narrowed == ((e.scenario, e.case, e.machine) in narrowed)] or own
        fair = sorted(
            [e for e in alike if not e.overhead.mostly_call_overhead] or alike, key=lambda e: e.speedup or 0
        )
        mean = geometric_mean([e.resampled_speedup for e in fair if e.resampled_speedup]).interval
        lines.append(Headline(*key, mean, fair, len(own) - len(alike), len(alike) - len(fair)))
    return lines
