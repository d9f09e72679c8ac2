"""Runs the search for the best way to run one case: its runtime and options, its threads and its callers."""

import dataclasses
import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...analysis.estimates import Estimate, estimate, is_sound
from ...common.enums import Goal
from ...common.errors import BenchbenchError
from ...common.text import count
from ...machine.placement import Placement
from ...measure.race import race
from ...options.commands import TuneOptions
from ...options.settings import Settings
from ...planning import serving
from ...planning.job import Job
from ...planning.record import axis_values
from ...results.recording import Recording
from ...runtimes import registry, spec_syntax
from ...runtimes.runtime_spec import RuntimeSpec
from ...worker.adapters import BUILT_IN

log = logging.getLogger("benchbench")

_HOPELESS = 5  # times the quickest runtime's call, on one thread
_NEAR = 1.2  # times the best figure, for a finalist
_MOST_FINALISTS = 3
_SAFE = 0.8  # of the bound. A p95 below that will hardly miss it when it is measured again
_TRIAL_PASSES = 2
_TRIAL_CALLS = 40
_FINAL_PASSES = 6


class Setting(NamedTuple):
    label: str
    threads: int
    callers: int


class Tuned(NamedTuple):
    finalists: Recording
    dropped: list[Estimate]
    default: Setting


def setting_of(row: Estimate) -> Setting:
    return Setting(row.runtime, int(str(row.axes["threads"])), int(str(row.axes["callers"])))


def installed() -> list[RuntimeSpec]:
    """List the installed runtimes that may serve a model. onnx.reference is only for checking the others."""
    names = [name for name in registry.for_onnx() if name != "reference" and not registry.why_missing(name)]
    return [dataclasses.replace(runtime, required=False) for runtime in spec_syntax.from_command_line(names)]


def _counts(most: int) -> list[int]:
    return sorted({most, *(2**power for power in range(most.bit_length()))})


def _with_option(runtime: RuntimeSpec, name: str, value: str) -> RuntimeSpec:
    changed = dataclasses.replace(runtime, options=runtime.options | {name: value})
    text = f"{runtime.label},{name}={value}"
    return dataclasses.replace(changed, label=text, spec=spec_syntax.shareable(changed))


def _variants(runtime: RuntimeSpec, threads: int, callers: int, is_oversubscribed: bool) -> list[RuntimeSpec]:
    """Return a runtime with each of the few options that are worth trying.

    An option that the user has set stays. `is_oversubscribed`: the callers' threads outnumber the CPUs, which
    OpenVINO's streams would share out.
    """
    if runtime.what == "onnxruntime" and threads > 1 and "spinning" not in runtime.options:
        return [runtime, _with_option(runtime, "spinning", "off")]
    if runtime.what == "openvino" and callers > 1 and "hint" not in runtime.options:
        return (
            [runtime] if is_oversubscribed and threads > 1 else [_with_option(runtime, "hint", "throughput")]
        )
    return [runtime]


def _quickest(row: Estimate, goal: Goal) -> float:
    """Return a row's figure in its better process, since a short trial may have met a busy moment."""
    processes = (
        dataclasses.replace(row.measurement, process_runs=[process_run])
        for process_run in row.measurement.process_runs
    )
    return min(measurement.value(goal.metric) or math.inf for measurement in processes)


@dataclass
class Tuner:
    """Searches for the best way to run a job's one case. The caller of `run` holds the machine's lock."""

    job: Job
    options: TuneOptions
    path: Path  # it has the latest trial, marked as partial, until it has the finalists

    def __post_init__(self) -> None:
        (self.runtimes,) = self.job.runtimes.values()
        if fixed := next((runtime for runtime in self.runtimes if runtime.threads), None):
            raise BenchbenchError(
                f"runtime '{fixed.label}': tune chooses the threads. Give them with --threads."
            )
        self.placement = Placement.find(self.options.cpu_list, self.options.pin)
        plain = [runtime for runtime in self.runtimes if spec_syntax.spell(runtime) == "onnxruntime"]
        (default,) = plain[:1] if plain else spec_syntax.from_command_line(["onnxruntime"])
        if not plain and default.label in [runtime.label for runtime in self.runtimes]:
            default = dataclasses.replace(default, label="onnxruntime's defaults")
        self.by_label = {runtime.label: runtime for runtime in [default, *self.runtimes]}
        self.default = Setting(default.label, self.placement.threads("all"), 1)

    def _loads(self) -> list[tuple[int, int]]:
        """List the counts of threads and callers to try: those with a CPU for each thread, and two callers,
        who may fill a pool's gaps.
        """
        cpus, options = self.placement.limit, self.options
        threads = [self.placement.threads(asked) for asked in options.thread_counts]
        callers = options.caller_counts
        if not callers:
            callers = [1] if options.goal == Goal.LATENCY else _counts(cpus)
        loads = [(width, number) for width in dict.fromkeys(threads or _counts(cpus)) for number in callers]
        return (
            loads
            if options.caller_counts
            else [(width, number) for width, number in loads if width * number <= cpus or number == 2]
        )

    def _settings(self, runtimes: list[RuntimeSpec]) -> list[Setting]:
        found = []
        for threads, callers in self._loads():
            is_oversubscribed = threads * callers > self.placement.limit
            for variant in (
                spec
                for runtime in runtimes
                for spec in _variants(runtime, threads, callers, is_oversubscribed)
            ):
                self.by_label[variant.label] = variant
                found.append(Setting(variant.label, threads, callers))
        return found

    def job_of(self, settings: list[Setting]) -> Job:
        """Make a job with a case for each count of threads and callers, and only the runtimes that are tried
        with it.
        """
        (planned,), (name,), cases = self.job.cases, self.job.scenarios, []
        for threads, callers in sorted({(setting.threads, setting.callers) for setting in settings}):
            (case,) = serving.with_callers([planned.case], [callers])
            case = dataclasses.replace(case, axes=case.axes | {"threads": threads, "callers": callers})
            labels = frozenset(
                setting.label
                for setting in settings
                if (setting.threads, setting.callers) == (threads, callers)
            )
            cases.append(dataclasses.replace(planned, case=case, threads=threads, labels=labels))
        record = self.job.records[name]
        recorded = record.settings.updated(max_p95_s=self.options.bound_s)
        if self.default in settings:
            recorded = recorded.updated(goal=self.options.goal, default=tuple(self.default))
        changed = {
            "axes": axis_values([planned.case for planned in cases]),
            "cases": len(cases),
            "gates": [],
            "plot": {},
            "settings": recorded,
        }
        job = dataclasses.replace(self.job, cases=cases, records={name: record.model_copy(update=changed)})
        used = {setting.label for setting in settings}
        return job.with_runtimes(
            {name: [runtime for runtime in self.by_label.values() if runtime.label in used]}
        )

    def _measure(
        self, settings: list[Setting], passes: int, is_trial: bool = True, **effort: object
    ) -> Recording:
        job = self.job_of(settings)
        callers = sorted({setting.callers for setting in settings})
        adjusted = dataclasses.replace(Settings.from_options(self.options), callers=callers, **effort)  # type: ignore[arg-type]
        recording = Recording(job.new_metadata(adjusted))
        recording.metadata.command = self.options.command_line(job.text_inputs)
        return race(job, adjusted, recording, self.path, passes=passes, is_trial=is_trial).recording

    def _promising(self) -> tuple[list[RuntimeSpec], list[Estimate]]:
        """Return the runtimes that can run the case and are not hopeless, after a call or two; and the
        others.
        """
        usual = [
            runtime
            for runtime in self.runtimes
            if runtime.what in BUILT_IN and BUILT_IN[runtime.what].is_tunable
        ]
        if len(usual) == len(self.runtimes) or self.options.runtimes:
            return self.runtimes, []
        log.info("Trying %s.", count(len(self.runtimes), "runtime"))
        tried = estimate(
            self._measure([Setting(runtime.label, 1, 1) for runtime in self.runtimes], 1, repeat=1, warmup=0)
        )
        times = {row.runtime: row.median_s for row in tried if is_sound(row) and row.median_s}
        kept = {label for label, seconds in times.items() if seconds < _HOPELESS * min(times.values())}
        kept |= {runtime.label for runtime in usual if runtime.label in times}
        return [runtime for runtime in self.runtimes if runtime.label in kept], [
            row for row in tried if row.runtime not in kept
        ]

    def _finalists(self, tried: list[Estimate]) -> list[Setting]:
        """Choose the settings near the best that meets the bound, and those with the least p95 in case none
        does.
        """
        goal, bound_s = Goal(self.options.goal), self.options.bound_s
        sound = sorted(filter(is_sound, tried), key=lambda row: _quickest(row, goal))
        if not sound:
            return []
        limit_s = math.inf if bound_s is None else bound_s
        meeting = [row for row in sound if row.p95_or_slowest_s <= limit_s]
        best = _quickest(meeting[0], goal) if meeting else math.inf
        possible = [row for row in sound if _quickest(row, Goal.LATENCY) <= limit_s]
        chosen = [row for row in possible if _quickest(row, goal) <= _NEAR * best][
            :_MOST_FINALISTS
        ] + meeting[:1]
        if not any(row.p95_or_slowest_s <= _SAFE * limit_s for row in chosen):
            by_p95 = sorted(sound, key=lambda row: row.p95_or_slowest_s)
            chosen += by_p95[:1] if meeting else by_p95[:_MOST_FINALISTS]
        return [setting_of(row) for row in chosen]

    def run(self) -> Tuned:
        """Search the settings, and measure the finalists afresh, so that the winner's figure is not the luck
        that chose it.
        """
        runtimes, dropped = self._promising()
        finalists = []
        if settings := self._settings(runtimes):
            log.info("Trying %s.", count(len(settings), "setting"))
            tried = estimate(self._measure(settings, _TRIAL_PASSES, repeat=_TRIAL_CALLS))
            finalists = self._finalists(tried)
            dropped += tried
        finalists = list(dict.fromkeys([self.default, *finalists]))
        log.info("Measuring %s afresh.", count(len(finalists), "finalist"))
        recording = self._measure(finalists, _FINAL_PASSES, is_trial=False)
        return Tuned(recording, [row for row in dropped if setting_of(row) not in finalists], self.default)
