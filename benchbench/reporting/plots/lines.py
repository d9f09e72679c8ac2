"""Times against one axis on the left, ratios on the right, a row of panels for each value of another."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...common.axes import label
from ..phrases import optional
from ..row_notes import FLAGGED, UNSTEADY
from . import scales, style
from .annotation import annotate
from .layout import Layout, having, is_number, values
from .points import Point, Side
from .style import Look, Sheet

Line = list[Point | None]  # one runtime's point at each place

_ROW_INCHES = 2.7
_MOST_ANNOTATED = 9  # places along the axis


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
        """For positive numbers, unless three or more are evenly spaced."""
        places = self.places
        if not self.is_numeric or len(places) < 2 or places[0] <= 0:
            return False
        steps = np.diff(places)
        return len(places) == 2 or bool(np.ptp(steps) > 1e-9 * steps.max())

    def lines(self, points: list[Point]) -> dict[str, Line]:
        """By runtime."""
        found: dict[str, dict[str, Point]] = defaultdict(dict)
        for point in points:
            found[point.runtime][label(point.at(self.name))] = point
        return {runtime: [own.get(label(value)) for value in self.values] for runtime, own in found.items()}

    def draw(self, axes: Axes) -> None:
        """A value that is too near the one before gets no tick."""
        places = self.places
        scaled = np.log(places) if self.is_logarithmic else np.array(places, float)
        width = float(np.ptp(scaled)) if len(places) > 1 else 1.0
        limits = np.array([scaled[0] - 0.09 * width, scaled[-1] + 0.09 * width])
        axes.set(
            xscale="log" if self.is_logarithmic else "linear",
            xlim=np.exp(limits) if self.is_logarithmic else limits,
            xlabel=optional(style.safe, self.name),
        )
        least_gap, shown = (0.09 if is_number(self.values[0]) else 0.04) * width, [0]
        for at in range(1, len(places)):
            if scaled[at] - scaled[shown[-1]] > least_gap:
                shown.append(at)
        labels = [scales.tick(self.values[at]) for at in shown]
        scales.label_ticks(axes.xaxis, [places[at] for at in shown], labels)


def _is_hollow(point: Point, side: Side) -> bool:
    return point.is_unclear if side is Side.RATIO else UNSTEADY in point.signs or FLAGGED in point.signs


def _curve(axes: Axes, xs: list[float], line: Line, side: Side, look: Look) -> None:
    """A missing point leaves a gap."""
    figures = [point.on(side) if point else None for point in line]
    middle, low, high = np.array([figure or (None, None, None) for figure in figures], float).T
    axes.vlines(xs, low, high, color=look["color"], alpha=0.55, linewidth=1)
    axes.plot(xs, middle, markersize=4.5 if len(xs) < 40 else 1.5, linewidth=1.4, **look)
    if hollow := [at for at, point in enumerate(line) if point and _is_hollow(point, side)]:
        axes.plot(
            np.take(xs, hollow), middle[hollow], linestyle="", markersize=4.5, markerfacecolor="white", **look
        )
    if side is Side.VALUE and any(point.before for point in line if point):
        old = np.array([point.before if point else None for point in line], float)
        axes.plot(xs, old, linestyle=":", marker="_", linewidth=1.2, color=look["color"])


def why_no_ratio(points: list[Point], sheet: Sheet) -> str:
    """For a panel that has none at all."""
    of_baseline = [point for point in points if point.runtime == sheet.baseline]
    if of_baseline and not any(point.value for point in of_baseline):
        failures = ", ".join(sorted({point.why for point in of_baseline}))
        return f"No ratios: the baseline, {sheet.baseline}, has no time here ({failures})."
    others = dict.fromkeys(
        f"{point.runtime}: {point.text or point.why}" for point in points if point.runtime != sheet.baseline
    )
    return f"Nothing to set against {sheet.baseline or 'anything'}. {'; '.join(others)}"


def _finish_ratios(
    axes: Axes, lines: list[Line], xs: list[float], figures: list[float], sheet: Sheet
) -> None:
    axes.axhline(1, color=sheet.baseline_colour, linewidth=1, linestyle="--")
    limits = scales.log_scale(axes, "y", [*figures, 0.95, 1.05], sheet.show_ratio, pad=0.25, is_ratio=True)
    columns = [[point for point in column if point] for column in zip(*lines, strict=True)]
    for at in range(0, len(xs), math.ceil(len(xs) / _MOST_ANNOTATED)):
        beside = [point for column in columns[max(0, at - 1) : at + 2] for point in column]
        annotate(axes, xs[at], columns[at], beside, limits, sheet)


def _panel(
    axes: Axes, points: list[Point], horizontal: Horizontal, side: Side, sheet: Sheet, all_times: list[float]
) -> None:
    figures = scales.extent(point.on(side) for point in points)
    if not figures:
        reasons = "; ".join(dict.fromkeys(f"{point.runtime}: {point.why}" for point in points))
        style.explain(axes, why_no_ratio(points, sheet) if side is Side.RATIO else f"No times. {reasons}")
        return
    lines = horizontal.lines(points)
    for runtime, line in lines.items():
        _curve(axes, horizontal.places, line, side, sheet.looks[runtime])
    horizontal.draw(axes)
    axes.set_ylabel(style.safe(sheet.name_of(side), 70, 32))
    if side is Side.VALUE:
        scales.log_scale(axes, "y", all_times, sheet.show)
    else:
        _finish_ratios(axes, list(lines.values()), horizontal.places, figures, sheet)


def draw(points: list[Point], layout: Layout, sheet: Sheet) -> Figure:
    rows, horizontal = values(points, layout.rows), Horizontal(layout.x, values(points, layout.x))
    sides = sheet.sides(points)
    timed = dict.fromkeys(point.runtime for point in points if point.value or point.before)
    figure, panels = style.frame(sheet, len(rows), len(sides), _ROW_INCHES * max(1.3, len(rows)), timed)
    all_times = [point.value.middle for point in points if point.value]
    all_times += [point.before for point in points if point.before]
    for pair, row in zip(panels, rows, strict=True):
        for axes, side in zip(pair, sides, strict=True):
            _panel(axes, having(points, layout.rows, row), horizontal, side, sheet, all_times)
            if layout.rows and row != "default":
                title = row if layout.rows == "case" else f"{layout.rows} = {label(row)}"
                axes.set_title(style.safe(title, 56), loc="left")
    return figure
