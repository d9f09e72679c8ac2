"""Each case over several runs: a panel for each case, a line for each runtime and machine."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...analysis.history import Observation, Series
from ...common import units
from . import scales, style
from .style import Look, Sheet

MOST_PANELS = 12


def _time(observation: Observation) -> float:
    assert observation.estimate.median_s
    return observation.estimate.median_s


def _ring(axes: Axes, observation: Observation, runs: int, colour: str) -> None:
    """Around a step, with its size."""
    step, place = observation.step, (observation.run, _time(observation))
    assert step
    text = f"{units.factor(step.ratio)} {step.verdict}" if step.ratio else "other work"
    axes.plot(*place, marker="o", markersize=11, markerfacecolor="none", color=colour)
    side = "right" if observation.run > (runs - 1) / 2 else "center"
    axes.annotate(text, place, (0, 8), textcoords="offset points", ha=side, size=7.5, color=colour)


def _line(axes: Axes, series: Series, runs: int, look: Look) -> None:
    for one in series:
        ends = [one.estimate.low_s, one.estimate.high_s]
        axes.plot([one.run, one.run], np.array(ends, float), color=look["color"], alpha=0.5, linewidth=1)
        if one.step:
            _ring(axes, one, runs, look["color"])
    axes.plot([one.run for one in series], list(map(_time, series)), markersize=4, linewidth=1.3, **look)
    for one in series:
        if one.estimate.disturbed:
            axes.plot(one.run, _time(one), markersize=4, markerfacecolor="white", **look)


def draw(
    cases: list[list[Series]], runs: list[str], sheet: Sheet, names: dict[tuple[str, str], str]
) -> Figure:
    """`runs` are their names. `names` are those of the lines, by runtime and machine."""

    def name_of(series: Series) -> str:
        return names[series[0].estimate.runtime, series[0].estimate.machine]

    columns = min(len(cases), 2 if len(runs) > 8 or len(cases) == 4 else 3)
    rows = math.ceil(len(cases) / columns)
    shown = range(0, len(runs), math.ceil(len(runs) / (24 // columns)))
    ticks = [style.safe(runs[at], 22) for at in shown]
    legend = dict.fromkeys(name_of(series) for case in cases for series in case)
    figure, panels = style.frame(sheet, rows, columns, rows * (2.1 + 0.04 * max(map(len, ticks))), legend)
    for axes in panels.flat[len(cases) :]:
        axes.set_axis_off()
    for axes, case in zip(panels.flat, cases, strict=False):
        for series in case:
            _line(axes, series, len(runs), sheet.looks[name_of(series)])
        times = [_time(one) for series in case for one in series]
        scales.log_scale(axes, "y", [min(times) / 1.1, max(times) * 1.1], units.seconds, pad=0.2)
        scales.label_ticks(axes.xaxis, shown, ticks, room=110 // columns)
        axes.set_xlim(-0.4, len(runs) - 0.6)
        axes.set_title(style.safe(case[0][0].estimate.case, 110 // columns), loc="left", size=8.5)
    return figure
