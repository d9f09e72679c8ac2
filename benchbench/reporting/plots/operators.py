"""Draws where the time of one case goes: a bar for each operator, and a panel for each runtime."""

import dataclasses

from matplotlib.figure import Figure

from ...analysis.estimates import Estimate
from ...common import units
from ...common.text import count, joined
from ..reports.profiles import by_operator
from . import style
from .style import Sheet

_MOST_BARS = 12


def draw(sides: list[Estimate], sheet: Sheet) -> Figure:
    totals = [list(by_operator(side.profile).items()) for side in sides]
    for of_side in totals:
        if len(of_side) > _MOST_BARS:
            of_side[_MOST_BARS - 1 :] = [
                ("others", [seconds for _, times in of_side[_MOST_BARS - 1 :] for seconds in times])
            ]
    shares = [sum(bars[0][1]) / max(sum(sum(times) for _, times in bars), 1e-12) for bars in totals]
    title = "; ".join(
        f"{bars[0][0]} takes {share:.0%} of {side.runtime}'s time"
        for side, bars, share in zip(sides, totals, shares, strict=True)
    )
    subject = joined(" · ", sheet.subject, sides[0].case if sides[0].axes else "", "time by operator")
    key = "Times are from each runtime's own profiler, and shares are of all its nodes"
    sheet = dataclasses.replace(sheet, title=title, subject=subject, caption=[key, *sheet.caption])
    bars = max(map(len, totals))
    figure, panels = style.frame(sheet, [1] * len(sides), len(sides) * (0.5 + 0.24 * bars))
    longest_s = max(max(sum(times) for bars in totals for _, times in bars), 1e-9)
    for (axes,), side, of_side in zip(panels, sides, totals, strict=True):
        seconds = [sum(times) for _, times in of_side]
        whole_s = max(sum(seconds), 1e-12)
        drawn = axes.barh(range(len(of_side)), seconds, color=sheet.looks[side.runtime]["color"])
        labels = [
            f"{units.seconds(total) if total else 0}, {total / whole_s:.0%}, {count(len(times), 'node')}"
            for total, (_, times) in zip(seconds, of_side, strict=True)
        ]
        axes.bar_label(drawn, labels, padding=4, size=8)
        axes.set_yticks(range(len(of_side)), [style.safe(op, 36) for op, _ in of_side])
        axes.set(xlim=(0, 1.3 * longest_s), ylim=(bars - 0.4, -0.6), xticks=[])
        axes.set_title(style.safe(side.runtime), loc="left")
        axes.spines["bottom"].set_visible(False)
    return figure
