"""The passes of one sweep. Each gives every unfinished case a fresh process on each runtime.

A pass loads as many cases as the machine can hold, which is a block, and times them in shared rounds. A
sweep that needs several blocks is dealt into them anew in every pass, so no case belongs to one period.
"""

import itertools
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable

from ..checking.judges import Judges
from ..checking.staging import Staged, stage
from ..enums import Status
from ..errors import BuildChanged
from ..machine import system
from ..models import made_up
from ..planning.sweeps import PlannedCase, Sweep
from ..results.records import Visit
from ..runtimes.contender import Contender, count_present
from ..runtimes.pool import Pool
from ..runtimes.process import close_all
from ..stats.intervals import FEWEST_PASSES
from ..text import plain
from . import stopping
from .bench import Bench, Footprint
from .effort import Effort
from .noise_probe import NoiseProbe
from .rounds import Block, Rounds
from .visitor import Visitor
from .warm_up import WarmUp

_REFERENCE_LIMIT_S = 5.0
_SAVE_EVERY_S = 4.0
_WAITING_SHARE = 0.25  # of the budget that is spent so far, at most
_KEPT_FREE = 0.4  # of the memory that was free at the start


class Schedule:
    """`save` is given each visit as it grows. `progress` is told the share of the sweep that is done."""

    def __init__(
        self,
        bench: Bench,
        effort: Effort,
        sweep: Sweep,
        earlier: list[Visit],
        save: Callable[[list[Visit]], None],
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.bench, self.sweep, self.save, self.progress = bench, sweep, save, progress
        self.effort = effort
        self._cases = {planned.case.name: planned for planned in sweep.cases}
        self._history: dict[str, dict[str, list[Visit]]] = {
            name: {contender.label: [] for contender in sweep.contenders if planned.is_run_by(contender)}
            for name, planned in self._cases.items()
        }
        self._contenders = {one.label: one for one in sweep.contenders}
        self._contenders |= {build.contender.label: build.contender for build in sweep.earlier_builds}
        for visit in earlier:
            if visit.runtime in self._contenders:  # a run may be resumed without its --against
                self._history[visit.case].setdefault(visit.runtime, []).append(visit)
        self._pass = 1 + max((visit.pass_ for visit in earlier), default=-1)
        self._staged: dict[str, Staged] = {}
        self._warm_ups = {name: WarmUp(planned.size) for name, planned in self._cases.items()}
        self._rounds = Rounds(effort, bench.workspace, self._tick)
        self._block: Block = []  # the cases that are loaded
        self._saved_at = time.monotonic()
        self._began = time.monotonic() - sum(visit.visit_s for visit in earlier)
        self._expected_s = sum(one.cost_s for one in sweep.cases) * max(1, count_present(sweep.contenders))

    def run(self) -> None:
        self._refuse_impossible_cases()
        while pending := self._pending():
            by_footprint: dict[Footprint, list[PlannedCase]] = defaultdict(list)
            for planned in pending:
                by_footprint[self.bench.footprint(planned)].append(planned)
            for footprint, cases in by_footprint.items():
                random.shuffle(cases)
                while cases:
                    self._measure_block(footprint, cases)
            self._pass += 1
        for staged in self._staged.values():
            staged.workload.remove()

    def _new_visit(self, planned: PlannedCase, label: str, threads: int | None) -> Visit:
        case = planned.case
        axes = json.dumps(case.axes)
        visit = Visit(
            case.scenario, case.name, label, self.bench.key, axes, pass_=self._pass, thread_count=threads
        )
        owners = {build.contender.label: build.of for build in self.sweep.earlier_builds}
        visit.earlier_build_of, visit.alone_of = owners.get(label), self._contenders[label].alone_of
        visit.caller_count = case.callers
        return visit

    def _record(self, visits: list[Visit]) -> None:
        for visit in visits:
            self._history[visit.case][visit.runtime].append(visit)
        self._save(visits)

    def _save(self, visits: list[Visit]) -> None:
        self.bench.note(visits)
        self.save(visits)
        self._saved_at = time.monotonic()

    def _refuse_impossible_cases(self) -> None:
        for name, planned in self._cases.items():
            if reason := self.bench.why_impossible(planned):
                labels = [label for label, visits in self._history[name].items() if not visits]
                visits = [self._new_visit(planned, label, planned.case.threads) for label in labels]
                for visit in visits:
                    visit.status, visit.reason = Status.UNAVAILABLE, reason
                self._record(visits)

    def _budget_s(self) -> float:
        return self.effort.budget_s(visits for case in self._history.values() for visits in case.values())

    def _pending(self) -> list[PlannedCase]:
        names = stopping.pending(self._history, self.effort, self.sweep.earlier_builds)
        if self._pass:
            spent_s = time.monotonic() - self._began
            self._expected_s = max(
                self._budget_s(), spent_s * max(FEWEST_PASSES, self._pass + 1) / self._pass
            )
        return [self._cases[name] for name in names]

    def _tick(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self._save(self._trusted_visits())
        if self.progress:
            most = 0.99 if self._pass else 1 / FEWEST_PASSES
            self.progress(min(most, (time.monotonic() - self._began) / self._expected_s))

    def _overwritten(self, visitor: Visitor) -> list[str]:
        """A library that was written over in place changed the code of the workers that had it open."""
        return (
            [file.name for file in self.bench.tracker.reader.overwritten(visitor.code)]
            if visitor.code
            else []
        )

    def _trusted_visits(self) -> list[Visit]:
        """Those of the block so far, unless what they measure has changed."""
        visitors = itertools.chain(*self._block) if self.bench.file_watch.is_unchanged() else ()
        return [visit for one in visitors if not self._overwritten(one) and (visit := one.so_far())]

    def _open_contenders(self, planned: PlannedCase) -> list[Contender]:
        history = self._history[planned.case.name]
        return [self._contenders[label] for label, visits in history.items() if self.effort.is_open(visits)]

    def _measure_block(self, footprint: Footprint, waiting: list[PlannedCase]) -> None:
        """Takes the cases that it measures from `waiting`. What was sampled is saved even on Ctrl-C."""
        pool, probe = self.bench.pool(self.sweep, footprint), self.bench.noise_probe(footprint.cpus)
        start, suspensions = time.monotonic(), self.bench.workspace.suspensions()
        pool.cpus, self._block = probe.cpus, []
        try:
            self._load(pool, probe, waiting)
            spent_s = min(time.monotonic() - self._began, self._budget_s())
            self._rounds.run(self._block, probe, _WAITING_SHARE * spent_s)
            for visitor in itertools.chain(*self._block):
                visitor.leave()
                self._time_empty_call(visitor, footprint.threads)
                self._tick()
        finally:
            visits = self._trusted_visits()
            close_all([visitor.worker for visitor in itertools.chain(*self._block) if visitor.worker])
            shared_s = time.monotonic() - start - sum(visit.visit_s for visit in visits)
            was_suspended = self.bench.workspace.suspensions() != suspensions
            for visit in visits:
                visit.visit_s = 0.0 if was_suspended else visit.visit_s + shared_s / len(visits)
            self._record(visits)
        self.bench.file_watch.require_unchanged()
        for visitor in itertools.chain(*self._block):
            if names := self._overwritten(visitor):
                raise BuildChanged(visitor.contender.label, names)
        self._block = []
        self._unstage_what_does_not_fit()

    def _time_empty_call(self, visitor: Visitor, threads: int) -> None:
        """Once for each runtime of the sweep."""
        contender, runtimes = visitor.contender, self.bench.machine.runtimes.get(self.sweep.scenario, {})
        facts = runtimes.get(contender.label)
        if visitor.worker and facts is not None and "empty_call_s" not in facts:
            is_forest = visitor.staged.workload.plan.case.recipe.model.generator == "tree_ensemble"
            facts["empty_call_s"] = self.bench.empty_calls.seconds(
                visitor.worker, contender, threads, is_forest
            )

    def _load(self, pool: Pool, probe: NoiseProbe, waiting: list[PlannedCase]) -> None:
        """Move cases from `waiting` to the block, until it has its most or memory runs short."""
        block, most, turned_at = self._block, min(pool.forks, len(waiting)), time.monotonic()
        pool.launch(
            {one.label: one for case in waiting[-most:] for one in self._open_contenders(case)}.values()
        )
        pool.wait_until_ready()
        judges = self.bench.judges(pool.threads, _REFERENCE_LIMIT_S)
        while len(block) < most:
            planned = waiting[-1]
            contenders = self._open_contenders(planned)
            needed = planned.size * (len(contenders) + 1)
            if block and system.free_memory() - needed < _KEPT_FREE * self.bench.free_bytes:
                break
            waiting.pop()
            block.append([self._visitor(planned, contender, pool, judges) for contender in contenders])
            judges.pool.wait_until_ready()  # nothing else may be running while a load is timed
            workers_wanted = most - len(block) + 1
            for visitor in random.sample(block[-1], len(contenders)):
                self._enter(visitor, pool, workers_wanted)
            history = self._history[planned.case.name]
            loaded = {one.contender.label: one.visit.build_hash for one in block[-1] if one.worker}
            for build in self.sweep.earlier_builds:
                if (
                    build.joins(planned.case.name, loaded)
                    and (contender := build.contender).label not in history
                ):
                    history[contender.label] = []
                    block[-1].append(self._visitor(planned, contender, pool, judges))
                    self._enter(block[-1][-1], pool, workers_wanted)
            if time.monotonic() - turned_at > _SAVE_EVERY_S:
                judges.pool.wait_until_ready()
                self._rounds.first(block, probe)
                turned_at = time.monotonic()
            self._tick()
        self.bench.close_pools(self.sweep.scenario)

    def _enter(self, visitor: Visitor, pool: Pool, workers_wanted: int) -> None:
        visit, contender = visitor.visit, visitor.contender
        visitor.enter(pool, workers_wanted)
        self.bench.file_watch.require_unchanged()
        if visitor.code:
            known = self.bench.code_of(visit.scenario, visit.runtime)
            self.bench.build_watch.admit(contender, visit, visitor.code, visitor.earlier, known)
            self.bench.keeper.keep(contender, visitor.code, visitor.staged.workload)

    def _visitor(self, planned: PlannedCase, contender: Contender, pool: Pool, judges: Judges) -> Visitor:
        name, label = planned.case.name, contender.label
        self.bench.file_watch.require_unchanged()
        if name not in self._staged:
            running = [
                one for one in self._contenders.values() if pool.can_start(one) and planned.is_run_by(one)
            ]
            self._staged[name] = stage(
                planned.case, running, judges, self.bench.workspace.folder, planned.others
            )
        staged = self._staged[name]
        variant = staged.workload.variant(contender)
        self.bench.file_watch.add(
            [*staged.workload.plan.data_files, *(variant.source.files if variant else ())]
        )
        work = staged.workload.plan.work
        visit = self._new_visit(planned, label, pool.threads)
        visit.cpu_count = self.bench.footprint(planned).cpus
        visit.fingerprint = staged.workload.fingerprint(contender)
        visit.work_elements, visit.work_bytes, visit.work_flops = work.elements, work.bytes, work.flops
        visit.working_set_bytes = planned.size
        visit.variant = plain(variant.source.files[0].name) if variant else None
        if records := made_up.records(staged.workload.plan):
            visit.made_up_inputs = json.dumps(records)
        visit.roof_bytes_per_s = self.bench.roofs.bytes_per_s(judges.pool, work)
        visit.roof_flops_per_s = self.bench.roofs.flops_per_s(judges.pool, work)
        earlier = list(self._history[name][label])
        return Visitor(
            contender,
            staged,
            visit,
            earlier,
            self.effort,
            self.bench.tracker,
            self._warm_ups[name],
            is_mixed=bool(planned.others) and not contender.alone_of,
        )

    def _unstage_what_does_not_fit(self) -> None:
        """Those cases are built again in their next pass."""
        held = 0
        for name in list(self._staged):
            held += self._cases[name].size
            if held > self.bench.staged_bytes and len(self._cases) > 1:
                self._staged.pop(name).workload.remove()
