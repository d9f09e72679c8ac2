"""Draws one runtime over two axes: times on the left, ratios on the right, a
row for each value of a third.
"""

import functools
import math

from matplotlib import colormaps
from matplotlib.colors import LogNorm, to_rgb
from matplotlib.figure import Figure

from ...common.text import joined
from ..tables.layout import Layout, panel_rows
from ..tables.points import Panel, Point
from . import style
from .cells import Cell, Grid
from .style import Sheet

ColourScales = dict[Panel, LogNorm]

_PALEST_HALF = 0.55  # of a colour map
_WHITE = (0.98, 0.98, 0.98)  # for a ratio that may be no real difference


def colour_scales(points: list[Point]) -> ColourScales:
    """Make the colour scales that all the heatmaps of a scenario share."""
    times = [point.value.middle for point in points if point.value]
    clear = [point.ratio for point in points if point.ratio and not point.is_unclear]
    limit = max([1.25, *(math.exp(abs(math.log(ratio.middle))) for ratio in clear)])
    return {
        Panel.VALUE: LogNorm(min(times, default=1.0) / 1.05, max(times, default=1.0) * 1.05),
        Panel.RATIO: LogNorm(1 / limit, limit),
    }


def _cell(point: Point, side: Panel, scales: ColourScales, sheet: Sheet) -> Cell:
    figure = point.on(side)
    if figure is None:
        return Cell(point.text if side is Panel.RATIO else point.why)
    share = float(scales[side](figure.middle))
    if side is Panel.VALUE:
        return Cell(
            sheet.show(figure.middle) + point.signs, to_rgb(colormaps["Purples"](_PALEST_HALF * share))
        )
    colours = colormaps["RdBu" if sheet.higher_is_better else "RdBu_r"]
    return Cell(
        point.text, _WHITE if point.is_unclear else to_rgb(colours(0.5 + _PALEST_HALF * (share - 0.5)))
    )


def draw(points: list[Point], layout: Layout, sheet: Sheet, scales: ColourScales) -> Figure:
    grid, rows = Grid(points, layout), panel_rows(points, layout)
    figure, panels = style.frame(
        sheet, [len(sheet.sides(group)) for _, group in rows], len(rows) * grid.inches(2)
    )
    for pair, (name, of_row) in zip(panels, rows, strict=True):
        for axes, side in zip(pair, sheet.sides(of_row), strict=True):
            grid.draw(
                axes, of_row, functools.partial(_cell, side=side, scales=scales, sheet=sheet), len(pair)
            )
            axes.set_title(style.safe(joined(": ", name, sheet.name_of(side))), loc="left")
    return figure
