"""Times against one axis on the left, ratios on the right, a row of panels for each value of another."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ... import units
from ...axes import label
from . import style
from .layout import Layout, having, is_number, values
from .points import Point
from .style import Sheet

_ROW_INCHES = 2.7
_LINE_SHARE = 0.068  # of a panel's height, for one line of annotation
_LABEL_REACH = 0.28  # of the way to the next place, on each side
_MOST_ANNOTATED = 9  # places along the axis


def _places(xs: list[Any]) -> tuple[dict[str, float], bool]:
    """Where each value goes, and whether on a logarithmic scale."""
    numeric = all(map(is_number, xs))
    steps = np.diff(xs) if numeric else np.zeros(1)
    logarithmic = bool(
        numeric and xs[0] > 0 and len(xs) > 1 and (len(xs) == 2 or np.ptp(steps) > 1e-9 * steps.max())
    )
    return {label(x): float(x) if numeric else at for at, x in enumerate(xs)}, logarithmic


def _horizontal(axes: Axes, name: str, xs: list[Any]) -> None:
    places, logarithmic = _places(xs)
    scaled = np.log(list(places.values())) if logarithmic else np.array(list(places.values()), float)
    width = float(np.ptp(scaled)) or 1.0
    limits = np.array([scaled[0] - 0.09 * width, scaled[-1] + 0.09 * width])
    axes.set(
        xscale="log" if logarithmic else "linear",
        xlim=np.exp(limits) if logarithmic else limits,
        xlabel=style.safe(name),
    )
    shown = [0]
    for at in range(1, len(xs)):
        shown += [at] * bool(scaled[at] - scaled[shown[-1]] > (0.09 if is_number(xs[0]) else 0.04) * width)
    style.label_ticks(
        axes.xaxis, [places[label(xs[at])] for at in shown], [style.tick(xs[at]) for at in shown]
    )


def _curve(axes: Axes, xs: list[float], points: list[Point | None], side: str, look: dict[str, Any]) -> None:
    """A missing point leaves a gap. An unclear ratio, or a doubtful time, is hollow."""
    figures = [getattr(point, side, None) or (None, None, None) for point in points]
    middle, low, high = np.array(figures, float).T
    axes.vlines(xs, low, high, color=look["color"], alpha=0.55, linewidth=1)
    axes.plot(xs, middle, markersize=4.5 if len(xs) < 40 else 1.5, linewidth=1.4, **look)
    hollow = [
        at
        for at, point in enumerate(points)
        if point and (point.unclear if side == "ratio" else "*" in point.mark)
    ]
    if hollow:
        axes.plot(
            np.take(xs, hollow), middle[hollow], linestyle="", markersize=4.5, markerfacecolor="white", **look
        )


def _annotate(
    axes: Axes, x: float, points: list[Point], beside: list[Point], limits: tuple[float, float], sheet: Sheet
) -> None:
    """Each label goes to the nearest place that no marker, line or other label has.

    `beside` are the points at the next place on either side, to which the lines lead.
    """

    def height_of(ratio: float) -> float:
        return math.log(ratio / limits[0]) / math.log(limits[1] / limits[0])

    heights = {point.runtime: height_of(point.ratio[0]) for point in points if point.ratio}
    taken = [(height_of(1), 0.0), *((height, 0.02) for height in heights.values())]
    for other in beside:
        if other.ratio and other.runtime in heights:
            rise = _LABEL_REACH * (height_of(other.ratio[0]) - heights[other.runtime])
            taken.append((heights[other.runtime] + rise / 2, abs(rise) / 2))
    for point in sorted((p for p in points if p.ratio and p.text), key=lambda p: -heights[p.runtime]):
        own, half = heights[point.runtime], _LINE_SHARE / 2 * (1 + point.text.count("\n"))
        choices = (own + sign * (half + 0.025 + 0.01 * step) for step in range(90) for sign in (1, -1))
        free = (
            y
            for y in choices
            if half <= y <= 1 - half and all(abs(y - other) >= half + size for other, size in taken)
        )
        if (height := next(free, None)) is not None:
            taken.append((height, half))
            backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.4}
            axes.text(
                x,
                height,
                point.text,
                transform=axes.get_xaxis_transform(),
                ha="center",
                va="center",
                size=7.5,
                color=sheet.styles[point.runtime]["color"],
                bbox=backing,
                in_layout=False,
            )


def no_ratio(points: list[Point], sheet: Sheet) -> str:
    """Why a panel has no ratio at all."""
    failures = {point.why for point in points if point.runtime == sheet.baseline and not point.value}
    if failures and not any(point.value for point in points if point.runtime == sheet.baseline):
        return (
            f"No speedup: the baseline, {sheet.baseline}, has no time here ({', '.join(sorted(failures))})."
        )
    others = dict.fromkeys(f"{p.runtime}: {p.text or p.why}" for p in points if p.runtime != sheet.baseline)
    return f"Nothing to set against {sheet.baseline or 'anything'}. {'; '.join(others)}"


def _row(
    panels: np.ndarray, points: list[Point], layout: Layout, xs: list[Any], sheet: Sheet, scale: list[float]
) -> None:
    places = _places(xs)[0]
    by_runtime: dict[str, dict[str, Point]] = defaultdict(dict)
    for point in points:
        by_runtime[point.runtime][label(point.axes[layout.x or ""])] = point
    for axes, side in zip(panels, ("value", "ratio"), strict=False):
        figures = style.extent(getattr(point, side) for point in points)
        if not figures:
            reasons = "; ".join(dict.fromkeys(f"{point.runtime}: {point.why}" for point in points))
            style.explain(axes, no_ratio(points, sheet) if side == "ratio" else f"No times. {reasons}")
            continue
        for runtime, own in by_runtime.items():
            line = [own.get(x) for x in places]
            _curve(axes, list(places.values()), line, side, sheet.styles[runtime])
            if side == "value" and any(point.before for point in own.values()):
                old = np.array([point and point.before for point in line], float)
                axes.plot(
                    list(places.values()),
                    old,
                    linestyle=":",
                    marker="_",
                    linewidth=1.2,
                    color=sheet.styles[runtime]["color"],
                )
        _horizontal(axes, layout.x or "", xs)
        axes.set_ylabel(style.safe(sheet.value_name if side == "value" else sheet.ratio_name, 70, 32))
        if side == "value":
            style.log_scale(axes, "y", scale, sheet.show)
            continue
        axes.axhline(
            1,
            color=sheet.styles[sheet.baseline]["color"] if sheet.baseline else style.GREY,
            linewidth=1,
            linestyle="--",
        )
        limits = style.log_scale(axes, "y", [*figures, 0.95, 1.05], units.factor, pad=0.2)
        columns = [[own[x] for own in by_runtime.values() if x in own] for x in places]
        for at, x in list(enumerate(places.values()))[:: math.ceil(len(places) / _MOST_ANNOTATED)]:
            beside = [point for column in columns[max(0, at - 1) : at + 2] for point in column]
            _annotate(axes, x, columns[at], beside, limits, sheet)


def draw(points: list[Point], layout: Layout, sheet: Sheet) -> Figure:
    rows, xs = values(points, layout.rows), values(points, layout.x)
    alone = all(point.runtime == sheet.baseline for point in points)
    timed = dict.fromkeys(point.runtime for point in points if point.value or point.before)
    figure, panels = style.frame(
        sheet, len(rows), 1 if alone else 2, _ROW_INCHES * max(1.3, len(rows)), timed
    )
    scale = [time for point in points for time in (point.value and point.value[0], point.before) if time]
    for pair, row in zip(panels, rows, strict=True):
        _row(pair, having(points, layout.rows, row), layout, xs, sheet, scale)
        for axes in pair if layout.rows and row != "default" else ():
            axes.set_title(
                style.safe(row if layout.rows == "case" else f"{layout.rows} = {label(row)}", 56), loc="left"
            )
    return figure
