"""What a plot shows, whether it comes from estimates or from a comparison."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ... import units
from ...axes import case_name
from ...stats.estimates import Estimate
from ...stats.verdicts import Change
from .. import phrases

Figure3 = tuple[float, float | None, float | None]  # a figure with the ends of its interval


@dataclass(frozen=True)
class Point:
    axes: dict[str, Any]
    runtime: str
    machine: str
    value: Figure3 | None  # on the left: a time
    ratio: Figure3 | None  # on the right: a speedup, or new over old
    text: str  # the ratio in words, or why there is none
    why: str = ""  # why there is no value
    unclear: bool = False
    mark: str = ""  # follows the value
    before: float | None = None  # in a comparison, the old value


def _is_doubtful(estimate: Estimate) -> bool:
    return estimate.is_busier_than_its_sweep or estimate.is_uneven or estimate.settled is False


def of_estimates(estimates: list[Estimate]) -> list[Point]:
    baselines = {(e.case, e.machine): e for e in estimates if e.is_baseline}
    points = []
    for e in estimates:
        baseline = baselines.get((e.case, e.machine))
        text = phrases.speedup(e) or (f"baseline {baseline.status}" if e.median_s and baseline else e.status)
        wrong = e.status == "mismatch" and e.median_s
        points.append(
            Point(
                e.axes,
                e.runtime,
                e.machine,
                (e.median_s, e.low_s, e.high_s) if e.median_s else None,
                (e.speedup, e.speedup_low, e.speedup_high) if e.speedup and not e.is_baseline else None,
                f"{text}\n{phrases.wrongness(e)}" if wrong else text,
                e.status,
                e.is_unclear,
                "†" * bool(wrong) + "*" * _is_doubtful(e),
            )
        )
    return points


def of_changes(changes: list[Change]) -> list[Point]:
    points = []
    for c in changes:
        new, unclear = c.new_s or c.new_bytes, c.verdict == "inconclusive"
        text = (
            "?" * unclear + units.factor(c.ratio)
            if c.ratio
            else "not run"
            if c.verdict == "same" and not new
            else c.verdict
        )
        value, ratio = (new, None, None) if new else None, (c.ratio, c.low, c.high) if c.ratio else None
        points.append(
            Point(
                c.axes, c.runtime, c.machine, value, ratio, text, text, unclear, before=c.old_s or c.old_bytes
            )
        )
    return points


def scaling(points: list[Point]) -> list[Point]:
    """Each runtime's speedup over itself on the fewest threads. The other axes become one, `case`."""
    groups: dict[tuple[str, str], list[Point]] = defaultdict(list)
    for point in points:
        rest = {name: value for name, value in point.axes.items() if name != "threads"}
        groups[case_name(rest), point.runtime].append(point)
    scaled = []
    for (case, _), group in groups.items():
        first = min(group, key=lambda point: point.axes["threads"])
        for point in group:
            ratio: Figure3 | None = None
            if first.value and point.value and point.machine == first.machine:
                (one, one_low, one_high), (many, low, high) = first.value, point.value
                ratio = one / many, None, None
                if point is not first and one_low and one_high and low and high:
                    ratio = one / many, one_low / high, one_high / low
            unclear = bool(ratio and point is not first and (ratio[1] or 0) <= 1 <= (ratio[2] or 1))
            text = (
                ""
                if point is first
                else phrases.UNCLEAR * unclear + units.factor(ratio[0])
                if ratio
                else point.why
            )
            text += "*" * bool(ratio and text and "*" in first.mark + point.mark)
            axes = {"case": case, "threads": point.axes["threads"]}
            scaled.append(dataclasses.replace(point, axes=axes, ratio=ratio, text=text, unclear=unclear))
    return scaled
