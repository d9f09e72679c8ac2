"""Ratios between two runs, in which the machine need not have been the same.

Only the control corrects a time. Whatever else is known to have differed widens the interval.
"""

import math

import numpy as np

from ..enums import Metric
from ..results.records import MachineRecord
from . import metrics, processes, quiet
from .intervals import Interval, Mean, mean
from .measurements import Measurement

_ANOTHER_METHOD = math.log(2)  # for a load, a first call or memory: a forked worker starts out otherwise


def _with_systematic_error(measurement: Measurement, side: Mean, metric: Metric) -> Interval:
    """What moves all the cases of a pass together can move a whole run, so it does not average out."""
    return metrics.interval(side, metric).add_systematic_error(
        math.sqrt(measurement.state.shared) * side.deviation
    )


def independent(old: Measurement, new: Measurement, sides: tuple[Mean, Mean], metric: Metric) -> Interval:
    """New over old, by Welch's interval."""
    return _with_systematic_error(new, sides[1], metric).minus(_with_systematic_error(old, sides[0], metric))


def _sure_change(old: Measurement, new: Measurement, reading: str) -> float:
    """The least by which a reading that is taken once for each process differs between the runs."""
    sides = []
    for measurement in (old, new):
        values = [value for visit in measurement.visits if (value := getattr(visit, reading))]
        if not values:
            return 0.0
        sides.append(mean(range(len(values)), np.log(values)).interval())
    change = sides[1].minus(sides[0])
    return abs(change.center) - min(abs(change.center), change.half_width() if change.error else 0.0)


def _unseen_by_the_clock(old: Measurement, new: Measurement) -> float:
    """A pool feels how far apart its CPUs are, and large work how fast memory is. Neither is corrected."""
    changes = [_sure_change(old, new, "handover_s")]
    if new.head.is_large:
        changes.append(_sure_change(old, new, "copy_s"))
    return sum(changes)


def _busy_excess(measurement: Measurement, level: float) -> float:
    """How much of its log time may be due to a busy machine, given the machine's quiet level."""
    took_a_burst_for_quiet = measurement.level > quiet.MARGIN * level
    if measurement.state.is_busy or measurement.missed_quiet or took_a_burst_for_quiet:
        return quiet.slowdown(measurement.samples, level)
    return 0.0


def felt_unequally(old: Measurement, new: Measurement, same_control: bool) -> float:
    """What differed in the machine that one runtime may feel and another not, so that no ratio cancels it."""
    if not same_control:
        return _unseen_by_the_clock(old, new) + max(old.state.slowdown, new.state.slowdown)
    level = min(old.level, new.level)
    return _unseen_by_the_clock(old, new) + max(_busy_excess(old, level), _busy_excess(new, level))


def _corrected(old: Measurement, new: Measurement) -> Interval:
    """For the clock. A time that may be that of a busy machine can only be too high."""
    slope = processes.slope(old.passes, new.passes)
    ratio = independent(old, new, (old.table.mean(slope.value), new.table.mean(slope.value)), Metric.TIME)
    if not slope.is_clear:
        ratio = ratio.widen_to(new.table.mean().center - old.table.mean().center)
    # A machine's first run may have taken a burst for quiet. The other run's level then shows that.
    level = min(old.level, new.level)
    return ratio.add_margins(below=_busy_excess(new, level), above=_busy_excess(old, level))


def _time(old: Measurement, new: Measurement, same_cpu: bool, same_control: bool) -> Interval:
    raw = independent(old, new, (old.time, new.time), Metric.TIME)
    if not same_cpu:
        return raw
    if same_control and old.is_controlled and new.is_controlled:
        ratio = _corrected(old, new)
        if ratio.center * raw.center < 0:  # a correction may shrink a change, but never reverse it
            ratio = ratio.moved_to(0.0)
    else:
        ratio = raw.widen_to(raw.center - _slowdown(old, new, same_control))
    earlier = [one.head.run_deviation for one in (old, new) if one.head.run_deviation]
    if earlier and ratio.error:  # the error is at least what earlier runs of the same work have shown
        ratio = ratio.add_systematic_error(math.sqrt(max(0.0, 2 * max(earlier) ** 2 - ratio.error**2)))
    margin = _unseen_by_the_clock(old, new)
    return ratio.add_margins(margin, margin)


def _slowdown(old: Measurement, new: Measurement, same_control: bool) -> float:
    """How much slower the machine was in the new run, for figures that the control does not correct."""
    if same_control:
        before, after = (np.log(one.samples["contention_after"]).mean() for one in (old, new))
        return float(after - before)
    # The clock probe is C code, which is the same under every Python.
    return new.state.clock + new.state.slowdown - old.state.clock - old.state.slowdown


def allow_for_methods(ratio: Interval, old: Measurement, new: Measurement, metric: Metric) -> Interval:
    """Format 1 took its samples straight after a wake. The other run says how much slower calls are then."""
    old_settled, new_settled = (one.head.settle_s is not None for one in (old, new))
    if old_settled == new_settled:
        return ratio
    if metric != Metric.TIME:
        return ratio.add_margins(_ANOTHER_METHOD, _ANOTHER_METHOD)
    settled = old if old_settled else new
    excesses = [
        math.log(visit.woken_s / np.median(visit.samples["seconds"]))
        for visit in settled.visits
        if visit.woken_s
    ]
    excess = max(0.0, float(np.median(excesses))) if excesses else 0.0
    return ratio.add_margins(below=excess) if old_settled else ratio.add_margins(above=excess)


def ratio(
    old: Measurement, new: Measurement, metric: Metric, old_machine: MachineRecord, new_machine: MachineRecord
) -> Interval | None:
    """New over old. None where the metric was not recorded."""
    before, after = metrics.log_mean(old, metric), metrics.log_mean(new, metric)
    if not before or not after:
        return None
    same_cpu, same_control = old_machine.cpu == new_machine.cpu, old_machine.control == new_machine.control
    if metric == Metric.TIME:
        found = _time(old, new, same_cpu, same_control)
    else:
        found = independent(old, new, (before, after), metric)
        if same_cpu and metric != Metric.MEMORY:
            found = found.widen_to(found.center - _slowdown(old, new, same_control))
    return allow_for_methods(found, old, new, metric)
