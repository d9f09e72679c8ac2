"""Draws a model's time by layer: a group of bars for each layer, the largest first."""

import dataclasses

from matplotlib.figure import Figure

from ...analysis.estimates import Estimate
from ...common import units
from ...common.grouping import grouped
from ...common.text import count, joined
from ..words import phrases, row_notes
from . import style
from .style import Sheet

_MOST_LAYERS = 14  # the others share one group of bars
_BAR_INCHES = 0.17
_KEY = "A bar is a layer's own time, times how often the model has it. Whiskers are 95% intervals"


def _name(row: Estimate) -> str:
    if not row.layer.layer_count:
        return "the whole model"
    return f"{row.layer.layer_count} × {row.axes['op']} {row.axes['layer']}"


def _total_s(row: Estimate) -> float:
    return (row.median_s or 0.0) * (row.layer.layer_count or 1)


def _label(rows: list[Estimate]) -> str:
    """Write the figure at the end of a bar, which stands for one layer or for several."""
    if not any(row.median_s for row in rows):
        return str(rows[0].status) if rows else ""
    total = units.seconds(sum(map(_total_s, rows)))
    if len(rows) > 1:
        timed = sum(row.median_s is not None for row in rows)
        return total if timed == len(rows) else f"{total}, in {timed} of them"
    return joined(", ", total, phrases.speedup(rows[0])) + row_notes.signs(row_notes.on_estimate(rows[0]))


def draw(estimates: list[Estimate], sheet: Sheet) -> Figure:
    """Draw the rows of one model, which come with the heaviest layers first."""
    groups = list(grouped(estimates, _name).items())
    if len(groups) > _MOST_LAYERS + 2:
        rest = groups[_MOST_LAYERS + 1 :]
        groups[_MOST_LAYERS + 1 :] = [
            (count(len(rest), "other layer"), [row for _, rows in rest for row in rows])
        ]
    runtimes = list(dict.fromkeys(row.runtime for row in estimates if row.median_s))
    notes = {note for row in estimates for note in row_notes.on_estimate(row) if note.sign}
    signs = "; ".join(sorted(f"{note.sign} {note.words}" for note in notes))
    sheet = dataclasses.replace(sheet, caption=[joined(". ", _KEY, signs), *sheet.caption])
    height = 0.7 + len(groups) * _BAR_INCHES * (len(runtimes) + 0.6)
    figure, ((axes,),) = style.frame(sheet, [1], height)
    thickness, longest_s = 1 / (len(runtimes) + 0.6), 0.0
    for number, runtime in enumerate(runtimes):
        for place, (_, of_layer) in enumerate(groups):
            rows = [row for row in of_layer if row.runtime == runtime]
            y, total_s = place + (number - (len(runtimes) - 1) / 2) * thickness, sum(map(_total_s, rows))
            end_s, colour = total_s, sheet.looks[runtime]["color"]
            axes.barh(y, total_s, 0.9 * thickness, color=colour, label=None if place else style.safe(runtime))
            if len(rows) == 1 and rows[0].low_s and rows[0].high_s:
                times = rows[0].layer.layer_count or 1
                end_s = min(times * rows[0].high_s, 2 * total_s)
                axes.plot([times * rows[0].low_s, end_s], [y, y], color=style.INK, linewidth=0.7)
            axes.annotate(
                style.safe(_label(rows)), (end_s, y), (4, 0), textcoords="offset points", va="center", size=8
            )
            longest_s = max(longest_s, end_s)
    axes.set_yticks(range(len(groups)), [style.safe(name, 64) for name, _ in groups])
    axes.set(xlim=(0, 1.25 * longest_s), ylim=(len(groups) - 0.5, -0.5), xticks=[])
    axes.spines["bottom"].set_visible(False)
    axes.legend(axes.containers[:: len(groups)], map(style.safe, runtimes), loc="lower right", frameon=False)
    return figure
