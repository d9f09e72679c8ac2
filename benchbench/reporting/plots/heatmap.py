"""One runtime over two axes: times on the left, ratios on the right, a row for each value of a third."""

import math
import textwrap

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ...common.axes import label
from ..phrases import optional
from . import scales, style
from .layout import Layout, having, values
from .points import Point, Side
from .style import Sheet

ColourScales = dict[Side, ScalarMappable]

_EMPTY = (0.93, 0.93, 0.93, 1.0)
_PALE = 0.3  # of its colour, for a ratio that may be no real difference
_WIDEST_RATIO = 13  # characters
_CHARACTERS = 54  # across a panel


def colour_scales(points: list[Point], sheet: Sheet) -> ColourScales:
    """They are made once for all the figures of a scenario."""
    times = [point.value.middle for point in points if point.value]
    least, most = min(times, default=1.0), max(times, default=1.0)
    clear = [point.ratio for point in points if point.ratio and not point.is_unclear]
    limit = max([1.25, *(math.exp(abs(math.log(ratio.middle))) for ratio in clear)])
    diverging = colormaps["RdBu" if sheet.higher_is_better else "RdBu_r"]
    return {
        Side.VALUE: ScalarMappable(LogNorm(least / 1.05, most * 1.05), colormaps["viridis"]),
        Side.RATIO: ScalarMappable(LogNorm(1 / limit, limit), diverging),
    }


def _text_colour(background: np.ndarray) -> str:
    """Black or white, whichever has the higher contrast."""
    luminance = np.dot(background[:3] ** 2.2, (0.2126, 0.7152, 0.0722))
    return "black" if luminance > 0.179 else "white"


def _text(point: Point | None, side: Side, sheet: Sheet) -> str:
    if point is None:
        return "not run"
    figure = point.on(side)
    if figure is None:
        return point.text if side is Side.RATIO else point.why
    return point.text if side is Side.RATIO else sheet.show(figure.middle) + point.signs


def _write(axes: Axes, place: tuple[int, int], text: str, room: int, colour: str, is_italic: bool) -> None:
    """Wrapped and shrunk to fit a cell that is `room` characters across."""
    text = "\n".join(
        textwrap.fill(line, max(room + 2, 8), break_long_words=False) for line in text.split("\n")
    )
    size = min(8.5, 8.5 * room / max(map(len, text.split("\n"))))
    slant = "italic" if is_italic else "normal"
    axes.text(*place, text, ha="center", va="center", size=size, style=slant, color=colour, in_layout=False)


def _panel(
    axes: Axes, cells: list[list[Point | None]], side: Side, scale: ScalarMappable, sheet: Sheet
) -> None:
    rows, columns = len(cells), len(cells[0])
    colours = np.full((rows, columns, 4), _EMPTY)
    for row, column in np.ndindex(rows, columns):
        point = cells[row][column]
        if point and (figure := point.on(side)):
            colours[row, column] = scale.to_rgba(np.array([figure.middle]))[0]
        is_italic = side is Side.RATIO and point is not None and point.is_unclear
        if is_italic:
            colours[row, column] = 1 - _PALE * (1 - colours[row, column])
        text, colour = _text(point, side, sheet), _text_colour(colours[row, column])
        if _CHARACTERS // columns < _WIDEST_RATIO:
            text = style.on_two_lines(text)
        _write(axes, (column, row), text, _CHARACTERS // columns, colour, is_italic)
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(*edges, colours, edgecolors="white", linewidth=0.6)


def _label(axes: Axes, layout: Layout, xs: list[object], ys: list[object]) -> None:
    scales.label_ticks(axes.xaxis, range(len(xs)), [scales.tick(x) for x in xs])
    axes.set_yticks(range(len(ys)), [optional(scales.tick, y) for y in ys])
    axes.set(xlabel=optional(style.safe, layout.x), ylabel=style.safe(layout.y, 24) if layout.y else "")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _colour_bar(figure: Figure, panels: np.ndarray, side: Side, scale: ScalarMappable, sheet: Sheet) -> None:
    pad, name = 0.12 / (figure.get_figheight() - 1), style.safe(sheet.name_of(side), 64)
    bar = figure.colorbar(scale, ax=panels, location="bottom", aspect=36, pad=pad, label=name)
    if side is Side.VALUE:
        ticks, show = scales.round_ticks(*scale.get_clim()), sheet.show
    else:
        ticks, show = scales.ratio_ticks(*scale.get_clim(), most=5), sheet.show_ratio
    bar.set_ticks(ticks, labels=[style.on_two_lines(scales.trimmed(show, tick)) for tick in ticks])
    bar.minorticks_off()


def draw(points: list[Point], layout: Layout, sheet: Sheet, shared: ColourScales) -> Figure:
    rows, xs, ys = (values(points, axis) for axis in (layout.rows, layout.x, layout.y))
    sides = sheet.sides(points)
    slanted = 0.045 * max(len(scales.tick(x)) for x in xs)
    figure, panels = style.frame(
        sheet, len(rows), len(sides), len(rows) * (0.65 + slanted + 0.36 * len(ys)) + 0.8
    )
    for column, side in enumerate(sides):
        for axes, row in zip(panels[:, column], rows, strict=True):
            own = {
                (label(p.at(layout.x)), label(p.at(layout.y))): p for p in having(points, layout.rows, row)
            }
            _panel(axes, [[own.get((label(x), label(y))) for x in xs] for y in ys], side, shared[side], sheet)
            _label(axes, layout, xs, ys)
            if layout.rows:
                axes.set_title(style.safe(f"{layout.rows} = {label(row)}", 56), loc="left")
        _colour_bar(figure, panels[:, column], side, shared[side], sheet)
    return figure
