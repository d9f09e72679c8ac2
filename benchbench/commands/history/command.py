"""`history`: a range of commits, its steps, and a page."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from ...analysis.comparison import Criteria
from ...analysis.history import Series, Step
from ...common import hiding, sharing
from ...common.conclusion import Conclusion
from ...common.enums import Outcome, Status
from ...common.errors import BenchbenchError, choose
from ...common.text import count, listing
from ...common.writing import Folder
from ...options.commands import HistoryOptions
from ...options.declaration import takes
from ...options.inputs import spell_inputs
from ...options.settings import Settings
from ...options.values import listed
from ...racing.revisions import Revisions
from ...reporting import page
from ...reporting.plots import files, over_time
from ...reporting.plots.style import Drawings
from ...reporting.reports import history as words
from ...reporting.tables.document import Document
from ...reporting.tables.formats import DOCUMENT_FORMATS
from ...runtimes.builds.build import short_hash
from ...runtimes.commits.git import PREFIX
from ...scenario import document as toml_document
from .search import CommitRow, HistorySearch
from .store import HistoryStore

_PAGE = "index.html"
_NOT_RUN = (Status.UNSUPPORTED, Status.UNAVAILABLE)


@dataclass(frozen=True)
class History:
    commits: list[str]  # oldest first
    series: list[Series]
    skipped: dict[str, str]  # commits, with why they could not be run
    names: list[str]  # of the commits, for a reader
    page: Path
    statuses: dict[CommitRow, Status] = field(default_factory=dict)  # of each case and runtime that was run
    _drawings: Drawings = field(default_factory=dict, repr=False)

    def _skipped_within(self, step: Step) -> list[str]:
        return [commit for commit in self.commits[step.before + 1 : step.place] if commit in self.skipped]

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
        """Return each step, the oldest first.

        Its `since` is the last commit before it that could be measured.
        """
        found = sorted(((step.place, at, step) for at, line in enumerate(self.series) for step in line.steps))
        return [self._row(self.series[at], step) for _, at, step in found]

    @property
    def wrong_outputs(self) -> list[dict[str, str]]:
        """Return each commit, case and runtime that gave a wrong output, the oldest first."""
        rows = sorted(row for row, status in self.statuses.items() if status == Status.MISMATCH)
        return [{"commit": self.commits[row.place], "case": row.case, "runtime": row.runtime} for row in rows]

    def _unmeasured(self) -> list[str]:
        """Say which runtimes have no time at an end of the range, so that a lasting step could be missed."""
        last, reasons = len(self.commits) - 1, []
        lines = {
            (line.case, line.runtime): {point.place for point in line.observations} for line in self.series
        }
        wanted = {(row.case, row.runtime) for row, status in self.statuses.items() if status not in _NOT_RUN}
        wanted |= {
            (row.case, row.runtime)
            for row in self.statuses
            if row.runtime not in {name for _, name in wanted}
        }
        for case, runtime in sorted(wanted):
            places = lines.get((case, runtime), set())
            if len(places) < 2:
                reasons.append(f"{runtime} has a time at fewer than two commits")
                continue
            if min(places) > 0:
                reasons.append(f"{runtime} has no time before {self.commits[min(places)][:8]}")
            if max(places) < last:
                reasons.append(f"{runtime} has no time after {self.commits[max(places)][:8]}")
        return list(dict.fromkeys(reasons))

    @property
    def conclusion(self) -> Conclusion:
        """Conclude the history.

        A step in the past is no failure, but a wrong output at the newest commit is.
        """
        wrong_now = dict.fromkeys(
            row["runtime"] for row in self.wrong_outputs if row["commit"] == self.commits[-1]
        )
        return Conclusion(
            "At which commits does the time step?",
            confirmed=[f"{count(len(self.series), 'line')} of times could be drawn"] if self.series else [],
            failures=[f"{runtime} gives a wrong output at the newest commit" for runtime in wrong_now],
            undecided=[*words.undecided(self.series, self.names), *self._unmeasured()],
        )

    def findings(self) -> list[str]:
        conclusion, first_wrong = self.conclusion, dict[str, list[int]]()
        for row in self.wrong_outputs:
            first_wrong.setdefault(row["runtime"], []).append(self.commits.index(row["commit"]))
        has_changes = any(line.steps or line.drifts for line in self.series)
        return [
            *(
                words.findings(self.series, self.names, "commit")
                if has_changes or conclusion.outcome == Outcome.PASSED
                else []
            ),
            *(
                f"{runtime} gives a wrong output at {count(len(set(places)), 'commit')}, first at "
                f"{self.names[places[0]]}."
                for runtime, places in first_wrong.items()
            ),
            *conclusion.why_no_verdict(),
        ]

    def notes(self) -> list[str]:
        skipped = listing(f"{commit[:8]} ({reason.rstrip('.')})" for commit, reason in self.skipped.items())
        failed = [
            f"{row.runtime}@{self.commits[row.place][:8]} in {row.case} ({status})"
            for row, status in self.statuses.items()
            if status != Status.OK
        ]
        unsure = dict.fromkeys(
            f"The step at {self.commits[step.place][:8]} may have come with {within}."
            for series in self.series
            for step in series.steps
            if (within := ", ".join(commit[:8] for commit in self._skipped_within(step)))
        )
        return [
            *([f"Skipped {count(len(self.skipped), 'commit')}: {skipped}."] if skipped else []),
            *unsure,
            *([f"No time: {listing(failed)}."] if failed else []),
        ]

    def figures(self) -> dict[str, Figure]:
        return {name: draw() for name, draw in self._drawings.items()}

    def exit_status(self) -> int:
        return self.conclusion.exit_status

    def render(self, format: str = "table") -> str:
        if choose("--format", format, DOCUMENT_FORMATS) == "json":
            drift = [self._row(line, step) for line in self.series for step in line.drifts]
            found = {
                "commits": self.commits,
                "steps": self.steps,
                "drift": drift,
                "skipped": list(self.skipped),
                "undecided": [self._row(line, step) for line in self.series for step in line.undecided],
                "wrong_outputs": self.wrong_outputs,
                "conclusion": self.conclusion.to_dict(),
            }
            return json.dumps(found, indent=1) + "\n"
        document = Document(answer=self.findings())
        document.table(words.steps(self.series, self.names, "commit"))
        document.say(*self.notes())
        return document.render(format)


def _open_store(folder: Folder, revisions: Revisions, options: HistoryOptions) -> HistoryStore:
    """Open the races of this work. Their folder may be published, so its name rests on nothing private."""
    job = revisions.job
    (record,) = job.records.values()
    cases = [f"{planned.case.name} {planned.threads}" for planned in job.cases]
    recipes = [str(planned.case.recipe.model_dump(exclude={"check"})) for planned in job.cases]
    tables = toml_document.parse(record.text, "the scenario")
    public = [repr({key: tables.get(key) for key in ("model", "inputs", "outputs", "rotate", "build")})]
    public += [sharing.input_option(text, job.text_inputs) for text in spell_inputs(options.input)]
    key = short_hash(map(hiding.without_tokens, [*cases, *public, *record.runtimes.values(), record.digest]))
    private = hiding.hidden(repr([recipes, record.runtimes, revisions.build]))
    return HistoryStore.open(folder, key, private)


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
    start, end = (repository.resolve("--commits", revision) for revision in (first, last or "HEAD"))
    if start != end and repository.is_ancestor(end, start):
        raise BenchbenchError(f"--commits: {first} comes after {last or 'HEAD'}. Write the older one first.")
    commits, folder = [start, *repository.line(start, end)], Folder(options.output, options.force)
    folder.require_free([_PAGE])
    kept = _open_store(folder, revisions, options)
    if kept.anchor and not repository.find(kept.anchor):
        raise BenchbenchError(
            f"-o {folder.path}: its races are against {kept.anchor[:8]}, which this clone lacks. "
            "Fetch it, or choose another folder."
        )
    settings, criteria = Settings.from_options(options), Criteria.from_option(options.threshold)
    series, skipped, statuses = HistorySearch(
        revisions, commits, kept, settings, criteria, options.progress
    ).run()
    names = list(repository.names(commits).values())
    skipped = {commit: skipped[commit] for commit in commits if commit in skipped}
    metadata = [recording.metadata for recording in kept.races]
    plots = over_time.commit_plots(series, [commit[:8] for commit in commits], str(kept.anchor)[:8], metadata)
    found = History(commits, series, skipped, names, folder.path / _PAGE, statuses, plots)
    pictures = {path.stem: path.read_bytes() for path in files.save(plots, folder, ["png"])}
    command = options.command_line(revisions.job.text_inputs)
    table = words.steps(series, names, "commit")
    folder.write(
        _PAGE,
        page.render_history(metadata[-1], found.findings(), table, found.notes(), pictures, command).encode(),
    )
    return found
