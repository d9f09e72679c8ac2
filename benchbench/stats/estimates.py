"""One estimate for each case and runtime."""

import dataclasses
import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..axes import Axes
from ..enums import Metric, RowFlag, Status, plain_words
from ..results.records import Footer, Node, Recording
from . import latency, metrics, steadiness
from .cases import by_case
from .intervals import Interval, is_too_noisy
from .measurements import ByRuntime, Measurement

_MOSTLY_PYTHON = 0.4  # of a call's CPU time, once that of all the running callers is added
_ONE_CPU_WITHIN = 0.25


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
    disturbed: bool = False  # the time is that of a busy machine, or of a crowded cache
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
    mean_s: float | None = None  # of the calls in a typical process, where `median_s` is their median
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
    # What further analysis needs. These are not exported.
    _measurement: Measurement | None = field(default=None, repr=False, compare=False)
    _log_speedup: Interval | None = field(default=None, repr=False, compare=False)

    @property
    def measurement(self) -> Measurement:
        assert self._measurement
        return self._measurement

    pair = measurement  # its name in the first release

    @property
    def log_speedup(self) -> Interval | None:
        """None for the baseline too."""
        return self._log_speedup

    @property
    def is_busier_than_its_sweep(self) -> bool:
        return self.disturbed and not self.measurement.sweep.is_busy

    @property
    def is_uneven(self) -> bool:
        """Some of its calls are so slow that the median hides much of their cost."""
        return bool(self.mean_s and self.median_s and self.mean_s > steadiness.UNEVEN * self.median_s)

    @property
    def p95_or_slowest_s(self) -> float:
        """Where it has too few calls for a p95, its slowest call stands in."""
        return self.p95_s if self.p95_s else float(self.measurement.samples["seconds"].max())

    @property
    def is_held_by_a_lock(self) -> bool:
        """Its callers have several CPUs, but their calls are largely Python, or run one at a time."""
        head = self.measurement.head
        if (
            not (self.callers and head.cpus and self.cpu_s and self.calls_per_s)
            or min(self.callers, head.cpus) < 2
        ):
            return False
        if self.empty_call_s is not None:
            return self.empty_call_s * min(self.callers, head.cpus) > _MOSTLY_PYTHON * self.cpu_s
        return abs(self.cpu_s * self.calls_per_s - 1) < _ONE_CPU_WITHIN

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
        if self.speedup is None or self.is_baseline:
            return False
        return (
            self.speedup_low is None
            or self.speedup_high is None
            or self.speedup_low <= 1 <= self.speedup_high
        )

    @property
    def is_too_noisy(self) -> bool:
        """Its speedup is, or its time where it has none."""
        if self.speedup is None or self.is_baseline:
            return is_too_noisy(self.low_s, self.high_s)
        return is_too_noisy(self.speedup_low, self.speedup_high)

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


def _with_rates(estimate: Estimate) -> Estimate:
    head, seconds = estimate.measurement.head, estimate.measurement.time.value
    elements, bytes_, flops = (
        amount / seconds if amount else None
        for amount in (head.work_elements, head.work_bytes, head.work_flops)
    )
    roofs = (("copy", bytes_, head.roof_bytes_per_s), ("matmul", flops, head.roof_flops_per_s))
    share, roof = max(((rate / top, name) for name, rate, top in roofs if rate and top), default=(None, None))
    return dataclasses.replace(
        estimate, elements_per_s=elements, bytes_per_s=bytes_, flops_per_s=flops, roof=roof, roof_share=share
    )


def _with_percentiles(estimate: Estimate) -> Estimate:
    figures: dict[str, Any] = {}
    for name, share in latency.PERCENTILES.items():
        if found := latency.with_closed_ends(estimate.measurement, share):
            figures |= zip((f"{name}_s", f"{name}_low_s", f"{name}_high_s"), found, strict=True)
    return dataclasses.replace(estimate, **figures)


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def _with_time(estimate: Estimate) -> Estimate:
    measurement = estimate.measurement
    time, period = measurement.time, metrics.period(measurement)
    cpu, unevenness = metrics.log_mean(measurement, Metric.CPU), steadiness.mean_over_median(measurement)
    low_s, high_s = time.bounds()
    shortest_s, longest_s = period.bounds()
    cpu_low_s, cpu_high_s = cpu.bounds() if cpu else (None, None)
    return dataclasses.replace(
        estimate,
        median_s=time.value,
        low_s=low_s,
        high_s=high_s,
        processes=len(measurement.visits),
        samples=len(measurement.samples),
        quiet_samples=int(measurement.is_quiet.sum()),
        disturbed=measurement.is_disturbed,
        mean_s=time.value * unevenness if unevenness else None,
        settle_s=_median(visit.settle_s for visit in measurement.visits),
        settled=steadiness.has_settled(measurement),
        calls_per_s=1 / period.value,
        calls_per_s_low=1 / longest_s if longest_s else None,
        calls_per_s_high=1 / shortest_s if shortest_s else None,
        cpu_s=cpu.value if cpu else None,
        cpu_low_s=cpu_low_s,
        cpu_high_s=cpu_high_s,
        idle_cpu_s=_median(visit.idle_cpu_s for visit in measurement.visits),
        memory_growth_bytes=_median(visit.memory_growth_bytes for visit in measurement.visits),
    )


def _with_time_alone(estimate: Estimate, alone: Measurement) -> Estimate:
    ratio = estimate.measurement.time.minus(alone.time)
    low, high = ratio.bounds()
    return dataclasses.replace(
        estimate, alone_s=alone.time.value, mixed_ratio=ratio.value, mixed_low=low, mixed_high=high
    )


def _with_speedup(estimate: Estimate, baseline: Measurement) -> Estimate:
    if estimate.is_baseline:
        return dataclasses.replace(estimate, speedup=1.0)
    # Among callers that queue unfairly, the median is that of the lucky ones.
    metric = Metric.THROUGHPUT if estimate.callers else Metric.TIME
    log_speedup = metrics.paired(estimate.measurement, baseline, metric)
    assert log_speedup
    low, high = log_speedup.bounds()
    return dataclasses.replace(
        estimate, speedup=log_speedup.value, speedup_low=low, speedup_high=high, _log_speedup=log_speedup
    )


def _untimed(measurement: Measurement, footer: Footer) -> Estimate:
    head, outcome, visits = measurement.head, measurement.outcome, measurement.visits
    furthest = max(visits, key=lambda visit: -1.0 if visit.relative_error is None else visit.relative_error)
    return Estimate(
        *(head.scenario, head.case, head.axes, head.runtime, outcome.status, outcome.reason),
        baseline=next(iter(footer.scenarios[head.scenario].runtimes)),
        machine=head.machine,
        threads=head.thread_count,
        callers=head.caller_count,
        checked_against=outcome.checked_against,
        max_error=max((visit.max_error for visit in visits if visit.max_error is not None), default=None),
        load_s=metrics.value(measurement, Metric.LOAD),
        first_call_s=metrics.value(measurement, Metric.FIRST_CALL),
        memory_bytes=metrics.value(measurement, Metric.MEMORY),
        build=head.build_hash,
        flags=measurement.flags,
        relative_error=furthest.relative_error,
        cosine=furthest.cosine,
        disputed_by=outcome.disputed_by,
        guessed=[one["name"] for one in head.made_up if one["decides"]],
        empty_call_s=footer.machines[head.machine].facts(head.scenario, head.runtime).get("empty_call_s"),
        _measurement=measurement,
    )


def _estimate(measurement: Measurement, case: ByRuntime, footer: Footer) -> Estimate:
    found = _untimed(measurement, footer)
    if not measurement.is_timed:
        return found
    found = _with_rates(_with_time(found))
    if measurement.sweep.is_latency:
        found = _with_percentiles(found)
    for other in case.values():
        if other.is_timed and other.head.alone_of == found.runtime:
            found = _with_time_alone(found, other)
    baseline = case.get(found.baseline)
    return _with_speedup(found, baseline) if baseline and baseline.is_timed else found


def estimate(recording: Recording) -> list[Estimate]:
    return [
        _estimate(measurement, case, recording.footer)
        for case in by_case(recording)
        for measurement in case.values()
        if not measurement.head.serves
    ]
