"""What can be compared: the time of a call, or something that each process gives one value of."""

import dataclasses

import numpy as np

from ..enums import Metric
from .intervals import FEWEST_PROCESSES, Interval, Mean, mean
from .measurements import Measurement

_COLUMNS = {Metric.LOAD: "load_s", Metric.FIRST_CALL: "first_call_s", Metric.MEMORY: "memory_bytes"}
_LEAST_MEMORY = 2**20  # less than this is the allocator's noise
_MEMORY_ERROR = 0.005  # it comes in pages, so processes can agree exactly


def log_mean(measurement: Measurement, metric: Metric) -> Mean | None:
    """None where the metric was not recorded."""
    if metric == Metric.TIME:
        return measurement.time
    visits = [visit for visit in measurement.visits if getattr(visit, _COLUMNS[metric]) is not None]
    if not visits:
        return None
    least = _LEAST_MEMORY if metric == Metric.MEMORY else 1e-9
    values = np.log([max(getattr(visit, _COLUMNS[metric]), least) for visit in visits])
    return mean([(visit.machine, visit.pass_) for visit in visits], values)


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
