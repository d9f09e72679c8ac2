"""Converts a process run to and from the flat cells of a row."""

import json
from operator import attrgetter
from typing import Any

import numpy as np

from ..common.enums import RowFlag, Status
from .columns import OF_PROCESS
from .process_run import ProcessRun


def flatten(process_run: ProcessRun) -> dict[str, object]:
    cells = {}
    for name, column in OF_PROCESS.items():
        value = attrgetter(column.attribute)(process_run)
        cells[name] = (json.dumps(value) if value else None) if column.is_json else value
    flags = ",".join(sorted(process_run.flags))
    return cells | {"axis_values": json.dumps(process_run.axes), "row_flags": flags or None}


def unflatten(cells: dict[str, Any], samples: np.ndarray) -> ProcessRun:
    """Build a process run from a row's cells.

    A cell that is null or missing leaves its field at the default.
    """
    process_run = ProcessRun("", "", "", "", {}, samples=samples)
    for name, cell in cells.items():
        if cell is not None:
            record, _, field = OF_PROCESS[name].attribute.rpartition(".")
            value = json.loads(cell) if OF_PROCESS[name].is_json else cell
            setattr(getattr(process_run, record) if record else process_run, field, value)
    process_run.status = Status(cells["status"])
    process_run.flags = {RowFlag(word) for word in (cells.get("row_flags") or "").split(",") if word}
    return process_run
