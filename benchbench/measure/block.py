"""Holds one block of a pass: as many cases as the machine can hold, each loaded in a worker for every
runtime.
"""

import itertools
import random
import time
from collections.abc import Callable, Iterator, Mapping

from ..common.errors import BuildChanged
from ..planning.sweeps import PlannedCase, Sweep
from ..results.process_run import ProcessRun
from ..runtimes.factory import WorkerFactory
from ..runtimes.process import close_all
from ..runtimes.runtime_spec import RuntimeSpec
from .case_runner import CaseRunner
from .session import Session

NewRunner = Callable[[PlannedCase, RuntimeSpec], CaseRunner]


class Block:
    """The loaded cases of one block.

    It loads them, finishes them after their turns, and closes their workers.
    """

    def __init__(self, session: Session, sweep: Sweep, factory: WorkerFactory, new_runner: NewRunner) -> None:
        self.session, self.sweep, self.factory, self._new_runner = session, sweep, factory, new_runner
        self.cases: list[list[CaseRunner]] = []
        self._planned: dict[str, PlannedCase] = {}
        self._start, self._suspensions = time.monotonic(), session.workspace.suspensions()

    @property
    def runners(self) -> Iterator[CaseRunner]:
        return itertools.chain(*self.cases)

    def load(
        self,
        planned: PlannedCase,
        runtimes: list[RuntimeSpec],
        history: Mapping[str, object],
        workers_wanted: int,
    ) -> None:
        """Load one case. An earlier build joins it once its runtime is seen to load another build."""
        runners, name = [self._new_runner(planned, runtime) for runtime in runtimes], planned.case.name
        self.cases.append(runners)
        self._planned[name] = planned
        self.session.wait_for_references(self.factory.threads)  # nothing may run beside a load
        for runner in random.sample(runners, len(runners)):
            self._enter(runner, workers_wanted)
        loaded = {runner.runtime.label: runner.process_run.setup.build for runner in runners if runner.worker}
        for build in self.sweep.earlier_builds:
            if enough_s := build.warm_ups_s.get(name):
                is_unchanged = loaded.get(build.of) == build.runtime.build
                runners[0].warm_up.recall(build.of if is_unchanged else build.runtime.label, enough_s)
            if build.joins(name, loaded) and build.runtime.label not in history:
                runners.append(self._new_runner(planned, build.runtime))
                self._enter(runners[-1], workers_wanted)

    def _enter(self, runner: CaseRunner, workers_wanted: int) -> None:
        process_run, runtime = runner.process_run, runner.runtime
        runner.enter(self.factory, workers_wanted)
        self.session.file_watch.require_unchanged()
        if runner.code:
            known = self.session.code_of(process_run.scenario, process_run.runtime)
            self.session.build_watch.admit(runtime, process_run, runner.code, runner.earlier, known)
            self.session.keeper.keep(runtime, runner.code, runner.staged.workload)

    def finish(self, runner: CaseRunner) -> float:
        """Check a runner once more after its turns.

        Returns the seconds of its profile, which no budget pays.
        """
        runner.leave()
        began = time.monotonic()
        if runner.effort.settings.profile:
            runner.profile(
                self.session.profiler if self._planned[runner.process_run.case].profiles_code else None
            )
        profile_s = time.monotonic() - began
        self._start += profile_s
        runner.tear_down()
        self._time_empty_call(runner)
        return profile_s

    def _time_empty_call(self, runner: CaseRunner) -> None:
        """Time a runtime's empty call, unless that has been done in this sweep."""
        facts = self.session.machine.runtimes.get(self.sweep.scenario, {}).get(runner.runtime.label)
        if runner.worker and facts is not None and "empty_call_s" not in facts:
            is_forest = runner.staged.workload.plan.case.recipe.model.generator == "tree_ensemble"
            calls = self.session.empty_calls
            facts["empty_call_s"] = calls.seconds(
                runner.worker, runner.runtime, self.factory.threads, is_forest
            )

    def _overwritten(self, runner: CaseRunner) -> list[str]:
        """Name the libraries that were written over in place, which changes the code of a running worker."""
        return (
            [file.name for file in self.session.tracker.reader.overwritten(runner.code)]
            if runner.code
            else []
        )

    def trusted_process_runs(self) -> list[ProcessRun]:
        """Return the process runs so far, except those whose code or files
        changed while they were measured.
        """
        runners = self.runners if self.session.file_watch.is_unchanged() else ()
        return [
            process_run
            for runner in runners
            if not self._overwritten(runner) and (process_run := runner.so_far())
        ]

    def close(self) -> list[ProcessRun]:
        """End the workers, and return their process runs, each charged with a share of the common time."""
        process_runs = self.trusted_process_runs()
        close_all([runner.worker for runner in self.runners if runner.worker])
        common_s = (
            time.monotonic() - self._start - sum(process_run.timing.wall_s for process_run in process_runs)
        )
        was_suspended = self.session.workspace.suspensions() != self._suspensions
        for process_run in process_runs:
            charged_s = process_run.timing.wall_s + common_s / len(process_runs)
            process_run.timing.wall_s = 0.0 if was_suspended else charged_s
        return process_runs

    def require_unchanged(self) -> None:
        """Stop the run if a file or a library changed while the block was measured."""
        self.session.file_watch.require_unchanged()
        for runner in self.runners:
            if names := self._overwritten(runner):
                raise BuildChanged(runner.runtime.label, names)
