"""Makes one estimate for each case and runtime."""

import dataclasses
import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from ..common.axes import Axes
from ..common.enums import Metric, RowFlag, Status, plain_words
from ..common.grouping import grouped
from ..results.metadata import Metadata
from ..results.process_run import ProfiledNode
from ..results.recording import Recording
from ..stats.bootstrap import Resampled
from ..stats.intervals import is_noisy
from . import noise, overhead
from .cases import by_case, run_noise
from .figures import (
    Accuracy,
    CallOverhead,
    Conditions,
    Latency,
    LayerFigures,
    Loading,
    MixedShapes,
    Rates,
    Sampling,
    Source,
    Throughput,
)
from .layers import LayeredModel, layered_models
from .measurements import LATENCIES, PERCENTILE, ByRuntime, Measurement, ratio
from .noise import RunNoise


@dataclass(frozen=True)
class Estimate:
    """The time of one case on one runtime, its speedup over the baseline, and records of its other figures.

    A figure in one of those records is an attribute of the estimate too, under its name in the JSON.
    """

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
    overhead: CallOverhead = field(default_factory=CallOverhead)
    conditions: Conditions = field(default_factory=Conditions)
    sampling: Sampling = field(default_factory=Sampling)
    accuracy: Accuracy = field(default_factory=Accuracy)
    loading: Loading = field(default_factory=Loading)
    rates: Rates = field(default_factory=Rates)
    latency: Latency = field(default_factory=Latency)
    throughput: Throughput = field(default_factory=Throughput)
    mixing: MixedShapes = field(default_factory=MixedShapes)
    layer: LayerFigures = field(default_factory=LayerFigures)
    source: Source = field(default_factory=Source)
    # Further analysis needs these, and they are not exported.
    _measurement: Measurement | None = field(default=None, repr=False, compare=False)
    _speedup: Resampled | None = field(default=None, repr=False, compare=False)
    _noise: RunNoise | None = field(default=None, repr=False, compare=False)
    _earlier: Measurement | None = field(default=None, repr=False, compare=False)
    _layered: LayeredModel | None = field(default=None, repr=False, compare=False)

    @property
    def baseline(self) -> str:
        return self.conditions.baseline

    @property
    def machine(self) -> str:
        return self.conditions.machine

    @property
    def flags(self) -> list[RowFlag]:
        return self.conditions.flags

    @property
    def measurement(self) -> Measurement:
        assert self._measurement
        return self._measurement

    @property
    def earlier_build(self) -> Measurement | None:
        """Return the earlier build that `--against` raced this runtime with, if there is one."""
        return self._earlier

    @property
    def layered_model(self) -> LayeredModel | None:
        """Return the model with its layers, on a row of the whole model of a run with --layers."""
        return self._layered

    @property
    def is_of_layers(self) -> bool:
        """Tell whether the row is of a layer, or of a whole model beside its layers."""
        return bool(self.layer.layer_count or self._layered)

    @property
    def resampled_speedup(self) -> Resampled | None:
        """Return the speedup with its bootstrap resamples. The baseline has none."""
        return self._speedup

    @property
    def is_quiet(self) -> np.ndarray:
        """Tell for each sample whether the machine was quiet while it was taken."""
        return self.run_noise.is_quiet(self.measurement)

    @property
    def run_noise(self) -> RunNoise:
        assert self._noise
        return self._noise

    @property
    def is_noisy(self) -> bool:
        """Tell whether the time or the speedup is too uncertain to act on."""
        return self.sampling.disturbed or is_noisy(self.speedup, self.speedup_low, self.speedup_high)

    @property
    def p95_or_slowest_s(self) -> float:
        """Return the p95, or the slowest call where there are too few calls for one."""
        return self.latency.p95_s or float(self.measurement.samples["seconds"].max())

    @property
    def in_full(self) -> "Estimate":
        """Return a copy whose reason has the runtime's own words.

        Those may be private, so it is for the terminal alone.
        """
        return dataclasses.replace(self, reason=self.measurement.outcome.full_reason or self.reason)

    @property
    def is_narrowed(self) -> bool:
        return RowFlag.NARROWER_TYPE in self.flags

    @property
    def is_baseline(self) -> bool:
        return self.runtime == self.baseline

    @property
    def is_unclear(self) -> bool:
        """Tell whether there is a speedup that the data cannot tell from 1."""
        has_speedup = self.speedup is not None and not self.is_baseline
        includes_one = (self.speedup_low or 0) <= 1 <= (self.speedup_high or math.inf)
        return has_speedup and (includes_one or self.overhead.call_could_undo)

    @property
    def is_unchecked(self) -> bool:
        return (
            self.status == Status.OK
            and self.accuracy.checked_against is None
            and self.accuracy.disputed_by is None
        )

    @property
    def profile(self) -> list[ProfiledNode]:
        """Return the nodes that ran, each with `name`, `op` and `seconds`, if the run was profiled."""
        return self.measurement.head.profile

    def to_dict(self) -> dict[str, object]:
        """Return every figure by its name in the JSON. An infinity becomes None, since JSON has none."""
        values = {name: getattr(self, name) for name in FIGURES}
        return plain_words({name: None if value == math.inf else value for name, value in values.items()})


def _flatten() -> list[str]:
    """Make each figure of an estimate's records an attribute of it. Returns the names of all its figures."""
    names = []
    for member in dataclasses.fields(Estimate):
        if dataclasses.is_dataclass(member.type):
            for figure in dataclasses.fields(member.type):
                setattr(Estimate, figure.name, property(attrgetter(f"{member.name}.{figure.name}")))
                names.append(figure.name)
        elif not member.name.startswith("_"):
            names.append(member.name)
    return names


FIGURES = _flatten()


def is_sound(row: Estimate) -> bool:
    """Tell whether a row has a time for the model's whole work, and no output that is known to be wrong."""
    is_other_work = row.is_narrowed or any(flag.is_of_no_work for flag in row.flags)
    return row.status == Status.OK and row.median_s is not None and not is_other_work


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
        cache=head.setup.cache,
        build=head.setup.build,
        guessed=[record["name"] for record in head.work.made_up if record["decides"]],
        flags=row.flags,
        variant_changes=head.work.variant_changes,
        empty_call_s=overhead.empty_call_s(row, metadata),
    )


def _accuracy(row: Measurement) -> Accuracy:
    checks, final = [process_run.check for process_run in row.process_runs], row.outcome.check
    furthest = max(checks, key=lambda check: -1.0 if check.relative_error is None else check.relative_error)
    max_error = max((check.max_error for check in checks if check.max_error is not None), default=None)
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
        settle_s=_median(process_run.timing.warm_up_s for process_run in row.process_runs),
        settled=noise.has_settled(row),
    )


def _rates(row: Measurement) -> Rates:
    work, seconds = row.head.work, row.time.interval.value
    elements, bytes_, flops = (
        amount / seconds if amount else None for amount in (work.elements, work.bytes, work.flops)
    )
    roofs = {"copy": (bytes_, work.roof_bytes_per_s), "matmul": (flops, work.roof_flops_per_s)}
    shares = [(rate / top, name) for name, (rate, top) in roofs.items() if rate and top]
    return Rates(elements, bytes_, flops, *max(shares)) if shares else Rates(elements, bytes_, flops)


def _latency(row: Measurement) -> Latency:
    return Latency(*(value for name in LATENCIES for value in _with_ends(row.latency(name))))


def _throughput(row: Measurement) -> Throughput:
    period, idle_s = (
        row.figure(Metric.THROUGHPUT),
        _median(process_run.usage.idle_cpu_s for process_run in row.process_runs),
    )
    return Throughput(*_with_ends(-period if period else None), *_with_ends(row.figure(Metric.CPU)), idle_s)


def _mixed_shapes(row: Measurement, case: ByRuntime) -> MixedShapes:
    growth = _median(process_run.usage.memory_growth_bytes for process_run in row.process_runs)
    for alone in case.values():
        if alone.is_timed and alone.head.setup.alone_of == row.head.runtime:
            return MixedShapes(*_with_ends(row.time - alone.time), alone.time.interval.value, growth)
    return MixedShapes(memory_growth_bytes=growth)


def _overhead(baseline: Measurement, row: Measurement, metadata: Metadata) -> CallOverhead:
    without_call = overhead.ratio_without_call(baseline, row, metadata)
    return CallOverhead(
        mostly_call_overhead=overhead.is_mostly_overhead(baseline, row, metadata),
        speedup_without_call=without_call.value if without_call else None,
        call_could_undo=overhead.could_undo_win(baseline, row, metadata),
    )


def _untimed(row: Measurement, case: ByRuntime, metadata: Metadata) -> Estimate:
    """Return what is known of a row whether or not it has a time."""
    head, outcome = row.head, row.outcome
    commit = metadata.machines[head.machine].facts(head.scenario, head.runtime).get("commit")
    earlier = (
        other
        for other in case.values()
        if other.is_timed and other.head.setup.earlier_build_of == head.runtime
    )
    return Estimate(
        head.scenario,
        head.case,
        head.axes,
        head.runtime,
        outcome.status,
        outcome.reason,
        conditions=_conditions(row, metadata),
        accuracy=_accuracy(row),
        loading=_loading(row),
        layer=LayerFigures(head.work.layer_count),
        source=Source(commit, head.code_profile),
        _measurement=row,
        _earlier=next(earlier, None),
    )


def _estimate(row: Measurement, case: ByRuntime, metadata: Metadata, run: RunNoise | None) -> Estimate:
    """Estimate one row of a case. `run` is None if the row has no time."""
    found, scenario = _untimed(row, case, metadata), metadata.scenarios[row.head.scenario]
    if run is None:
        return found
    baseline = case.get(scenario.baseline)
    if baseline is row:
        found = dataclasses.replace(found, speedup=1.0)
    elif baseline and baseline.is_timed:
        resampled = ratio(baseline, row, scenario.speedup_metric)
        speedup, low, high = _with_ends(resampled)
        found = dataclasses.replace(
            found,
            speedup=speedup,
            speedup_low=low,
            speedup_high=high,
            overhead=_overhead(baseline, row, metadata),
            _speedup=resampled,
        )
    median_s, low_s, high_s = _with_ends(row.time)
    return dataclasses.replace(
        found,
        median_s=median_s,
        low_s=low_s,
        high_s=high_s,
        sampling=_sampling(row, run),
        rates=_rates(row),
        latency=_latency(row),
        throughput=_throughput(row),
        mixing=_mixed_shapes(row, case),
        _noise=run,
    )


def _of_whole_model(found: Estimate, model: LayeredModel) -> Estimate:
    figures = LayerFigures(covered_share=model.covered_share(found.runtime))
    if time := model.estimate(found.runtime):
        figures = dataclasses.replace(
            figures, estimated_s=time.seconds, estimated_low_s=time.low_s, estimated_high_s=time.high_s
        )
    return dataclasses.replace(found, layer=figures, _layered=model)


def _with_layer_figures(estimates: list[Estimate], models: list[LayeredModel]) -> Iterator[Estimate]:
    wholes = {row: model for model in models for row in model.whole.values()}
    shares = {row: share for model in models for row, share in model.shares.items()}
    for found in estimates:
        if found.measurement in wholes:
            yield _of_whole_model(found, wholes[found.measurement])
        elif found.measurement in shares:
            yield dataclasses.replace(
                found, layer=LayerFigures(found.layer.layer_count, shares[found.measurement])
            )
        else:
            yield found


def estimate(recording: Recording) -> list[Estimate]:
    cases = by_case(recording)
    runs = run_noise(cases)
    rows = ((row, case) for case in cases for row in case.values() if not row.head.serves)
    estimates = [_estimate(row, case, recording.metadata, runs.get(row)) for row, case in rows]
    return list(_with_layer_figures(estimates, layered_models(cases, recording.metadata)))


def by_scenario(estimates: list[Estimate]) -> dict[str, list[Estimate]]:
    return grouped(estimates, lambda row: row.scenario)
