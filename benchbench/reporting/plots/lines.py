"""Times against one axis on the left, ratios on the right, a row of panels for each value of another."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...common.axes import is_number, label
from ...common.text import joined
from ..tables.layout import Layout, panel_rows, values
from ..tables.points import Panel, Point
from ..words.phrases import optional
from . import scales, style
from .style import Look, Sheet

Line = list[Point | None]  # one runtime's point at each place

_PANEL_INCHES, _AROUND_A_PANEL = 2.0, 0.9


@dataclass(frozen=True)
class Horizontal:
    """The horizontal axis. Numbers stand at their values, and anything else at even steps."""

    name: str | None
    values: list[object]

    @property
    def is_numeric(self) -> bool:
        return all(map(is_number, self.values))

    @property
    def places(self) -> list[float]:
        if self.is_numeric:
            return [float(value) for value in self.values if is_number(value)]
        return list(range(len(self.values)))

    @property
    def is_logarithmic(self) -> bool:
        """Tell whether the axis is logarithmic, as it is for positive numbers unless three or more are evenly
        spaced.
        """
        places = self.places
        if not self.is_numeric or len(places) < 2 or places[0] <= 0:
            return False
        steps = np.diff(places)
        return len(places) == 2 or bool(np.ptp(steps) > 1e-9 * steps.max())

    def lines(self, points: list[Point]) -> dict[str, Line]:
        """Return each runtime's points in the order of this axis, with None for one that is missing."""
        found: dict[str, dict[str, Point]] = defaultdict(dict)
        for point in points:
            found[point.runtime][label(point.at(self.name))] = point
        return {
            runtime: [by_value.get(label(value)) for value in self.values]
            for runtime, by_value in found.items()
        }

    def draw(self, axes: Axes) -> None:
        """Draw the axis and its ticks. A value that is too near the one before gets none."""
        places = self.places
        scaled = np.log(places) if self.is_logarithmic else np.array(places, float)
        width = float(np.ptp(scaled)) if len(places) > 1 else 1.0
        limits = np.array([scaled[0] - 0.09 * width, scaled[-1] + 0.09 * width])
        axes.set(
            xscale="log" if self.is_logarithmic else "linear",
            xlim=np.exp(limits) if self.is_logarithmic else limits,
            xlabel=optional(style.safe, self.name),
        )
        least_gap, shown = (0.12 if is_number(self.values[0]) else 0.06) * width, [0]
        for at in range(1, len(places)):
            if scaled[at] - scaled[shown[-1]] > least_gap:
                shown.append(at)
        labels = [scales.tick(self.values[at]) for at in shown]
        scales.label_ticks(axes.xaxis, [places[at] for at in shown], labels, room=44)


def _is_hollow(point: Point, side: Panel) -> bool:
    return point.is_unclear if side is Panel.RATIO else bool(point.signs)


def _curve(axes: Axes, xs: list[float], line: Line, side: Panel, look: Look) -> None:
    """Draw one runtime's line with its intervals. A missing point leaves a gap."""
    figures = [point.on(side) if point else None for point in line]
    middle, low, high = np.array([figure or (None, None, None) for figure in figures], float).T
    axes.vlines(xs, low, high, color=look["color"], alpha=0.55, linewidth=1)
    axes.plot(xs, middle, markersize=4.5 if len(xs) < 40 else 1.5, linewidth=1.4, **look)
    if hollow := [at for at, point in enumerate(line) if point and _is_hollow(point, side)]:
        axes.plot(
            np.take(xs, hollow), middle[hollow], linestyle="", markersize=4.5, markerfacecolor="white", **look
        )
    if side is Panel.VALUE and any(point.before for point in line if point):
        old = np.array([point.before if point else None for point in line], float)
        axes.plot(xs, old, linestyle=":", marker="_", linewidth=1.2, color=look["color"])


def _label_extremes(axes: Axes, xs: list[float], lines: dict[str, Line], sheet: Sheet) -> None:
    """Write the highest ratio above its point, and the lowest below its own, where no other point is."""
    found = [
        (point.ratio.middle, at, point)
        for line in lines.values()
        for at, point in enumerate(line)
        if point and point.ratio
    ]
    for side, extreme in ((1, max), (-1, min)):
        ratio, at, point = extreme(found, key=lambda item: item[0])
        if side * (ratio - 1) > 0 and not point.is_unclear:
            across, _ = (axes.transScale + axes.transLimits).transform((xs[at], ratio))
            axes.annotate(
                sheet.show_ratio(ratio),
                (xs[at], ratio),
                (0, 6 * side),
                textcoords="offset points",
                ha="left" if across < 0.5 else "right",
                va="bottom" if side > 0 else "top",
                color=sheet.ink(point.runtime),
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
                in_layout=False,
            )


def _panel(
    axes: Axes, points: list[Point], horizontal: Horizontal, side: Panel, sheet: Sheet, inches: float
) -> None:
    lines, xs, ends = horizontal.lines(points), horizontal.places, dict[str, tuple[float, float]]()
    for runtime, line in lines.items():
        _curve(axes, xs, line, side, sheet.looks[runtime])
        for x, point in zip(xs, line, strict=True):
            if point and (figure := point.on(side)):
                ends[runtime] = x, figure.middle
    horizontal.draw(axes)
    axes.set_ylabel(style.safe(sheet.name_of(side), 70, 28))
    figures = scales.extent(point.on(side) for point in points)
    if side is Panel.VALUE:
        scales.log_scale(axes, "y", figures + [point.before for point in points if point.before], sheet.show)
    else:
        axes.axhline(1, color=sheet.baseline_colour, linewidth=1, linestyle="--")
        scales.log_scale(axes, "y", [*figures, 0.95, 1.05], sheet.show_ratio, pad=0.18, is_ratio=True)
        _label_extremes(axes, xs, lines, sheet)
    style.label_ends(axes, ends, inches, sheet)


def draw(points: list[Point], layout: Layout, sheet: Sheet) -> Figure:
    rows, horizontal = panel_rows(points, layout), Horizontal(layout.x, values(points, layout.x))
    runtimes = len({point.runtime for point in points})
    inches = max(_PANEL_INCHES * (1.4 if len(rows) == 1 else 1), style.LINE_INCHES * runtimes)
    sizes = [len(sheet.sides(group)) for _, group in rows]
    figure, panels = style.frame(sheet, sizes, len(rows) * (inches + _AROUND_A_PANEL))
    for pair, (name, of_row) in zip(panels, rows, strict=True):
        for axes, side in zip(pair, sheet.sides(of_row), strict=True):
            _panel(axes, of_row, horizontal, side, sheet, 0.85 * inches)
        title = joined(": ", name, sheet.finding(of_row) if len(rows) > 1 else "")
        pair[0].set_title(style.safe(title, 250, 125), loc="left")
    return figure
