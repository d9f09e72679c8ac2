"""The HTML page. It holds everything that it shows, and loads nothing."""

import base64
import itertools
import json
from collections.abc import Callable
from typing import Any

import jinja2
import numpy as np

from .. import units
from ..results.records import Footer, MachineRecord
from ..stats import quiet
from ..stats.estimates import Estimate
from ..stats.gates import GateVerdict
from ..text import plain, plain_lines
from . import phrases, profiles, summary
from .document import Table

MOST_PICTURES = 40
_BINS = 36
# What a column sorts by, where that is not its text.
_SORT_KEYS = {
    "median": "median_s",
    "p50": "p50_s",
    "p95": "p95_s",
    "p99": "p99_s",
    "speedup": "speedup",
    "95% interval": "speedup_low",
    "roof": "roof_share",
    "load": "load_s",
    "first call": "first_call_s",
    "peak memory": "memory_bytes",
    "elements": "elements_per_s",
    "bytes": "bytes_per_s",
    "FLOPs": "flops_per_s",
    "settling": "settle_s",
    "quiet samples": "quiet_samples",
    "processes": "processes",
}


def _histogram(estimate: Estimate) -> str:
    """Counts of quiet and of other samples, on a log scale. The slowest hundredth shares the last bin."""
    if not estimate.median_s:
        return ""
    samples = estimate.measurement.samples
    times, is_quiet = np.log(samples["seconds"]), quiet.mask(samples, estimate.measurement.level)
    median = np.log(estimate.median_s)
    low, high = min(times.min(), median) - 0.01, max(np.quantile(times, 0.99), median) + 0.01
    bins = np.minimum((times - low) / (high - low) * _BINS, _BINS - 1).astype(int)
    counts = [np.bincount(bins[is_quiet == state], minlength=_BINS).tolist() for state in (True, False)]
    labels = [units.seconds(float(np.exp(end))) for end in (low, (low + high) / 2, high)]
    place = round(float((median - low) / (high - low)), 3)
    return json.dumps(
        {"quiet": counts[0], "busy": counts[1], "labels": labels, "median": place}, separators=(",", ":")
    )


def _results(estimates: list[Estimate], footer: Footer) -> dict[str, Any]:
    several = len(footer.scenarios) > 1
    columns: list[tuple[str, Callable[[Estimate], str]]] = [
        ("scenario", lambda e: e.scenario * several),
        ("case", lambda e: e.case),
        ("machine", lambda e: phrases.machine_name(footer, e.machine)),
        ("runtime", lambda e: e.runtime),
        *summary.TIMES,
        *summary.DETAILS,
    ]
    present = {(e.scenario, e.runtime) for e in estimates if e.status != "unavailable"}
    shown = [e for e in estimates if (e.scenario, e.runtime) in present]
    used = [(name.lstrip(">"), name[0] == ">", cell) for name, cell in columns if any(map(cell, shown))]

    def key(name: str, e: Estimate, order: int) -> float | None:
        if name == "95%":
            return e.high_s and e.low_s and e.high_s / e.low_s
        return order if name == "case" else getattr(e, _SORT_KEYS.get(name, ""), None)

    groups = itertools.groupby(shown, lambda e: (e.scenario, e.case, e.machine))
    rows = (
        (order, e, _histogram(e), [(cell(e), numeric, key(name, e, order)) for name, numeric, cell in used])
        for order, (_, group) in enumerate(groups)
        for e in group
    )
    return {"headers": [(name, numeric) for name, numeric, _ in used], "rows": rows}


def _machine(machine: MachineRecord) -> Table:
    facts: dict[str, Any] = (
        {"CPU": machine.cpu, "Python": machine.python, "numpy": machine.numpy}
        | machine.details
        | machine.environment
    )
    rows = [
        [
            name.replace("_", " ") if name.islower() else name,
            units.size(value) if name == "memory_bytes" else str(value),
        ]
        for name, value in facts.items()
    ]
    for scenario, runtimes in machine.runtimes.items():
        for label, known in runtimes.items():
            found = {
                key: value for key, value in (known | known.get("settings", {})).items() if value is not None
            }
            text = ", ".join(f"{key} {value}" for key, value in found.items() if key != "settings")
            rows.append([f"{scenario}: " * (len(machine.runtimes) > 1) + label, text])
    return Table(["machine", machine.name], rows)


def render(
    estimates: list[Estimate],
    gates: list[GateVerdict],
    footer: Footer,
    pictures: dict[str, bytes],
    left_out: int,
    steps: Table | None,
) -> str:
    """`pictures` are PNGs by name. `steps` is given for a history, whose latest run the rest describes."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "page_files"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plain": plain, "lines": plain_lines}
    scenarios = [
        {
            "name": name,
            "description": footer.scenarios[name].description,
            "setting": phrases.setting(own, footer),
            "sentences": summary.sentences(own, footer)
            or ["No speedup: no case has times for both the baseline and another runtime."],
            "gates": [summary.gate_line(gate) for gate in gates if gate.scenario == name],
            "skipped": summary.skipped(own),
            "profiles": list(profiles.of_cases(own)),
        }
        for name, own in summary.by_scenario(estimates).items()
    ]
    return environment.get_template("page.html").render(
        footer=footer,
        scenarios=scenarios,
        cautions=phrases.cautions(footer),
        pictures={name: base64.b64encode(data).decode() for name, data in pictures.items()},
        left_out=left_out,
        steps=steps,
        results=_results(estimates, footer),
        legend=phrases.legend(estimates) + [phrases.ROOF_NOTE] * any(e.roof for e in estimates),
        machines=[_machine(machine) for machine in footer.machines.values()],
    )
