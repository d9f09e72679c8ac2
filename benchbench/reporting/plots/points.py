"""What a plot shows, whether it comes from estimates or from a comparison."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ...analysis import noise
from ...analysis.estimates import Estimate
from ...analysis.verdicts import Change
from ...axes import Axes, Value, case_name
from ...enums import Metric, Status, Verdict
from ...stats.intervals import is_noisy
from .. import phrases, ratios

DOUBTFUL, WRONG, FLAGGED = "*", "†", "‡"


class Side(Enum):
    """A figure has panels of values on its left, and of ratios on its right."""

    VALUE = auto()
    RATIO = auto()


class Bounded(NamedTuple):
    middle: float
    low: float | None = None
    high: float | None = None

    @property
    def ends(self) -> tuple[float, float]:
        """Those of its interval, or itself where it has none."""
        return (self.low, self.high) if self.low and self.high else (self.middle, self.middle)


@dataclass(frozen=True)
class Point:
    axes: Axes
    runtime: str
    machine: str
    value: Bounded | None  # a time
    ratio: Bounded | None  # a speedup, or new over old
    text: str  # the ratio in words, or why there is none
    why: str = ""  # why there is no value
    is_unclear: bool = False  # the ratio cannot be told from 1
    marks: str = ""  # they follow the value
    before: float | None = None  # in a comparison, the old value. With mixed shapes, the time alone

    def on(self, side: Side) -> Bounded | None:
        return self.value if side is Side.VALUE else self.ratio

    def at(self, axis: str | None) -> "Value | None":
        """Its value on an axis, if there is such an axis."""
        return None if axis is None else self.axes.get(axis)


def _is_doubtful(e: Estimate) -> bool:
    return e.disturbed or e.settled is False or (bool(e.median_s) and noise.is_uneven(e.measurement))


def _of_estimate(e: Estimate, baseline: Estimate | None) -> Point:
    if e.speedup is not None:
        text = phrases.speedup(e)
        if baseline and not e.is_baseline and (e.is_noisy or _is_doubtful(e) or _is_doubtful(baseline)):
            text += DOUBTFUL
    else:
        text = f"baseline {baseline.status}" if e.median_s and baseline else e.status
    marks = ""
    if e.status == Status.MISMATCH and e.median_s:
        text, marks = f"{text}\n{phrases.wrongness(e)}", WRONG
    if _is_doubtful(e):
        marks += DOUBTFUL
    if e.flags:
        text, marks = text + FLAGGED if text else text, marks + FLAGGED
    value = Bounded(e.median_s, e.low_s, e.high_s) if e.median_s else None
    ratio = Bounded(e.speedup, e.speedup_low, e.speedup_high) if e.speedup and not e.is_baseline else None
    return Point(e.axes, e.runtime, e.machine, value, ratio, text, e.status, e.is_unclear, marks, e.alone_s)


def of_estimates(estimates: list[Estimate]) -> list[Point]:
    baselines = {(e.case, e.machine): e for e in estimates if e.is_baseline}
    return [_of_estimate(e, baselines.get((e.case, e.machine))) for e in estimates]


def of_change(change: Change, metric: Metric) -> Point:
    old = change.old_bytes if change.old_s is None else change.old_s
    new = change.new_bytes if change.new_s is None else change.new_s
    is_unclear = change.verdict == Verdict.INCONCLUSIVE
    if change.ratio:
        text = ratios.of_change(change.ratio, metric)
        if is_unclear:
            text = f"?{text}"
        text += DOUBTFUL if is_noisy(change.ratio, change.low, change.high) else ""
        text += WRONG if change.has_wrong_output else ""
        text += FLAGGED if change.flags or change.old_flags else ""
    else:
        text = "not run" if change.was_not_run else change.verdict
    value = Bounded(new) if new else None
    ratio = Bounded(change.ratio, change.low, change.high) if change.ratio else None
    return Point(
        change.axes, change.runtime, change.machine, value, ratio, text, text, is_unclear, before=old
    )


def _against(first: Point, point: Point) -> Point:
    """With its speedup over `first`. The interval takes the worse end of each time's."""
    if not (first.value and point.value and point.machine == first.machine):
        return dataclasses.replace(
            point, ratio=None, text="" if point is first else point.why, is_unclear=False
        )
    if point is first:
        return dataclasses.replace(point, ratio=Bounded(1.0), text="", is_unclear=False)
    few, many = first.value, point.value
    ratio, is_unclear = Bounded(few.middle / many.middle), True
    if few.low and few.high and many.low and many.high:
        low, high = few.low / many.high, few.high / many.low
        ratio, is_unclear = Bounded(ratio.middle, low, high), low <= 1 <= high
    text = ratios.hedged(*ratio) + (FLAGGED if FLAGGED in first.marks + point.marks else "")
    if DOUBTFUL in first.marks + point.marks:
        text += DOUBTFUL
    return dataclasses.replace(point, ratio=ratio, text=text, is_unclear=is_unclear)


def scaling(points: list[Point]) -> list[Point]:
    """Each runtime's speedup over itself on the fewest threads. The other axes become one, `case`."""
    groups: dict[tuple[str, str], list[Point]] = defaultdict(list)
    for point in points:
        rest = {name: value for name, value in point.axes.items() if name != "threads"}
        groups[case_name(rest), point.runtime].append(point)
    scaled = []
    for (case, _), group in groups.items():
        first = min(group, key=lambda point: int(str(point.axes["threads"])))
        for point in group:
            axes: Axes = {"case": case, "threads": point.axes["threads"]}
            scaled.append(dataclasses.replace(_against(first, point), axes=axes))
    return scaled
