"""What can be compared: the time of a call, or something that each process gives one value of."""

import dataclasses
import math

import numpy as np

from ..enums import Metric
from . import latency, steadiness
from .intervals import Interval, mean, weighted_sum
from .measurements import Measurement

_COLUMNS = {Metric.LOAD: "load_s", Metric.FIRST_CALL: "first_call_s"}
_LEAST_MEMORY = 2**20  # less than this is the allocator's noise
_MEMORY_ERROR = 0.005  # it comes in pages, so processes can agree exactly


def of_column(measurement: Measurement, column: str, least: float = 1e-9) -> Interval | None:
    visits = [visit for visit in measurement.visits if getattr(visit, column) is not None]
    if not visits:
        return None
    values = np.log([max(getattr(visit, column), least) for visit in visits])
    return mean([visit.pass_ for visit in visits], values)


def period(measurement: Measurement) -> Interval:
    """The time from one answer to the next. For a plain loop, that is a call's mean time."""
    if rate := of_column(measurement, "calls_per_s"):
        return weighted_sum([(-1.0, rate)], rate.degrees)
    time, unevenness = measurement.time, steadiness.mean_over_median(measurement)
    return dataclasses.replace(time, center=time.center + math.log(unevenness)) if unevenness else time


def log_mean(measurement: Measurement, metric: Metric) -> Interval | None:
    """None where the metric was not recorded."""
    if metric in _COLUMNS:
        return of_column(measurement, _COLUMNS[metric])
    if metric == Metric.MEMORY:
        size = of_column(measurement, "memory_bytes", _LEAST_MEMORY)
        return dataclasses.replace(size, systematic=_MEMORY_ERROR) if size else None
    if metric == Metric.P95:
        return latency.log_mean(measurement, latency.PERCENTILES["p95"])
    if metric == Metric.CPU:
        if recorded := of_column(measurement, "call_cpu_s"):
            return recorded
        busy = of_column(measurement, "busy_cpus")
        return weighted_sum([(1.0, busy), (1.0, period(measurement))], busy.degrees) if busy else None
    return period(measurement) if metric == Metric.THROUGHPUT else measurement.time


def value(measurement: Measurement, metric: Metric) -> float | None:
    """In seconds, or bytes."""
    if metric == Metric.MEMORY:
        sizes = [visit.memory_bytes for visit in measurement.visits if visit.memory_bytes is not None]
        if sizes and min(sizes) < _LEAST_MEMORY:
            return float(np.median(sizes))
    figure = log_mean(measurement, metric)
    return figure.value if figure else None


def paired(old: Measurement, new: Measurement, metric: Metric) -> Interval | None:
    """New over old, for two runtimes of one run."""
    before, after = log_mean(old, metric), log_mean(new, metric)
    return after.minus(before) if before and after else None
