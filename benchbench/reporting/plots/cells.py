"""Draws a panel of coloured cells with text in them.

The colours are pale, so that black is legible on each.
"""

import textwrap
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ...common.axes import label
from ...common.text import shorten
from ..tables.layout import Layout, values
from ..tables.points import Point
from ..words.phrases import optional
from . import scales, style
from .style import Colour

EMPTY: Colour = (0.93, 0.93, 0.93)
_CHARACTERS = 12.5  # in an inch, at the full size
_FULL_SIZE, _LEAST_SIZE = 9.0, 6.0


class Cell(NamedTuple):
    text: str
    colour: Colour = EMPTY


class Grid:
    """The two axes of a page."""

    def __init__(self, points: list[Point], layout: Layout) -> None:
        self.layout = layout
        self.xs, self.ys = ([*map(label, values(points, axis))] for axis in (layout.x, layout.y))
        self.x_ticks, self.y_ticks = (
            [optional(scales.tick, value) for value in values(points, axis)] for axis in (layout.x, layout.y)
        )

    def inches(self, lines: int) -> float:
        """Return the height of a panel whose cells have so many lines of text."""
        return 0.65 + 0.045 * max(map(len, self.x_ticks)) + (0.08 + style.LINE_INCHES * lines) * len(self.ys)

    def draw(self, axes: Axes, points: list[Point], cell_of: Callable[[Point], Cell], panels: int) -> None:
        """Draw a cell for each point, in one of `panels` panels that stand side by side."""
        across = (style.WIDTH / panels - 0.7) * _CHARACTERS - max(map(len, self.y_ticks))
        room = across / len(self.xs) - 0.5
        cells = {(label(p.at(self.layout.x)), label(p.at(self.layout.y))): cell_of(p) for p in points}
        colours = np.empty((len(self.ys), len(self.xs), 3))
        for row, column in np.ndindex(*colours.shape[:2]):
            text, colours[row, column] = cells.get((self.xs[column], self.ys[row]), Cell("not run"))
            if "\n" not in text:
                text = textwrap.fill(text, max(int(room), 8), break_long_words=False, max_lines=3)
            lines = [shorten(line, max(8, int(room * _FULL_SIZE / _LEAST_SIZE))) for line in text.split("\n")]
            size = _FULL_SIZE * min(1, room / max(1, *map(len, lines)))
            shown = "\n".join(style.safe(line, 200) for line in lines)
            axes.text(column, row, shown, ha="center", va="center", size=size, color="black", in_layout=False)
        edges = np.arange(len(self.xs) + 1) - 0.5, np.arange(len(self.ys) + 1) - 0.5
        axes.pcolormesh(*edges, colours, edgecolors="white", linewidth=0.6)
        scales.label_ticks(axes.xaxis, range(len(self.xs)), self.x_ticks, int(across))
        axes.set_yticks(range(len(self.ys)), self.y_ticks)
        axes.set(xlabel=optional(style.safe, self.layout.x), ylabel=style.safe(self.layout.y or "", 16))
        axes.yaxis.set_inverted(not self.ys[0].isdigit())
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
