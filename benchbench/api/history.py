"""`history`: a range of commits, its steps, and a page."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from ..analysis.comparison import Criteria
from ..analysis.history import Series, Step
from ..common import exit_status
from ..common.errors import BenchbenchError, choose
from ..common.text import count, listing
from ..common.writing import Folder
from ..machine.lock import machine_lock
from ..options.commands import HistoryOptions
from ..options.declaration import takes
from ..options.settings import Settings
from ..options.values import listed
from ..reporting import history as words
from ..reporting import page
from ..reporting.document import Document
from ..reporting.formats import DOCUMENT_FORMATS
from ..reporting.plots import files, over_time
from ..reporting.plots.style import Drawings
from ..runtimes.builds.build import short_hash
from ..runtimes.commits.git import PREFIX
from ..search.history import HistorySearch
from ..search.history_store import HistoryStore
from ..search.revisions import Revisions

_PAGE = "index.html"


@dataclass(frozen=True)
class History:
    commits: list[str]  # oldest first
    series: list[Series]
    skipped: dict[str, str]  # commits, with why they could not be run
    names: list[str]  # of the commits, for a reader
    page: Path
    failures: list[str] = field(default_factory=list)
    _drawings: Drawings = field(default_factory=dict, repr=False)

    def _skipped_within(self, step: Step) -> list[str]:
        return [one for one in self.commits[step.before + 1 : step.place] if one in self.skipped]

    def _row(self, series: Series, step: Step) -> dict[str, object]:
        assert step.ratio
        low, high = step.ratio.bounds()
        where = {"commit": self.commits[step.place], "since": self.commits[step.before]}
        return where | {
            "case": series.case,
            "runtime": series.runtime,
            "ratio": step.ratio.value,
            "low": low,
            "high": high,
        }

    @property
    def steps(self) -> list[dict[str, object]]:
        """Oldest first. `since` is the commit before that could be measured."""
        found = sorted(((step.place, at, step) for at, one in enumerate(self.series) for step in one.steps))
        return [self._row(self.series[at], step) for _, at, step in found]

    def findings(self) -> list[str]:
        return (
            words.findings(self.series, self.names, "commit")
            if self.series
            else ["No commit could be timed."]
        )

    def notes(self) -> list[str]:
        skipped = listing(f"{commit[:8]} ({reason.rstrip('.')})" for commit, reason in self.skipped.items())
        unsure = dict.fromkeys(
            f"The step at {self.commits[step.place][:8]} may have come with {within}."
            for series in self.series
            for step in series.steps
            if (within := ", ".join(one[:8] for one in self._skipped_within(step)))
        )
        return [
            *([f"Skipped {count(len(self.skipped), 'commit')}: {skipped}."] if skipped else []),
            *unsure,
            *self.failures,
        ]

    def figures(self) -> dict[str, Figure]:
        return {name: draw() for name, draw in self._drawings.items()}

    def exit_status(self) -> int:
        """A step in the past is no failure."""
        return exit_status.SUCCESS if self.series else exit_status.INCOMPLETE

    def render(self, format: str = "table") -> str:
        if choose("--format", format, DOCUMENT_FORMATS) == "json":
            drift = [self._row(one, step) for one in self.series for step in one.drifts]
            found = {
                "commits": self.commits,
                "steps": self.steps,
                "drift": drift,
                "skipped": list(self.skipped),
            }
            return json.dumps(found, indent=1) + "\n"
        document = Document(answer=self.findings())
        document.table(words.steps(self.series, self.names, "commit"))
        document.say(*self.notes())
        return document.render(format)


def _work_key(revisions: Revisions) -> str:
    job = revisions.job
    (record,) = job.records.values()
    cases = [
        f"{one.case.name} {one.threads} {one.case.recipe.model_dump(exclude={'check'})}" for one in job.cases
    ]
    return short_hash([*cases, *record.runtimes.values(), repr(revisions.build), record.digest])


def _failures(kept: HistoryStore) -> list[str]:
    failed = {
        (one.runtime, one.status): one.case
        for recording in kept.races
        for one in recording.process_runs
        if one.status != "ok"
    }
    return (
        [f"No time: {listing(f'{label} in {case} ({status})' for (label, status), case in failed.items())}."]
        if failed
        else []
    )


@takes(HistoryOptions)
def history(options: HistoryOptions) -> History:
    """Measure those commits of a range that are new, find its steps, and write a page."""
    first, dots, last = options.commits.replace(PREFIX, "").partition("..")
    if not dots or not first or last.startswith("."):
        raise BenchbenchError(
            f"--commits: '{options.commits}' is no range. Write one such as v1.0..main or HEAD~20.."
        )
    revisions = Revisions(options.scenario, listed(options.runtimes), options, last or "HEAD", "--commits")
    repository = revisions.repository
    start, end = (repository.resolve("--commits", one) for one in (first, last or "HEAD"))
    if start != end and repository.is_ancestor(end, start):
        raise BenchbenchError(f"--commits: {first} comes after {last or 'HEAD'}. Write the older one first.")
    commits, folder = [start, *repository.line(start, end)], Folder(options.output, options.force)
    folder.require_free([_PAGE])
    with machine_lock(f"measuring the history of {revisions.job.scenarios[0]}"):
        kept = HistoryStore.open(folder, _work_key(revisions))
        if kept.anchor and not repository.find(kept.anchor):
            raise BenchbenchError(
                f"-o {folder.path}: its races are against {kept.anchor[:8]}, which this clone lacks. "
                "Fetch it, or choose another folder."
            )
        settings, criteria = Settings.from_options(options), Criteria.from_option(options.threshold)
        series = HistorySearch(revisions, commits, kept, settings, criteria, options.progress).run()
    names = list(repository.names(commits).values())
    skipped = {commit: kept.skipped[commit] for commit in commits if commit in kept.skipped}
    metadata = [recording.metadata for recording in kept.races]
    plots = over_time.commit_plots(series, [commit[:8] for commit in commits], str(kept.anchor)[:8], metadata)
    found = History(commits, series, skipped, names, folder.path / _PAGE, _failures(kept), plots)
    pictures = {path.stem: path.read_bytes() for path in files.save(plots, folder, ["png"])}
    command = options.command_line(revisions.job.text_inputs)
    table = words.steps(series, names, "commit")
    folder.write(
        _PAGE,
        page.render_history(metadata[-1], found.findings(), table, found.notes(), pictures, command).encode(),
    )
    return found
