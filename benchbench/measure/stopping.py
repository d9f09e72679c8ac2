"""The one rule by which a sweep ends: a case gets another pass while it needs one, and the budget allows."""

import math
from collections.abc import Mapping
from enum import IntEnum

from ..analysis.measurements import ByRuntime, Measurement, calls_needed
from ..planning.sweeps import EarlierBuild
from ..results.records import Visit
from ..stats.intervals import FEWEST_PASSES
from .effort import USUAL_PASSES, Effort

History = Mapping[str, list[Visit]]  # one case's visits so far, by label, the baseline first

# An interval is narrowest just when its passes happen to agree, and stopping then would spoil its coverage.
_CONFIDENCE = 0.99
_MOST_PASSES = 30  # at the default budget
_OVERTIME_S = 20.0  # beyond the default budget


class Need(IntEnum):
    NOTHING = 0
    PRECISION = 1  # it is met within the budget
    ANSWER = 2  # within the overtime too: the usual passes, a close race, or a p95
    INTERVAL = 3  # whatever it costs


def _need_of_race(rows: ByRuntime, build: EarlierBuild) -> Need:
    """It is close while its interval holds the threshold, and its ratio is over half way there."""
    ratio, limit = (
        (rows[build.of].time - rows[build.contender.label].time).interval,
        math.log1p(build.threshold),
    )
    if abs(abs(ratio.center) - limit) > ratio.half_width(_CONFIDENCE):
        return Need.NOTHING
    return Need.ANSWER if abs(ratio.center) > limit / 2 else Need.PRECISION


def _need(case: History, effort: Effort, builds: list[EarlierBuild]) -> Need:
    settings, open_ = effort.settings, {label: own for label, own in case.items() if effort.is_open(own)}
    passes = min(map(len, open_.values()), default=0)
    if open_ and (settings.repeat or passes < (effort.passes or FEWEST_PASSES)):
        return Need.INTERVAL
    if (
        not open_
        or effort.passes
        or (passes >= _MOST_PASSES and not (settings.budget or settings.is_latency))
    ):
        return Need.NOTHING
    rows = {label: Measurement(own, settings.is_latency, True) for label, own in open_.items()}
    races = [_need_of_race(rows, one) for one in builds if {one.of, one.contender.label} <= rows.keys()]
    asks_for_more = settings.precision is not None or settings.budget or settings.is_latency
    if len(rows) == 2 * len(races) and max(races) == Need.NOTHING and not asks_for_more:
        return Need.NOTHING
    lacks_p95 = settings.is_latency and any(len(row.samples) < calls_needed("p95") for row in rows.values())
    if passes < USUAL_PASSES or lacks_p95 or Need.ANSWER in races:
        return Need.ANSWER
    first, *others = (row.time for row in rows.values())
    widths = (
        one.interval.half_width(_CONFIDENCE) for one in (first, *others, *(first - one for one in others))
    )
    return Need.PRECISION if max(widths) > math.log1p(settings.precision_share) else Need.NOTHING


def pending(sweep: Mapping[str, History], effort: Effort, builds: list[EarlierBuild]) -> list[str]:
    """The cases of the next pass. What one does not need, the others may spend."""
    rows = [visits for case in sweep.values() for visits in case.values()]
    left_s = effort.budget_s(rows) - sum(visit.visit_s for visits in rows for visit in visits)
    needs = {name: _need(case, effort, builds) for name, case in sweep.items()}
    overtime_s = 0.0 if effort.settings.budget else _OVERTIME_S
    for least, allowed_s in ((Need.PRECISION, left_s), (Need.ANSWER, left_s + overtime_s)):
        names = [name for name, need in needs.items() if need >= least]
        if (
            sum(visits[-1].visit_s for name in names for visits in sweep[name].values() if visits)
            <= allowed_s
        ):
            return names
    return [name for name, need in needs.items() if need == Need.INTERVAL]
