"""The columns in which estimates are shown, in a table and on the page."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from .. import units
from ..stats.estimates import Estimate
from . import phrases
from .phrases import optional


@dataclass(frozen=True)
class Column:
    name: str
    text: Callable[[Estimate], str]
    number: Callable[[Estimate], float | None] | None = None  # by which a column of figures is sorted

    @property
    def header(self) -> str:
        """As a `Table` takes it."""
        return f">{self.name}" if self.number else self.name


def _figure(name: str, attribute: str, show: Callable[[float], str]) -> Column:
    return Column(name, lambda e: optional(show, getattr(e, attribute)), attrgetter(attribute))


def _width(e: Estimate) -> float | None:
    return e.high_s / e.low_s if e.high_s and e.low_s else None


def _roof(e: Estimate) -> str:
    if e.roof_share is None:
        return ""
    return f"{e.roof_share:.1%} of {e.roof}" if e.roof_share < 0.095 else f"{e.roof_share:.0%} of {e.roof}"


TIMES = [
    _figure("median", "median_s", units.seconds),
    Column("95%", phrases.margin, _width),
    _figure("p50", "p50_s", units.seconds),
    _figure("p95", "p95_s", units.seconds),
    _figure("p99", "p99_s", units.seconds),
    Column("speedup", phrases.speedup, lambda e: e.speedup),
    Column("95% interval", lambda e: phrases.span(e.speedup_low, e.speedup_high), lambda e: e.speedup_low),
    Column("roof", _roof, lambda e: e.roof_share),
    Column("note", phrases.remark),
]
DETAILS = [
    _figure("load", "load_s", units.seconds),
    _figure("first call", "first_call_s", units.seconds),
    _figure("peak memory", "memory_bytes", units.size),
    _figure("elements", "elements_per_s", lambda rate: units.rate(rate, "")),
    _figure("bytes", "bytes_per_s", lambda rate: units.rate(rate, "B")),
    _figure("FLOPs", "flops_per_s", lambda rate: units.rate(rate, "FLOP")),
    _figure("settling", "settle_s", lambda seconds: units.seconds(seconds) if seconds else ""),
    Column(
        "quiet samples",
        lambda e: f"{e.quiet_samples} of {e.samples}" if e.samples else "",
        lambda e: e.quiet_samples,
    ),
    _figure("processes", "processes", lambda number: str(number) if number else ""),
    _figure("error", "relative_error", phrases.share),
    _figure("cosine", "cosine", "{:.6g}".format),
    Column("checked against", lambda e: optional(str, e.checked_against)),
]
