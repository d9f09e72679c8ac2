"""Allows for the microseconds that a runtime pays for a call from Python, which a native kernel does not."""

from typing import TypeVar

import numpy as np

from ..results.metadata import Metadata
from ..stats.intervals import Interval
from .measurements import Measurement

Seconds = TypeVar("Seconds", float, np.ndarray)

_USUAL_S = 5e-6  # of a call through ctypes, for a runtime file, whose empty call cannot be measured


def empty_call_s(row: Measurement, metadata: Metadata) -> float | None:
    head = row.head
    seconds: float | None = (
        metadata.machines[head.machine].facts(head.scenario, head.runtime).get("empty_call_s")
    )
    return seconds


def call_cost_s(row: Measurement, metadata: Metadata) -> float:
    """Return the part of a row's time that is the call from Python."""
    return 0.0 if row.head.is_native else empty_call_s(row, metadata) or _USUAL_S


def layer_total_s(row: Measurement, metadata: Metadata, seconds: Seconds) -> Seconds:
    """Return a layer's time in all its nodes, given that of one call.

    In a model, it pays for no call from Python.
    """
    return (row.head.work.layer_count or 1) * np.maximum(seconds - call_cost_s(row, metadata), 0.0)


def ratio_without_call(first: Measurement, second: Measurement, metadata: Metadata) -> Interval | None:
    """Return the first time over the second, with the empty call taken off the side that Python calls.

    It is None unless just one side is a native kernel, and the empty call is under half of the other's time.
    What is left of a shorter time is too uncertain to divide by.
    """
    if first.head.is_native == second.head.is_native:
        return None
    costs_s = {row: call_cost_s(row, metadata) for row in (first, second)}
    if any(cost_s > row.time.interval.value / 2 for row, cost_s in costs_s.items()):
        return None
    return (first.time.minus_constant(costs_s[first]) - second.time.minus_constant(costs_s[second])).interval


def could_undo_win(first: Measurement, second: Measurement, metadata: Metadata) -> bool:
    """Tell whether a kernel is ahead of a runtime that Python calls, but not clearly so without that call."""
    kernel, rival = (first, second) if first.head.is_native else (second, first)
    if not kernel.head.is_native or rival.head.is_native or kernel.time.center >= rival.time.center:
        return False
    lead, net_lead = (rival.time - kernel.time).interval, ratio_without_call(rival, kernel, metadata)
    return net_lead is None or net_lead.value <= 1 or net_lead.ends()[0] <= 1 < lead.ends()[0]


def is_mostly_overhead(first: Measurement, second: Measurement, metadata: Metadata) -> bool:
    """Tell whether the call from Python is over half of either time, or could undo a kernel's win."""
    if first.head.is_native == second.head.is_native:
        return False
    call_s = max(call_cost_s(row, metadata) for row in (first, second))
    shorter_s = min(first.time.interval.value, second.time.interval.value)
    return call_s > shorter_s / 2 or could_undo_win(first, second, metadata)
