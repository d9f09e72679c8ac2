"""A line for each case, for sweeps that make no grid: times on the left, ratios on the right."""

import itertools

from matplotlib.figure import Figure

from ... import units
from ...axes import case_name
from . import style
from .layout import free_axes
from .lines import no_ratio
from .points import Point
from .style import Sheet


def draw(points: list[Point], sheet: Sheet) -> Figure:
    cases = [list(group) for _, group in itertools.groupby(points, lambda point: point.axes)]
    runtimes = list(dict.fromkeys(point.runtime for point in points))
    step, free = len(runtimes) + 0.8, free_axes(points, [])
    alone = runtimes == [sheet.baseline]
    figure, panels = style.frame(
        sheet, 1, 1 if alone else 2, 0.9 + max(0.19 * step, 0.42) * len(cases), runtimes
    )
    names = []
    for case in cases:
        telling = {axis: value for axis, value in case[0].axes.items() if axis in free}
        names.append(
            style.safe(case_name(telling).removeprefix("name=").replace(",", ", ") * bool(telling), 72, 36)
        )
    for axes, side in zip(panels[0], ("value", "ratio"), strict=False):
        figures = style.extent(getattr(point, side) for point in points)
        figures += (
            [point.before for point in points if point.before]
            if side == "value"
            else [0.95, 1.05] * bool(figures)
        )
        if not figures:
            style.explain(axes, no_ratio(points, sheet) if side == "ratio" else "No times.")
            continue
        show = sheet.show if side == "value" else units.factor
        style.log_scale(axes, "x", figures, show)
        for index, case in enumerate(cases):
            axes.axhline(index * step - 0.9, color="#cccccc", linewidth=0.6)
            for point in case:
                y, look = index * step + runtimes.index(point.runtime), sheet.styles[point.runtime]
                text = point.text.replace("\n", ", ") if side == "ratio" else point.why
                if found := getattr(point, side):
                    hollow = side == "ratio" and point.unclear
                    axes.plot(
                        [found[1] or found[0], found[2] or found[0]],
                        [y, y],
                        color=look["color"],
                        linewidth=1.2,
                        alpha=0.6,
                    )
                    axes.plot(
                        found[0],
                        y,
                        markersize=5.5,
                        markerfacecolor="white" if hollow else look["color"],
                        **look,
                    )
                    text = text if side == "ratio" else show(found[0]) + point.mark
                if side == "value" and point.before:
                    axes.plot(point.before, y, marker="|", markersize=9, color=look["color"])
                axes.text(
                    1.015,
                    y,
                    text,
                    transform=axes.get_yaxis_transform(),
                    va="center",
                    size=8,
                    color=look["color"],
                )
        if side == "ratio":
            axes.axvline(
                1,
                color=sheet.styles[sheet.baseline]["color"] if sheet.baseline else style.GREY,
                linewidth=1,
                linestyle="--",
            )
        axes.set_yticks(
            [index * step + (len(runtimes) - 1) / 2 for index in range(len(cases))] * (side == "value"),
            names * (side == "value"),
        )
        axes.tick_params(axis="y", length=0)
        axes.set(
            ylim=(len(cases) * step - 0.9, -0.9),
            xlabel=style.safe(sheet.value_name if side == "value" else sheet.ratio_name, 80, 44),
        )
    return figure
