"""One case in one worker process: its load, its checks, and its turns."""

import contextlib
import dataclasses
import json
import math
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from .. import sharing
from ..checking.scrutiny import scrutinize
from ..checking.staging import Staged
from ..checking.suspects import explain
from ..checking.verification import verify
from ..enums import OutputVerdict, RowFlag, Status
from ..results.records import SAMPLE, Visit
from ..runtimes.builds.reading import Code
from ..runtimes.builds.tracker import Tracker
from ..runtimes.contender import Contender
from ..runtimes.pool import FalseStart, Pool
from ..runtimes.process import Failure, Worker
from ..stats.intervals import FEWEST_PASSES
from ..text import in_every_text, without_home, without_paths
from ..worker.adapters.common import DENORMALS
from ..worker.protocol import (
    CrowdTurn,
    FirstCall,
    IdleCpu,
    MemoryGrowth,
    Prime,
    Profile,
    ReadConditions,
    TimeCollect,
    Trait,
    Turn,
    Warm,
)
from .effort import Effort, Turns, turn_s
from .noise_probe import Reading
from .warm_up import TRACE_S, WarmUp

_PRIME_LIMIT_S = 30.0  # at least, however short the user's timeout is
_UNWARMED_S = 2.0  # a first call this long is warm-up enough
_SLOW_CALL_S = 0.1  # a call this long refills the caches in a negligible share of its own time
_BATCH_S = 0.0001  # of untimed calls, between two looks at the clock
_SPARE_CPU = 0.3  # that a runtime may keep busy beyond its threads, as a helper thread does
_CROWD_S = 0.05  # of a turn's timed calls with callers, so that a queue and a spinning pool show
_QUICKEST_S = 2e-8  # no call from Python is quicker, whatever a coarse clock says


@dataclass(eq=False)
class Visitor:
    """Makes one visit. A failure ends it, and costs this one runtime this one case."""

    contender: Contender
    staged: Staged
    visit: Visit
    earlier: list[Visit]
    effort: Effort
    tracker: Tracker
    warm_up: WarmUp
    is_mixed: bool = False  # its model takes other shapes between two timed calls
    worker: Worker | None = None  # None once it has failed
    code: Code | None = None  # what it had loaded after its first call
    turns_taken: int = 0
    quiet_turns: int = 0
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
            self._note(explain(failure, self.staged.workload.plan, self._is_loaded))
            self._rows, self.visit.calls = [], None
            if self.worker:
                self.worker.close()
            self.worker = None
        finally:
            self.visit.visit_s += time.monotonic() - start

    def _note(self, failure: Failure) -> None:
        visit = self.visit
        visit.status, visit.reason, visit.full_reason = failure.status, failure.reason, failure.full_reason

    @property
    def _warm_up_s(self) -> float:
        is_wanted = self.effort.settings.warmup != 0 and self._call_s <= _SLOW_CALL_S
        return min(self.warm_up.seconds, self.effort.cap_s) if is_wanted else 0.0

    @property
    def turn_s(self) -> float:
        if self.visit.caller_count:
            return max(_CROWD_S, self._call_s * self.visit.caller_count) + self._warm_up_s
        return turn_s(self._call_s, self._warm_up_s)

    @property
    def has_turns_left(self) -> bool:
        return self.worker is not None and self.turns_taken < self._turns.most

    def enter(self, pool: Pool, workers_wanted: int) -> None:
        """Load the case in a fresh worker, and warm it up. Only a first visit is checked before its turns."""
        with self._attempt():
            worker = self.worker = pool.take(self.contender, workers_wanted)
            since_ns = time.time_ns()
            first_call_s = self._load(worker, pool.threads)
            self.code = self.tracker.read_after_first_call(worker, self.contender, since_ns)
            self.visit.build_hash = self.code.build
            if self.earlier:
                before = self.earlier[0]
                self.visit.status, self.visit.reason = before.status, before.reason
                self.visit.checked_against = before.checked_against
                self.visit.disputed_by, self.visit.times_collect = before.disputed_by, before.times_collect
            else:
                self._verify(worker, after_turns=False)
                flags, self.visit.times_collect = scrutinize(worker, self.staged, self.contender)
                self.visit.add_flags(flags)
            if self.visit.times_collect:
                worker.ask(TimeCollect())
            known_s = [float(np.median(before.samples["seconds"])) for before in self.earlier]
            warm_s = self._first_calls(worker, first_call_s)
            self._call_s = max(warm_s if self.is_mixed else min([warm_s, *known_s]), _QUICKEST_S)
            self._turns = self.effort.turns(self._call_s, self._warm_up_s, self.earlier)
            self.visit.calls = self._turns.calls

    def _load(self, worker: Worker, threads: int) -> float:
        """Returns the time of the first call."""
        visit = self.visit
        visit.process = worker.id
        worker.ask(Prime(), max(worker.timeout_s, _PRIME_LIMIT_S))
        worker.forget_output()
        suspensions = worker.workspace.suspensions()
        load_s = self.staged.workload.load(worker, self.contender, threads, cpus=visit.cpu_count)
        self._is_loaded = True
        first = worker.ask(FirstCall(keep_outputs=not self.earlier))
        if worker.workspace.suspensions() == suspensions:
            visit.load_s, visit.first_call_s = load_s, first["seconds"]
        visit.memory_bytes = first["memory_bytes"]
        settings = sharing.settings(first["settings"], self.contender.options)
        visit.runtime_settings = json.dumps(in_every_text(without_paths, settings))
        self._note_arithmetic(set(map(Trait, first["shortcuts"])))
        return first["seconds"]

    def _note_arithmetic(self, shortcuts: set[Trait]) -> None:
        traits = self.staged.workload.traits(self.contender)
        self.visit.denormals_in = " and ".join(one.value for one in DENORMALS if one in traits) or None
        self.visit.add_flags(
            {
                RowFlag.FLUSHES_DENORMALS if trait in DENORMALS else RowFlag.NARROWER_TYPE
                for trait in traits & shortcuts
            }
        )

    def _first_calls(self, worker: Worker, first_call_s: float) -> float:
        """Returns about how long a call takes."""
        calls = self.effort.settings.warmup
        if not self.is_mixed and (calls == 0 or (calls is None and first_call_s >= _UNWARMED_S)):
            return first_call_s
        most_calls = 2 if calls is None else max(2, calls)
        return worker.ask(Warm(calls, self.effort.cap_s), most_calls * worker.timeout_s)

    def turn(self) -> list[float]:
        """Seconds per call of each sample. They count only once they are given to `keep`."""
        worker, samples, label = self.worker, self._turns.samples, self.contender.label
        assert worker
        # The jitter keeps a runtime that is slow on every nth call from falling into step with the turns.
        warm_up_s = self._warm_up_s * random.uniform(1, 1.1)
        with self._attempt():
            if callers := self.visit.caller_count:
                fewest = samples if self.effort.settings.repeat else 0
                request = CrowdTurn(warm_up_s, min(_CROWD_S, self.effort.cap_s / 5), fewest, samples)
                return worker.ask(request, warm_up_s + (2 * callers + fewest) * worker.timeout_s)
            can_trace = bool(warm_up_s) and self.effort.cap_s >= TRACE_S and not self.is_mixed
            is_traced, batch = (
                can_trace and self.warm_up.wants_trace(label),
                math.ceil(_BATCH_S / self._call_s),
            )
            turn = Turn(TRACE_S if is_traced else warm_up_s, batch, self._turns.calls, samples, is_traced)
            reply = worker.ask(turn, turn.warm_up_s + (2 if warm_up_s else 1) * worker.timeout_s)
            if is_traced:
                self.warm_up.add(label, [(at, max(seconds, _QUICKEST_S)) for at, seconds in reply["trace"]])
            self.visit.calling_s = reply["total_s"]
            return reply["seconds"]
        return []

    def keep(self, round_: int, seconds: list[float], before: Reading, after: Reading) -> None:
        self._rows += [(round_, max(one, 1e-12), *before, *after) for one in seconds]
        self.turns_taken += 1

    def leave(self) -> None:
        """Check the outputs and the inputs once more, and take the profile."""
        if self.worker:
            with self._attempt():
                self._read_conditions(self.worker)
                self._verify(self.worker, after_turns=True)
                self._read_aftermath(self.worker)
                if self.contender.kept:  # it may have opened a library only on a later call
                    self.tracker.read(self.worker, self.contender, time.time_ns())
        if self.worker and self.effort.settings.profile and not self.earlier:
            with contextlib.suppress(Failure):  # the times stand without it
                nodes = self.worker.ask(Profile(), 10 * self.worker.timeout_s)
                self.visit.node_profile = json.dumps(in_every_text(without_home, nodes)) if nodes else None

    def _read_conditions(self, worker: Worker) -> None:
        """The runtime says how many threads it has, and the system how many CPUs it kept busy."""
        conditions, visit = worker.ask(ReadConditions()), self.visit
        visit.busy_cpus, visit.calls_per_s = conditions["busy_cpus"], conditions["calls_per_s"]
        visit.call_cpu_s, visit.cpu_wait_share = conditions["call_cpu_s"], conditions["cpu_wait_share"]
        assert visit.thread_count and visit.cpu_count
        reported, has_streams = visit.settings.get("threads"), visit.settings.get("streams", 1) != 1
        given = visit.cpu_count if has_streams else visit.thread_count  # streams share all the callers' CPUs
        if visit.settings.get("fell_back"):
            visit.add_flags({RowFlag.PLAIN_KERNELS})
        if conditions["left_its_cpus"]:
            visit.add_flags({RowFlag.OTHER_CPUS})
        is_busier = visit.busy_cpus is not None and visit.busy_cpus > visit.cpu_count + _SPARE_CPU
        if is_busier or (isinstance(reported, int) and reported > given):
            visit.add_flags({RowFlag.MORE_THREADS})
        elif isinstance(reported, int) and reported < given:
            visit.add_flags({RowFlag.FEWER_THREADS})

    def _read_aftermath(self, worker: Worker) -> None:
        """In untimed calls, in the first few processes."""
        if len(self.earlier) < FEWEST_PASSES and self.effort.settings.is_latency:
            self.visit.idle_cpu_s = worker.ask(IdleCpu(), 2 + worker.timeout_s)
        if len(self.earlier) < FEWEST_PASSES and self.is_mixed:
            self.visit.memory_growth_bytes = worker.ask(MemoryGrowth(), 10 * worker.timeout_s)

    def so_far(self) -> Visit | None:
        """A copy of its visit. None while it has neither a sample nor a failure."""
        if self._rows:
            return dataclasses.replace(
                self.visit, samples=np.array(self._rows, SAMPLE), settle_s=self._warm_up_s
            )
        return self.visit if self.visit.status != Status.OK and self.worker is None else None

    def _verify(self, worker: Worker, after_turns: bool) -> None:
        visit, position = self.visit, random.random() if self.earlier else None
        found = verify(worker, self.staged, self.contender, after_turns, position)
        errors = [error for error in (found.max_error, visit.max_error) if error is not None]
        visit.max_error = None if found.max_error is None else max(errors)
        visit.checked_against = found.checked_against
        if found.is_narrowed:
            visit.add_flags({RowFlag.NARROWER_TYPE})
        visit.relative_error, visit.cosine = (
            found.furthest.get("relative_error"),
            found.furthest.get("cosine"),
        )
        if found.problem:
            went_wrong_late = after_turns and visit.status == Status.OK and not found.changed_input
            when = (
                f"with {visit.caller_count} callers"
                if visit.caller_count not in (None, 1)
                else "after repeated calls"
            )
            start = f"{when}, " if went_wrong_late else ""
            failure = Failure(Status.MISMATCH, start + found.problem, start + found.full_problem)
            if found.changed_input or self.effort.settings.check != "warn":
                raise failure
            self._note(failure)
        elif visit.status == Status.OK and (disputed := found.first(OutputVerdict.DISPUTED)):
            visit.reason, visit.disputed_by = f"disputed: {disputed.reason}", disputed.source
        elif visit.status == Status.OK and (unchecked := found.first(OutputVerdict.UNCHECKED)):
            visit.reason = f"UNCHECKED: {unchecked.reason}"
