"""Draws a line for each way to run one piece of work: the calls that it finishes, their p95, and their CPU
time.
"""

import dataclasses

from matplotlib.figure import Figure

from ...analysis.estimates import Estimate
from ...common import units
from ..tables.points import Bounded
from ..words import serving
from . import dots, scales, style
from .style import Sheet

_HOPELESS = 3  # a dropped setting that is so far below the rest would only stretch the scale


def _figures(row: Estimate) -> list[Bounded | None]:
    return [
        Bounded(row.throughput.calls_per_s, row.throughput.calls_per_s_low, row.throughput.calls_per_s_high)
        if row.throughput.calls_per_s
        else None,
        Bounded(row.p95_or_slowest_s, row.latency.p95_low_s, row.latency.p95_high_s),
        Bounded(row.throughput.cpu_s, row.throughput.cpu_low_s, row.throughput.cpu_high_s)
        if row.throughput.cpu_s
        else None,
    ]


def draw(estimates: list[Estimate], dropped: list[Estimate], bound_s: float | None, sheet: Sheet) -> Figure:
    """Draw each setting's throughput, p95 and CPU time.

    The `dropped` ones were measured only briefly, so they come last.
    """
    least = min(row.throughput.calls_per_s for row in estimates if row.throughput.calls_per_s) / _HOPELESS
    groups = estimates, [row for row in dropped if (row.throughput.calls_per_s or 0) >= least]
    shown = [
        row for group in groups for row in sorted(group, key=lambda row: -(row.throughput.calls_per_s or 0))
    ]
    key = "Bars are 95% intervals" + " · a hollow point was dropped after a short trial" * bool(groups[1])
    key += f" · the dashed line is the bound, {units.seconds(bound_s)}" if bound_s else ""
    names = {"calls finished": serving.rate, "p95 latency": units.seconds, "CPU time per call": units.seconds}
    columns = [column for column in zip(names.items(), *map(_figures, shown), strict=True) if any(column[1:])]
    sheet = dataclasses.replace(sheet, caption=[key, *sheet.caption])
    figure, (panels,) = style.frame(sheet, [len(columns)], 1 + dots.ROW_INCHES * len(shown))
    for axes, ((name, show), *figures) in zip(panels, columns, strict=True):
        bounds = [bound_s] if bound_s and axes is panels[1] else []
        scales.log_scale(axes, "x", scales.extent(figures) + bounds, show, most=3)
        axes.vlines(bounds, -1, len(shown), color=style.GREY, linestyle="--", linewidth=1)
        for y, (estimate, figure_of_row) in enumerate(zip(shown, figures, strict=True)):
            dots.dot(
                axes,
                y,
                figure_of_row,
                show(figure_of_row.middle) if figure_of_row else "",
                estimate.runtime,
                y >= len(estimates),
                sheet,
            )
        axes.set(ylim=(len(shown) - 0.3, -0.7), yticks=[], xlabel=name)
    panels[0].set_yticks(
        range(len(shown)), [f"{style.safe(row.runtime, 28)}: {serving.load(row)}" for row in shown], size=8
    )
    return figure
