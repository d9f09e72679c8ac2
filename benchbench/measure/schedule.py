"""Runs the passes of one sweep. Each gives every unfinished case a fresh process on each runtime.

A pass loads as many cases as the machine can hold, which is a block, and times them in shared rounds. A sweep
that needs several blocks is dealt into them anew in every pass, so no case belongs to one period.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable

from ..common.enums import Status
from ..machine import system
from ..planning.sweeps import PlannedCase, Sweep
from ..results.process_run import ProcessRun
from ..runtimes.runtime_spec import RuntimeSpec, count_present
from ..stats.intervals import FEWEST_PASSES
from . import stopping
from .block import Block
from .case_runner import CaseRunner
from .edits import Edit
from .effort import Effort
from .noise_probe import NoiseProbe
from .rounds import Rounds
from .runners import Runners
from .session import Footprint, Session

_SAVE_EVERY_S = 4.0
_WAITING_SHARE = 0.25  # of the budget that is spent so far, at most
_KEPT_FREE = 0.4  # of the memory that was free at the start


class Schedule:
    """Runs the passes of one sweep.

    `save` is given each process run as it grows, and `progress` the share that is done.
    """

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
        self._runtimes = {runtime.label: runtime for runtime in sweep.all_runtimes}
        for process_run in earlier:
            if process_run.runtime in self._runtimes:  # a run may be resumed without its --against
                self._history[process_run.case].setdefault(process_run.runtime, []).append(process_run)
        self._pass = 1 + max((process_run.pass_ for process_run in earlier), default=-1)
        self._runners = Runners(session, effort, sweep)
        self._edit = Edit.of(sweep, effort)
        self._rounds = Rounds(effort, session.workspace, self._tick, self._edit.limit_turns)
        self._block: Block | None = None  # that is being measured
        self._saved_at = time.monotonic()
        self._began = time.monotonic() - sum(process_run.timing.wall_s for process_run in earlier)
        self._expected_s = sum(planned.cost_s for planned in sweep.cases) * max(
            1, count_present(sweep.runtimes)
        )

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
            if reason := self.session.why_impossible(planned, count_present(self.sweep.all_runtimes)):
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
        if self._block and time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self._save(self._block.trusted_process_runs())
        if self.progress:
            most = 0.99 if self._pass else 1 / FEWEST_PASSES
            self.progress(min(most, (time.monotonic() - self._began) / self._expected_s))

    def _open_runtimes(self, planned: PlannedCase) -> list[RuntimeSpec]:
        history = self._unsettled(planned.case.name)
        return [
            self._runtimes[label]
            for label, process_runs in history.items()
            if self.effort.is_open(process_runs)
        ]

    def _measure_block(self, footprint: Footprint, waiting: list[PlannedCase]) -> None:
        """Take a block of cases from `waiting` and measure it. What was sampled is saved even on Ctrl-C."""
        factory, probe = (
            self.session.factory(self.sweep, footprint),
            self.session.noise_probe(footprint.all_cpus),
        )

        def new_runner(planned: PlannedCase, runtime: RuntimeSpec) -> CaseRunner:
            earlier = self._history[planned.case.name].setdefault(runtime.label, [])
            return self._runners.new(planned, runtime, factory, self._pass, earlier)

        factory.cpus = probe.cpus
        block = self._block = Block(self.session, self.sweep, factory, new_runner)
        try:
            self._fill(block, probe, waiting)
            spent_s = min(time.monotonic() - self._began, self._budget_s())
            self._rounds.run(block.cases, probe, _WAITING_SHARE * spent_s)
            for runner in block.runners:
                self._began += block.finish(runner)
                self._tick()
        finally:
            self._block = None
            self._record(block.close())
        block.require_unchanged()
        if len(self._cases) > 1:
            self._runners.remove_files(beyond_bytes=self.session.staged_bytes)

    def _fill(self, block: Block, probe: NoiseProbe, waiting: list[PlannedCase]) -> None:
        """Move cases from `waiting` to the block, until it has its most or memory runs short."""
        factory, most, turned_at = block.factory, min(block.factory.forks, len(waiting)), time.monotonic()
        needed = {runtime.label: runtime for case in waiting[-most:] for runtime in self._open_runtimes(case)}
        factory.launch(needed.values())
        factory.wait_until_ready()
        while len(block.cases) < most:
            planned, runtimes = waiting[-1], self._open_runtimes(waiting[-1])
            left = system.free_memory() - planned.size - self.session.memory_of(planned) * len(runtimes)
            if block.cases and left < _KEPT_FREE * self.session.free_bytes:
                break
            block.load(waiting.pop(), runtimes, self._history[planned.case.name], most - len(block.cases))
            if time.monotonic() - turned_at > _SAVE_EVERY_S:
                self.session.wait_for_references(factory.threads)
                self._rounds.first(block.cases, probe)
                turned_at = time.monotonic()
            self._tick()
        self.session.close_factories(self.sweep.scenario)
