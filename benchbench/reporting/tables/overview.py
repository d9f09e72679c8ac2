"""The times of one scenario, in the most telling form that a terminal has room for."""

import dataclasses
from typing import NamedTuple

from ...analysis.estimates import Estimate
from ...common.axes import case_name, label
from ...common.enums import Status
from ...common.text import count
from ...results.metadata import Metadata
from ..words import phrases, row_notes
from ..words.row_notes import Footnotes
from . import columns, grids, layout, points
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
    axes = dict.fromkeys(axis for e in estimates for axis in e.axes)
    return [axis for axis in axes if len({label(e.axes.get(axis)) for e in estimates}) > 1]


def short_case(e: Estimate, varying: list[str]) -> str:
    telling = {axis: value for axis, value in e.axes.items() if axis in varying}
    return case_name(telling) if telling else ""


def long_table(rows: list[Estimate], shown: list[Column], varying: list[str], metadata: Metadata) -> Table:
    """With a row for each case and runtime."""
    cells = [
        [
            short_case(e, varying),
            phrases.machine_name(metadata, e.machine),
            e.runtime,
            *(c.text(e) for c in shown),
        ]
        for e in rows
    ]
    return Table(["case", "machine", "runtime", *(column.header for column in shown)], cells, group=2, keys=1)


def every_row(
    rows: list[Estimate], varying: list[str], metadata: Metadata, has_room: bool = False
) -> Overview:
    """With `has_room`, the width of a terminal does not matter."""
    table = long_table(rows, [*columns.times(rows), columns.NOTE], varying, metadata)
    if has_room or table.fits():
        return Overview(
            [table], row_notes.legend([note for e in rows for note in row_notes.on_estimate(e)]), True
        )
    footnotes = Footnotes()
    signs = Column("", lambda e: footnotes.signs(row_notes.on_estimate(e)))
    return Overview(
        [long_table(rows, [*columns.times(rows), signs], varying, metadata)], footnotes.legend(), True
    )


def _rows_that_matter(estimates: list[Estimate], varying: list[str], metadata: Metadata) -> Overview:
    """The cases in which a runtime fails first, or does best or worst."""
    chosen = set()
    for own in grids.grouped(estimates, lambda e: e.runtime).values():
        failed = [e for e in own if e.status not in (Status.OK, Status.UNSUPPORTED, Status.UNAVAILABLE)]
        is_alone = len(own) == len(estimates)
        figures = {e.case: e.median_s if is_alone else e.speedup for e in own if not e.is_noisy}
        ranked = sorted(
            (figure, case) for case, figure in figures.items() if figure and (is_alone or figure != 1)
        )
        chosen |= {case for _, case in ranked[:_EXTREMES] + ranked[-_EXTREMES:]}
        chosen |= {e.case for e in failed[:_EXTREMES]}
    cases = list(dict.fromkeys(e.case for e in estimates))
    rows = [e for e in estimates if e.case in (chosen or cases[:_EXTREMES])]
    (table,), legend, _ = every_row(rows, varying, metadata)
    title = f"The {len({e.case for e in rows})} of {count(len(cases), 'case')} that stand out"
    return Overview([dataclasses.replace(table, title=title)], legend, len(rows) == len(estimates))


def fitted_overview(estimates: list[Estimate], metadata: Metadata) -> Overview:
    varying = varying_axes(estimates)
    record = metadata.scenarios[estimates[0].scenario]
    cases = {(e.case, e.machine) for e in estimates}
    is_serving = (
        any(e.conditions.callers or e.mixing.alone_s for e in estimates) and len(estimates) <= 3 * _MOST_ROWS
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
