"""Ratios between two runs, in which the machine need not have been the same.

Only the clock corrects a time. Whatever else is known to have differed widens the interval.
"""

import math
from dataclasses import replace

import numpy as np

from ..enums import Metric
from ..results.records import MachineRecord
from . import metrics, quiet
from .intervals import Interval
from .measurements import Measurement

_MOST_FELT = 1.5  # a runtime may feel a neighbour more than a probe does: up to this power of its slowdown
_CACHE_MOST_FELT = 2.5  # a walk through a tree waits for each miss, and the probe's scan does not
_ANOTHER_METHOD = math.log(2)  # for a load, a first call or memory: a forked worker starts out otherwise


def with_run_error(figure: Interval, measurement: Measurement) -> Interval:
    """What moves all the cases of a pass together can move a whole run, so it does not average out."""
    of_one_process = math.hypot(*figure.errors.values()) * math.sqrt(figure.degrees + 1)
    error = math.sqrt(measurement.sweep.shared) * of_one_process
    return replace(figure, systematic=math.hypot(figure.systematic, error))


def _crowding(old: Measurement, new: Measurement) -> float:
    """For large work: how much slower the cache probe was in the new run, beyond its standard error."""
    before, after = metrics.of_column(old, "cache_s"), metrics.of_column(new, "cache_s")
    if not before or not after or not new.head.is_large:
        return 0.0
    change = after.minus_independent(before)
    return max(0.0, change.center - (change.error if change.error else 0.0))


def _slowdown(measurement: Measurement, level: float) -> float:
    """A machine's first run may have taken a burst for quiet. The other run's `level` then shows that."""
    was_busy = measurement.is_disturbed or measurement.level > quiet.MARGIN * level
    return quiet.slowdown(measurement.samples, level) if was_busy else 0.0


def machine_margins(old: Measurement, new: Measurement, same_control: bool) -> tuple[float, float]:
    """Room below and above a ratio, for what is not corrected.

    A pool feels how far apart its CPUs are. A time from a busy run, or a more crowded cache, can only be too
    high. That holds where both were busy too: the control cannot tell one busy CPU from several.
    """
    moved = float(quiet.moves(new.usual.handover_s, old.usual.handover_s))
    lowest = min(old.level, new.level)
    before, after = (_slowdown(one, lowest if same_control else one.level) for one in (old, new))
    below = _MOST_FELT * (moved + after) + _CACHE_MOST_FELT * _crowding(old, new)
    above = _MOST_FELT * (moved + before) + _CACHE_MOST_FELT * _crowding(new, old)
    return below, above


def _corrected(raw: Interval, old: Measurement, new: Measurement) -> Interval:
    """For the clock. That may shrink a change, but never reverse it."""
    center = raw.center - math.log(new.usual.clock_s / old.usual.clock_s)
    if not old.is_scaled and not new.is_scaled:
        return raw.holding(center)
    ratio = replace(raw, center=center if center * raw.center > 0 else 0.0).holding(center)
    return ratio if old.is_scaled and new.is_scaled else ratio.holding(raw.center)


def allow_for_methods(ratio: Interval, old: Measurement, new: Measurement, metric: Metric) -> Interval:
    """Format 1 took its samples straight after a wake. The other run says how much slower calls are then."""
    old_settled, new_settled = (one.head.settle_s is not None for one in (old, new))
    if old_settled == new_settled:
        return ratio
    if metric != Metric.TIME:
        return ratio.widened(_ANOTHER_METHOD, _ANOTHER_METHOD)
    visits = (old if old_settled else new).visits
    factors = [visit.woken_s / np.median(visit.samples["seconds"]) for visit in visits if visit.woken_s]
    excess = max(0.0, math.log(np.median(factors))) if factors else 0.0
    return ratio.widened(below=excess) if old_settled else ratio.widened(above=excess)


def ratio(
    old: Measurement, new: Measurement, metric: Metric, old_machine: MachineRecord, new_machine: MachineRecord
) -> Interval | None:
    """New over old, by Welch's interval. None where the metric was not recorded."""
    before, after = metrics.log_mean(old, metric), metrics.log_mean(new, metric)
    if not before or not after:
        return None
    found = with_run_error(after, new).minus_independent(with_run_error(before, old))
    if old_machine.cpu == new_machine.cpu and metric != Metric.MEMORY:
        same_control = old_machine.control == new_machine.control
        if same_control and metric == Metric.TIME and old.is_controlled and new.is_controlled:
            found = _corrected(found, old, new)
        else:  # the clock probe is C code, which is the same under every Python
            probe = "contention_after" if same_control else "clock_after"
            slowdown = np.log(new.samples[probe]).mean() - np.log(old.samples[probe]).mean()
            found = found.holding(found.center - float(slowdown))
        found = found.widened(*machine_margins(old, new, same_control))
    return allow_for_methods(found, old, new, metric)
