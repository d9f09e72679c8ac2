"""The ratio between two runs, with the change in the machine's own speed taken out."""

import numpy as np

from .intervals import FEWEST, Interval, across
from .series import Series

_RUN_ERROR = 0.012  # what differs between two runs, and between no two processes of one
_BUSY_RUN_ERROR = 0.02
_UNCORRECTED_RUN_ERROR = 0.03
_CACHED_BYTES = 2 << 20  # larger work waits for memory, which does not follow the core's clock


def _ratio(old: Series, new: Series, control: str | None, state: bool | None) -> tuple[Interval | None, int]:
    """New over old, each sample divided by a control reading, from the quiet or the busy samples or all.
    The count is that of the processes behind the thinner side."""
    sides = [
        series.figures(
            series.times - (getattr(series, control) if control else 0),
            None if state is None else series.quiet == state,
        )
        for series in (old, new)
    ]
    count = min(map(len, sides))
    return across(sides[1]).over(across(sides[0])) if count else None, count


def _response(old: Series, new: Series) -> float | None:
    """How far the times follow the contention probe within the runs: 1 is in step, 0 not at all."""
    rise = span = 0.0
    for series in (old, new):
        order = np.argsort(series.contention)
        if fifth := len(order) // 5:
            low, high = order[:fifth], order[-fifth:]
            rise += float(np.median(series.times[high]) - np.median(series.times[low]))
            span += float(np.median(series.contention[high]) - np.median(series.contention[low]))
    return rise / span if span > 0.15 else None


def uncorrected(old: Series, new: Series, same_cpu: bool) -> Interval:
    """For runs whose control readings cannot be compared. On one CPU they still hint at a doubt."""
    raw = new.time().over(old.time()).loosened(_UNCORRECTED_RUN_ERROR)
    hinted = _ratio(old, new, "contention", None)[0]
    return raw.covering(hinted.center) if same_cpu and hinted else raw


def ratio(old: Series, new: Series) -> Interval:
    """Like is set against like: quiet samples over the clock probe, or else busy ones over the contention
    probe. Where the correction itself is in doubt, the interval covers the ratio with and without it."""
    enough = min(FEWEST, len(old.visits), len(new.visits))
    unfiltered = old.unfiltered or new.unfiltered
    quiet, quiet_count = _ratio(old, new, "clock", True)
    busy, busy_count = _ratio(old, new, "contention", False)
    choices = [(quiet.loosened(_RUN_ERROR), True)] if quiet and quiet_count >= enough else []
    choices += [(busy.loosened(_BUSY_RUN_ERROR), False)] if busy and busy_count >= enough else []
    state: bool | None = None
    if choices and not unfiltered:
        corrected, state = min(choices, key=lambda choice: choice[0].reach(0.99))
    else:
        across_states = _ratio(old, new, "contention", None)[0]
        assert across_states
        corrected = across_states.loosened(_BUSY_RUN_ERROR)
    raw, by_clock = _ratio(old, new, None, state)[0], _ratio(old, new, "clock", state)[0]
    assert raw and by_clock
    response = _response(old, new)
    large = max(series.visits[0].working_set_bytes or 0 for series in (old, new)) > _CACHED_BYTES
    if response is not None and response < 0.25:
        return (
            raw.loosened(_RUN_ERROR)
            .covering(by_clock.center)
            .covering(corrected.center if large else raw.center)
        )
    if large or state is None:
        return corrected.covering(raw.center).covering(by_clock.center)
    return corrected
