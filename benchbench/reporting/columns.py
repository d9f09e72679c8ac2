"""The columns in which estimates are shown, in a table and on the page."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from .. import units
from ..stats.estimates import Estimate
from . import marks, phrases, ratios
from .phrases import optional

_TELLING_ROOF = 0.1  # a smaller share says only that the time goes elsewhere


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


def _roof(e: Estimate) -> str:
    return f"{e.roof_share:.0%} of {e.roof}" if e.roof_share and e.roof_share >= _TELLING_ROOF else ""


def time(e: Estimate) -> str:
    """Or why there is none."""
    if e.median_s is None:
        return e.status
    return ratios.with_margin(units.seconds(e.median_s), ratios.margin(e.median_s, e.low_s, e.high_s))


def speedup(e: Estimate) -> str:
    if e.speedup is None or e.is_baseline:
        return ""
    return ratios.with_margin(phrases.speedup(e), ratios.margin(e.speedup, e.speedup_low, e.speedup_high))


def times(estimates: list[Estimate]) -> list[Column]:
    baselines = {e.baseline for e in estimates}
    return [
        Column("median time", time, attrgetter("median_s")),
        *(_figure(f"{name} latency", f"{name}_s", units.seconds) for name in ("p50", "p95", "p99")),
        Column(
            f"against {baselines.pop() if len(baselines) == 1 else 'the baseline'}",
            speedup,
            attrgetter("speedup"),
        ),
    ]


NOTE = Column("note", lambda e: marks.in_words(marks.of_estimate(e)))
DETAILS = [
    _figure("mean time", "mean_s", units.seconds),
    _figure("empty call", "empty_call_s", units.seconds),
    _figure("load", "load_s", units.seconds),
    _figure("first call", "first_call_s", units.seconds),
    _figure("peak memory", "memory_bytes", units.size),
    _figure("elements", "elements_per_s", lambda rate: units.rate(rate, "")),
    _figure("bytes", "bytes_per_s", lambda rate: units.rate(rate, "B")),
    _figure("FLOPs", "flops_per_s", lambda rate: units.rate(rate, "FLOP")),
    Column("share of roof", _roof, attrgetter("roof_share")),
    _figure("settling", "settle_s", lambda seconds: units.seconds(seconds) if seconds else ""),
    Column(
        "quiet samples",
        lambda e: f"{e.quiet_samples} of {e.samples}" if e.samples else "",
        attrgetter("quiet_samples"),
    ),
    _figure("processes", "processes", lambda number: str(number) if number else ""),
    _figure("error", "relative_error", phrases.share),
    _figure("cosine", "cosine", "{:.6g}".format),
    Column("checked against", lambda e: optional(str, e.checked_against)),
]
