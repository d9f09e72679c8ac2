"""Defines what a plot shows, whether it comes from estimates or from a comparison."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ...analysis.estimates import Estimate
from ...analysis.verdicts import Change
from ...common.axes import Axes, Value, case_name
from ...common.enums import Metric, Verdict
from ..words import phrases, ratios, row_notes
from ..words.row_notes import FLAGGED, UNSTEADY, WRONG


class Panel(Enum):
    """The two kinds of panel in a figure: values on its left, and ratios on its right."""

    VALUE = auto()
    RATIO = auto()


class Bounded(NamedTuple):
    middle: float
    low: float | None = None
    high: float | None = None

    @property
    def ends(self) -> tuple[float, float]:
        """Return the ends of the interval, or the figure twice where it has none."""
        return (self.low, self.high) if self.low and self.high else (self.middle, self.middle)


@dataclass(frozen=True)
class Point:
    case: str
    axes: Axes
    runtime: str
    machine: str
    value: Bounded | None  # a time
    ratio: Bounded | None  # a speedup, or new over old
    text: str  # the ratio in words, or why there is none
    why: str = ""  # why there is no value
    is_unclear: bool = False  # the ratio cannot be told from 1, or is not that of the work
    signs: str = ""  # they follow the value
    before: float | None = None  # in a comparison, the old value. With mixed shapes, the time alone

    def on(self, side: Panel) -> Bounded | None:
        return self.value if side is Panel.VALUE else self.ratio

    @property
    def key(self) -> tuple[str, str]:
        """Return the case and the machine of this point."""
        return self.case, self.machine

    def at(self, axis: str | None) -> "Value | None":
        """Return this point's value on an axis, if there is such an axis."""
        return None if axis is None else self.axes.get(axis)


def _of_estimate(row: Estimate, baseline: Estimate | None) -> Point:
    signs = row_notes.signs(row_notes.on_estimate(row, of_its_time=True))
    if row.speedup is not None:
        text = phrases.speedup(row)
        both = row_notes.on_estimate(row) + row_notes.on_estimate(baseline) if baseline and text else []
        text += UNSTEADY if UNSTEADY in row_notes.signs(both) else ""
    else:
        text = f"baseline {baseline.status}" if row.median_s and baseline else row.status
    if WRONG in signs:
        text += f"\n{phrases.wrongness(row)}"
    if (FLAGGED in signs or row.overhead.mostly_call_overhead) and text:
        text += FLAGGED
    is_unclear = row.is_unclear or row.overhead.mostly_call_overhead
    value = Bounded(row.median_s, row.low_s, row.high_s) if row.median_s else None
    ratio = (
        Bounded(row.speedup, row.speedup_low, row.speedup_high)
        if row.speedup and not row.is_baseline
        else None
    )
    return Point(
        row.case,
        row.axes,
        row.runtime,
        row.machine,
        value,
        ratio,
        text,
        row.status,
        is_unclear,
        signs,
        row.mixing.alone_s,
    )


def estimate_points(estimates: list[Estimate]) -> list[Point]:
    baselines = {(row.case, row.machine): row for row in estimates if row.is_baseline}
    return [_of_estimate(row, baselines.get((row.case, row.machine))) for row in estimates]


def change_point(change: Change, metric: Metric) -> Point:
    old = change.old_bytes if change.old_s is None else change.old_s
    new = change.new_bytes if change.new_s is None else change.new_s
    is_unclear = change.verdict == Verdict.INCONCLUSIVE
    if change.ratio:
        text = ratios.change_words(change.ratio, metric)
        if is_unclear:
            text = f"?{text}"
        text += row_notes.signs(row_notes.on_change(change))
    else:
        text = "not run" if change.was_not_run else change.verdict
    value = Bounded(new) if new else None
    ratio = Bounded(change.ratio, change.low, change.high) if change.ratio else None
    return Point(
        change.case,
        change.axes,
        change.runtime,
        change.machine,
        value,
        ratio,
        text,
        text,
        is_unclear,
        before=old,
    )


def _against(first: Point, point: Point) -> Point:
    """Give a point its speedup over `first`. The interval takes the worse end of each time's."""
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
    text = ratios.hedged(*ratio) + (FLAGGED if FLAGGED in first.signs + point.signs else "")
    if UNSTEADY in first.signs + point.signs:
        text += UNSTEADY
    return dataclasses.replace(point, ratio=ratio, text=text, is_unclear=is_unclear)


def scaling(points: list[Point]) -> list[Point]:
    """Return each runtime's speedup over itself on the fewest threads. The other axes become one, `case`."""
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
