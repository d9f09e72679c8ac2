"""Lays out the times of a model and of its layers, the heaviest first."""

import dataclasses

from ...analysis.estimates import Estimate
from ...analysis.layers import model_axes
from ...common.axes import case_name
from ...common.enums import Status
from ...common.grouping import grouped
from ...common.text import count, joined
from ..words import row_notes
from ..words.row_notes import Footnotes
from . import columns
from .document import Table
from .grids import Cell, Compact, bare_speedup

_MOST_LAYERS = 12  # of one model
_NO_FAULT = (Status.OK, Status.UNSUPPORTED, Status.UNAVAILABLE)


def _with_interval(row: Estimate) -> str:
    return columns.speedup(row) or columns.time(row)


def _table(cases: list[list[Estimate]], cell: Cell, footnotes: Footnotes) -> Table:
    runtimes = list(dict.fromkeys(row.runtime for rows in cases for row in rows))
    cells = []
    for rows in cases:
        first, by_runtime = rows[0], {row.runtime: row for row in rows}
        texts = [
            cell(row) + footnotes.signs(row_notes.on_estimate(row))
            if (row := by_runtime.get(runtime))
            else ""
            for runtime in runtimes
        ]
        name = joined(" ", str(first.axes["op"]), str(first.axes.get("layer", "")))
        cells.append([name, columns.LAYER_COUNT.text(first), columns.LAYER_SHARE.text(first), *texts])
    return Table(["layer", ">count", ">share", *(f">{runtime}" for runtime in runtimes)], cells, keys=1)


def heaviest(estimates: list[Estimate]) -> Compact:
    """Make a table for each model, with its heaviest layers and those in which a runtime failed."""
    footnotes, tables, legend, left_out = Footnotes(), [], [], 0
    models = grouped(estimates, lambda row: case_name(model_axes(row.axes)))
    for name, rows in models.items():
        cases = list(grouped(rows, lambda row: (row.case, row.machine)).values())
        shown = [
            case
            for place, case in enumerate(cases)
            if place <= _MOST_LAYERS or any(row.status not in _NO_FAULT for row in case)
        ]
        fitting = (_table(shown, cell, footnotes) for cell in (_with_interval, bare_speedup))
        table = next((table for table in fitting if table.fits()), None) or _table(
            shown, _with_interval, footnotes
        )
        tables.append(dataclasses.replace(table, title=name if len(models) > 1 else ""))
        left_out += len(cases) - len(shown)
    if left_out:
        legend.append(f"--all shows {count(left_out, 'lighter layer')} too.")
    if any(row.layer.layer_share is not None for row in estimates):
        legend.append(
            f"A time is of one node. A share is of all its nodes, in the model on {estimates[0].baseline}."
        )
    return Compact(tables, [*legend, *footnotes.legend()], has_intervals=False)
