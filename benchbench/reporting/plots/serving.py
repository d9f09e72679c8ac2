"""Throughput against p95 latency, and against CPU time: a point for each way to run one piece of work."""

import dataclasses
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...analysis.estimates import Estimate
from ...common import units
from .. import serving
from . import scales, style
from .points import Bounded
from .style import Sheet

_HOPELESS = 3  # a dropped point that is so far below the rest would only stretch the scale
_NAME_WIDTH, _NAME_HEIGHT, _MARK_WIDTH = 0.1, 0.036, 0.02  # of a panel
_KEY = "Bars are 95% intervals · 2t 1c is two threads and one caller"


class Box(NamedTuple):
    """A mark or a name, in shares of a panel."""

    left: float
    middle: float  # of its height
    width: float

    def touches(self, other: "Box") -> bool:
        is_level = abs(self.middle - other.middle) < _NAME_HEIGHT
        return is_level and self.left <= other.left + other.width and other.left <= self.left + self.width


def _point(axes: Axes, e: Estimate, x: Bounded, sheet: Sheet, is_hollow: bool) -> None:
    assert e.calls_per_s
    y, look = Bounded(e.calls_per_s, e.calls_per_s_low, e.calls_per_s_high), sheet.looks[e.runtime]
    if not is_hollow:
        axes.plot(x.ends, [y.middle] * 2, color=look["color"], linewidth=1, alpha=0.5)
        axes.plot([x.middle] * 2, y.ends, color=look["color"], linewidth=1, alpha=0.5)
    axes.plot(
        x.middle, y.middle, markersize=6, markerfacecolor="white" if is_hollow else look["color"], **look
    )


def _name_points(axes: Axes, points: list[tuple[Estimate, float]], sheet: Sheet) -> None:
    """Each name stands to the right of its point, or is moved down until it is free, and has a line to it."""
    to_panel = axes.transScale + axes.transLimits
    rated = [(e, x, e.calls_per_s) for e, x in points if e.calls_per_s]
    rated.sort(key=lambda point: point[2], reverse=True)
    marks = [
        Box(left, middle, _MARK_WIDTH) for left, middle in (to_panel.transform((x, y)) for _, x, y in rated)
    ]
    taken = list(marks)
    for (e, x, y), mark in zip(rated, marks, strict=True):
        name = Box(mark.left + 0.04, mark.middle + 0.03, _NAME_WIDTH)
        while any(name.touches(other) for other in taken):
            name = name._replace(middle=name.middle - _NAME_HEIGHT / 4)
        taken.append(name)
        colour = sheet.looks[e.runtime]["color"]
        line = {"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkA": 0, "relpos": (0, 0.5)}
        axes.annotate(
            f"{e.threads}t {e.callers}c",
            (x, y),
            (name.left, name.middle),
            textcoords="axes fraction",
            arrowprops=line,
            size=7.5,
            color=colour,
            va="center",
            in_layout=False,
        )


def draw(estimates: list[Estimate], dropped: list[Estimate], bound_s: float | None, sheet: Sheet) -> Figure:
    """`dropped` were measured only briefly."""
    least = min(e.calls_per_s for e in estimates if e.calls_per_s) / _HOPELESS
    shown = [e for e in [*dropped, *estimates] if e.calls_per_s and e.calls_per_s >= least]
    key = f"{_KEY} · a hollow point was dropped after a short trial" if dropped else _KEY
    sheet = dataclasses.replace(sheet, caption=[key, *sheet.caption])
    figure, (panels,) = style.frame(sheet, 1, 2, 4.2, dict.fromkeys(e.runtime for e in shown))
    p95s: list[Bounded | None] = [Bounded(e.p95_or_slowest_s, e.p95_low_s, e.p95_high_s) for e in shown]
    cpus = [Bounded(e.cpu_s, e.cpu_low_s, e.cpu_high_s) if e.cpu_s else None for e in shown]
    for axes, figures, name in zip(panels, (p95s, cpus), ("p95 latency", "CPU time per call"), strict=True):
        for e, x in zip(shown, figures, strict=True):
            if x:
                _point(axes, e, x, sheet, is_hollow=any(e is one for one in dropped))
        extent = scales.extent(figures) + ([bound_s] if bound_s and figures is p95s else [])
        if extent:
            room_for_names = max(extent) * (max(extent) / min(extent)) ** _NAME_WIDTH
            scales.log_scale(axes, "x", [*extent, room_for_names], units.seconds)
        scales.log_scale(axes, "y", [e.calls_per_s for e in shown if e.calls_per_s], serving.rate)
        _name_points(axes, [(e, x.middle) for e, x in zip(shown, figures, strict=True) if x], sheet)
        axes.set(xlabel=name, ylabel="calls finished")
    if bound_s:
        panels[0].axvline(bound_s, color=style.GREY, linestyle="--", linewidth=1)
        panels[0].set_title(f"The dashed line is the bound, {units.seconds(bound_s)}", loc="left")
    return figure
