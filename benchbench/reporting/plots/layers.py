"""Draws a model's time by layer: a group of bars for each layer, the largest first."""

import dataclasses
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ...analysis import overhead
from ...analysis.estimates import Estimate
from ...common import units
from ...common.grouping import grouped
from ...common.text import count, joined
from ...results.metadata import Metadata
from ..words import row_notes
from . import style
from .style import Sheet

_MOST_GROUPS = 15  # the layers after those share one group of bars
_BAR_INCHES = 0.17
_KEY = "A layer's bar is its time in all its nodes, less the calls from Python. Whiskers are 95% intervals"


class Bar(NamedTuple):
    label: str
    seconds: float = 0.0
    low_s: float | None = None
    high_s: float | None = None
    is_estimate: bool = False


def _name(row: Estimate) -> str:
    if not row.layer.layer_count:
        return "the whole model"
    return f"{row.layer.layer_count} × {row.axes['op']} {row.axes['layer']}"


def _in_words(seconds: float) -> str:
    return units.seconds(seconds) if seconds else "next to nothing"


def _bar(row: Estimate, metadata: Metadata) -> Bar:
    """Make the bar of one row. A runtime that cannot run the whole model gets its estimate there."""
    if row.median_s is None and (estimated_s := row.layer.estimated_s):
        ends = row.layer.estimated_low_s, row.layer.estimated_high_s
        return Bar(f"about {units.seconds(estimated_s)}, an estimate", estimated_s, *ends, is_estimate=True)
    if row.median_s is None:
        return Bar(str(row.status))

    def total_s(seconds: float) -> float:
        return (
            overhead.layer_total_s(row.measurement, metadata, seconds) if row.layer.layer_count else seconds
        )

    label = _in_words(total_s(row.median_s)) + row_notes.signs(row_notes.on_estimate(row, of_its_time=True))
    return Bar(
        label, total_s(row.median_s), row.low_s and total_s(row.low_s), row.high_s and total_s(row.high_s)
    )


def _bar_of_group(rows: list[Estimate], metadata: Metadata) -> Bar:
    """Make one runtime's bar for one layer, or for several together."""
    if len(rows) == 1:
        return _bar(rows[0], metadata)
    timed = [_bar(row, metadata).seconds for row in rows if row.median_s]
    part = "" if len(timed) == len(rows) else f", in {len(timed)} of them"
    return Bar(_in_words(sum(timed)) + part if timed else "not timed", sum(timed))


def _groups(estimates: list[Estimate]) -> dict[str, list[Estimate]]:
    groups = list(grouped(estimates, _name).items())
    if len(rest := groups[_MOST_GROUPS:]) > 1:
        groups[_MOST_GROUPS:] = [(count(len(rest), "other layer"), [row for _, rows in rest for row in rows])]
    return dict(groups)


def draw(estimates: list[Estimate], metadata: Metadata, sheet: Sheet) -> Figure:
    """Draw the rows of one model, which come with the heaviest layers first."""
    groups, runtimes = (
        _groups(estimates),
        list(dict.fromkeys(row.runtime for row in estimates if row.median_s)),
    )
    notes = {note for row in estimates for note in row_notes.on_estimate(row, of_its_time=True) if note.sign}
    signs = "; ".join(sorted(f"{note.sign} {note.words}" for note in notes))
    sheet = dataclasses.replace(sheet, caption=[joined(". ", _KEY, signs), *sheet.caption])
    thickness, longest_s = 1 / (len(runtimes) + 0.6), 1e-9
    figure, ((axes,),) = style.frame(sheet, [1], 0.7 + len(groups) * _BAR_INCHES / thickness)
    for number, runtime in enumerate(runtimes):
        colour = sheet.looks[runtime]["color"]
        for place, rows in enumerate(groups.values()):
            bar = _bar_of_group([row for row in rows if row.runtime == runtime], metadata)
            y, end_s = place + (number - (len(runtimes) - 1) / 2) * thickness, bar.seconds
            axes.barh(y, bar.seconds, 0.9 * thickness, color=colour, alpha=0.4 if bar.is_estimate else 1)
            if bar.low_s is not None and bar.high_s is not None:
                end_s = min(bar.high_s, 2 * bar.seconds)
                axes.plot([bar.low_s, end_s], [y, y], color=style.INK, linewidth=0.7)
            axes.annotate(bar.label, (end_s, y), (4, 0), textcoords="offset points", va="center", size=8)
            longest_s = max(longest_s, end_s)
    axes.set_yticks(range(len(groups)), [style.safe(name, 64) for name in groups])
    axes.set(xlim=(0, 1.25 * longest_s), ylim=(len(groups) - 0.5, -0.5), xticks=[])
    axes.spines["bottom"].set_visible(False)
    patches = [Patch(color=sheet.looks[runtime]["color"]) for runtime in runtimes]
    axes.legend(patches, map(style.safe, runtimes), loc="lower right", frameon=False)
    return figure
