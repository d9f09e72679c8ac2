"""Each case over several runs or commits, and the steps in it."""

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
    """Between levels that differ by more than the threshold."""
    levels = steps.levels([one.figure for one in observations], penalty, shortest)
    return [
        Step(observations[start - 1].place, observations[start].place, independent_ratio(after, before))
        for (_, before), (start, after) in itertools.pairwise(levels)
        if abs(after.center - before.center) > math.log1p(threshold)
    ]


def drifts(series: Series, threshold: float) -> list[Step]:
    """In each stretch between its steps."""
    found = []
    stretches = itertools.groupby(
        series.observations, lambda one: sum(one.place >= step.place for step in series.steps)
    )
    for own in (list(group) for _, group in stretches):
        ratio = steps.trend([one.place for one in own], [one.figure for one in own]) if len(own) > 1 else None
        if ratio and ratio.change > math.log1p(threshold) and ratio.p_value() < _DRIFT_P:
            found.append(Step(own[0].place, own[-1].place, ratio))
    return found


def in_order(runs: list[Metadata]) -> list[int]:
    """Their places: in git's order if all record a commit, and otherwise by date."""
    commits = [run.commit for run in runs]
    key = next(
        (key for key in ("commit_depth", "commit_time") if all(one and one.get(key) for one in commits)), ""
    )
    return sorted(range(len(runs)), key=lambda at: ((commits[at] or {}).get(key, 0), runs[at].created))


def _series_of_runs(timed: list[tuple[int, Estimate]], threshold: float) -> Series:
    """A run is one draw of the machine, so each time is as unsure as it is in a comparison of two runs."""
    first, quietest_s = timed[0][1], min(e.run_noise.contention_s for _, e in timed)
    series = Series(first.scenario, first.case, first.runtime, first.machine)
    for _, group in itertools.groupby(
        timed, lambda one: (one[1].measurement.head.work.fingerprint, one[1].conditions.threads)
    ):
        own = list(group)
        if series.observations:
            series.steps.append(Step(series.observations[-1].place, own[0][0], None))
        widened = []
        for place, e in own:
            figure, noise = e.measurement.time.interval, e.run_noise
            series.observations.append(Observation(place, figure, e.sampling.disturbed))
            drift = math.log(noise.contention_s / quietest_s)
            widened.append(Observation(place, replace(figure, run_error=noise.scatter, drift=drift)))
        series.steps += lasting_steps(widened, threshold, shortest=2)  # one slow run alone was a busy one
    series.drifts = drifts(series, threshold)
    return series


def trace(runs: list[tuple[Metadata, list[Estimate]]]) -> list[Series]:
    """The runs are in order. Each machine has its own series."""
    timed: dict[tuple[str, ...], list[tuple[int, Estimate]]] = defaultdict(list)
    for place, (_, estimates) in enumerate(runs):
        for e in estimates:
            if e.median_s:
                timed[e.scenario, e.measurement.head.point, e.runtime, e.machine].append((place, e))
    found, criteria = [], Criteria.from_option(None)
    for own in timed.values():
        place, last = own[-1]
        found.append(
            _series_of_runs(own, criteria.threshold_for(runs[place][0].scenarios[last.scenario], last.axes))
        )
    return found
