"""Throughput against p95 latency, and against CPU time: a point for each way to run one piece of work."""

import dataclasses

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ... import units
from ...stats.estimates import Estimate
from .. import serving
from . import scales, style
from .points import Bounded
from .style import Sheet

_KEY = "Bars are 95% intervals · 2t 1c is two threads and one caller"


def _point(axes: Axes, e: Estimate, x: Bounded, sheet: Sheet, is_hollow: bool) -> None:
    assert e.calls_per_s
    y, look = Bounded(e.calls_per_s, e.calls_per_s_low, e.calls_per_s_high), sheet.looks[e.runtime]
    if not is_hollow:
        axes.plot(x.ends, [y.middle] * 2, color=look["color"], linewidth=1, alpha=0.5)
        axes.plot([x.middle] * 2, y.ends, color=look["color"], linewidth=1, alpha=0.5)
    axes.plot(
        x.middle, y.middle, markersize=6, markerfacecolor="white" if is_hollow else look["color"], **look
    )
    offset = (5, 4 - 9 * (list(sheet.looks).index(e.runtime) % 3))  # equal points keep their names apart
    name = f"{e.threads}t {e.callers}c"
    axes.annotate(
        name, (x.middle, y.middle), offset, textcoords="offset points", size=7.5, color=look["color"]
    )


def draw(estimates: list[Estimate], dropped: list[Estimate], bound_s: float | None, sheet: Sheet) -> Figure:
    """`dropped` were measured only briefly."""
    shown = [e for e in [*dropped, *estimates] if e.calls_per_s]
    key = f"{_KEY} · a hollow point was dropped after a short trial" if dropped else _KEY
    sheet = dataclasses.replace(sheet, footer=[key, *sheet.footer])
    figure, (panels,) = style.frame(sheet, 1, 2, 4.2, dict.fromkeys(e.runtime for e in shown))
    p95s: list[Bounded | None] = [Bounded(e.p95_or_slowest_s, e.p95_low_s, e.p95_high_s) for e in shown]
    cpus = [Bounded(e.cpu_s, e.cpu_low_s, e.cpu_high_s) if e.cpu_s else None for e in shown]
    for axes, figures, name in zip(panels, (p95s, cpus), ("p95 latency", "CPU time per call"), strict=True):
        for e, x in zip(shown, figures, strict=True):
            if x:
                _point(axes, e, x, sheet, is_hollow=any(e is one for one in dropped))
        extent = scales.extent(figures) + ([bound_s] if bound_s and figures is p95s else [])
        if extent:
            scales.log_scale(axes, "x", extent, units.seconds)
        scales.log_scale(axes, "y", [e.calls_per_s for e in shown if e.calls_per_s], serving.rate)
        axes.set(xlabel=name, ylabel="calls finished")
    if bound_s:
        panels[0].axvline(bound_s, color=style.GREY, linestyle="--", linewidth=1)
        panels[0].set_title(f"The dashed line is the bound, {units.seconds(bound_s)}", loc="left")
    return figure
