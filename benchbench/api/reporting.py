"""`report`: plots and a page, from results files alone."""

import gc
import io
import logging
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .. import units
from ..errors import BenchbenchError, choose
from ..reporting import page, phrases, plots
from ..reporting.document import Table
from ..stats import history
from . import options, places
from .options import PathLike
from .reading import load
from .results import Results

log = logging.getLogger("benchbench")

PLOT_FORMATS = ("png", "svg", "pdf")
# With no date in it, a plot of the same results is the same file.
_UNDATED = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Report:
    page: Path
    files: list[Path]  # the plots, then the page
    _drawings: plots.Drawings = field(repr=False)

    def figures(self) -> dict[str, Figure]:
        return {name: draw() for name, draw in self._drawings.items()}


def encode(figure: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": "benchbench", "pdf.fonttype": 42}):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=format, metadata=_UNDATED[format])
    return buffer.getvalue()


def save(drawings: plots.Drawings, folder: Path, formats: Iterable[str] = ("png",)) -> list[Path]:
    kinds = [
        choose("--plot-format", kind.strip().lower(), PLOT_FORMATS)
        for item in formats
        for kind in item.split(",")
    ]
    places.make_folder(folder)
    written = []
    for name, draw in drawings.items():
        figure = draw()
        for kind in kinds:
            written.append(folder / f"{name}.{kind}")
            written[-1].write_bytes(encode(figure, kind))
        del figure
        gc.collect()  # a figure is a web of cycles around a large buffer
    return written


def save_beside(results: Results) -> list[Path]:
    """The measurements are safe by now, so plots that cannot be written are only warned of."""
    drawings = plots.of_results(results.estimates, results.footer)
    try:
        return save(drawings, places.plot_folder(results.path)) if drawings else []
    except (BenchbenchError, OSError) as error:
        log.warning(
            "No plots were written: %s. Draw them with: benchbench report %s -o DIR",
            str(error).rstrip("."),
            results.path,
        )
        return []


def _history(runs: list[Results]) -> tuple[plots.Drawings, Table]:
    labels = [run.footer.tag or run.footer.created[:16].replace("T", " ") for run in runs]
    traced = history.trace([(run.recording, run.estimates) for run in runs])
    steps = sorted(((m.run, m.step) for line in traced for m in line if m.step), key=lambda step: step[0])
    rows = [
        [
            labels[run],
            c.scenario,
            c.case,
            c.runtime,
            phrases.optional(units.factor, c.ratio),
            phrases.span(c.low, c.high),
            c.verdict,
        ]
        for run, c in steps
    ]
    table = Table(["run", "scenario", "case", "runtime", ">ratio", ">95% interval", "verdict"], rows)
    return plots.of_history(traced, labels, [run.footer for run in runs]), table


def report(
    results: PathLike | Results | Iterable[PathLike | Results],
    output: PathLike | None = None,
    *,
    formats: str | Iterable[str] = "png",
) -> Report:
    """Draw the plots and write `index.html`. A scenario that several files hold also gets its history."""
    runs = sorted(map(load, options.listed(results)), key=lambda run: run.footer.created)
    if not runs:
        raise BenchbenchError("report needs a results file. Name one.")
    latest = {name: run for run in runs for name in run.footer.scenarios}
    shown = runs[-1].footer.model_copy(
        update={
            "scenarios": {name: run.footer.scenarios[name] for name, run in latest.items()},
            "machines": {
                key: machine for run in latest.values() for key, machine in run.footer.machines.items()
            },
            "command": "\n".join(dict.fromkeys(run.footer.command for run in latest.values())),
            "partial": any(run.partial for run in latest.values()),
        },
        deep=True,
    )
    for key, machine in shown.machines.items():
        held = ((name, run.footer.machines.get(key)) for name, run in latest.items())
        shown.machines[key] = machine.model_copy(
            update={"runtimes": {name: m.runtimes.get(name, {}) for name, m in held if m}}
        )
    estimates = [e for name, run in latest.items() for e in run.estimates if e.scenario == name]
    gates = [gate for name, run in latest.items() for gate in run.gates if gate.scenario == name]
    repeated = sum(len(run.footer.scenarios) for run in runs) > len(latest)
    drawings, steps = _history(runs) if repeated else ({}, None)
    drawings |= plots.of_results(estimates, shown)
    folder = Path(output) if output is not None else places.plot_folder(runs[-1].path)
    files = save(drawings, folder, options.listed(formats))
    pictures = {
        name: path.read_bytes()
        if (path := folder / f"{name}.png") in files
        else encode(drawings[name](), "png")
        for name in list(drawings)[: page.MOST_PICTURES]
    }
    index = folder / "index.html"
    index.write_text(
        page.render(estimates, gates, shown, pictures, len(drawings) - len(pictures), steps), "utf-8"
    )
    return Report(index, [*files, index], drawings)
