"""Finds the fastest runtime in each case, and its margin over the next."""

import math
from collections import defaultdict
from dataclasses import dataclass

from ..common.axes import Axes
from ..results.metadata import Metadata
from ..stats.intervals import NOISY_ABOVE, Interval
from . import overhead
from .estimates import Estimate, is_sound
from .measurements import ratio

_TIE = 1.02  # what is so near the best is as good, however sure the difference is


@dataclass(frozen=True)
class Lead:
    """The fastest runtimes of one case on one machine.

    One whose output is wrong, or whose work is less, takes no part.
    """

    case: str
    machine: str
    axes: Axes
    leaders: list[str]  # the fastest, and those that tie with it
    is_close: bool = False  # those that tie are known to be near each other, and are not merely noisy
    runner_up: str | None = None  # where one leads alone, and others ran
    margin: Interval | None = None  # the runner-up's time over the leader's
    mostly_call_overhead: bool = False


def is_tie(over_the_best: Interval) -> bool:
    return over_the_best.ends()[0] <= 1 or over_the_best.value < _TIE


def _lead(rows: list[Estimate], metadata: Metadata) -> Lead:
    metric = metadata.scenarios[rows[0].scenario].speedup_metric
    best, *others = sorted(rows, key=lambda row: row.measurement.value(metric) or math.inf)
    behind = [
        (row, found.interval) for row in others if (found := ratio(row.measurement, best.measurement, metric))
    ]
    tied = {row.runtime: margin for row, margin in behind if is_tie(margin)}
    if tied or not behind:
        is_close = all(margin.ends()[1] <= NOISY_ABOVE for margin in tied.values())
        return Lead(best.case, best.machine, best.axes, [best.runtime, *tied], is_close)
    second, margin = behind[0]
    is_overhead = overhead.is_mostly_overhead(best.measurement, second.measurement, metadata)
    return Lead(
        best.case, best.machine, best.axes, [best.runtime], False, second.runtime, margin, is_overhead
    )


def leads(estimates: list[Estimate], metadata: Metadata) -> list[Lead]:
    """Find the fastest runtimes in each case of one scenario."""
    cases = defaultdict(list)
    for row in filter(is_sound, estimates):
        cases[row.case, row.machine].append(row)
    return [_lead(rows, metadata) for rows in cases.values()]
