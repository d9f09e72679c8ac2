"""One estimate for each case and runtime."""

import dataclasses
import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..common.enums import Metric, RowFlag, Status, plain_words
from ..results.metadata import Metadata
from ..results.process_run import Node
from ..results.recording import Recording
from ..stats.bootstrap import Resampled
from ..stats.intervals import is_noisy
from . import noise, overhead
from .cases import by_case, run_noise
from .figures import (
    Accuracy,
    Code,
    Conditions,
    Identity,
    Latency,
    Loading,
    MixedShapes,
    Rates,
    Sampling,
    Speedup,
    Throughput,
    Time,
)
from .measurements import LATENCIES, PERCENTILE, ByRuntime, Measurement, ratio
from .noise import RunNoise


@dataclass(frozen=True)
class Estimate(
    Code,
    MixedShapes,
    Throughput,
    Latency,
    Rates,
    Loading,
    Accuracy,
    Sampling,
    Conditions,
    Speedup,
    Time,
    Identity,
):
    """It has the fields of all those records, from the last one's to the first one's."""

    # What further analysis needs. These are not exported.
    _measurement: Measurement | None = field(default=None, repr=False, compare=False)
    _speedup: Resampled | None = field(default=None, repr=False, compare=False)
    _noise: RunNoise | None = field(default=None, repr=False, compare=False)
    _earlier: Measurement | None = field(default=None, repr=False, compare=False)

    @property
    def measurement(self) -> Measurement:
        assert self._measurement
        return self._measurement

    @property
    def earlier_build(self) -> Measurement | None:
        """The one that `--against` raced it with."""
        return self._earlier

    @property
    def resampled_speedup(self) -> Resampled | None:
        """None for the baseline too."""
        return self._speedup

    @property
    def is_quiet(self) -> np.ndarray:
        """For each sample."""
        return self.run_noise.is_quiet(self.measurement)

    @property
    def run_noise(self) -> RunNoise:
        assert self._noise
        return self._noise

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
        includes_one = (self.speedup_low or 0) <= 1 <= (self.speedup_high or math.inf)
        return has_speedup and (includes_one or self.call_could_undo)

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


def _with_ends(figure: Resampled | None) -> tuple[float | None, float | None, float | None]:
    if figure is None:
        return None, None, None
    low, high = figure.interval.bounds()
    return figure.interval.value, low, high


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def _conditions(row: Measurement, metadata: Metadata) -> Conditions:
    head = row.head
    return Conditions(
        baseline=metadata.scenarios[head.scenario].baseline,
        machine=head.machine,
        threads=head.setup.threads,
        callers=head.setup.callers,
        build=head.setup.build,
        guessed=[one["name"] for one in head.work.made_up if one["decides"]],
        flags=row.flags,
        variant_changes=head.work.variant_changes,
        empty_call_s=overhead.empty_call_s(row, metadata),
    )


def _accuracy(row: Measurement) -> Accuracy:
    checks, final = [one.check for one in row.process_runs], row.outcome.check
    furthest = max(checks, key=lambda one: -1.0 if one.relative_error is None else one.relative_error)
    max_error = max((one.max_error for one in checks if one.max_error is not None), default=None)
    return Accuracy(
        final.against,
        final.disputed_by,
        max_error,
        furthest.relative_error,
        furthest.cosine,
        row.head.check.label_agreement,
        row.max_ulp,
        row.head.check.out_of_range,
    )


def _loading(row: Measurement) -> Loading:
    load, first_call = row.figure(Metric.LOAD), row.figure(Metric.FIRST_CALL)
    return Loading(*_with_ends(load), *_with_ends(first_call), row.value(Metric.MEMORY))


def _sampling(row: Measurement, run: RunNoise) -> Sampling:
    is_quiet, is_wide = run.is_quiet(row), is_noisy(*_with_ends(row.time))
    return Sampling(
        *_with_ends(row.mean),
        processes=len(row.process_runs),
        samples=len(row.samples),
        quiet_samples=int(is_quiet.sum()),
        disturbed=bool(is_wide or is_quiet.mean() < PERCENTILE or noise.taken_share(row)),
        settle_s=_median(one.timing.warm_up_s for one in row.process_runs),
        settled=noise.has_settled(row),
    )


def _rates(row: Measurement) -> Rates:
    work, seconds = row.head.work, row.time.interval.value
    elements, bytes_, flops = (
        one / seconds if one else None for one in (work.elements, work.bytes, work.flops)
    )
    roofs = {"copy": (bytes_, work.roof_bytes_per_s), "matmul": (flops, work.roof_flops_per_s)}
    shares = [(rate / top, name) for name, (rate, top) in roofs.items() if rate and top]
    return Rates(elements, bytes_, flops, *max(shares)) if shares else Rates(elements, bytes_, flops)


def _latency(row: Measurement) -> Latency:
    return Latency(*(value for name in LATENCIES for value in _with_ends(row.latency(name))))


def _throughput(row: Measurement) -> Throughput:
    period, idle_s = row.figure(Metric.THROUGHPUT), _median(one.usage.idle_cpu_s for one in row.process_runs)
    return Throughput(*_with_ends(-period if period else None), *_with_ends(row.figure(Metric.CPU)), idle_s)


def _mixed_shapes(row: Measurement, case: ByRuntime) -> MixedShapes:
    growth = _median(one.usage.memory_growth_bytes for one in row.process_runs)
    for alone in case.values():
        if alone.is_timed and alone.head.setup.alone_of == row.head.runtime:
            return MixedShapes(*_with_ends(row.time - alone.time), alone.time.interval.value, growth)
    return MixedShapes(memory_growth_bytes=growth)


def _speedup(
    speedup: Resampled | None, baseline: Measurement, row: Measurement, metadata: Metadata
) -> Speedup:
    without_call = overhead.ratio_without_call(baseline, row, metadata)
    return Speedup(
        *_with_ends(speedup),
        mostly_call_overhead=overhead.is_mostly_overhead(baseline, row, metadata),
        speedup_without_call=without_call.value if without_call else None,
        call_could_undo=overhead.could_undo_win(baseline, row, metadata),
    )


def _estimate(row: Measurement, case: ByRuntime, metadata: Metadata, run: RunNoise | None) -> Estimate:
    """`run` is None for a row that has no time."""
    head, outcome, scenario = row.head, row.outcome, metadata.scenarios[row.head.scenario]
    identity = Identity(head.scenario, head.case, head.axes, head.runtime, outcome.status, outcome.reason)
    code = Code(
        metadata.machines[head.machine].facts(head.scenario, head.runtime).get("commit"), head.code_profile
    )
    records = [identity, _conditions(row, metadata), _accuracy(row), _loading(row), code]
    baseline, speedup = case.get(scenario.baseline), None
    if run:
        if baseline is row:
            records.append(Speedup(1.0))
        elif baseline and baseline.is_timed:
            speedup = ratio(baseline, row, scenario.speedup_metric)
            records.append(_speedup(speedup, baseline, row, metadata))
        records += [
            Time(*_with_ends(row.time)),
            _sampling(row, run),
            _rates(row),
            _latency(row),
            _throughput(row),
            _mixed_shapes(row, case),
        ]
    fields = {name: value for record in records for name, value in vars(record).items()}
    earlier = (
        one for one in case.values() if one.is_timed and one.head.setup.earlier_build_of == head.runtime
    )
    return Estimate(**fields, _measurement=row, _speedup=speedup, _noise=run, _earlier=next(earlier, None))


def estimate(recording: Recording) -> list[Estimate]:
    cases = by_case(recording)
    runs = run_noise(cases)
    rows = ((row, case) for case in cases for row in case.values() if not row.head.serves)
    return [_estimate(row, case, recording.metadata, runs.get(row)) for row, case in rows]
