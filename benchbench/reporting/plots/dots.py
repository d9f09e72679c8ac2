"""A line for each case, for sweeps that make no grid: times on the left, ratios on the right."""

import itertools

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...common.axes import case_name
from . import scales, style
from .layout import free_axes
from .lines import why_no_ratio
from .points import Point, Side
from .style import Sheet

_FEW_RUNTIMES = 3
_GAP = 0.8  # between two cases, where each runtime takes 1


def _case_names(cases: list[list[Point]]) -> list[str]:
    """By the axes that tell them apart."""
    free, names = free_axes([point for case in cases for point in case], []), []
    for case in cases:
        telling = {axis: value for axis, value in case[0].axes.items() if axis in free}
        name = case_name(telling).removeprefix("name=").replace(",", ", ") if telling else ""
        names.append(style.safe(name, 72, 36))
    return names


def _dot(axes: Axes, y: float, point: Point, side: Side, sheet: Sheet) -> None:
    """With its interval, and its figure in the margin."""
    look, figure = sheet.looks[point.runtime], point.on(side)
    if figure:
        face = "white" if side is Side.RATIO and point.is_unclear else look["color"]
        axes.plot(figure.ends, [y, y], color=look["color"], linewidth=1.2, alpha=0.6)
        axes.plot(figure.middle, y, markersize=5.5, markerfacecolor=face, **look)
    if side is Side.RATIO:
        text = point.text.replace("\n", ", ")
    else:
        text = sheet.show(figure.middle) + point.signs if figure else point.why
        if point.before:
            axes.plot(point.before, y, marker="|", markersize=9, color=look["color"])
    axes.text(1.015, y, text, transform=axes.get_yaxis_transform(), va="center", size=8, color=look["color"])


def _label_rows(axes: Axes, cases: list[list[Point]], runtimes: list[str]) -> None:
    """Colours alone tell only a few runtimes apart. Among more, each row has its runtime's name."""
    step, names = len(runtimes) + _GAP, _case_names(cases)
    middles = [index * step + (len(runtimes) - 1) / 2 for index in range(len(cases))]
    if len(runtimes) <= _FEW_RUNTIMES:
        axes.set_yticks(middles, names)
        return
    rows = [index * step + at for index in range(len(cases)) for at in range(len(runtimes))]
    labels = [style.safe(runtime, 30) for runtime in runtimes]
    axes.set_yticks(rows, labels * len(cases), size=8)
    outer = axes.secondary_yaxis("left")
    outer.set_yticks(middles, names)
    outer.tick_params(length=0, pad=14 + 5 * max(map(len, labels)))


def _panel(axes: Axes, cases: list[list[Point]], runtimes: list[str], side: Side, sheet: Sheet) -> None:
    points, step = [point for case in cases for point in case], len(runtimes) + _GAP
    figures = scales.extent(point.on(side) for point in points)
    if side is Side.VALUE:
        figures += [point.before for point in points if point.before]
    if not figures:
        style.explain(axes, why_no_ratio(points, sheet) if side is Side.RATIO else "No times.")
        return
    if side is Side.VALUE:
        scales.log_scale(axes, "x", figures, sheet.show)
    else:
        scales.log_scale(axes, "x", [*figures, 0.95, 1.05], sheet.show_ratio, is_ratio=True)
    for index, case in enumerate(cases):
        axes.axhline(index * step - 0.9, color="#cccccc", linewidth=0.6)
        for point in case:
            _dot(axes, index * step + runtimes.index(point.runtime), point, side, sheet)
    if side is Side.VALUE:
        _label_rows(axes, cases, runtimes)
    else:
        axes.axvline(1, color=sheet.baseline_colour, linewidth=1, linestyle="--")
        axes.set_yticks([], [])
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(len(cases) * step - 0.9, -0.9), xlabel=style.safe(sheet.name_of(side), 80, 44))


def draw(points: list[Point], sheet: Sheet) -> Figure:
    cases = [list(group) for _, group in itertools.groupby(points, lambda point: point.axes)]
    runtimes = list(dict.fromkeys(point.runtime for point in points))
    sides = sheet.sides(points)
    inches = 0.9 + max(0.19 * (len(runtimes) + _GAP), 0.42) * len(cases)
    figure, (row,) = style.frame(
        sheet, 1, len(sides), inches, runtimes if len(runtimes) <= _FEW_RUNTIMES else ()
    )
    for axes, side in zip(row, sides, strict=True):
        _panel(axes, cases, runtimes, side, sheet)
    return figure
