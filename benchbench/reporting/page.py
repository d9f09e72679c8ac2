"""Writes the HTML page. It holds everything that it shows, and loads nothing."""

import base64
import itertools
import json
from collections.abc import Iterator
from typing import NamedTuple

import jinja2
import numpy as np

from ..analysis import caveats
from ..analysis.estimates import Estimate, by_scenario
from ..common import units
from ..common.enums import GateOutcome
from ..common.text import joined, plain, plain_lines
from ..results.metadata import MachineRecord, Metadata
from .reports import profiles
from .tables.columns import NOTE, Column, details, times
from .tables.document import Table
from .words import answer, inputs, notes, phrases, row_notes
from .words.gates import GateVerdict

MOST_PICTURES = 40
_BINS = 36


class PageCell(NamedTuple):
    text: str
    classes: str
    sort_key: float | None  # where that is not its text


class PageRow(NamedTuple):
    case_number: int
    estimate: Estimate
    histogram: str
    cells: list[PageCell]


class HistorySection(NamedTuple):
    """What several runs of one scenario show. The rest of the page describes the latest run."""

    findings: list[str]
    steps: Table
    pictures: dict[str, bytes]


def _histogram(estimate: Estimate) -> str:
    """Count a row's quiet and other samples in bins on a log scale, as JSON.

    The slowest hundredth shares the last bin.
    """
    if not estimate.median_s:
        return ""
    samples = estimate.measurement.samples
    times, is_quiet = np.log(samples["seconds"]), estimate.is_quiet
    median = np.log(estimate.median_s)
    low, high = min(times.min(), median) - 0.01, max(np.quantile(times, 0.99), median) + 0.01
    bins = np.minimum((times - low) / (high - low) * _BINS, _BINS - 1).astype(int)
    counts = [np.bincount(bins[is_quiet == state], minlength=_BINS).tolist() for state in (True, False)]
    labels = [units.seconds(float(np.exp(end))) for end in (low, (low + high) / 2, high)]
    place = round(float((median - low) / (high - low)), 3)
    return json.dumps(
        {"quiet": counts[0], "busy": counts[1], "labels": labels, "median": place}, separators=(",", ":")
    )


def _columns(estimates: list[Estimate], metadata: Metadata) -> list[Column]:
    """Return those columns of the page's table that are not empty."""
    columns = [
        Column("scenario", lambda row: row.scenario if len(metadata.scenarios) > 1 else ""),
        Column("case", lambda row: row.case),
        Column("machine", lambda row: phrases.machine_name(metadata, row.machine)),
        Column("runtime", lambda row: row.runtime),
        *times(estimates),
        NOTE,
        *details(estimates, in_full=True),
    ]
    return [column for column in columns if any(map(column.text, estimates))]


def classes(column: Column) -> str:
    return joined(" ", "n" if column.number else "", "detail" if column.is_detail else "")


def _cell(column: Column, estimate: Estimate, case_number: int) -> PageCell:
    text = column.text(estimate).strip()
    if column.number:
        return PageCell(text, classes(column), column.number(estimate))
    return PageCell(text, classes(column), case_number if column.name == "case" else None)


def _rows(estimates: list[Estimate], columns: list[Column]) -> Iterator[PageRow]:
    cases = itertools.groupby(estimates, lambda row: (row.scenario, row.case, row.machine))
    for number, (_, of_case) in enumerate(cases):
        for estimate in of_case:
            yield PageRow(
                number,
                estimate,
                _histogram(estimate),
                [_cell(column, estimate, number) for column in columns],
            )


def _machine(machine: MachineRecord) -> Table:
    facts = {"CPU": machine.cpu, "Python": machine.python, "numpy": machine.numpy}
    rows = [
        [
            name.replace("_", " ") if name.islower() else name,
            units.size(float(value)) if name == "memory_bytes" else str(value),
        ]
        for name, value in (facts | machine.details | machine.environment).items()
    ]
    for scenario, runtimes in machine.runtimes.items():
        for label, known in runtimes.items():
            found = (known | known.get("settings", {})).items()
            text = ", ".join(
                f"{key} {value}"
                for key, value in found
                if key not in ("settings", "empty_call_s") and value is not None
            )
            rows.append([f"{scenario}: {label}" if len(machine.runtimes) > 1 else label, text])
    return Table(["machine", machine.name], rows)


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__.rpartition(".")[0], "page_files"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plain": plain, "lines": plain_lines}
    return environment.get_template(name)


def _encoded(pictures: dict[str, bytes]) -> list[tuple[str, str]]:
    return [(name, base64.b64encode(data).decode()) for name, data in pictures.items()]


def render_history(
    metadata: Metadata,
    findings: list[str],
    steps: Table,
    notes: list[str],
    pictures: dict[str, bytes],
    command: str,
) -> str:
    """Write the page for a range of commits. `metadata` is that of any of its races."""
    return _template("history.html").render(
        metadata=metadata,
        findings=findings,
        steps=steps,
        notes=notes,
        pictures=_encoded(pictures),
        command=command,
    )


def _section(
    rows: list[Estimate], gates: list[GateVerdict], metadata: Metadata, pictures: dict[str, bytes]
) -> dict[str, object]:
    """Gather what the page says of one scenario."""
    name = rows[0].scenario
    gates = [gate for gate in gates if gate.scenario == name]
    shown_gates = [gate for gate in gates if not gate.is_moot]
    return {
        "name": name,
        "description": metadata.scenarios[name].description,
        "findings": answer.findings(rows, gates, metadata),
        "caveats": caveats.beside_reasons(caveats.of(rows, metadata)),
        "pictures": _encoded(pictures),
        "setting": phrases.setting(rows, metadata),
        "outputs": notes.outputs(rows),
        "gates": shown_gates,
        "python": metadata.scenarios[name].settings.python,
        "profiles": list(profiles.case_profiles(rows)),
        "lists": {
            "Gates": [gate.line() for gate in shown_gates if gate.verdict != GateOutcome.FAILED],
            "Skipped or flagged": notes.reasons(rows, is_brief=False),
            "Inputs": inputs.made_up_lines(rows),
        },
    }


def render(
    estimates: list[Estimate],
    gates: list[GateVerdict],
    metadata: Metadata,
    pictures: dict[str, dict[str, bytes]],
    left_out: int,
    history: HistorySection | None,
) -> str:
    """Write the page of some results. `pictures` has the PNGs of each scenario, by their names."""
    scenarios = [
        _section(rows, gates, metadata, pictures[name]) for name, rows in by_scenario(estimates).items()
    ]
    shown = notes.with_rows(estimates)
    columns = _columns(shown, metadata)
    return _template("page.html").render(
        metadata=metadata,
        scenarios=scenarios,
        warnings=[] if estimates else ["No case has been measured.", *map(str, caveats.of([], metadata))],
        left_out=left_out,
        history=history,
        history_pictures=_encoded(history.pictures) if history else [],
        columns=columns,
        classes=classes,
        rows=_rows(shown, columns),
        legend=[
            "± is a 95% interval; ~ may be no real difference.",
            *row_notes.legend([note for row in shown for note in row_notes.on_estimate(row)]),
            *notes.roof(shown),
        ],
        machines=[_machine(machine) for machine in metadata.machines.values()],
    )
