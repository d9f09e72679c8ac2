"""The passes of one sweep. Each gives every unfinished case a fresh process on each runtime.

A pass loads as many cases as the machine can hold, which is a block, and times them in shared rounds. A
sweep that needs several blocks is dealt into them anew in every pass, so no case belongs to one period.
"""

import itertools
import random
import time
from collections import defaultdict
from collections.abc import Callable

from ..common.enums import Status
from ..common.errors import BuildChanged
from ..machine import system
from ..planning.sweeps import PlannedCase, Sweep
from ..results.process_run import ProcessRun
from ..runtimes.factory import WorkerFactory
from ..runtimes.process import close_all
from ..runtimes.runtime_spec import RuntimeSpec, count_present
from ..stats.intervals import FEWEST_PASSES
from . import stopping
from .case_runner import CaseRunner
from .edits import Edit
from .effort import Effort
from .noise_probe import NoiseProbe
from .rounds import Block, Rounds
from .runners import Runners
from .session import Footprint, Session

_SAVE_EVERY_S = 4.0
_WAITING_SHARE = 0.25  # of the budget that is spent so far, at most
_KEPT_FREE = 0.4  # of the memory that was free at the start


class Schedule:
    """`save` is given each process run as it grows. `progress` is told the share that is done."""

    def __init__(
        self,
        session: Session,
        effort: Effort,
        sweep: Sweep,
        earlier: list[ProcessRun],
        save: Callable[[list[ProcessRun]], None],
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.session, self.sweep, self.save, self.progress = session, sweep, save, progress
        self.effort = effort
        self._cases = {planned.case.name: planned for planned in sweep.cases}
        self._history: dict[str, dict[str, list[ProcessRun]]] = {
            name: {runtime.label: [] for runtime in sweep.runtimes if planned.is_run_by(runtime)}
            for name, planned in self._cases.items()
        }
        self._runtimes = {one.label: one for one in sweep.all_runtimes}
        for process_run in earlier:
            if process_run.runtime in self._runtimes:  # a run may be resumed without its --against
                self._history[process_run.case].setdefault(process_run.runtime, []).append(process_run)
        self._pass = 1 + max((process_run.pass_ for process_run in earlier), default=-1)
        self._runners = Runners(session, effort, sweep)
        self._edit = Edit.of(sweep, effort)
        self._rounds = Rounds(effort, session.workspace, self._tick, self._edit.limit_turns)
        self._block: Block = []  # the cases that are loaded
        self._saved_at = time.monotonic()
        self._began = time.monotonic() - sum(process_run.timing.wall_s for process_run in earlier)
        self._expected_s = sum(one.cost_s for one in sweep.cases) * max(1, count_present(sweep.runtimes))

    def run(self) -> None:
        self._refuse_impossible_cases()
        while pending := self._pending():
            by_footprint: dict[Footprint, list[PlannedCase]] = defaultdict(list)
            for planned in pending:
                by_footprint[self.session.footprint(planned)].append(planned)
            for footprint, cases in by_footprint.items():
                random.shuffle(cases)
                while cases:
                    self._measure_block(footprint, cases)
            self._pass += 1
        self._runners.remove_files()

    def _record(self, process_runs: list[ProcessRun]) -> None:
        for process_run in process_runs:
            self._history[process_run.case][process_run.runtime].append(process_run)
        self._save(process_runs)

    def _save(self, process_runs: list[ProcessRun]) -> None:
        self.session.note(process_runs)
        self.save(process_runs)
        self._saved_at = time.monotonic()

    def _refuse_impossible_cases(self) -> None:
        for name, planned in self._cases.items():
            if reason := self.session.why_impossible(planned):
                labels = [label for label, process_runs in self._history[name].items() if not process_runs]
                process_runs = [
                    self._runners.blank_run(planned, self._runtimes[label], self._pass) for label in labels
                ]
                for process_run in process_runs:
                    process_run.status, process_run.reason = Status.UNAVAILABLE, reason
                self._record(process_runs)

    def _budget_s(self) -> float:
        return self.effort.budget_s(
            process_runs for case in self._history.values() for process_runs in case.values()
        )

    def _unsettled(self, case: str) -> dict[str, list[ProcessRun]]:
        """Return a case's history, without the bystanders of an edit that have their interval."""
        history = self._history[case]
        bystanders = self._edit.bystanders(case, history)
        return {
            label: process_runs
            for label, process_runs in history.items()
            if label not in bystanders or len(process_runs) < FEWEST_PASSES
        }

    def _pending(self) -> list[PlannedCase]:
        unsettled = {name: self._unsettled(name) for name in self._history}
        names = stopping.pending(unsettled, self.effort, self.sweep.races)
        if self._pass:
            spent_s = time.monotonic() - self._began
            self._expected_s = max(
                self._budget_s(), spent_s * max(FEWEST_PASSES, self._pass + 1) / self._pass
            )
        return [self._cases[name] for name in names]

    def _tick(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self._save(self._trusted_process_runs())
        if self.progress:
            most = 0.99 if self._pass else 1 / FEWEST_PASSES
            self.progress(min(most, (time.monotonic() - self._began) / self._expected_s))

    def _overwritten(self, runner: CaseRunner) -> list[str]:
        """A library that was written over in place changed the code of the workers that had it open."""
        return (
            [file.name for file in self.session.tracker.reader.overwritten(runner.code)]
            if runner.code
            else []
        )

    def _trusted_process_runs(self) -> list[ProcessRun]:
        """Those of the block so far, unless what they measure has changed."""
        runners = itertools.chain(*self._block) if self.session.file_watch.is_unchanged() else ()
        return [
            process_run for one in runners if not self._overwritten(one) and (process_run := one.so_far())
        ]

    def _open_runtimes(self, planned: PlannedCase) -> list[RuntimeSpec]:
        history = self._unsettled(planned.case.name)
        return [
            self._runtimes[label]
            for label, process_runs in history.items()
            if self.effort.is_open(process_runs)
        ]

    def _measure_block(self, footprint: Footprint, waiting: list[PlannedCase]) -> None:
        """Takes the cases that it measures from `waiting`. What was sampled is saved even on Ctrl-C."""
        factory, probe = (
            self.session.factory(self.sweep, footprint),
            self.session.noise_probe(footprint.all_cpus),
        )
        start, suspensions = time.monotonic(), self.session.workspace.suspensions()
        factory.cpus, self._block = probe.cpus, []
        try:
            self._load(factory, probe, waiting)
            spent_s = min(time.monotonic() - self._began, self._budget_s())
            self._rounds.run(self._block, probe, _WAITING_SHARE * spent_s)
            for runner in itertools.chain(*self._block):
                runner.leave()
                if self.effort.settings.profile:
                    start += self._profile(runner)
                self._time_empty_call(runner, footprint.threads)
                self._tick()
        finally:
            process_runs = self._trusted_process_runs()
            close_all([runner.worker for runner in itertools.chain(*self._block) if runner.worker])
            shared_s = (
                time.monotonic() - start - sum(process_run.timing.wall_s for process_run in process_runs)
            )
            was_suspended = self.session.workspace.suspensions() != suspensions
            for process_run in process_runs:
                process_run.timing.wall_s = (
                    0.0 if was_suspended else process_run.timing.wall_s + shared_s / len(process_runs)
                )
            self._record(process_runs)
        self.session.file_watch.require_unchanged()
        for runner in itertools.chain(*self._block):
            if names := self._overwritten(runner):
                raise BuildChanged(runner.runtime.label, names)
        self._block = []
        if len(self._cases) > 1:
            self._runners.remove_files(beyond_bytes=self.session.staged_bytes)

    def _profile(self, runner: CaseRunner) -> float:
        """Returns the seconds that it took, which the budget does not pay for."""
        began, planned = time.monotonic(), self._cases[runner.process_run.case]
        runner.profile(self.session.profiler if planned.profiles_code else None)
        self._began += time.monotonic() - began
        return time.monotonic() - began

    def _time_empty_call(self, runner: CaseRunner, threads: int) -> None:
        """Once for each runtime of the sweep."""
        runtime, runtimes = runner.runtime, self.session.machine.runtimes.get(self.sweep.scenario, {})
        facts = runtimes.get(runtime.label)
        if runner.worker and facts is not None and "empty_call_s" not in facts:
            is_forest = runner.staged.workload.plan.case.recipe.model.generator == "tree_ensemble"
            facts["empty_call_s"] = self.session.empty_calls.seconds(
                runner.worker, runtime, threads, is_forest
            )

    def _load(self, factory: WorkerFactory, probe: NoiseProbe, waiting: list[PlannedCase]) -> None:
        """Move cases from `waiting` to the block, until it has its most or memory runs short."""
        block, most, turned_at = self._block, min(factory.forks, len(waiting)), time.monotonic()
        factory.launch(
            {one.label: one for case in waiting[-most:] for one in self._open_runtimes(case)}.values()
        )
        factory.wait_until_ready()
        references = self._runners.references(factory.threads)
        while len(block) < most:
            planned = waiting[-1]
            needed = planned.size * (len(self._open_runtimes(planned)) + 1)
            if block and system.free_memory() - needed < _KEPT_FREE * self.session.free_bytes:
                break
            self._load_case(waiting.pop(), factory, workers_wanted=most - len(block))
            if time.monotonic() - turned_at > _SAVE_EVERY_S:
                references.factory.wait_until_ready()
                self._rounds.first(block, probe)
                turned_at = time.monotonic()
            self._tick()
        self.session.close_factories(self.sweep.scenario)

    def _load_case(self, planned: PlannedCase, factory: WorkerFactory, workers_wanted: int) -> None:
        """An earlier build joins once its runtime is seen to load another."""
        history = self._history[planned.case.name]

        def new_runner(runtime: RuntimeSpec) -> CaseRunner:
            return self._runners.new(
                planned, runtime, factory, self._pass, history.setdefault(runtime.label, [])
            )

        runners = [new_runner(runtime) for runtime in self._open_runtimes(planned)]
        self._block.append(runners)
        self._runners.references(factory.threads).factory.wait_until_ready()  # nothing may run beside a load
        for runner in random.sample(runners, len(runners)):
            self._enter(runner, factory, workers_wanted)
        loaded = {one.runtime.label: one.process_run.setup.build for one in runners if one.worker}
        for build in self.sweep.earlier_builds:
            if enough_s := build.warm_ups_s.get(planned.case.name):
                is_unchanged = loaded.get(build.of) == build.runtime.build
                runners[0].warm_up.recall(build.of if is_unchanged else build.runtime.label, enough_s)
            if build.joins(planned.case.name, loaded) and build.runtime.label not in history:
                runners.append(new_runner(build.runtime))
                self._enter(runners[-1], factory, workers_wanted)

    def _enter(self, runner: CaseRunner, factory: WorkerFactory, workers_wanted: int) -> None:
        process_run, runtime = runner.process_run, runner.runtime
        runner.enter(factory, workers_wanted)
        self.session.file_watch.require_unchanged()
        if runner.code:
            known = self.session.code_of(process_run.scenario, process_run.runtime)
            self.session.build_watch.admit(runtime, process_run, runner.code, runner.earlier, known)
            self.session.keeper.keep(runtime, runner.code, runner.staged.workload)
