"""A native kernel is called from C. Its rival is called from Python, and pays microseconds for that."""

from ..results.metadata import Metadata
from .measurements import Measurement

_USUAL_S = 5e-6  # of a call through ctypes, for a runtime file, whose empty call cannot be measured


def empty_call_s(row: Measurement, metadata: Metadata) -> float | None:
    head = row.head
    seconds: float | None = (
        metadata.machines[head.machine].facts(head.scenario, head.runtime).get("empty_call_s")
    )
    return seconds


def is_mostly_overhead(one: Measurement, other: Measurement, metadata: Metadata) -> bool:
    """Of the ratio of their times: the rival's empty call is over half of either."""
    if one.head.is_native == other.head.is_native:
        return False
    call_s = empty_call_s(other if one.head.is_native else one, metadata) or _USUAL_S
    return call_s > min(one.time.interval.value, other.time.interval.value) / 2
