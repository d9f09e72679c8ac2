"""One runtime over two axes: times on the left, ratios on the right, a row for each value of a third."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ... import units
from ...axes import label
from . import style
from .layout import Layout, having, values
from .points import Point
from .style import Sheet

_EMPTY = (0.93, 0.93, 0.93, 1.0)


def scales(points: list[Point], sheet: Sheet) -> tuple[ScalarMappable, ScalarMappable]:
    """For times and for ratios. They are made once for all the figures of a scenario."""
    times = [point.value[0] for point in points if point.value] or [1.0]
    reach = max([1.25, *(math.exp(abs(math.log(point.ratio[0]))) for point in points if point.ratio)])
    diverging = colormaps["RdBu" if sheet.higher_is_better else "RdBu_r"]
    return (
        ScalarMappable(LogNorm(min(times) / 1.05, max(times) * 1.05), colormaps["viridis"]),
        ScalarMappable(LogNorm(1 / reach, reach), diverging),
    )


def ink(background: Any) -> str:
    """Black or white, whichever has the higher contrast."""
    luminance = np.dot(np.array(background[:3]) ** 2.2, (0.2126, 0.7152, 0.0722))
    return "black" if luminance > 0.179 else "white"


def _panel(
    axes: Axes,
    points: list[Point],
    grid: tuple[list[Any], list[Any]],
    layout: Layout,
    side: str,
    scale: ScalarMappable,
    sheet: Sheet,
) -> None:
    xs, ys = grid
    cells = {(label(p.axes.get(layout.x or "")), label(p.axes.get(layout.y or ""))): p for p in points}
    colours = np.full((len(ys), len(xs), 4), _EMPTY)
    room = 54 // len(xs)  # characters across a cell
    for row, y in enumerate(ys):
        for column, x in enumerate(xs):
            point = cells.get((label(x), label(y)))
            figure = getattr(point, side, None)
            text = "not run" if point is None else point.text if side == "ratio" else point.why
            if point and figure:
                colours[row, column] = scale.cmap(scale.norm(figure[0]))
                text = text if side == "ratio" else sheet.show(figure[0]) + point.mark
            text = "\n".join(
                textwrap.fill(line, max(room + 2, 8), break_long_words=False) for line in text.split("\n")
            )
            size = min(8.5, 8.5 * room / max(map(len, text.split("\n"))))
            italic = "italic" if side == "ratio" and point and point.unclear else "normal"
            axes.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                size=size,
                style=italic,
                color=ink(colours[row, column]),
                in_layout=False,
            )
    axes.pcolormesh(
        np.arange(len(xs) + 1) - 0.5, np.arange(len(ys) + 1) - 0.5, colours, edgecolors="white", linewidth=0.6
    )
    style.label_ticks(axes.xaxis, range(len(xs)), [style.tick(x) for x in xs])
    axes.set_yticks(range(len(ys)), ["" if y is None else style.tick(y) for y in ys])
    axes.set(xlabel=style.safe(layout.x or ""), ylabel=style.safe(layout.y or "", 24))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw(
    points: list[Point], layout: Layout, sheet: Sheet, shared: tuple[ScalarMappable, ScalarMappable]
) -> Figure:
    rows, grid = values(points, layout.rows), (values(points, layout.x), values(points, layout.y))
    sides = ("value",) if points[0].runtime == sheet.baseline else ("value", "ratio")
    slanted = 0.045 * max(len(style.tick(x)) for x in grid[0])
    figure, panels = style.frame(
        sheet, len(rows), len(sides), len(rows) * (0.65 + slanted + 0.36 * len(grid[1])) + 0.8
    )
    for column, side in enumerate(sides):
        for axes, row in zip(panels[:, column], rows, strict=True):
            _panel(axes, having(points, layout.rows, row), grid, layout, side, shared[column], sheet)
            if layout.rows:
                axes.set_title(style.safe(f"{layout.rows} = {label(row)}", 56), loc="left")
        name, show = (sheet.value_name, sheet.show) if side == "value" else (sheet.ratio_name, units.factor)
        pad = 0.12 / (figure.get_figheight() - 1)
        bar = figure.colorbar(
            shared[column],
            ax=panels[:, column],
            location="bottom",
            aspect=36,
            pad=pad,
            label=style.safe(name, 64),
        )
        ticks = style.round_ticks(bar.norm.vmin or 1, bar.norm.vmax or 1)
        bar.set_ticks(ticks, labels=[style.trimmed(show, tick) for tick in ticks])
        bar.minorticks_off()
    return figure
