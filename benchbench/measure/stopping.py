"""Holds the one rule by which a sweep ends: a case gets another pass while it needs one, and the budget
allows.
"""

import math
from collections.abc import Mapping
from enum import IntEnum

from ..analysis.measurements import ByRuntime, Measurement, calls_needed, ratio
from ..analysis.verdicts import FALSE_ALARMS
from ..planning.sweeps import Race
from ..results.process_run import ProcessRun
from ..stats.intervals import FEWEST_PASSES
from .effort import USUAL_PASSES, Effort

CaseHistory = Mapping[str, list[ProcessRun]]  # of one case so far, by label, the baseline first

# An interval is narrowest just when its passes happen to agree, and stopping then would spoil its coverage.
_CONFIDENCE = 0.99
_MOST_PASSES = 30  # at the default budget
_OVERTIME_S = 20.0  # beyond the default budget


class Need(IntEnum):
    NOTHING = 0
    PRECISION = 1  # it is met within the budget
    ANSWER = 2  # within the overtime too: the usual passes, a close race, or a p95
    INTERVAL = 3  # whatever it costs


def _need_of_race(rows: ByRuntime, race: Race, confidence: float) -> Need:
    """Return how much a race needs another pass.

    It is close while its interval holds the threshold, and its ratio is over half way there.
    """
    found, limit = ratio(rows[race.new], rows[race.old], race.metric), math.log1p(race.threshold)
    if found is None or abs(abs(found.center) - limit) > found.interval.half_width(confidence):
        return Need.NOTHING
    return Need.ANSWER if abs(found.center) > limit / 2 else Need.PRECISION


def _need(case: CaseHistory, effort: Effort, races: list[Race], confidence: float) -> Need:
    """Return how much a case needs another pass. `confidence` is that of the intervals of its races."""
    settings, open_ = (
        effort.settings,
        {label: process_runs for label, process_runs in case.items() if effort.is_open(process_runs)},
    )
    passes = min(map(len, open_.values()), default=0)
    if open_ and (settings.repeat or passes < (effort.passes or FEWEST_PASSES)):
        return Need.INTERVAL
    if (
        not open_
        or effort.passes
        or (passes >= _MOST_PASSES and not (settings.budget or settings.is_latency))
    ):
        return Need.NOTHING
    rows = {
        label: Measurement(process_runs, settings.is_latency, True) for label, process_runs in open_.items()
    }
    head = next(iter(rows.values())).head
    relevant = [race for race in races if race.is_in(head.scenario, head.case)]
    of_races = [
        _need_of_race(rows, race, confidence) for race in relevant if {race.old, race.new} <= rows.keys()
    ]
    if len(rows) == 2 * len(of_races) and max(of_races) == Need.NOTHING and not effort.asks_for_more:
        return Need.NOTHING
    lacks_p95 = settings.is_latency and any(len(row.samples) < calls_needed("p95") for row in rows.values())
    if passes < USUAL_PASSES or lacks_p95 or Need.ANSWER in of_races:
        return Need.ANSWER
    first, *others = (row.time for row in rows.values())
    widths = (
        figure.interval.half_width(_CONFIDENCE)
        for figure in (first, *others, *(first - figure for figure in others))
    )
    return Need.PRECISION if max(widths) > math.log1p(settings.precision_share) else Need.NOTHING


def pending(sweep: Mapping[str, CaseHistory], effort: Effort, races: list[Race]) -> list[str]:
    """Name the cases of the next pass. The budget that one case does not need, the others may spend."""
    rows = [process_runs for case in sweep.values() for process_runs in case.values()]
    left_s = effort.budget_s(rows) - sum(
        process_run.timing.wall_s for process_runs in rows for process_run in process_runs
    )
    confidence = max(_CONFIDENCE, 1 - FALSE_ALARMS / max(1, len(sweep)))  # as a verdict among so many needs
    needs = {name: _need(case, effort, races, confidence) for name, case in sweep.items()}
    overtime_s = 0.0 if effort.settings.budget else _OVERTIME_S
    for least, allowed_s in ((Need.PRECISION, left_s), (Need.ANSWER, left_s + overtime_s)):
        names = [name for name, need in needs.items() if need >= least]
        if (
            sum(
                process_runs[-1].timing.wall_s
                for name in names
                for process_runs in sweep[name].values()
                if process_runs
            )
            <= allowed_s
        ):
            return names
    return [name for name, need in needs.items() if need == Need.INTERVAL]
