"""Defines the columns in which estimates are shown, in a table and on the page."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter

from ...analysis.estimates import Estimate
from ...analysis.measurements import LATENCIES
from ...common import units
from ...common.enums import Metric
from ..words import phrases, ratios, row_notes, serving
from ..words.phrases import optional

_TELLING_ROOF = 0.1  # a smaller share says only that the time goes elsewhere


@dataclass(frozen=True)
class Column:
    name: str
    text: Callable[[Estimate], str]
    number: Callable[[Estimate], float | None] | None = None  # by which a column of figures is sorted
    is_detail: bool = False

    @property
    def header(self) -> str:
        """Return the column's header as a `Table` takes it, with > before a column of numbers."""
        return f">{self.name}" if self.number else self.name


def _figure(name: str, attribute: str, show: Callable[[float], str]) -> Column:
    return Column(name, lambda row: optional(show, getattr(row, attribute)), attrgetter(attribute))


def _roof(row: Estimate) -> str:
    return (
        f"{row.rates.roof_share:.0%} ({row.rates.roof})"
        if row.rates.roof_share and row.rates.roof_share >= _TELLING_ROOF
        else ""
    )


def time(row: Estimate) -> str:
    """Format a row's time with its interval, or give its status if it has none."""
    if row.median_s is None:
        return row.status
    return ratios.with_margin(units.seconds(row.median_s), ratios.margin(row.median_s, row.low_s, row.high_s))


def speedup(row: Estimate) -> str:
    if row.speedup is None or row.is_baseline:
        return ""
    return ratios.with_margin(
        phrases.speedup(row), ratios.margin(row.speedup, row.speedup_low, row.speedup_high)
    )


def _bounded(name: str, figure: str, low: str, high: str, show: Callable[[float], str]) -> Column:
    def text(row: Estimate) -> str:
        value, *ends = attrgetter(figure, low, high)(row)
        return ratios.with_margin(show(value), ratios.margin(value, *ends)) if value else ""

    return Column(name, text, attrgetter(figure))


_, P95, P99 = (
    _bounded(f"{name} latency", f"{name}_s", f"{name}_low_s", f"{name}_high_s", units.seconds)
    for name in LATENCIES
)
THROUGHPUT = _bounded("calls", "calls_per_s", "calls_per_s_low", "calls_per_s_high", serving.rate)
CPU = _bounded("CPU per call", "cpu_s", "cpu_low_s", "cpu_high_s", units.seconds)


LAYER_COUNT = _figure("count", "layer_count", "{:,}".format)
LAYER_SHARE = _figure("share", "layer_share", lambda share: f"{share:.0%}" if share >= 0.005 else "<1%")


def _mixing(row: Estimate) -> str:
    return ratios.change_with_margin(
        row.mixing.mixed_ratio, row.mixing.mixed_low, row.mixing.mixed_high, Metric.TIME
    )


def details(estimates: list[Estimate], in_full: bool) -> list[Column]:
    """Return the columns of `--details`, which are those that `times` leaves out."""
    more = [
        *([P99] if any(row.conditions.callers for row in estimates) else [THROUGHPUT, CPU]),
        *_RARE_DETAILS,
    ]
    rates = [column for column in _RATES if any(map(column.text, estimates))]
    chosen = [*_DETAILS, *rates, _ROOF, *more] if in_full else [*_DETAILS, *rates[:1], _ROOF]
    return [replace(column, is_detail=True) for column in chosen]


def times(estimates: list[Estimate]) -> list[Column]:
    median = Column(phrases.name_of_time(estimates), time, attrgetter("median_s"))
    if any(row.conditions.callers for row in estimates):
        return [THROUGHPUT, median, P95, CPU]
    baselines = {row.baseline for row in estimates}
    return [
        *(LAYER_COUNT, LAYER_SHARE),
        median,
        *(P95, P99),
        _figure("alone", "alone_s", units.seconds),
        Column("against alone", _mixing, attrgetter("mixed_ratio")),
        Column(
            f"against {baselines.pop() if len(baselines) == 1 else 'the baseline'}",
            speedup,
            attrgetter("speedup"),
        ),
        *(
            [_figure("max error", "max_ulp", units.ulp)]
            if any(row.accuracy.max_ulp for row in estimates)
            else []
        ),
    ]


NOTE = Column("note", lambda row: row_notes.in_words(row_notes.on_estimate(row)))
_DETAILS = [
    _bounded("load time", "load_s", "load_low_s", "load_high_s", units.seconds),
    _bounded("first call", "first_call_s", "first_call_low_s", "first_call_high_s", units.seconds),
    _figure("peak memory", "memory_bytes", units.size),
    _bounded("mean time", "mean_s", "mean_low_s", "mean_high_s", units.seconds),
    _figure("empty call", "empty_call_s", units.seconds),
]
_RATES = [  # from the most telling
    _figure("FLOPs", "flops_per_s", lambda rate: units.rate(rate, "FLOP")),
    _figure("bytes", "bytes_per_s", lambda rate: units.rate(rate, "B")),
    _figure("elements", "elements_per_s", lambda rate: units.rate(rate, "")),
]
_ROOF = Column("of numpy's rate", _roof, attrgetter("roof_share"))
_RARE_DETAILS = [
    _figure("CPU when idle", "idle_cpu_s", lambda seconds: units.seconds(seconds) if seconds else "0"),
    _figure("warm-up", "settle_s", lambda seconds: units.seconds(seconds) if seconds else ""),
    Column(
        "quiet samples",
        lambda row: f"{row.sampling.quiet_samples} of {row.sampling.samples}" if row.sampling.samples else "",
        attrgetter("quiet_samples"),
    ),
    _figure("processes", "processes", lambda number: str(number) if number else ""),
    _figure("error", "relative_error", phrases.share),
    _figure("cosine", "cosine", "{:.6g}".format),
    Column("checked against", lambda row: optional(str, row.accuracy.checked_against)),
]
