"""What can be compared: the time of a call, or something that each process gives one value of."""

import dataclasses
import math

import numpy as np

from ..enums import Metric
from . import latency, steadiness
from .intervals import FEWEST_PROCESSES, Interval, Mean, mean
from .measurements import Measurement

_COLUMNS = {Metric.LOAD: "load_s", Metric.FIRST_CALL: "first_call_s", Metric.MEMORY: "memory_bytes"}
_LEAST_MEMORY = 2**20  # less than this is the allocator's noise
_MEMORY_ERROR = 0.005  # it comes in pages, so processes can agree exactly


def _of_column(measurement: Measurement, column: str, least: float = 1e-9) -> Mean | None:
    visits = [visit for visit in measurement.visits if getattr(visit, column) is not None]
    if not visits:
        return None
    values = np.log([max(getattr(visit, column), least) for visit in visits])
    return mean([(visit.machine, visit.pass_) for visit in visits], values)


def _period(measurement: Measurement) -> Mean:
    """The time from one answer to the next. For a plain loop, that is a call's mean time."""
    if rate := _of_column(measurement, "calls_per_s"):
        return Mean(0.0, {}, rate.processes).minus(rate)
    time, unevenness = measurement.time, steadiness.mean_over_median(measurement)
    return dataclasses.replace(time, center=time.center + math.log(unevenness)) if unevenness else time


def log_mean(measurement: Measurement, metric: Metric) -> Mean | None:
    """None where the metric was not recorded."""
    if metric in _COLUMNS:
        return _of_column(measurement, _COLUMNS[metric], _LEAST_MEMORY if metric == Metric.MEMORY else 1e-9)
    if metric == Metric.P95:
        return latency.log_mean(measurement, latency.PERCENTILES["p95"])
    if metric == Metric.CPU:
        busy = _of_column(measurement, "busy_cpus")
        return busy.plus(_period(measurement)) if busy else None
    return _period(measurement) if metric == Metric.THROUGHPUT else measurement.time


def by_process(measurement: Measurement, metric: Metric) -> list[float]:
    """The value that each process alone gives."""
    return [order(dataclasses.replace(measurement, visits=[visit]), metric) for visit in measurement.visits]


def order(measurement: Measurement, metric: Metric) -> float:
    """Its value, by which the best comes first."""
    found = value(measurement, metric)
    return math.inf if found is None else found


def interval(figure: Mean, metric: Metric) -> Interval:
    found = figure.interval()
    if metric == Metric.MEMORY and figure.processes >= FEWEST_PROCESSES:
        error = max(found.error, _MEMORY_ERROR) if found.error else _MEMORY_ERROR
        return dataclasses.replace(found, error=error, degrees=figure.processes - 1)
    return found


def value(measurement: Measurement, metric: Metric) -> float | None:
    """In seconds, or bytes."""
    if metric == Metric.MEMORY:
        sizes = [visit.memory_bytes for visit in measurement.visits if visit.memory_bytes is not None]
        if sizes and min(sizes) < _LEAST_MEMORY:
            return float(np.median(sizes))
    figure = log_mean(measurement, metric)
    return figure.interval().value if figure else None


def paired(old: Measurement, new: Measurement, metric: Metric) -> Mean | None:
    """New over old, for two runtimes of one run."""
    before, after = log_mean(old, metric), log_mean(new, metric)
    return after.minus(before) if before and after else None
