"""Draws an elementwise function's error: against its input, and against the time of each runtime."""

import dataclasses
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...analysis.estimates import Estimate
from ...common import units
from ...common.grouping import grouped
from ...common.text import file_name
from ...results.findings import ErrorCurve, Finding
from ..tables.points import Bounded
from . import scales, style
from .pages import later
from .style import Drawings, Sheet

_EXACT_ULP = 0.25  # a smaller error is drawn at this height, since the scale is logarithmic
_POINTS = 300  # of a curve, on each side of zero
_POWERS = (-300, -30, -6, -2, 0, 1, 2, 6, 30, 300)  # of ten, for the ticks
_MOST_PANELS = 3
_FAULT_COLOUR = "#c00000"


def _place(sizes: np.ndarray | float) -> np.ndarray:
    """Place magnitudes on an axis that has most room around 1, where most functions change."""
    return np.asarray(np.arcsinh(np.log2(np.maximum(sizes, math.ulp(0))) / 3))


def _half_curve(axes: Axes, curve: ErrorCurve, sign: int, colour: str) -> None:
    is_drawn = curve.inputs * sign > 0
    places, errors = _place(np.abs(curve.inputs[is_drawn])), curve.ulp[is_drawn]
    if places.size:
        edges = np.linspace(places.min(), places.max(), _POINTS)
        bins, highest = np.searchsorted(edges, places), np.full(_POINTS, np.nan)
        np.fmax.at(highest, np.minimum(bins, _POINTS - 1), np.maximum(errors, _EXACT_ULP))
        is_known = ~np.isnan(highest)
        axes.fill_between(
            edges[is_known], _EXACT_ULP, highest[is_known], step="pre", color=colour, linewidth=0.6
        )


def _half_panel(axes: Axes, finding: Finding, sign: int, top: float, colour: str) -> None:
    assert finding.curve
    _half_curve(axes, finding.curve, sign, colour)
    sizes = np.abs(finding.curve.inputs[finding.curve.inputs != 0])
    ends = _place(np.array([sizes.min(), sizes.max()]))
    for fault in finding.faults:
        if math.isfinite(fault.low) and math.copysign(1, fault.low) == sign:
            low, high = _place(np.abs([fault.low, fault.high]))
            axes.axvspan(
                low, high, facecolor=_FAULT_COLOUR, edgecolor=_FAULT_COLOUR, alpha=0.3, linewidth=1.5
            )
    ticks = [10.0**power for power in _POWERS if sizes.min() <= 10.0**power <= sizes.max()]
    axes.set_xticks(
        _place(np.array(ticks)),
        [f"{sign * tick:.0e}" if not 0.01 <= tick <= 100 else f"{sign * tick:g}" for tick in ticks],
        size=8,
    )
    axes.set_xlim(*ends[::sign])
    scales.log_scale(axes, "y", [_EXACT_ULP, top], "{:g}".format, pad=0.04, most=5)


def _against_input(findings: list[Finding], sheet: Sheet) -> Figure:
    """Draw a row of panels for each runtime, with negative inputs on the left
    and positive ones on the right.
    """
    figure, rows = style.frame(sheet, [2] * len(findings), 0.4 + 1.7 * len(findings))
    for (left, right), finding in zip(rows, findings, strict=True):
        for axes, sign in ((left, -1), (right, 1)):
            _half_panel(
                axes, finding, sign, max(4.0, finding.max_ulp or 0), sheet.looks[finding.runtime]["color"]
            )
        kinds = ", ".join(dict.fromkeys(fault.kind for fault in finding.faults))
        title = f"{style.safe(finding.runtime, 50)}: up to {units.ulp(finding.max_ulp or 0)}"
        left.set_title(title + (f", with faults ({kinds})" if kinds else ""), loc="left")
        left.set_ylabel("error in ULP")
        right.tick_params(labelleft=False)
    for axes, name in zip(rows[-1], ("negative input", "positive input"), strict=True):
        axes.set_xlabel(name)
    return figure


def domain_plots(findings: list[Finding]) -> Drawings:
    drawings = Drawings()
    for (scenario, function, dtype), group in grouped(
        findings, lambda f: (f.scenario, f.function, f.dtype)
    ).items():
        worst = max(group, key=lambda finding: (bool(finding.faults), finding.max_ulp or 0))
        title = f"{worst.runtime}'s {function} is off by up to {units.ulp(worst.max_ulp or 0)}"
        sheet = Sheet(
            f"{scenario}: {function} in {dtype}, on {group[0].inputs_tried:,} inputs",
            [
                f"The largest error in each narrow range of inputs, against {group[0].checked_against}. "
                "Denormal "
                "results are left out. Half a ULP is correct rounding. Each runtime has its own scale.",
                "Red: the answer is wrongly NaN or infinite, or outside the function's range.",
            ],
            style.looks(finding.runtime for finding in group),
            title=f"{worst.runtime}'s {function} is wrong on part of its domain" if worst.faults else title,
        )
        drawings[file_name(scenario, "error", str(function), str(dtype))] = later(
            _against_input, group, sheet
        )
    return drawings


def _error(estimate: Estimate) -> float:
    return max(_EXACT_ULP, estimate.accuracy.max_ulp or 0.0)


def worth_having(estimates: list[Estimate]) -> list[Estimate]:
    """Return the runtimes of one case that no other beats in both time and error, the fastest first."""
    best: list[Estimate] = []
    for estimate in sorted(estimates, key=lambda row: row.median_s or 0):
        if not best or _error(estimate) < _error(best[-1]):
            best.append(estimate)
    return best


def _trade_off_panel(axes: Axes, estimates: list[Estimate], sheet: Sheet) -> None:
    best, times = (
        worth_having(estimates),
        [Bounded(row.median_s or 0, row.low_s, row.high_s) for row in estimates],
    )
    scales.log_scale(axes, "x", [*map(_error, estimates), 0.5, 2], "{:g}".format, pad=0.15, most=6)
    scales.log_scale(axes, "y", scales.extent(times), units.seconds, pad=0.12)
    axes.step(
        list(map(_error, best)),
        [row.median_s or 0 for row in best],
        where="pre",
        color=style.GREY,
        linewidth=0.8,
    )
    for estimate, time in zip(estimates, times, strict=True):
        look, error = sheet.looks[estimate.runtime], _error(estimate)
        axes.plot([error, error], time.ends, color=look["color"], alpha=0.6)
        axes.plot(
            error, time.middle, markersize=7, markerfacecolor=None if estimate in best else "white", **look
        )
    axes.set(xlabel="largest error in ULP", ylabel=sheet.value_name, title=style.safe(estimates[0].case, 50))
    style.label_ends(axes, {row.runtime: (_error(row), row.median_s or 0) for row in estimates}, 3.4, sheet)


def _time_against_error(cases: list[list[Estimate]], sheet: Sheet) -> Figure:
    figure, rows = style.frame(sheet, [1] * len(cases), 4.2 * len(cases))
    for (axes,), estimates in zip(rows, cases, strict=True):
        _trade_off_panel(axes, estimates, sheet)
    return figure


def trade_off_plots(scenario: str, estimates: list[Estimate], sheet: Sheet) -> Drawings:
    """Draw time against error for the longest cases, if several runtimes were timed and some are inexact."""
    measured = [
        row
        for row in estimates
        if row.median_s and row.accuracy.max_ulp is not None and math.isfinite(row.accuracy.max_ulp)
    ]
    cases = [
        rows for rows in grouped(measured, lambda row: (row.case, row.machine)).values() if len(rows) > 1
    ]
    cases = sorted(
        (rows for rows in cases if any(row.accuracy.max_ulp for row in rows)),
        key=lambda rows: -(rows[0].median_s or 0),
    )
    if not cases:
        return {}
    best = worth_having(cases[0])
    title = f"{best[0].runtime} has both the lowest time and the lowest error"
    if len(best) > 1:
        title = f"{best[0].runtime} has the lowest time, and {best[-1].runtime} the lowest error"
    key = (
        "Lower and further left is better. A hollow point is beaten in both by another. "
        "Bars are 95% intervals."
    )
    sheet = dataclasses.replace(sheet, title=title, caption=[key, *sheet.caption])
    return {file_name(scenario, "accuracy"): later(_time_against_error, cases[:_MOST_PANELS], sheet)}
