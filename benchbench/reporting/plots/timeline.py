"""Each case over several runs: a panel for each case, a line for each runtime and machine."""

import math

from matplotlib.figure import Figure

from ... import units
from ...stats.history import Moment
from . import style
from .style import Sheet

MOST_PANELS = 12


def draw(
    cases: list[list[list[Moment]]], labels: list[str], sheet: Sheet, names: dict[tuple[str, str], str]
) -> Figure:
    """`names` are those of the lines, by runtime and machine."""
    columns = min(len(cases), 2 if len(labels) > 8 or len(cases) == 4 else 3)
    rows = math.ceil(len(cases) / columns)
    shown = range(0, len(labels), math.ceil(len(labels) / (24 // columns)))
    ticks = [style.safe(labels[at], 22) for at in shown]
    legend = dict.fromkeys(
        names[line[0].estimate.runtime, line[0].estimate.machine] for case in cases for line in case
    )
    figure, panels = style.frame(sheet, rows, columns, rows * (2.1 + 0.04 * max(map(len, ticks))), legend)
    for axes in panels.flat[len(cases) :]:
        axes.set_axis_off()
    for axes, case in zip(panels.flat, cases, strict=False):
        for line in case:
            look = sheet.styles[names[line[0].estimate.runtime, line[0].estimate.machine]]
            runs, times = [moment.run for moment in line], [moment.estimate.median_s or 0 for moment in line]
            for at, moment in enumerate(line):
                axes.plot(
                    [moment.run] * 2,
                    [moment.estimate.low_s, moment.estimate.high_s],
                    color=look["color"],
                    alpha=0.5,
                    linewidth=1,
                )
                if step := moment.step:
                    text = f"{units.factor(step.ratio)} {step.verdict}" if step.ratio else "other work"
                    axes.plot(
                        moment.run,
                        times[at],
                        marker="o",
                        markersize=11,
                        markerfacecolor="none",
                        color=look["color"],
                    )
                    side = "right" if moment.run > (len(labels) - 1) / 2 else "center"
                    axes.annotate(
                        text,
                        (moment.run, times[at]),
                        (0, 8),
                        textcoords="offset points",
                        ha=side,
                        size=7.5,
                        color=look["color"],
                    )
            axes.plot(runs, times, markersize=4, linewidth=1.3, **look)
            for moment in (moment for moment in line if moment.estimate.disturbed):
                axes.plot(moment.run, moment.estimate.median_s, markersize=4, markerfacecolor="white", **look)
        times = [moment.estimate.median_s or 0 for line in case for moment in line]
        style.log_scale(axes, "y", [min(times) / 1.1, max(times) * 1.1], units.seconds, pad=0.2)
        style.label_ticks(axes.xaxis, shown, ticks, room=110 // columns)
        axes.set_xlim(-0.4, len(labels) - 0.6)
        axes.set_title(style.safe(case[0][0].estimate.case, 110 // columns), loc="left", size=8.5)
    return figure
