"""Runs one case in one worker process: its load, its checks, and its turns."""

import contextlib
import dataclasses
import math
import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..checking.failures import with_likely_cause
from ..checking.staging import Staged
from ..checking.verification import verify
from ..checking.work_check import check_work
from ..common.enums import Status
from ..common.text import in_every_text, without_home
from ..results.process_run import SAMPLE, CheckRecord, ProcessRun
from ..runtimes.builds.reading import LoadedBuild
from ..runtimes.builds.tracker import Tracker
from ..runtimes.factory import FalseStart, WorkerFactory
from ..runtimes.process import Failure, Worker
from ..runtimes.runtime_spec import RuntimeSpec
from ..stats.intervals import FEWEST_PASSES
from ..worker.protocol import (
    CallersTurn,
    FirstCall,
    IdleCpu,
    MemoryGrowth,
    Prime,
    Profile,
    ReadConditions,
    TimeCollect,
    Turn,
    Warm,
)
from . import cold_cache, replies
from .effort import Effort, Turns, turn_s
from .noise_probe import Reading
from .warm_up import TRACE_S, WarmUp

if TYPE_CHECKING:
    from ..profiling.profiler import Profiler

_PRIME_LIMIT_S = 30.0  # at least, however short the user's timeout is
_UNWARMED_S = 2.0  # a first call this long is warm-up enough
_SLOW_CALL_S = 0.1  # a call this long refills the caches in a negligible share of its own time
_BATCH_S = 0.0001  # of untimed calls, between two looks at the clock
_CALLERS_S = 0.05  # of a turn's timed calls with callers, so that a queue and a spinning pool show
_QUICKEST_S = 2e-8  # no call from Python is quicker, whatever a coarse clock says


@dataclass(eq=False)
class CaseRunner:
    """Runs one case in one worker. A failure ends it, and costs only this runtime this case."""

    runtime: RuntimeSpec
    staged: Staged
    process_run: ProcessRun
    earlier: list[ProcessRun]
    effort: Effort
    tracker: Tracker
    warm_up: WarmUp
    is_mixed: bool = False  # its model takes other shapes between two timed calls
    worker: Worker | None = None  # None once it has failed
    code: LoadedBuild | None = None  # what it had loaded after its first call
    turns_taken: int = 0
    quiet_turns: int = 0
    turn_times: list[float] = field(default_factory=list)  # the median seconds of a call, in each turn
    is_limited: bool = False  # it has been given fewer turns than the rounds would bring
    _turns: Turns = field(init=False)
    _call_s: float = field(init=False)
    _is_loaded: bool = False
    _rows: list[tuple[float, ...]] = field(default_factory=list)

    @contextlib.contextmanager
    def _attempt(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        except FalseStart:  # it has no worker and no status, so nothing of it is saved
            pass
        except Failure as failure:
            replies.add_failure(
                self.process_run, with_likely_cause(failure, self.staged.workload.plan, self._is_loaded)
            )
            self._rows, self.process_run.timing.calls = [], None
            if self.worker:
                self.worker.close()
            self.worker = None
        finally:
            self.process_run.timing.wall_s += time.monotonic() - start

    @property
    def _has_work_between_calls(self) -> bool:
        """Tell whether a timed call comes with untimed work: calls of other shapes, or emptying the cache."""
        return self.is_mixed or self.staged.workload.plan.case.is_cold

    @property
    def _warm_up_s(self) -> float:
        is_wanted = self.effort.settings.warmup != 0 and self._call_s <= _SLOW_CALL_S
        return min(self.warm_up.seconds, self.effort.cap_s) if is_wanted else 0.0

    @property
    def turn_s(self) -> float:
        if self.process_run.setup.callers:
            return max(_CALLERS_S, self._call_s * self.process_run.setup.callers) + self._warm_up_s
        return turn_s(self._call_s, self._warm_up_s)

    @property
    def has_turns_left(self) -> bool:
        return self.worker is not None and self.turns_taken < self._turns.most

    def limit_turns(self, most: int) -> None:
        if self.worker:
            self._turns, self.is_limited = (
                dataclasses.replace(self._turns, most=min(most, self._turns.most)),
                True,
            )

    def enter(self, factory: WorkerFactory, workers_wanted: int) -> None:
        """Load the case in a fresh worker, and warm it up."""
        with self._attempt():
            worker = self.worker = factory.take(self.runtime, workers_wanted)
            since_ns = time.time_ns()
            first_call_s = self._load(worker, factory.threads)
            self.code = self.tracker.read_after_first_call(worker, self.runtime, since_ns)
            self.process_run.setup.build = self.code.build
            self._check_first_call(worker)
            if self.process_run.timing.includes_collect:
                worker.ask(TimeCollect())
            if cache := self.process_run.setup.cold_cache_bytes:
                worker.ask(cold_cache.request(self.staged.workload, cache), 4 * worker.timeout_s)
            known_s = [float(np.median(before.samples["seconds"])) for before in self.earlier]
            warm_s = self._first_calls(worker, first_call_s)
            self._call_s = max(
                warm_s if self._has_work_between_calls else min([warm_s, *known_s]), _QUICKEST_S
            )
            self._turns = self.effort.turns(self._call_s, self._warm_up_s, self.earlier)
            self.process_run.timing.calls = self._turns.calls

    def _load(self, worker: Worker, threads: int) -> float:
        """Load the case and make its first call. Returns the seconds of that call."""
        process_run = self.process_run
        process_run.process = worker.id
        worker.ask(Prime(), max(worker.timeout_s, _PRIME_LIMIT_S))
        worker.forget_output()
        suspensions = worker.workspace.suspensions()
        load_s = self.staged.workload.load(worker, self.runtime, threads, cpus=process_run.setup.cpus)
        self._is_loaded = True
        first = worker.ask(FirstCall(keep_outputs=not self.earlier))
        if worker.workspace.suspensions() == suspensions:
            process_run.load.seconds, process_run.load.first_call_s = load_s, first["seconds"]
        traits = self.staged.workload.traits(self.runtime)
        replies.add_first_call(process_run, first, self.runtime.options, traits)
        return first["seconds"]

    def _check_first_call(self, worker: Worker) -> None:
        """Check the outputs and the work in a case's first process.

        A later process takes over what that found.
        """
        process_run = self.process_run
        if self.earlier:
            first = self.earlier[0]
            process_run.status, process_run.reason = first.status, first.reason
            process_run.check = CheckRecord(first.check.against, first.check.disputed_by)
            process_run.timing.includes_collect = first.timing.includes_collect
        else:
            self._verify(worker, after_turns=False)
            flags, process_run.timing.includes_collect = check_work(worker, self.staged, self.runtime)
            process_run.flags |= flags

    def _first_calls(self, worker: Worker, first_call_s: float) -> float:
        """Make the first few untimed calls. Returns about how many seconds a call takes."""
        calls = self.effort.settings.warmup
        if not self._has_work_between_calls and (
            calls == 0 or (calls is None and first_call_s >= _UNWARMED_S)
        ):
            return first_call_s
        most_calls = 2 if calls is None else max(2, calls)
        return worker.ask(Warm(calls, self.effort.cap_s), most_calls * worker.timeout_s)

    def turn(self) -> list[float]:
        """Take one turn, and return each sample's seconds per call.

        They count only once they are given to `keep`.
        """
        assert self.worker
        take = self._callers_turn if self.process_run.setup.callers else self._loop_turn
        with self._attempt():
            # The jitter keeps a runtime that is slow on every nth call from falling into step with the turns.
            return take(self.worker, self._warm_up_s * random.uniform(1, 1.1))
        return []

    def _callers_turn(self, worker: Worker, warm_up_s: float) -> list[float]:
        samples, callers = self._turns.samples, self.process_run.setup.callers or 1
        fewest = samples if self.effort.settings.repeat else 0
        request = CallersTurn(warm_up_s, min(_CALLERS_S, self.effort.cap_s / 5), fewest, samples)
        return worker.ask(request, warm_up_s + (2 * callers + fewest) * worker.timeout_s)

    def _loop_turn(self, worker: Worker, warm_up_s: float) -> list[float]:
        can_trace = bool(warm_up_s) and self.effort.cap_s >= TRACE_S and not self._has_work_between_calls
        is_traced = can_trace and self.warm_up.wants_trace(self.runtime.label)
        batch = math.ceil(_BATCH_S / self._call_s)
        turn = Turn(
            TRACE_S if is_traced else warm_up_s, batch, self._turns.calls, self._turns.samples, is_traced
        )
        reply = worker.ask(turn, turn.warm_up_s + (2 if warm_up_s else 1) * worker.timeout_s)
        if is_traced:
            trace = [(at, max(seconds, _QUICKEST_S)) for at, seconds in reply["trace"]]
            self.warm_up.add(self.runtime.label, trace)
        self.process_run.timing.calling_s = reply["total_s"]
        return reply["seconds"]

    def keep(self, round_: int, seconds: list[float], before: Reading, after: Reading) -> None:
        self._rows += [(round_, max(sample, 1e-12), *before, *after) for sample in seconds]
        self.turns_taken += 1
        self.turn_times += [max(statistics.median(seconds), 1e-12)] if seconds else []

    def leave(self) -> None:
        """Check the outputs and the inputs once more."""
        if self.worker:
            with self._attempt():
                replies.add_conditions(self.process_run, self.worker.ask(ReadConditions()))
                self._verify(self.worker, after_turns=True)
                self._read_after_calls(self.worker)
                if self.runtime.kept:  # it may have opened a library only on a later call
                    self.tracker.read(self.worker, self.runtime, time.time_ns())

    def profile(self, profiler: "Profiler | None") -> None:
        """Profile the case's nodes, and its machine code if there is a `profiler`.

        A failure of this leaves the times as they are.
        """
        if self.worker and not self.earlier:
            with contextlib.suppress(Failure):
                if profiler:
                    self.process_run.code_profile = profiler.profile(self.worker, self._call_s)
                nodes = self.worker.ask(Profile(), 10 * self.worker.timeout_s)
                self.process_run.profile = in_every_text(without_home, nodes or [])

    def tear_down(self) -> None:
        if self.worker:
            with self._attempt():
                self.worker.tear_down()

    def _read_after_calls(self, worker: Worker) -> None:
        """Measure idle spinning and growth of memory, with untimed calls in a case's first few processes."""
        if len(self.earlier) < FEWEST_PASSES and self.effort.settings.is_latency:
            self.process_run.usage.idle_cpu_s = worker.ask(IdleCpu(), 2 + worker.timeout_s)
        if len(self.earlier) < FEWEST_PASSES and self.is_mixed:
            self.process_run.usage.memory_growth_bytes = worker.ask(MemoryGrowth(), 10 * worker.timeout_s)

    def so_far(self) -> ProcessRun | None:
        """Return a copy of the process run as it is now, or None while it has
        neither a sample nor a failure.
        """
        if self._rows:
            self.process_run.timing.warm_up_s = self._warm_up_s
            return dataclasses.replace(self.process_run, samples=np.array(self._rows, SAMPLE))
        return self.process_run if self.process_run.status != Status.OK and self.worker is None else None

    def _verify(self, worker: Worker, after_turns: bool) -> None:
        process_run, position = self.process_run, random.random() if self.earlier else None
        found = verify(worker, self.staged, self.runtime, after_turns, position)
        replies.add_verification(process_run, found)
        if not found.problem:
            return
        when = ""
        if after_turns and process_run.status == Status.OK and not found.misuses_memory:
            callers = process_run.setup.callers or 1
            when = f"with {callers} callers, " if callers > 1 else "after repeated calls, "
        failure = Failure(Status.MISMATCH, when + found.problem, when + found.full_problem)
        if found.misuses_memory or self.effort.settings.check != "warn":
            raise failure
        replies.add_failure(process_run, failure)
