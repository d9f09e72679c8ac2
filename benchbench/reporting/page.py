"""The HTML page. It holds everything that it shows, and loads nothing."""

import base64
import itertools
import json
from collections.abc import Iterator
from typing import NamedTuple

import jinja2
import numpy as np

from ..analysis.estimates import Estimate
from ..common import units
from ..common.enums import GateOutcome
from ..common.text import joined, plain, plain_lines
from ..results.metadata import MachineRecord, Metadata
from . import inputs, notes, phrases, profiles, row_notes, summary
from .columns import NOTE, Column, details, times
from .document import Table
from .gates import GateVerdict

MOST_PICTURES = 40
_BINS = 36


class Cell(NamedTuple):
    text: str
    classes: str
    sort_key: float | None  # where that is not its text


class Row(NamedTuple):
    case_number: int
    estimate: Estimate
    histogram: str
    cells: list[Cell]


def _histogram(estimate: Estimate) -> str:
    """Counts of quiet and of other samples, on a log scale. The slowest hundredth shares the last bin."""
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
    """Those that are not empty."""
    columns = [
        Column("scenario", lambda e: e.scenario if len(metadata.scenarios) > 1 else ""),
        Column("case", lambda e: e.case),
        Column("machine", lambda e: phrases.machine_name(metadata, e.machine)),
        Column("runtime", lambda e: e.runtime),
        *times(estimates),
        NOTE,
        *details(estimates, in_full=True),
    ]
    return [column for column in columns if any(map(column.text, estimates))]


def classes(column: Column) -> str:
    return joined(" ", "n" if column.number else "", "detail" if column.is_detail else "")


def _cell(column: Column, estimate: Estimate, case_number: int) -> Cell:
    text = column.text(estimate).strip()
    if column.number:
        return Cell(text, classes(column), column.number(estimate))
    return Cell(text, classes(column), case_number if column.name == "case" else None)


def _rows(estimates: list[Estimate], columns: list[Column]) -> Iterator[Row]:
    cases = itertools.groupby(estimates, lambda e: (e.scenario, e.case, e.machine))
    for number, (_, own) in enumerate(cases):
        for e in own:
            yield Row(number, e, _histogram(e), [_cell(column, e, number) for column in columns])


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
    """Of a range of commits. `metadata` is that of any of its races."""
    return _template("history.html").render(
        metadata=metadata,
        findings=findings,
        steps=steps,
        notes=notes,
        pictures=_encoded(pictures),
        command=command,
    )


def render(
    estimates: list[Estimate],
    gates: list[GateVerdict],
    metadata: Metadata,
    findings: list[str],
    pictures: dict[str, bytes],
    left_out: int,
    steps: Table | None,
) -> str:
    """`pictures` are PNGs by name. `steps` is given for a history, whose latest run the rest describes."""
    scenarios = [
        {
            "name": name,
            "setting": phrases.setting(own, metadata),
            "outputs": notes.outputs(own),
            "gates": (own_gates := [gate for gate in gates if gate.scenario == name and not gate.is_moot]),
            "python": metadata.scenarios[name].settings.get("python"),
            "profiles": list(profiles.case_profiles(own)),
            "lists": {
                "Gates": [gate.line() for gate in own_gates if gate.verdict != GateOutcome.FAILED],
                "Skipped or flagged": notes.reasons(own, is_brief=False) + notes.missing_percentile(own),
                "Inputs": inputs.made_up_lines(own),
            },
        }
        for name, own in summary.by_scenario(estimates).items()
    ]
    shown = notes.with_rows(estimates)
    columns = _columns(shown, metadata)
    return _template("page.html").render(
        metadata=metadata,
        findings=findings,
        scenarios=scenarios,
        warnings=notes.on_the_file(metadata) + notes.taken_cpus(estimates),
        pictures=_encoded(pictures),
        left_out=left_out,
        steps=steps,
        columns=columns,
        classes=classes,
        rows=_rows(shown, columns),
        legend=[
            "± is a 95% interval; ~ may be no real difference.",
            *row_notes.legend([note for e in shown for note in row_notes.on_estimate(e)]),
            *notes.variants(shown),
            *notes.remarks(shown),
            *notes.untimed(shown),
            *notes.denormals(shown),
            *notes.idle_options(shown),
            *notes.prebuilt(shown),
            *notes.provider_nodes(shown),
            *notes.roof(shown),
        ],
        machines=[_machine(machine) for machine in metadata.machines.values()],
    )
