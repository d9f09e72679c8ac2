"""Lays out a large sweep compactly, with a column for each runtime or a grid for each."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ...analysis.estimates import Estimate
from ...common import units
from ...common.axes import label
from ...common.grouping import grouped
from ..words import phrases, ratios, row_notes
from ..words.row_notes import Footnotes, Note
from . import columns, layout, points
from .document import Table

_MOST_GRID_ROWS = 75  # in all the grids of a scenario

Cell = Callable[[Estimate], str]


class Compact(NamedTuple):
    tables: list[Table]
    legend: list[str]
    has_intervals: bool


def _bare_time(row: Estimate) -> str:
    return units.seconds(row.median_s) if row.median_s else row.status


def bare_speedup(row: Estimate) -> str:
    """Format a speedup without its interval, or the time where there is no speedup."""
    return _bare_time(row) if row.speedup is None or row.is_baseline else phrases.speedup(row)


def _time_and_speedup(row: Estimate) -> str:
    return (
        _bare_time(row)
        if row.speedup is None or row.is_baseline
        else f"{_bare_time(row)} {phrases.speedup(row):>11}"
    )


def _brief_speedup(row: Estimate) -> str:
    if row.speedup is None or row.is_baseline:
        return _bare_time(row)
    low, high = (None, None) if row.overhead.call_could_undo else (row.speedup_low, row.speedup_high)
    return ratios.briefly(row.speedup, low, high)


def _with_intervals(row: Estimate) -> str:
    return f"{columns.time(row)}  {columns.speedup(row):>18}" if columns.speedup(row) else columns.time(row)


def _runtime(row: Estimate) -> str:
    return row.runtime


def _shared_notes(estimates: list[Estimate]) -> list[Note]:
    """Return the notes that all of several timed rows have."""
    timed = [row_notes.on_estimate(row) for row in estimates if row.median_s]
    return [note for note in timed[0] if all(note in other for other in timed)] if len(timed) > 1 else []


def _pivot(
    estimates: list[Estimate], axes: list[str], column_of: Cell, cell: Cell, footnotes: Footnotes
) -> Table:
    """Make a table with a row for each combination of `axes`.

    Notes that a whole runtime has are left to the caller.
    """
    shared = {runtime: _shared_notes(rows) for runtime, rows in grouped(estimates, _runtime).items()}
    by_column = grouped(estimates, column_of)
    rows: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    signs = [
        footnotes.signs([m for m in row_notes.on_estimate(row) if m not in shared[row.runtime]])
        for row in estimates
    ]
    room = {
        name: max(len(s) for row, s in zip(estimates, signs, strict=True) if column_of(row) == name)
        for name in by_column
    }
    for estimate, sign in zip(estimates, signs, strict=True):
        rows[tuple(label(estimate.axes.get(axis, "")) for axis in axes)][column_of(estimate)] = cell(
            estimate
        ) + sign.ljust(room[column_of(estimate)])
    cells = [[*key, *(by_name.get(name, "") for name in by_column)] for key, by_name in rows.items()]
    names = [f">{name}{' ' * room[name]}" for name in by_column]
    return Table([*(f">{axis}" for axis in axes), *names], cells, keys=len(axes))


def _signed_runtimes(estimates: list[Estimate], footnotes: Footnotes) -> dict[str, str]:
    """Return each runtime's name, followed by the signs of the notes that all its times have."""
    groups = grouped(estimates, _runtime)
    return {runtime: runtime + footnotes.signs(_shared_notes(rows)) for runtime, rows in groups.items()}


def by_runtime(estimates: list[Estimate], axes: list[str]) -> Compact | None:
    """Make a table with a row for each case and a column for each runtime, if that fits the terminal."""
    for cell in (_with_intervals, _time_and_speedup, bare_speedup):
        footnotes = Footnotes()
        names = _signed_runtimes(estimates, footnotes)
        table = _pivot(estimates, axes, functools.partial(_looked_up, names), cell, footnotes)
        if table.fits():
            return Compact([table], footnotes.legend(), has_intervals=cell is _with_intervals)
    return None


def _looked_up(names: dict[str, str], row: Estimate) -> str:
    return names[row.runtime]


def _grids_across(estimates: list[Estimate], across: str, down: list[str], cell: Cell) -> Compact:
    """Make a grid for each runtime, with one axis across and the others down."""
    footnotes, tables = Footnotes(), []
    names = _signed_runtimes(estimates, footnotes)
    for runtime, its_rows in grouped(estimates, _runtime).items():
        rows = sorted(its_rows, key=_in_sweep_order(its_rows, down))
        table = _pivot(rows, down, lambda row: label(row.axes.get(across, "")), cell, footnotes)
        what = (
            phrases.name_of_time(its_rows) if its_rows[0].is_baseline else f"against {its_rows[0].baseline}"
        )
        tables.append(dataclasses.replace(table, title=f"{names[runtime]}: {what}, by {across}"))
    return Compact(tables, footnotes.legend(), has_intervals=False)


def grids(estimates: list[Estimate], axes: list[str], asked: dict[str, str]) -> Compact | None:
    """Make grids laid out as the scenario's plot is, or with another axis across if only that fits."""
    plot = layout.choose(points.estimate_points(estimates), asked)
    if plot.kind == layout.PlotKind.DOTS or len(axes) < 2:
        return None
    order = [axis for axis in dict.fromkeys([*plot.pages, plot.rows, plot.y, *axes]) if axis and axis in axes]
    for across in sorted(order, key=lambda axis: axis != plot.x):
        for cell in (bare_speedup, _brief_speedup):
            found = _grids_across(estimates, across, [axis for axis in order if axis != across], cell)
            is_short = sum(len(table.rows) for table in found.tables) <= _MOST_GRID_ROWS
            if is_short and all(table.fits() for table in found.tables):
                return found
    return None


def _in_sweep_order(estimates: list[Estimate], axes: list[str]) -> Callable[[Estimate], list[int]]:
    """Return a key that sorts by those axes, each with its values as the sweep has them."""
    values = {axis: dict.fromkeys(label(row.axes.get(axis)) for row in estimates) for axis in axes}
    places = {axis: {value: at for at, value in enumerate(in_order)} for axis, in_order in values.items()}
    return lambda row: [places[axis][label(row.axes.get(axis))] for axis in axes]
