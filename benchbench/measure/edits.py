"""Spends a run's time on the builds that an edit has changed, when the run is `--against` earlier ones."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from ..analysis.verdicts import LARGE_RATIO
from ..common.enums import Metric
from ..planning.sweeps import Race, Sweep
from .case_runner import CaseRunner
from .effort import Effort

_FEWEST_TURNS = 3  # of a process, as for the samples of a turn: an interrupt spoils only one


def _is_plain(race: Race, old: CaseRunner, new: CaseRunner) -> bool:
    """Tell whether every round so far shows a change in one direction, far beyond the threshold."""
    limit = max(math.log(LARGE_RATIO), 2 * math.log1p(race.threshold))
    changes = [
        math.log(after / before) for before, after in zip(old.turn_times, new.turn_times, strict=False)
    ]
    is_far = len(changes) >= _FEWEST_TURNS and (min(changes) > limit or max(changes) < -limit)
    return is_far and race.metric == Metric.TIME


@dataclass(frozen=True)
class Edit:
    """The races that decide a sweep. It has none if the user or a gate asks for more than their verdicts."""

    scenario: str
    races: list[Race]

    @classmethod
    def of(cls, sweep: Sweep, effort: Effort) -> "Edit":
        is_an_edit = sweep.earlier_builds and not sweep.has_gates and not effort.asks_for_more
        return cls(sweep.scenario, sweep.races if is_an_edit and not effort.settings.repeat else [])

    def _races_in(self, case: str, labels: Collection[str]) -> list[Race]:
        return [
            race
            for race in self.races
            if race.is_in(self.scenario, case) and {race.old, race.new} <= set(labels)
        ]

    def bystanders(self, case: str, labels: Collection[str]) -> set[str]:
        """Return those of a case's runtimes that did not change, if another did.

        They need only an interval.
        """
        racing = {label for race in self._races_in(case, labels) for label in (race.old, race.new)}
        return set(labels) - racing if racing else set()

    def limit_turns(self, runners: list[CaseRunner]) -> None:
        """Give only a few turns to the bystanders of a case, and to builds whose difference is plain."""
        by_label = {runner.runtime.label: runner for runner in runners}
        case = runners[0].process_run.case
        for label in self.bystanders(case, by_label):
            by_label[label].limit_turns(_FEWEST_TURNS)
        for race in self._races_in(case, by_label):
            if _is_plain(race, by_label[race.old], by_label[race.new]):
                by_label[race.old].limit_turns(_FEWEST_TURNS)
                by_label[race.new].limit_turns(_FEWEST_TURNS)
