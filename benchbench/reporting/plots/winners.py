"""Draws the map of winners: the fastest runtime in each cell, and its margin over the next."""

import math
from collections.abc import Mapping

from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from ...analysis.leads import Lead
from ...stats.intervals import is_noisy
from ..tables.layout import Layout, panel_rows
from ..tables.points import Point
from ..words import ratios
from ..words.row_notes import UNSTEADY
from . import style
from .cells import Cell, Grid
from .style import Sheet

KEY = (
    f"Ratios are over the next fastest · {UNSTEADY} noisy · tie: near, and no clear difference · "
    "unclear: too noisy to tell · a wrong output or a narrower type takes no part"
)
_FULL_COLOUR = 4.0  # the margin that has it
_MOST_TIED = 2  # that a cell names


def _cell(lead: Lead | None, sheet: Sheet) -> Cell:
    if lead is None:
        return Cell("no time")
    first, *tied = lead.leaders
    if tied:
        names = lead.leaders if len(lead.leaders) <= _MOST_TIED else [first, f"and {len(tied)} more"]
        return Cell("\n".join(["tie:" if lead.is_close else "unclear:", *names]))
    if lead.margin is None or lead.mostly_call_overhead:
        return Cell(f"{first}\n{'(call overhead)' if lead.margin else '(no rival)'}")
    strength = 0.2 + 0.25 * min(1, math.log(lead.margin.value, _FULL_COLOUR))
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(sheet.looks[first]["color"]))
    sign = UNSTEADY * is_noisy(lead.margin.value, *lead.margin.bounds())
    return Cell(f"{first}\n{ratios.speedup_words(lead.margin.value)}{sign}", (red, green, blue))


def draw(points: list[Point], layout: Layout, sheet: Sheet, leads: Mapping[tuple[str, str], Lead]) -> Figure:
    """Draw the fastest runtime of each case in a grid. `leads` are by case and machine."""
    grid, rows = Grid(points, layout), panel_rows(points, layout)
    figure, panels = style.frame(sheet, [1] * len(rows), len(rows) * grid.inches(1 + _MOST_TIED))
    for (axes,), (name, group) in zip(panels, rows, strict=True):
        grid.draw(axes, group, lambda point: _cell(leads.get(point.key), sheet), panels=1)
        axes.set_title(style.safe(name), loc="left")
    return figure
