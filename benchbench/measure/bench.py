"""The schedule on one machine: blocks of cases, measured in passes of fresh processes."""

import contextlib
import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from .. import models
from ..checking.oracle import REFERENCE, Oracle
from ..errors import Incomplete
from ..machine import description, system
from ..machine.placement import Placement
from ..results.merging import add_machine
from ..results.records import MachineRecord, Visit
from ..runtimes.pool import Pool
from ..runtimes.process import Failure
from ..runtimes.workload import Workload
from ..runtimes.workspace import Workspace
from ..scenario.cases import Case
from .blocks import Block
from .control import Control, Memory
from .effort import Effort, Progress
from .roofs import Roofs
from .visiting import Staged, Visitor

TIMEOUT_S = 60.0
_REFERENCE_PATIENCE_S = 5.0


@dataclass(frozen=True)
class Settings:
    effort: Effort = field(default_factory=Effort)
    cpus: list[int] | None = None
    pin: bool = True
    timeout: float = TIMEOUT_S
    check: str = "error"
    profile: bool = False


class Bench:
    """This machine, while it measures. The caller holds the machine's lock."""

    def __init__(self, settings: Settings, blocks: list[Block]) -> None:
        self.settings = settings
        self.placement = Placement.find(settings.cpus, settings.pin)
        self.key, self.machine = description.describe(self.placement)
        self.space = Workspace(max((block.size for block in blocks), default=0))
        self._memory = Memory(self.key, self.machine)
        self._roofs = Roofs()
        self._controls: dict[int, Control] = {}
        self._pools: dict[tuple[str | None, int], Pool] = {}
        self._throttled_before = system.throttled_s()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in self._pools.values():
            pool.close()
        self.space.close()
        levels = {threads: control.own_level() for threads, control in self._controls.items()}
        self._memory.keep({threads: level for threads, level in levels.items() if level})

    def pool(self, block: Block, judging: bool = False) -> Pool:
        threads = self.placement.threads(block.threads)
        key = (None if judging else block.scenario), threads
        if key not in self._pools:
            self._pools[key] = Pool(threads, self.placement.cpus(threads), self.space, self.settings.timeout)
        return self._pools[key]

    def rehearse(self, blocks: list[Block]) -> None:
        """Start each scenario's runtimes before anything is timed. The first block keeps its workers."""
        firsts = {block.scenario: block for block in reversed(blocks)}
        for block in sorted(firsts.values(), key=lambda block: block is blocks[0]):
            pool = self.pool(block)
            pool.launch(block.contenders)
            if block is blocks[0] and not block.items[0].case.recipe.model.generator:
                self.pool(block, judging=True).launch([REFERENCE])
            pool.insist(block.contenders)
            for contender in block.contenders:
                facts = {"spec": contender.spec, **pool.identities.get(contender.label, {})}
                self.machine.runtimes.setdefault(block.scenario, {})[contender.label] = facts
            if block is not blocks[0]:
                pool.close()

    def carry_on(self, machines: dict[str, MachineRecord]) -> None:
        """Keep this machine's record in `machines`, adding to what an earlier part of the run put there."""
        add_machine(machines, self.key, self.machine)
        self.machine = machines[self.key]
        self._throttled_before -= self.machine.throttled_s

    def _names(self, case: Case, threads: int) -> dict[str, Any]:
        names = {"scenario": case.scenario, "case": case.name, "axis_values": json.dumps(case.axes)}
        return names | {"machine": self.key, "thread_count": threads}

    def obstacle(self, case: Case) -> str | None:
        """A count on the threads axis is never lowered, since the case would not be what its name says."""
        if (asked := case.axes.get("threads", 0)) > self.placement.limit:
            return f"{asked} threads need as many CPUs, and this process may use {self.placement.limit}"
        return None

    def stage(self, block: Block, case: Case, judges: Oracle, roofs: bool = True) -> Staged:
        plan, pool = models.plan(case), self.pool(block)
        running = []
        for contender in block.contenders:
            with contextlib.suppress(Failure):
                pool.get(contender)
                running.append(contender)
        try:
            workload = Workload(plan, self.space.folder / f"case-{time.monotonic_ns()}")
            expected = judges.expect(workload, running)
        except OSError as error:
            raise Incomplete(
                f"case {case.name} cannot be stored ({error.strerror}). Set TMPDIR to a folder with room."
            ) from None
        work = plan.work
        facts = self._names(case, pool.threads) | (self._roofs.measure(judges.pool, work) if roofs else {})
        facts |= {"work_elements": work.elements, "work_bytes": work.bytes, "work_flops": work.flops}
        return Staged(workload, expected, facts | {"working_set_bytes": plan.size})

    def _control(self, pool: Pool) -> Control:
        if pool.threads not in self._controls:
            known = self._memory.recall(pool.threads)
            self._controls[pool.threads] = Control(pool.cpus, known)
            self.machine.quiet_levels |= {pool.threads: known} if known else {}
        return self._controls[pool.threads]

    def _record(self, visits: list[Visit], seconds: float) -> None:
        self.machine.throttled_s = max(0.0, system.throttled_s() - self._throttled_before)
        for visit in visits:
            visit.visit_s = seconds / len(visits)
            facts = self.machine.runtimes.setdefault(visit.scenario, {}).setdefault(visit.runtime, {})
            if visit.runtime_settings and "settings" not in facts:
                facts["settings"] = json.loads(visit.runtime_settings)
                facts["version"] = facts.get("version") or facts["settings"].get("version")

    def measure(self, block: Block, earlier: list[Visit]) -> Iterator[list[Visit]]:
        """Yields the visits of one case in one pass. `earlier` are those of a run that is being resumed."""
        pool, effort = self.pool(block), self.settings.effort
        cases = {item.case.name: item.case for item in block.items}
        progress: dict[str, dict[str, list[Visit]]] = {
            name: {c.label: [] for c in block.contenders} for name in cases
        }
        for visit in earlier:
            progress[visit.case][visit.runtime].append(visit)
        control = self._control(pool)
        pending = effort.pending(progress, control.level())
        for name in list(pending):
            if reason := self.obstacle(cases[name]):
                names = self._names(cases[name], cases[name].axes["threads"])
                yield [
                    Visit(runtime=label, status="unavailable", reason=reason, **names)
                    for label in progress.pop(name)
                ]
                pending.remove(name)
        judges = Oracle(self.pool(block, judging=True), _REFERENCE_PATIENCE_S)
        pool.launch(block.contenders if pending else [])
        staged = {name: self.stage(block, cases[name], judges) for name in pending}
        judges.pool.close()
        while pending:
            with control.fresh():
                yield from self._pass(block, {name: (staged[name], progress[name]) for name in pending})
            pending = [name for name in effort.pending(progress, control.level()) if name in pending]
        pool.close()
        for one in staged.values():
            one.workload.remove()

    def _pass(self, block: Block, cases: dict[str, tuple[Staged, Progress]]) -> Iterator[list[Visit]]:
        """Visit each case in fresh workers, and add the visits to its progress."""
        pool, effort, start = self.pool(block), self.settings.effort, time.monotonic()
        tolerant = self.settings.check == "warn"
        visitor = Visitor(pool, self._control(pool), effort, len(cases), tolerant, self.settings.profile)
        entrants = {
            name: [(c, progress[c.label]) for c in block.contenders if effort.is_open(progress[c.label])]
            for name, (_, progress) in cases.items()
        }
        pool.launch(contender for entered in entrants.values() for contender, _ in entered)
        pool.settle()
        starting_s = (time.monotonic() - start) / len(cases)
        for name in random.sample(list(cases), len(cases)):
            staged, progress = cases[name]
            start, suspensions = time.monotonic(), self.space.suspensions()
            visits = visitor.visit(staged, entrants[name], max(map(len, progress.values())))
            awake = self.space.suspensions() == suspensions
            self._record(visits, starting_s + time.monotonic() - start if awake else 0.0)
            for visit in visits:
                progress[visit.runtime].append(visit)
            yield visits
        pool.close()
