"""Judges each runtime's whole sweep. Rows that are each too noisy for a verdict may give one together."""

import dataclasses
import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ..common.enums import Method, Metric, Undecided, Verdict, plain_words
from ..stats.bootstrap import geometric_mean
from ..stats.intervals import Interval, independent_ratio, welch_degrees
from . import evidence
from .evidence import ComparedSide, Evidence
from .verdicts import FALSE_ALARMS, LARGE_RATIO, Change, verdict_on

# A row with one of these reasons has a ratio that is not of like work.
_UNLIKE = (Undecided.NO_WORK, Undecided.NARROWER_TYPE, Undecided.METHODS_DIFFER, Undecided.CALL_OVERHEAD)


class RowEvidence(NamedTuple):
    """What one row of a comparison adds to its runtime's sweep."""

    evidence: Evidence
    is_changed: bool  # the two sides differ in their build or their options
    sides: tuple[ComparedSide, ComparedSide] | None = None  # the old and the new, if they are of two runs


@dataclass(frozen=True)
class SweepChange:
    """The geometric mean of one runtime's ratios in one scenario, with its 95% interval."""

    scenario: str
    runtime: str
    old_runtime: str | None
    cases: int
    ratio: float
    low: float | None
    high: float | None
    verdict: Verdict
    method: Method
    control: str | None  # the unchanged runtime by whose times each side was divided
    threshold: float
    is_changed: bool

    @property
    def lacks_evidence(self) -> bool:
        """Tell whether its build changed, and it could be far slower for all that the data can tell."""
        could_be_far_slower = (self.high or math.inf) > max(LARGE_RATIO, 1 + self.threshold)
        return self.is_changed and self.verdict != Verdict.SLOWER and could_be_far_slower

    def has(self, change: Change) -> bool:
        return (self.scenario, self.runtime, self.old_runtime) == (
            change.scenario,
            change.runtime,
            change.old_runtime,
        )

    def to_dict(self) -> dict[str, object]:
        return plain_words(dataclasses.asdict(self))


def _controls(old: ComparedSide, new: ComparedSide) -> list[str]:
    """List the runtimes that have the same build, options and work in both runs of a case."""

    def is_control(label: str) -> bool:
        was, now = dataclasses.replace(old, label=label), dataclasses.replace(new, label=label)
        is_sound = all(
            side.measurement.is_timed and not any(flag.is_of_no_work for flag in side.measurement.flags)
            for side in (was, now)
        )
        return is_sound and evidence.is_same_build(was, now) and was.head.work.is_like(now.head.work)

    labels = (label for label, row in new.case.items() if label in old.case and not row.head.serves)
    return [label for label in labels if label != new.label and is_control(label)]


def _against_a_control(rows: list[RowEvidence], metric: Metric) -> tuple[list[Evidence], str] | None:
    """Divide each side by an unchanged runtime that has every case. The baseline comes first."""
    sides = [row.sides for row in rows if row.sides]
    counts = Counter(label for old, new in sides for label in _controls(old, new))
    record = sides[0][1].metadata.scenarios[sides[0][1].head.scenario]
    for label in record.runtimes:
        if counts[label] == len(rows):
            found = [evidence.relative(old, new, label, metric) for old, new in sides]
            return ([row for row in found if row], label) if all(found) else None
    return None


def _mean(rows: list[Evidence]) -> Interval:
    """Return the geometric mean of some ratios.

    An error that a whole run shares, such as a drift, does not shrink with more rows.
    """
    after = geometric_mean([row.after for row in rows]).interval
    befores = [row.before for row in rows if row.before]
    if not befores:
        return after
    before = geometric_mean(befores).interval
    if rows[0].method == Method.RELATIVE:
        return dataclasses.replace(independent_ratio(after, before), degrees=welch_degrees(after, before))
    return dataclasses.replace(
        independent_ratio(after, before),
        run_error=statistics.fmean(row.ratio.run_error for row in rows),
        drift=statistics.fmean(row.ratio.drift for row in rows),
    )


def _only_adds_noise(controlled: list[Evidence], plain: list[Evidence]) -> bool:
    """Tell whether a control is too noisy to decide anything, where the runtime's own times are steadier."""
    return _mean(controlled).half_width() > max(_mean(plain).half_width(), math.log(LARGE_RATIO))


def _verdict(mean: Interval, method: Method, threshold: float, level: float) -> Verdict:
    """Give a sweep its verdict.

    Rivals feel noise differently, so between two runs the whole interval must be past the threshold.
    """
    verdict = verdict_on(mean, threshold, level if method == Method.PAIRED else FALSE_ALARMS)
    is_near = abs(mean.center) - mean.half_width() <= math.log1p(threshold)
    return (
        Verdict.INCONCLUSIVE if method != Method.PAIRED and verdict != Verdict.SAME and is_near else verdict
    )


def judge(changes: list[Change], rows: list[RowEvidence | None], metric: Metric) -> list[SweepChange]:
    """Return a verdict for each scenario, runtime and method. `rows` has the evidence of each change."""
    groups: dict[tuple[str, str, str | None, Method], list[tuple[Change, RowEvidence]]] = defaultdict(list)
    for change, row in zip(changes, rows, strict=True):
        if row and change.ratio and change.reason not in _UNLIKE:
            groups[change.scenario, change.runtime, change.old_runtime, change.method].append((change, row))
    sweeps = []
    for (scenario, runtime, old_runtime, method), members in groups.items():
        usable = [row for _, row in members]
        is_changed, found, control = (
            any(row.is_changed for row in usable),
            [row.evidence for row in usable],
            None,
        )
        divided = _against_a_control(usable, metric) if method == Method.SEPARATE and is_changed else None
        if divided and not _only_adds_noise(divided[0], found):
            (found, control), method = divided, Method.RELATIVE
        mean = _mean(found)
        threshold = statistics.geometric_mean(1 + change.threshold for change, _ in members) - 1
        verdict = _verdict(mean, method, threshold, FALSE_ALARMS / len(groups))
        low, high = mean.bounds()
        sweeps.append(
            SweepChange(
                scenario,
                runtime,
                old_runtime,
                len(usable),
                mean.value,
                low,
                high,
                verdict,
                method,
                control,
                round(threshold, 6),
                is_changed,
            )
        )
    return sweeps
