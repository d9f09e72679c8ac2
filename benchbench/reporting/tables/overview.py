"""Lays out the times of one scenario, in the most telling form that a terminal has room for."""

import dataclasses
from typing import NamedTuple

from ...analysis.estimates import Estimate
from ...common.axes import case_name, label
from ...common.enums import Status
from ...common.text import count
from ...results.metadata import Metadata
from ..words import phrases, row_notes
from ..words.row_notes import Footnotes
from . import columns, grids, layers, layout, points
from .columns import Column
from .document import Table

_MOST_ROWS = 12  # with a row for each case and runtime
_MOST_CASES = 24  # with a row for each case
_MOST_CELLS = 1000
_EXTREMES = 2  # of each runtime, at each end


class Overview(NamedTuple):
    tables: list[Table]
    legend: list[str]
    is_whole: bool  # every figure of `--all` is there


def varying_axes(estimates: list[Estimate]) -> list[str]:
    axes = dict.fromkeys(axis for row in estimates for axis in row.axes)
    return [axis for axis in axes if len({label(row.axes.get(axis)) for row in estimates}) > 1]


def short_case(row: Estimate, varying: list[str]) -> str:
    telling = {axis: value for axis, value in row.axes.items() if axis in varying}
    return case_name(telling) if telling else ""


def long_table(rows: list[Estimate], shown: list[Column], varying: list[str], metadata: Metadata) -> Table:
    """Make a table with a row for each case and runtime."""
    cells = [
        [
            short_case(row, varying),
            phrases.machine_name(metadata, row.machine),
            row.runtime,
            *(c.text(row) for c in shown),
        ]
        for row in rows
    ]
    return Table(["case", "machine", "runtime", *(column.header for column in shown)], cells, group=2, keys=1)


def every_row(
    rows: list[Estimate], varying: list[str], metadata: Metadata, has_room: bool = False
) -> Overview:
    """Show every row with its notes. With `has_room`, the width of a terminal does not matter."""
    table = long_table(rows, [*columns.times(rows), columns.NOTE], varying, metadata)
    if has_room or table.fits():
        return Overview(
            [table], row_notes.legend([note for row in rows for note in row_notes.on_estimate(row)]), True
        )
    footnotes = Footnotes()
    signs = Column("", lambda row: footnotes.signs(row_notes.on_estimate(row)))
    return Overview(
        [long_table(rows, [*columns.times(rows), signs], varying, metadata)], footnotes.legend(), True
    )


def _rows_that_matter(estimates: list[Estimate], varying: list[str], metadata: Metadata) -> Overview:
    """Show only the cases in which a runtime first fails, or does best or worst."""
    chosen = set()
    for its_rows in grids.grouped(estimates, lambda row: row.runtime).values():
        failed = [
            row for row in its_rows if row.status not in (Status.OK, Status.UNSUPPORTED, Status.UNAVAILABLE)
        ]
        is_alone = len(its_rows) == len(estimates)
        figures = {
            row.case: row.median_s if is_alone else row.speedup for row in its_rows if not row.is_noisy
        }
        ranked = sorted(
            (figure, case) for case, figure in figures.items() if figure and (is_alone or figure != 1)
        )
        chosen |= {case for _, case in ranked[:_EXTREMES] + ranked[-_EXTREMES:]}
        chosen |= {row.case for row in failed[:_EXTREMES]}
    cases = list(dict.fromkeys(row.case for row in estimates))
    rows = [row for row in estimates if row.case in (chosen or cases[:_EXTREMES])]
    (table,), legend, _ = every_row(rows, varying, metadata)
    title = f"The {len({row.case for row in rows})} of {count(len(cases), 'case')} that stand out"
    return Overview([dataclasses.replace(table, title=title)], legend, len(rows) == len(estimates))


def fitted_overview(estimates: list[Estimate], metadata: Metadata) -> Overview:
    varying = varying_axes(estimates)
    if all(row.is_of_layers for row in estimates):
        return Overview(*layers.heaviest(estimates))
    record = metadata.scenarios[estimates[0].scenario]
    cases = {(row.case, row.machine) for row in estimates}
    is_serving = (
        any(row.conditions.callers or row.mixing.alone_s for row in estimates)
        and len(estimates) <= 3 * _MOST_ROWS
    )
    if len(estimates) <= _MOST_ROWS or len(cases) == 1 or is_serving:
        return every_row(estimates, varying, metadata)
    found = None
    is_on_one_machine_each = len({case for case, _ in cases}) == len(cases)
    if is_on_one_machine_each and not record.is_latency and len(estimates) <= _MOST_CELLS:
        axes = layout.free_axes(points.estimate_points(estimates), [])
        found = grids.by_runtime(estimates, axes) if len(cases) <= _MOST_CASES else None
        if found is None:
            found = grids.grids(estimates, axes, record.plot)
    if found is None and len(estimates) <= 2 * _MOST_ROWS:
        return every_row(estimates, varying, metadata)
    return Overview(*found) if found else _rows_that_matter(estimates, varying, metadata)
