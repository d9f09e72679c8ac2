"""One estimate for each case and runtime."""

import dataclasses
import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..axes import Axes
from ..enums import Metric, RowFlag, Status, plain_words
from ..results.records import Footer, Node, Recording, ScenarioRecord, Visit
from ..stats.bootstrap import Resampled
from ..stats.intervals import is_noisy
from . import noise
from .cases import by_case, run_noise
from .measurements import LATENCIES, PERCENTILE, ByRuntime, Measurement, ratio
from .noise import RunNoise


@dataclass(frozen=True)
class Estimate:
    """Times are seconds per call, and intervals are 95%. None means that there is no such figure."""

    scenario: str
    case: str
    axes: Axes
    runtime: str
    status: Status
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
    disturbed: bool = False  # the time is noisy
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
    mean_s: float | None = None  # of all its calls
    settle_s: float | None = None  # of untimed calls after each wake
    settled: bool | None = None  # whether its time came to rest. None: not examined
    build: str | None = None  # a hash of the code that the runtime loaded
    relative_error: float | None = None  # the norm of an output's error, over that of the expected output
    cosine: float | None = None  # the cosine similarity of those two outputs
    disputed_by: str | None = None  # what gives other outputs, where nothing can say which are right
    guessed: list[str] = field(default_factory=list)  # the inputs whose made-up values may decide the work
    flags: list[RowFlag] = field(default_factory=list)  # why the time is not what it seems
    empty_call_s: float | None = None  # the runtime's best time for a model that has next to no work
    callers: int | None = None
    calls_per_s: float | None = None  # by all callers together
    calls_per_s_low: float | None = None
    calls_per_s_high: float | None = None
    cpu_s: float | None = None  # of all the worker's threads, for each call
    cpu_low_s: float | None = None
    cpu_high_s: float | None = None
    idle_cpu_s: float | None = None  # that it burns after its last call
    p50_low_s: float | None = None
    p50_high_s: float | None = None
    p95_low_s: float | None = None
    p95_high_s: float | None = None
    p99_low_s: float | None = None
    p99_high_s: float | None = None
    alone_s: float | None = None  # with mixed shapes: its time in a model that takes no other
    mixed_ratio: float | None = None  # `median_s` over that
    mixed_low: float | None = None
    mixed_high: float | None = None
    memory_growth_bytes: float | None = None  # for each round of the shapes
    mean_low_s: float | None = None
    mean_high_s: float | None = None
    load_low_s: float | None = None
    load_high_s: float | None = None
    first_call_low_s: float | None = None
    first_call_high_s: float | None = None
    # What further analysis needs. These are not exported.
    _measurement: Measurement | None = field(default=None, repr=False, compare=False)
    _speedup: Resampled | None = field(default=None, repr=False, compare=False)
    _noise: RunNoise | None = field(default=None, repr=False, compare=False)

    @property
    def measurement(self) -> Measurement:
        assert self._measurement
        return self._measurement

    @property
    def resampled_speedup(self) -> Resampled | None:
        """None for the baseline too."""
        return self._speedup

    @property
    def is_quiet(self) -> np.ndarray:
        """For each sample."""
        assert self._noise
        return self._noise.is_quiet(self.measurement)

    @property
    def is_noisy(self) -> bool:
        """Its time is, or its speedup."""
        return self.disturbed or is_noisy(self.speedup, self.speedup_low, self.speedup_high)

    @property
    def p95_or_slowest_s(self) -> float:
        """Where it has too few calls for a p95, its slowest call stands in."""
        return self.p95_s or float(self.measurement.samples["seconds"].max())

    @property
    def in_full(self) -> "Estimate":
        """For the terminal alone: straight after a run, its reason has the runtime's own words."""
        return dataclasses.replace(self, reason=self.measurement.outcome.full_reason or self.reason)

    @property
    def is_narrowed(self) -> bool:
        return RowFlag.NARROWER_TYPE in self.flags

    @property
    def is_baseline(self) -> bool:
        return self.runtime == self.baseline

    @property
    def is_unclear(self) -> bool:
        """It has a speedup that the data cannot tell from 1."""
        has_speedup = self.speedup is not None and not self.is_baseline
        return has_speedup and (self.speedup_low or 0) <= 1 <= (self.speedup_high or math.inf)

    @property
    def is_unchecked(self) -> bool:
        return self.status == Status.OK and self.checked_against is None and self.disputed_by is None

    @property
    def profile(self) -> list[Node]:
        """The nodes that ran, each with `name`, `op` and `seconds`, if the run was profiled."""
        return self.measurement.head.profile

    def to_dict(self) -> dict[str, object]:
        """Fit for JSON, which has no infinity."""
        values = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.name[0] != "_"}
        return plain_words({k: None if v == math.inf else v for k, v in values.items()})


def is_sound(e: Estimate) -> bool:
    """It has a time, for the work, with outputs that nothing has shown to be wrong."""
    is_other_work = e.is_narrowed or any(one.is_of_no_work for one in e.flags)
    return e.status == Status.OK and e.median_s is not None and not is_other_work


Fields = dict[str, Any]  # of an Estimate


def _with_ends(names: str, figure: Resampled | None) -> Fields:
    """`names` are those of the figure, and of its interval's two ends."""
    return (
        dict(zip(names.split(), (figure.interval.value, *figure.interval.bounds()), strict=True))
        if figure
        else {}
    )


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def _rates(head: Visit, seconds: float) -> Fields:
    amounts = {
        "elements_per_s": head.work_elements,
        "bytes_per_s": head.work_bytes,
        "flops_per_s": head.work_flops,
    }
    rates = {name: amount / seconds for name, amount in amounts.items() if amount}
    roofs = {"copy": ("bytes_per_s", head.roof_bytes_per_s), "matmul": ("flops_per_s", head.roof_flops_per_s)}
    shares = [(rates[rate] / top, name) for name, (rate, top) in roofs.items() if rate in rates and top]
    return rates | dict(zip(("roof_share", "roof"), max(shares, default=(None, None)), strict=True))


def _times(row: Measurement, run: RunNoise) -> Fields:
    period, is_quiet = row.figure(Metric.THROUGHPUT), run.is_quiet(row)
    fields = _with_ends("median_s low_s high_s", row.time) | _rates(row.head, row.time.interval.value)
    fields |= _with_ends("calls_per_s calls_per_s_low calls_per_s_high", -period if period else None)
    figures = {name: row.latency(name) for name in LATENCIES} | {"mean": row.mean}
    figures |= {name.name.lower(): row.figure(name) for name in (Metric.CPU, Metric.LOAD, Metric.FIRST_CALL)}
    for name, figure in figures.items():
        fields |= _with_ends(f"{name}_s {name}_low_s {name}_high_s", figure)
    is_wide = is_noisy(fields["median_s"], fields["low_s"], fields["high_s"])
    return fields | {
        "processes": len(row.visits),
        "samples": len(row.samples),
        "quiet_samples": int(is_quiet.sum()),
        "disturbed": bool(is_wide or is_quiet.mean() < PERCENTILE or noise.taken_share(row)),
        "settle_s": _median(visit.settle_s for visit in row.visits),
        "settled": noise.has_settled(row),
        "idle_cpu_s": _median(visit.idle_cpu_s for visit in row.visits),
        "memory_growth_bytes": _median(visit.memory_growth_bytes for visit in row.visits),
    }


def _ratios(row: Measurement, case: ByRuntime, record: ScenarioRecord) -> Fields:
    """To the baseline, and with mixed shapes to itself alone."""
    fields: Fields = {}
    for alone in (one for one in case.values() if one.is_timed and one.head.alone_of == row.head.runtime):
        fields |= _with_ends("mixed_ratio mixed_low mixed_high", row.time - alone.time)
        fields["alone_s"] = alone.time.interval.value
    baseline = case.get(record.baseline)
    if baseline is row:
        return fields | {"speedup": 1.0}
    speedup = ratio(baseline, row, record.speedup_metric) if baseline and baseline.is_timed else None
    return fields | _with_ends("speedup speedup_low speedup_high", speedup) | {"_speedup": speedup}


def _estimate(row: Measurement, case: ByRuntime, footer: Footer, run: RunNoise | None) -> Estimate:
    head, outcome, record = row.head, row.outcome, footer.scenarios[row.head.scenario]
    furthest = max(
        row.visits, key=lambda visit: -1.0 if visit.relative_error is None else visit.relative_error
    )
    return Estimate(
        *(head.scenario, head.case, head.axes, head.runtime, outcome.status, outcome.reason),
        baseline=record.baseline,
        machine=head.machine,
        threads=head.thread_count,
        callers=head.caller_count,
        checked_against=outcome.checked_against,
        max_error=max((visit.max_error for visit in row.visits if visit.max_error is not None), default=None),
        memory_bytes=row.value(Metric.MEMORY),
        build=head.build_hash,
        flags=row.flags,
        relative_error=furthest.relative_error,
        cosine=furthest.cosine,
        disputed_by=outcome.disputed_by,
        guessed=[one["name"] for one in head.made_up if one["decides"]],
        empty_call_s=footer.machines[head.machine].facts(head.scenario, head.runtime).get("empty_call_s"),
        _measurement=row,
        _noise=run,
        **(
            _times(row, run) | _ratios(row, case, record)
            if run
            else {"load_s": row.value(Metric.LOAD), "first_call_s": row.value(Metric.FIRST_CALL)}
        ),
    )


def estimate(recording: Recording) -> list[Estimate]:
    cases = by_case(recording)
    runs = run_noise(cases)
    rows = ((row, case) for case in cases for row in case.values() if not row.head.serves)
    return [_estimate(row, case, recording.footer, runs.get(row)) for row, case in rows]
