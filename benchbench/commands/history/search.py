"""Measures a range of commits.

Each is raced against one anchor, so that errors do not add up along the line. Where the line seems to step,
the commits on either side are raced against each other afresh, and that race decides.
"""

import dataclasses
import itertools
import logging
import math
from collections.abc import Iterator
from typing import NamedTuple

from ...analysis import comparison, history
from ...analysis.cases import by_case
from ...analysis.comparison import Criteria
from ...analysis.history import Observation, Series, Step
from ...analysis.measurements import ratio
from ...analysis.verdicts import LARGE_RATIO
from ...common.enums import Metric, Status, Verdict
from ...common.errors import ToolFailed
from ...common.text import count
from ...measure.race import race
from ...options.commands import Progress
from ...options.settings import Settings
from ...racing.pairs import Pair, race_pairs
from ...racing.revisions import Revisions
from ...runtimes.commits.building import CannotRace
from ...runtimes.runtime_spec import RuntimeSpec
from ...stats.intervals import Interval, independent_ratio, is_noisy
from .store import HistoryStore

log = logging.getLogger("benchbench")

_SPREAD = 32  # commits that are measured before any step is narrowed down
_IN_A_RACE = 8
_LIKELY = 6.0  # the penalty for a level. It is low, since a race then tries each step
_OF_A_STEP = "step"  # the tag of such a race


class CommitRow(NamedTuple):
    """One case and runtime of one commit."""

    place: int
    case: str
    runtime: str


class Traced(NamedTuple):
    """All that the search found. `statuses` has the latest status of each row that was run."""

    series: list[Series]
    skipped: dict[str, str]  # commits, with why they could not be run
    statuses: dict[CommitRow, Status]


class HistorySearch:
    """Measures those commits of a range that its store lacks, and finds the steps among them."""

    def __init__(
        self,
        revisions: Revisions,
        commits: list[str],
        kept: HistoryStore,
        settings: Settings,
        criteria: Criteria,
        progress: Progress | None,
    ) -> None:
        self.revisions, self.commits, self.kept = revisions, commits, kept
        self.settings, self.criteria, self.progress = settings, criteria, progress
        self._places = {commit[:8]: place for place, commit in enumerate(commits)}
        self._skipped: dict[str, str] = {}
        self._tried: set[int] = set()  # the places that this search has raced
        (self._record,) = revisions.job.records.values()
        self._axes = {planned.case.name: planned.case.axes for planned in revisions.job.cases}

    def _runtimes(self, commit: str) -> dict[str, RuntimeSpec]:
        """Return a commit's runtimes by label, or none at all if it has to be skipped."""
        if commit not in self._skipped:
            try:
                return self.revisions.at(commit)
            except (ToolFailed, CannotRace) as error:
                if commit == (self.kept.anchor or self.commits[-1]):  # nothing can be measured without it
                    raise
                has_failed = isinstance(error, ToolFailed)
                self._skipped[commit] = "it does not build" if has_failed else str(error)
                why = (
                    error.message.removesuffix(". Its log ends:") if isinstance(error, ToolFailed) else error
                )
                log.info("%s is skipped: %s", commit[:8], why)
        return {}

    def _statuses(self) -> dict[CommitRow, Status]:
        """Return the latest status of each row that has been raced against the anchor."""
        found = {}
        for recording in (kept for kept in self.kept.races if not kept.metadata.tag):
            for label, row in (item for case in by_case(recording) for item in case.items()):
                runtime, _, short = label.rpartition("@")
                if short in self._places:
                    found[CommitRow(self._places[short], row.head.case, runtime)] = row.outcome.status
        return found

    def _measured(self) -> set[int]:
        """Return the places that need no further race.

        One that crashed or timed out gets one in each search.
        """
        statuses = self._statuses()
        failed = {row.place for row, status in statuses.items() if status in (Status.ERROR, Status.TIMEOUT)}
        started = {row.place for row, status in statuses.items() if status != Status.UNAVAILABLE}
        return (started - failed) | self._tried

    def _untried(self, after: int, before: int) -> list[int]:
        measured = self._measured()
        return [
            at
            for at in range(after + 1, before)
            if at not in measured and self.commits[at] not in self._skipped
        ]

    def _measure(self, places: list[int]) -> None:
        """Race these commits against the anchor.

        Each race has commits from all over the range, so that its own error looks like no step.
        """
        assert self.kept.anchor
        races, job = math.ceil(len(places) / _IN_A_RACE), self.revisions.job
        for of_race in (places[first::races] for first in range(races)):
            commits = dict.fromkeys([self.kept.anchor, *(self.commits[place] for place in of_race)])
            runtimes = [runtime for commit in commits for runtime in self._runtimes(commit).values()]
            if built := [place for place in of_race if self.commits[place] not in self._skipped]:
                self._tried.update(built)
                log.info("Racing %s against %s", count(len(built), "commit"), self.kept.anchor[:8])
                raced = job.with_runtimes(dict.fromkeys(job.scenarios, runtimes))
                self.kept.add(race(raced, self.settings, progress=self.progress).recording)

    def _spread(self) -> list[int]:
        """Choose the commits to measure so that both ends are there, and no gap is longer than a stride."""
        stride, last = math.ceil(len(self.commits) / _SPREAD), len(self.commits) - 1
        untried, known = self._untried(-1, last + 1), sorted(self._measured() | {0, last})
        wanted = {at for low, high in itertools.pairwise(known) for at in range(low + stride, high, stride)}
        return [at for at in untried if at in wanted or at in (0, last)]

    def _lines(self) -> list[Series]:
        figures: dict[tuple[str, str], dict[int, Interval]] = {}
        anchor = str(self.kept.anchor)[:8]
        for case in (
            case for recording in self.kept.races if not recording.metadata.tag for case in by_case(recording)
        ):
            for label, row in case.items():
                runtime, _, short = label.rpartition("@")
                base = case.get(f"{runtime}@{anchor}")
                if (
                    short in self._places
                    and base
                    and base.is_timed
                    and row.is_timed
                    and row.outcome.status == Status.OK
                ):
                    found = ratio(row, base, Metric.TIME)
                    assert found
                    figures.setdefault((row.head.case, runtime), {})[self._places[short]] = found.interval
        lines = []
        for (name, runtime), by_place in figures.items():
            if anchor in self._places and len(by_place) > 1:  # its 1 is no surer than the other figures are
                errors = sorted(interval.error for interval in by_place.values())
                by_place[self._places[anchor]] = dataclasses.replace(
                    by_place[self._places[anchor]], error=errors[len(by_place) // 2]
                )
            observations = [
                Observation(place, interval, is_noisy(interval.value, *interval.bounds()))
                for place, interval in sorted(by_place.items())
            ]
            lines.append(Series(self.revisions.job.scenarios[0], name, runtime, observations=observations))
        return lines

    def _threshold(self, series: Series) -> float:
        return self.criteria.threshold_for(self._record, self._axes[series.case])

    def _is_large(self, series: Series, ratio: Interval | None) -> bool:
        return ratio is not None and abs(ratio.center) > math.log(
            max(LARGE_RATIO, 1 + self._threshold(series))
        )

    def _likely_steps(self, series: Series) -> list[Step]:
        """Return the steps in the line, and any large jump between neighbours
        that are too noisy to make one.
        """
        steps = history.lasting_steps(series.observations, self._threshold(series) / 2, _LIKELY)
        jumps = [
            Step(before.place, after.place, independent_ratio(after.figure, before.figure))
            for before, after in itertools.pairwise(series.observations)
            if after.place not in [step.place for step in steps]
        ]
        return steps + [jump for jump in jumps if self._is_large(series, jump.ratio)]

    def _undecided(self, series: Series) -> list[Step]:
        """Return the likely steps that are not accepted, and whose latest race leaves a large change
        possible.
        """
        latest = {(step.before, step.place): (step, verdict) for step, verdict in self._verdicts(series)}
        accepted, found = [step.place for step in self._steps(series)], []
        for likely in self._likely_steps(series):
            raced, verdict = latest.get((likely.before, likely.place), (likely, Verdict.INCONCLUSIVE))
            if likely.place in accepted or verdict in (Verdict.SAME, Verdict.SLOWER, Verdict.FASTER):
                continue
            if self._is_large(series, raced.ratio):
                found.append(raced)
            elif self._is_large(series, likely.ratio) and (
                raced.ratio is None or raced.ratio.half_width() > math.log(LARGE_RATIO)
            ):
                found.append(likely)
        return found

    def _verdicts(self, series: Series) -> Iterator[tuple[Step, Verdict]]:
        """Yield the verdict on each pair of commits that has been raced directly, in this series' case."""
        for recording in (kept for kept in self.kept.races if kept.metadata.tag == _OF_A_STEP):
            case = next(
                (
                    candidate
                    for candidate in by_case(recording)
                    if next(iter(candidate.values())).head.case == series.case
                ),
                {},
            )
            labels = [
                label
                for label in case
                if label.rpartition("@")[0] == series.runtime and label[-8:] in self._places
            ]
            pairs = list(itertools.pairwise(labels))
            changes = comparison.compare_runtimes(recording, pairs, self.criteria).changes
            for change in (change for change in changes if change.case == series.case):
                old, new = str(change.old_runtime), change.runtime
                found = ratio(case[new], case[old], Metric.TIME) if change.ratio else None
                yield (
                    Step(self._places[old[-8:]], self._places[new[-8:]], found.interval if found else None),
                    change.verdict,
                )

    def _confirm(self, lines: list[Series]) -> None:
        """Race each likely step directly, with its neighbours too, since a small step may have been put one
        place off.
        """
        wanted: dict[tuple[str, tuple[int, ...]], set[str]] = {}
        for series in lines:
            places = [observation.place for observation in series.observations]
            raced = {(step.before, step.place) for step, _ in self._verdicts(series)}
            raced -= {(step.before, step.place) for step in self._undecided(series)}
            for step in (
                step for step in self._likely_steps(series) if (step.before, step.place) not in raced
            ):
                window = places[max(0, places.index(step.before) - 1) : places.index(step.place) + 2]
                window = [at for at in window if not self._untried(min(at, step.before), max(at, step.place))]
                wanted.setdefault((series.runtime, tuple(window)), set()).add(series.case)
        for (runtime, commits), cases in wanted.items():
            log.info("Trying a step near %s", self.commits[commits[len(commits) // 2]][:8])
            sides = [self.revisions.at(self.commits[place])[runtime] for place in commits]
            job = self.revisions.job
            job = dataclasses.replace(
                job, cases=[planned for planned in job.cases if planned.case.name in cases]
            )
            pairs = [Pair(*two) for two in itertools.pairwise(sides)]
            recording = race_pairs(job, pairs, self.settings, self.criteria, self.progress).recording
            recording.metadata.tag = _OF_A_STEP
            self.kept.add(recording)

    def _steps(self, series: Series) -> list[Step]:
        """Return a series' confirmed steps.

        An undecided race counts if it points the same way as a step that the series is sure of.
        """
        threshold, found = self._threshold(series), {}
        certain = {step.place: step for step in history.lasting_steps(series.observations, threshold)}
        likely = [step for step in self._likely_steps(series) if step.ratio]
        places = [observation.place for observation in series.observations]
        for step, verdict in self._verdicts(series):
            is_near = step.place in places and any(
                abs(places.index(place.place) - places.index(step.place)) <= 1
                and place.verdict == step.verdict
                for place in likely
            )
            on_line = certain.get(step.place)
            if verdict in (Verdict.SLOWER, Verdict.FASTER) and is_near:
                found[step.place] = step
            elif verdict == Verdict.INCONCLUSIVE and on_line and on_line.verdict == step.verdict:
                assert step.ratio
                if step.ratio.change > math.log1p(threshold):
                    found.setdefault(step.place, on_line)
        return sorted(found.values())

    def _gaps_around_wrong_outputs(self) -> list[list[int]]:
        """Return the untried commits between each one with a wrong output and a neighbour that has none."""
        statuses = self._statuses()
        wrong = {row.place for row, status in statuses.items() if status == Status.MISMATCH}
        neighbours = itertools.pairwise(sorted({row.place for row in statuses}))
        return [
            self._untried(before, after)
            for before, after in neighbours
            if (before in wrong) != (after in wrong)
        ]

    def run(self) -> Traced:
        if self.kept.anchor is None:
            self.kept.anchor = next(commit for commit in self.commits if self._runtimes(commit))
        places = self._spread()
        while True:
            self._measure(places)
            lines = self._lines()
            gaps = [
                self._untried(step.before, step.place) for line in lines for step in self._likely_steps(line)
            ]
            gaps += self._gaps_around_wrong_outputs()
            places = sorted({gap[len(gap) // 2] for gap in gaps if gap} | set(self._beside_skipped_ends()))
            if not places:
                break
        self._confirm(lines)
        for series in lines:
            series.steps = self._steps(series)
            series.undecided = self._undecided(series)
            series.drifts = history.drifts(series, self._threshold(series))
        return Traced(lines, self._skipped, self._statuses())

    def _beside_skipped_ends(self) -> list[int]:
        """Return the commits nearest to an end of the range that does not build, which are tried in its
        place.
        """
        measured = self._measured() or {-1}
        return [*self._untried(-1, min(measured))[:1], *self._untried(max(measured), len(self.commits))[-1:]]
