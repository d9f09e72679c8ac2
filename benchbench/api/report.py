"""`report`: plots and a page, from results files alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from ..analysis.history import in_order, trace
from ..common.errors import BenchbenchError
from ..common.output_paths import plot_folder
from ..common.writing import Folder
from ..options.values import PathLike, listed
from ..reporting import history, page, summary
from ..reporting.document import Document
from ..reporting.plots import drawings, files, over_time
from ..reporting.plots.style import Drawings
from ..results import merging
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
    """The shards of one sweep are one run, and no history."""
    whole: list[Results] = []
    for run in runs:
        at = next(
            (at for at, one in enumerate(whole) if merging.belong_together(one.footer, run.footer)), None
        )
        if at is None:
            whole.append(run)
        else:
            whole[at] = Results(
                run.path, merging.join([(str(one.path), one.recording) for one in (whole[at], run)])
            )
    return whole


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
    estimates = [one for name, run in latest.items() for one in run.estimates if one.scenario == name]
    gates = [gate for name, run in latest.items() for gate in run.gates if gate.scenario == name]

    plots: Drawings = {}
    steps, of_history = None, []
    if sum(len(one.scenarios) for one in all_metadata) > len(latest):
        lines, names = (
            trace([(run.footer, run.estimates) for run in runs]),
            list(map(history.run_name, all_metadata)),
        )
        plots, steps = over_time.history_plots(lines, all_metadata), history.steps(lines, names, "run")
        of_history = history.findings(lines, names, "run")
    plots |= drawings.results_plots(estimates, metadata)

    folder = Folder(plot_folder(runs[-1].path) if output is None else output, force)
    folder.require_free([_PAGE])
    written = files.save(plots, folder, listed(formats))
    pictures = {}
    for name in list(plots)[: page.MOST_PICTURES]:
        path = folder.path / f"{name}.png"
        pictures[name] = path.read_bytes() if path in written else files.encode(plots[name](), "png")
    left_out = len(plots) - len(pictures)
    findings = of_history + summary.findings(estimates, gates, metadata)
    text = page.render(estimates, gates, metadata, findings, pictures, left_out, steps)
    index = folder.write(_PAGE, text.encode())
    return Report(index, [*written, index], plots, findings)
