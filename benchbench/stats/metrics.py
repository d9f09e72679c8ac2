"""What can be compared: the time of a call, or something that each process gives one value of."""

import numpy as np

from . import drift, pairing
from .intervals import FEWEST, Interval, across
from .pairs import Pair

METRICS = {"time": "", "load": "load_s", "first-call": "first_call_s", "memory": "memory_bytes"}
_FLOORS = {
    "load": 1e-9,
    "first-call": 1e-9,
    "memory": 2**20,
}  # less memory than this is the allocator's noise
_MEMORY_ERROR = 0.005  # it comes in pages, so processes can agree exactly
_ONCE_RUN_ERROR = 0.05  # a load or a first call is one long sample, which no control covers


def _logs(pair: Pair, metric: str) -> dict[int, float]:
    values = {visit.pass_: getattr(visit, METRICS[metric]) for visit in pair.visits}
    return {
        at: float(np.log(max(value, _FLOORS[metric]))) for at, value in values.items() if value is not None
    }


def _across(values: list[float], metric: str) -> Interval | None:
    if not values:
        return None
    interval = across(np.array(values))
    if metric == "memory" and len(values) >= FEWEST:
        return (
            interval.loosened(_MEMORY_ERROR)
            if interval.error
            else Interval(interval.center, _MEMORY_ERROR, 1000.0)
        )
    return interval


def value(pair: Pair, metric: str) -> float | None:
    """In seconds, or bytes."""
    if metric == "time":
        return pair.series().time().value
    values = [found for visit in pair.visits if (found := getattr(visit, METRICS[metric])) is not None]
    return float(np.median(values)) if values else None


def paired(old: Pair, new: Pair, metric: str) -> Interval | None:
    """New over old, for two runtimes of one run."""
    if metric == "time":
        return pairing.ratio(new.series(), old.series())
    before, after = _logs(old, metric), _logs(new, metric)
    return _across([after[at] - before[at] for at in before if at in after], metric)


def between_runs(old: Pair, new: Pair, metric: str, same_cpu: bool, same_control: bool) -> Interval | None:
    """New over old. The control corrects it only where its readings mean the same in both runs."""
    before, after = old.series(), new.series()
    if metric == "time":
        return drift.ratio(before, after) if same_control else drift.uncorrected(before, after, same_cpu)
    sides = [_across(list(_logs(pair, metric).values()), metric) for pair in (old, new)]
    if not sides[0] or not sides[1]:
        return None
    ratio = sides[1].over(sides[0])
    if metric == "memory":
        return ratio
    machine = float(np.median(after.contention) - np.median(before.contention)) if same_cpu else 0.0
    return ratio.loosened(_ONCE_RUN_ERROR).covering(ratio.center - machine)
