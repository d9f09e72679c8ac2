"""`report`: plots and a page, from results files alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from ..analysis.estimates import by_scenario
from ..analysis.history import in_order, trace
from ..common.errors import BenchbenchError
from ..common.output_paths import plot_folder
from ..common.writing import Folder
from ..options.values import PathLike, listed
from ..reporting import page
from ..reporting.plots import drawings, files, over_time
from ..reporting.plots.style import Drawings
from ..reporting.reports import history, summary
from ..reporting.tables.document import Document
from ..results import merging
from ..results.metadata import Metadata
from .load import load
from .results import Results

_PAGE = "index.html"


@dataclass(frozen=True)
class Report:
    page: Path
    files: list[Path]  # the plots, then the page
    _drawings: Drawings = field(repr=False)
    findings: list[str] = field(default_factory=list)  # the sentences that the page opens with

    def render(self) -> str:
        return Document(answer=self.findings).render("table")

    def figures(self) -> dict[str, Figure]:
        return {name: draw() for name, draw in self._drawings.items()}


def _with_shards_joined(runs: list[Results]) -> list[Results]:
    """Join the shards of each sweep, which are one run and no history."""
    whole: list[Results] = []
    for run in runs:
        at = next(
            (at for at, part in enumerate(whole) if merging.belong_together(part.footer, run.footer)), None
        )
        if at is None:
            whole.append(run)
        else:
            whole[at] = Results(
                run.path, merging.join([(str(part.path), part.recording) for part in (whole[at], run)])
            )
    return whole


def _has_a_history(all_metadata: list[Metadata]) -> bool:
    names = [name for metadata in all_metadata for name in metadata.scenarios]
    return len(names) > len(set(names))


def report(
    results: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    formats: str | Iterable[str] = "png",
    force: bool = False,
) -> Report:
    """Draw the plots and write `index.html`. A scenario that several files hold also gets its history."""
    runs = _with_shards_joined(sorted(map(load, listed(results)), key=lambda run: run.footer.created))
    if not runs:
        raise BenchbenchError("report needs a results file. Name one.")
    runs = [runs[at] for at in in_order([run.footer for run in runs])]
    all_metadata = [run.footer for run in runs]
    latest = {name: run for run in runs for name in run.footer.scenarios}
    metadata = merging.latest_of_each_scenario(all_metadata)
    estimates = [row for name, run in latest.items() for row in run.estimates if row.scenario == name]
    gates = [gate for name, run in latest.items() for gate in run.gates if gate.scenario == name]

    lines = trace([(run.footer, run.estimates) for run in runs]) if _has_a_history(all_metadata) else None
    of_history = {} if lines is None else over_time.history_plots(lines, all_metadata)
    of_scenarios = {
        name: drawings.results_plots(rows, metadata) for name, rows in by_scenario(estimates).items()
    }
    plots = of_history | {name: draw for part in of_scenarios.values() for name, draw in part.items()}

    folder = Folder(plot_folder(runs[-1].path) if output is None else output, force)
    folder.require_free([_PAGE])
    written = files.save(plots, folder, listed(formats))

    def pictures(part: Drawings) -> dict[str, bytes]:
        """Encode as many of some plots as fit in one part's equal share of the page."""
        share = max(1, page.MOST_PICTURES // (len(of_scenarios) + bool(of_history)))
        paths = {name: folder.path / f"{name}.png" for name in list(part)[:share]}
        return {
            name: path.read_bytes() if path in written else files.encode(part[name](), "png")
            for name, path in paths.items()
        }

    section, names = None, list(map(history.run_name, all_metadata))
    if lines is not None:
        section = page.HistorySection(
            history.findings(lines, names, "run"), history.steps(lines, names, "run"), pictures(of_history)
        )
    shown = {name: pictures(part) for name, part in of_scenarios.items()}
    left_out = len(plots) - sum(map(len, shown.values())) - (len(section.pictures) if section else 0)
    findings = (section.findings if section else []) + summary.findings(estimates, gates, metadata)
    text = page.render(estimates, gates, metadata, shown, left_out, section)
    index = folder.write(_PAGE, text.encode())
    return Report(index, [*written, index], plots, findings)
