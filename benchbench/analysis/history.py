"""Follows each case over several runs or commits, and finds the steps in its time."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..common.enums import Verdict
from ..results.metadata import Metadata
from ..stats import steps
from ..stats.intervals import Interval, independent_ratio
from .comparison import Criteria
from .estimates import Estimate

_CERTAIN = 12.0  # the square of 3.5 standard errors
_DRIFT_P = 0.001


class Observation(NamedTuple):
    place: int  # among the runs or the commits, from the oldest
    figure: Interval
    is_noisy: bool = False


class Step(NamedTuple):
    before: int  # the places of the two observations between which it lies
    place: int
    ratio: Interval | None  # None: the work is another from here on

    @property
    def verdict(self) -> Verdict:
        if self.ratio is None:
            return Verdict.INCOMPARABLE
        return Verdict.SLOWER if self.ratio.center > 0 else Verdict.FASTER


@dataclass
class Series:
    scenario: str
    case: str
    runtime: str
    machine: str = ""
    observations: list[Observation] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    drifts: list[Step] = field(default_factory=list)  # changes that are spread over many places
    undecided: list[Step] = field(
        default_factory=list
    )  # large changes that no race could confirm or rule out


def lasting_steps(
    observations: list[Observation], threshold: float, penalty: float = _CERTAIN, shortest: int = 1
) -> list[Step]:
    """Find the steps between lasting levels of time that differ by more than the threshold."""
    levels = steps.levels([observation.figure for observation in observations], penalty, shortest)
    return [
        Step(observations[start - 1].place, observations[start].place, independent_ratio(after, before))
        for (_, before), (start, after) in itertools.pairwise(levels)
        if abs(after.center - before.center) > math.log1p(threshold)
    ]


def drifts(series: Series, threshold: float) -> list[Step]:
    """Find a slow change of time in each stretch between the steps of a series."""
    found = []
    stretches = itertools.groupby(
        series.observations, lambda observation: sum(observation.place >= step.place for step in series.steps)
    )
    for observations in (list(group) for _, group in stretches):
        ratio = (
            steps.trend(
                [observation.place for observation in observations],
                [observation.figure for observation in observations],
            )
            if len(observations) > 1
            else None
        )
        if ratio and ratio.change > math.log1p(threshold) and ratio.p_value() < _DRIFT_P:
            found.append(Step(observations[0].place, observations[-1].place, ratio))
    return found


def in_order(runs: list[Metadata]) -> list[int]:
    """Return the indices of the runs in git's order if all record a commit, and otherwise by date."""
    commits = [run.commit for run in runs]
    key = next(
        (
            key
            for key in ("commit_depth", "commit_time")
            if all(commit and commit.get(key) for commit in commits)
        ),
        "",
    )
    return sorted(range(len(runs)), key=lambda at: ((commits[at] or {}).get(key, 0), runs[at].created))


def _series_of_runs(timed: list[tuple[int, Estimate]], threshold: float) -> Series:
    """Build the series of one runtime and case.

    Each time is as uncertain as it would be in a comparison of two runs.
    """
    first, quietest_s = timed[0][1], min(row.run_noise.contention_s for _, row in timed)
    series = Series(first.scenario, first.case, first.runtime, first.machine)
    for _, group in itertools.groupby(
        timed, lambda entry: (entry[1].measurement.head.work.fingerprint, entry[1].conditions.threads)
    ):
        entries = list(group)
        if series.observations:
            series.steps.append(Step(series.observations[-1].place, entries[0][0], None))
        widened = []
        for place, estimate in entries:
            figure, noise = estimate.measurement.time.interval, estimate.run_noise
            series.observations.append(Observation(place, figure, estimate.sampling.disturbed))
            drift = math.log(noise.contention_s / quietest_s)
            widened.append(Observation(place, replace(figure, run_error=noise.scatter, drift=drift)))
        series.steps += lasting_steps(widened, threshold, shortest=2)  # one slow run alone was a busy one
    series.drifts = drifts(series, threshold)
    return series


def trace(runs: list[tuple[Metadata, list[Estimate]]]) -> list[Series]:
    """Return a series for each machine, runtime and case. `runs` are ordered from oldest to newest."""
    timed: dict[tuple[str, ...], list[tuple[int, Estimate]]] = defaultdict(list)
    for place, (_, estimates) in enumerate(runs):
        for row in estimates:
            if row.median_s:
                key = row.scenario, row.measurement.head.point, row.runtime, row.machine, row.conditions.cache
                timed[key].append((place, row))
    found, criteria = [], Criteria.from_option(None)
    for entries in timed.values():
        place, last = entries[-1]
        found.append(
            _series_of_runs(
                entries, criteria.threshold_for(runs[place][0].scenarios[last.scenario], last.axes)
            )
        )
    return found
