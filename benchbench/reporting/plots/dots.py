"""Draws a line for each case and runtime, for sweeps that make no grid: times on the left, ratios on the
right.
"""

import itertools

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...common.axes import case_name
from ..tables.layout import free_axes
from ..tables.points import Bounded, Panel, Point
from . import scales, style
from .style import Sheet

ROW_INCHES = 0.2


def _case_names(cases: list[list[Point]]) -> list[str]:
    """Name each case by the axes that tell it from the others."""
    free = free_axes([point for case in cases for point in case], [])
    telling = [{axis: value for axis, value in case[0].axes.items() if axis in free} for case in cases]
    return [case_name(axes).removeprefix("name=").replace(",", ", ") if axes else "" for axes in telling]


def dot(
    axes: Axes, y: float, figure: Bounded | None, text: str, runtime: str, is_hollow: bool, sheet: Sheet
) -> None:
    """Draw one figure as a dot with its interval, and its text in the margin."""
    look = sheet.looks[runtime]
    if figure:
        axes.plot(figure.ends, [y, y], color=look["color"], linewidth=1.2, alpha=0.6)
        axes.plot(figure.middle, y, markersize=5.5, markerfacecolor="white" if is_hollow else None, **look)
    axes.text(
        1.015, y, text, transform=axes.get_yaxis_transform(), va="center", size=8, color=sheet.ink(runtime)
    )


def _panel(axes: Axes, rows: dict[int, Point], side: Panel, sheet: Sheet) -> None:
    figures = scales.extent(point.on(side) for point in rows.values())
    if side is Panel.VALUE:
        scales.log_scale(axes, "x", figures + [p.before for p in rows.values() if p.before], sheet.show)
    else:
        scales.log_scale(axes, "x", [*figures, 0.95, 1.05], sheet.show_ratio, is_ratio=True)
        axes.axvline(1, color=sheet.baseline_colour, linewidth=1, linestyle="--")
    for y, point in rows.items():
        text = point.text.replace("\n", ", ")
        if side is Panel.VALUE:
            text = sheet.show(point.value.middle) + point.signs if point.value else point.why
            axes.plot(
                point.before or [], [y] * bool(point.before), marker="|", color=sheet.ink(point.runtime)
            )
        dot(axes, y, point.on(side), text, point.runtime, side is Panel.RATIO and point.is_unclear, sheet)
    axes.set(ylim=(max(rows) + 0.7, -0.7), yticks=[], xlabel=style.safe(sheet.name_of(side), 80, 40))
    axes.tick_params(axis="y", length=0)


def draw(points: list[Point], sheet: Sheet) -> Figure:
    """Draw a line for each runtime of each case, under the case's name if it has one."""
    cases = [list(group) for _, group in itertools.groupby(points, lambda point: point.axes)]
    rows, names, lines = dict[int, Point](), dict[int, str](), itertools.count()
    for name, case in zip(_case_names(cases), cases, strict=True):
        if name:
            names[next(lines)] = name
        rows |= {next(lines): point for point in case}
    sides = sheet.sides(points)
    figure, (panels,) = style.frame(sheet, [len(sides)], 1 + ROW_INCHES * next(lines))
    for axes, side in zip(panels, sides, strict=True):
        _panel(axes, rows, side, sheet)
    left, white = panels[0], {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
    left.set_yticks(list(rows), [style.safe(point.runtime, 30) for point in rows.values()], size=8.5)
    for y, name in names.items():
        place = left.get_yaxis_transform()
        left.text(0.01, y, style.safe(name, 56), transform=place, va="center", bbox=white, in_layout=False)
    return figure
