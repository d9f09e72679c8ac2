"""Draws each case over several runs or commits: a panel for each case, a line
for each runtime and machine.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...analysis.history import Series
from ..words import ratios
from . import scales, style
from .style import Look, Sheet

MOST_PANELS = 12


def _line(axes: Axes, series: Series, places: int, look: Look) -> None:
    values = {observation.place: observation.figure.value for observation in series.observations}
    axes.plot(list(values), list(values.values()), markersize=4, linewidth=1.3, **look)
    for place, figure, is_noisy in series.observations:
        axes.plot(
            [place, place], np.array(figure.bounds(), float), color=look["color"], alpha=0.5, linewidth=1
        )
        if is_noisy:
            axes.plot(place, figure.value, markersize=4, markerfacecolor="white", **look)
    for step in series.steps:
        text, at = (
            ratios.change_words(step.ratio.value) if step.ratio else "other work",
            (step.place, values[step.place]),
        )
        axes.plot(*at, marker="o", markersize=11, markerfacecolor="none", color=look["color"])
        is_up, side = (
            not step.ratio or step.ratio.center > 0,
            "right" if step.place > 0.85 * (places - 1) else "left",
        )
        axes.annotate(
            text, at, (0, 9 if is_up else -16), textcoords="offset points", ha=side, size=8, color=style.INK
        )


def draw(
    cases: list[list[Series]], names: Sequence[str], sheet: Sheet, name_of: Callable[[Series], str]
) -> Figure:
    """Draw a panel for each case. `names` are those of the runs or commits along the axis."""
    columns = min(len(cases), 2)
    rows = [len(cases[at : at + columns]) for at in range(0, len(cases), columns)]
    inches = max(1.6, style.LINE_INCHES * max(map(len, cases)))
    longest = max(len(style.safe(name, 22)) for name in names)
    figure, panels = style.frame(sheet, rows, len(rows) * (inches + 0.6 + 0.045 * longest))
    for axes, case in zip(itertools.chain(*panels), cases, strict=True):
        for series in case:
            _line(axes, series, len(names), sheet.looks[name_of(series)])
        values = [observation.figure.value for series in case for observation in series.observations]
        scales.log_scale(axes, "y", [min(values) / 1.03, max(values) * 1.03], sheet.show, pad=0.25)
        # The places of steps come first, and the others where there is room.
        apart, shown = len(names) / (20 // columns), list[int]()
        for place in [*(step.place for series in case for step in series.steps), *range(len(names))]:
            if all(abs(place - other) >= max(1, apart) for other in shown):
                shown.append(place)
        ticks = [style.safe(names[at], 22) for at in sorted(shown)]
        scales.label_ticks(axes.xaxis, sorted(shown), ticks, room=90 // columns)
        axes.set_xlim(-0.4, len(names) - 0.6)
        ends = {
            name_of(line): (line.observations[-1].place, line.observations[-1].figure.value) for line in case
        }
        style.label_ends(axes, ends, inches, sheet)
        axes.set_title(style.safe(case[0].case, 110 // columns), loc="left", size=8.5)
    return figure
