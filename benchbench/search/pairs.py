"""A race of two runtimes that is kept in memory alone."""

import dataclasses
from typing import NamedTuple

from ..analysis import comparison
from ..analysis.comparison import Criteria
from ..analysis.verdicts import Change
from ..enums import Verdict
from ..measure import local
from ..measure.effort import BUDGET_S
from ..options.settings import Settings
from ..planning.job import Job
from ..results.records import Recording
from ..runtimes.contender import Contender

SECOND_TRY = 4  # times the budget, or the samples of -r, for a race that could not tell
_RACE_BUDGET_S = 1.5  # at least, for all the cases on one side


class Pair(NamedTuple):
    old: Contender
    new: Contender


class Raced(NamedTuple):
    recording: Recording
    changes: list[Change]


def race(job: Job, pair: Pair, settings: Settings, criteria: Criteria, budget_factor: int = 1) -> Raced:
    """The caller holds the machine's lock."""
    budget_s = max(BUDGET_S, _RACE_BUDGET_S / len(job.cases)) if settings.budget is None else settings.budget
    repeat = budget_factor * settings.repeat if settings.repeat else None
    settings = dataclasses.replace(settings, budget=budget_factor * budget_s, repeat=repeat)
    job = job.with_contenders({scenario: list(pair) for scenario in job.scenarios})
    recording = Recording(job.new_footer(settings))
    local.measure(job, settings, recording)
    return Raced(
        recording, comparison.of_runtimes(recording, [(pair.old.label, pair.new.label)], criteria).changes
    )


def settle(job: Job, pair: Pair, settings: Settings, criteria: Criteria, sought: set[Verdict]) -> Raced:
    """With a second, longer race if the first finds none of `sought` and leaves a case open."""
    raced = race(job, pair, settings, criteria)
    verdicts = {change.verdict for change in raced.changes}
    if Verdict.INCONCLUSIVE in verdicts and not verdicts & sought:
        return race(job, pair, settings, criteria, SECOND_TRY)
    return raced
