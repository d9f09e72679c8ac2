"""One estimate for each case and runtime."""

import dataclasses
import json
import math
import statistics
from dataclasses import dataclass, field
from typing import Any

from ..results.records import Recording
from . import latency, pairing
from .intervals import Interval, winsorized
from .pairs import Pair, by_case
from .series import Series


@dataclass(frozen=True)
class Estimate:
    """Times are seconds per call, and intervals are 95%. None means that there is no such figure."""

    scenario: str
    case: str
    axes: dict[str, Any]
    runtime: str
    status: str
    reason: str
    median_s: float | None = None
    low_s: float | None = None
    high_s: float | None = None
    speedup: float | None = None
    speedup_low: float | None = None
    speedup_high: float | None = None
    baseline: str = ""
    machine: str = ""
    threads: int | None = None
    processes: int = 0
    samples: int = 0
    quiet_samples: int = 0
    disturbed: bool = False  # too few samples were quiet, so the time is that of a busy machine
    checked_against: str | None = None
    max_error: float | None = None
    load_s: float | None = None
    first_call_s: float | None = None
    memory_bytes: float | None = None
    elements_per_s: float | None = None
    bytes_per_s: float | None = None
    flops_per_s: float | None = None
    roof: str | None = None  # "copy" or "matmul": the measured limit that it comes nearest to
    roof_share: float | None = None
    p50_s: float | None = None
    p95_s: float | None = None
    p99_s: float | None = None
    # What further analysis needs. These are not exported.
    _pair: Pair | None = field(default=None, repr=False, compare=False)
    _speedup: Interval | None = field(default=None, repr=False, compare=False)
    _residuals: dict[int | None, float] = field(default_factory=dict, repr=False, compare=False)

    @property
    def pair(self) -> Pair:
        assert self._pair
        return self._pair

    @property
    def is_baseline(self) -> bool:
        return self.runtime == self.baseline

    @property
    def is_unclear(self) -> bool:
        """It has a speedup that the data cannot tell from 1."""
        if self.speedup is None or self.is_baseline:
            return False
        return (
            self.speedup_low is None
            or self.speedup_high is None
            or self.speedup_low <= 1 <= self.speedup_high
        )

    @property
    def is_unchecked(self) -> bool:
        return self.status == "ok" and self.checked_against is None

    @property
    def profile(self) -> list[dict[str, Any]]:
        """The nodes that ran, each with `name`, `op` and `seconds`, if the run was profiled."""
        return list(json.loads(self.pair.head.node_profile or "[]"))

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON, which has no infinity."""
        values = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.name[0] != "_"}
        return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in values.items()}


def _rates(pair: Pair, seconds: float) -> dict[str, Any]:
    head = pair.head
    amounts = {"elements": head.work_elements, "bytes": head.work_bytes, "flops": head.work_flops}
    rates = {f"{name}_per_s": amount / seconds for name, amount in amounts.items() if amount}
    roofs = (
        ("copy", head.work_bytes, head.roof_bytes_per_s),
        ("matmul", head.work_flops, head.roof_flops_per_s),
    )
    shares = [(amount / seconds / roof, name) for name, amount, roof in roofs if amount and roof]
    return rates | dict(zip(("roof_share", "roof"), max(shares, default=()), strict=False))


def _timing(pair: Pair, series: Series) -> dict[str, Any]:
    time = series.time()
    found: dict[str, Any] = dict(
        zip(("median_s", "low_s", "high_s"), (time.value, *time.bounds()), strict=True)
    )
    found |= {
        "processes": len(series.visits),
        "samples": len(series.times),
        "quiet_samples": int(series.quiet.sum()),
    }
    for name, share in latency.PERCENTILES.items() if pair.latency else ():
        found[f"{name}_s"] = (latency.percentile(series, share) or (None,))[0]
    return found | _rates(pair, time.value) | {"disturbed": series.is_disturbed}


def _speedup(baseline: Series, series: Series) -> dict[str, Any]:
    passes, figures, interval = pairing.by_pass(baseline, series)
    if interval is None:
        return {}
    pulled, kept = winsorized(figures)
    processes = {visit.pass_: visit.process for visit in series.visits}
    residuals = {
        processes[at]: gap / kept
        for at, gap in zip(passes.tolist(), (pulled - pulled.mean()).tolist(), strict=True)
    }
    low, high = interval.bounds()
    return {
        "speedup": interval.value,
        "speedup_low": low,
        "speedup_high": high,
        "_speedup": interval,
        "_residuals": residuals,
    }


def _estimate(pair: Pair, baseline: str, timed: dict[str, Series]) -> Estimate:
    head, outcome = pair.head, pair.outcome
    found: dict[str, Any] = {}
    for name in ("load_s", "first_call_s", "memory_bytes"):
        values = [value for visit in pair.visits if (value := getattr(visit, name)) is not None]
        found[name] = statistics.median(values) if values else None
    if series := timed.get(head.runtime):
        found |= _timing(pair, series)
        if baseline in timed:
            found |= {"speedup": 1.0} if head.runtime == baseline else _speedup(timed[baseline], series)
    return Estimate(
        *(head.scenario, head.case, head.axes, head.runtime, outcome.status, outcome.reason),
        baseline=baseline,
        machine=head.machine,
        threads=head.thread_count,
        checked_against=outcome.checked_against,
        max_error=max((v.max_error for v in pair.visits if v.max_error is not None), default=None),
        _pair=pair,
        **found,
    )


def estimate(recording: Recording) -> list[Estimate]:
    estimates = []
    for case in by_case(recording):
        timed = {label: pair.series() for label, pair in case.items() if pair.is_timed}
        for pair in case.values():
            baseline = next(iter(recording.footer.scenarios[pair.head.scenario].runtimes))
            estimates.append(_estimate(pair, baseline, timed))
    return estimates
