"""One case in one worker process: its load, its checks, and its turns."""

import contextlib
import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..checking.staging import Staged, checked_against, explain
from ..results.records import SAMPLE, Visit
from ..runtimes.pool import Pool
from ..runtimes.process import Failure, Worker
from ..runtimes.spec import Contender
from ..text import without_paths
from . import effort as efforts
from .control import Reading
from .effort import Turns
from .settings import Settings
from .settling import Settling

_UNWARMED_S = 2.0  # a first call this long is warm-up enough
_BATCH_S = 0.0001  # of untimed calls, between two looks at the clock
_QUICKEST_S = 2e-8  # no call from Python is quicker, whatever a coarse clock says


@dataclass(eq=False)
class Visitor:
    """Makes one visit. A failure ends it, and costs this one runtime this one case."""

    contender: Contender
    staged: Staged
    visit: Visit
    earlier: list[Visit]
    settings: Settings
    settling: Settling | None  # None before the first visit
    worker: Worker | None = None  # None once it has failed
    turns_taken: int = 0
    _turns: Turns = field(init=False)
    _call_s: float = field(init=False)
    _traces_taken: int = 0
    _least_settle_s: float = 0.0
    _rows: list[tuple[float, ...]] = field(default_factory=list)

    @contextlib.contextmanager
    def _attempt(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        except Failure as failure:
            self.visit.status = "error" if failure.status == "usage" else failure.status
            self.visit.reason = explain(failure, self.staged.workload)
            self._rows, self.visit.calls = [], None
            if self.worker:
                self.worker.close()
            self.worker = None
        finally:
            self.visit.visit_s += time.monotonic() - start

    @property
    def _batch(self) -> int:
        return max(1, round(_BATCH_S / self._call_s))

    @property
    def settle_s(self) -> float:
        if self.settling is None or not self.settling.settle_s or self.settings.effort.warmup == 0:
            return 0.0
        wanted_s = max(self.settling.settle_s, self._least_settle_s)
        return min(wanted_s, self.settings.effort.cap_s)

    @property
    def turn_s(self) -> float:
        return efforts.turn_s(self._call_s, self.settle_s)

    @property
    def has_turns_left(self) -> bool:
        return self.worker is not None and self.turns_taken < self._turns.most

    @property
    def wants_trace(self) -> bool:
        effort = self.settings.effort
        if self.worker is None or self.settling is None or effort.warmup == 0:
            return False
        is_allowed = self.settling.ends_s[-1] <= effort.cap_s
        return is_allowed and self.settling.wants_trace(self._traces_taken)

    def enter(self, pool: Pool, workers_wanted: int) -> None:
        """Load the case in a fresh worker, and warm it up. Only a first visit is checked before its turns."""
        visit, effort = self.visit, self.settings.effort
        with self._attempt():
            worker = self.worker = pool.take(self.contender, workers_wanted)
            visit.process = worker.id
            worker.ask("prime", max(1, 30 / worker.timeout))
            worker.forget_output()
            suspensions = pool.space.suspensions()
            load = worker.ask("load", work=self.staged.workload.request(self.contender), threads=pool.threads)
            first = worker.ask("first_call", keep_outputs=not self.earlier)
            if pool.space.suspensions() == suspensions:
                visit.load_s, visit.first_call_s = load["load_s"], first["first_call_s"]
            visit.memory_bytes = first["memory_bytes"]
            visit.runtime_settings = json.dumps(
                {k: without_paths(v) if isinstance(v, str) else v for k, v in first["settings"].items()}
            )
            if self.earlier:
                before = self.earlier[0]
                visit.status, visit.reason = before.status, before.reason
                visit.checked_against = before.checked_against
            else:
                self._verify(worker, after_turns=False)
            call_s = first["first_call_s"]
            if effort.warmup or (effort.warmup is None and call_s < _UNWARMED_S):
                patience = max(2, effort.warmup) if effort.warmup else 2
                call_s = worker.ask("warm", patience, calls=effort.warmup, limit_s=effort.cap_s)["call_s"]
            known_s = [float(np.median(before.samples["seconds"])) for before in self.earlier]
            self._call_s = max(min([call_s, *known_s]), _QUICKEST_S)
            if self.settling is None or not self.settling.traces:
                self.settling = Settling(self._call_s)
            self.plan_turns()

    def plan_turns(self, least_settle_s: float = 0.0) -> None:
        self._least_settle_s = least_settle_s
        self._turns = self.settings.effort.turns(self._call_s, self.settle_s, self.earlier)
        self.visit.calls = self._turns.calls

    def trace(self) -> None:
        assert self.worker and self.settling
        ends_s = self.settling.ends_s
        with self._attempt():
            patience = 2 + ends_s[-1] / self.worker.timeout
            reply = self.worker.ask("trace", patience, ends_s=ends_s, batch=self._batch)
            seconds = [max(one, _QUICKEST_S) for one in reply["seconds"]]
            self.settling.add(seconds)
            self._traces_taken += 1
            self._call_s = seconds[-1]

    def turn(self) -> list[float]:
        """Seconds per call of each sample. They count only once they are given to `keep`."""
        assert self.worker
        # The jitter keeps a runtime that is slow on every nth call from falling into step with the turns.
        settle_s = self.settle_s * random.uniform(1, 1.1)
        with self._attempt():
            patience = 1 + bool(settle_s) + settle_s / self.worker.timeout
            reply = self.worker.ask(
                "turn",
                patience,
                settle_s=settle_s,
                batch=self._batch,
                calls=self._turns.calls,
                samples=self._turns.samples,
            )
            self.visit.calling_s = reply["total_s"]
            return [max(seconds, 1e-12) for seconds in reply["seconds"]]
        return []

    def keep(self, round_: int, seconds: list[float], before: Reading, after: Reading) -> None:
        self._rows += [(round_, one, *before, *after) for one in seconds]
        self.turns_taken += 1

    def leave(self) -> None:
        """Check the outputs and the inputs once more, and take the profile."""
        if self.worker:
            with self._attempt():
                self._verify(self.worker, after_turns=True)
        if self.worker and self.settings.profile and not self.earlier:
            with contextlib.suppress(Failure):  # the times stand without it
                nodes = self.worker.ask("profile", 10)["nodes"]
                self.visit.node_profile = json.dumps(nodes) if nodes else None

    def finished(self) -> Visit | None:
        """None if it was interrupted before it had a sample or a failure."""
        if not self._rows:
            return self.visit if self.visit.status != "ok" and self.worker is None else None
        assert self.settling
        visit = self.visit
        visit.samples = np.array(self._rows, SAMPLE)
        visit.settle_s = self.settle_s
        if self.settling.traces:
            visit.settled = not self.settling.is_still_changing
            visit.woken_s = self.settling.woken_ratio * float(np.median(visit.samples["seconds"]))
        return visit

    def _verify(self, worker: Worker, after_turns: bool) -> None:
        visit, expected = self.visit, self.staged.expected[self.contender.label]
        spot = random.random() if self.earlier else None
        reply = worker.ask(
            "verify", 2 + len(expected.turns), expected=expected.turns, inputs=after_turns, spot=spot
        )
        errors = [found["max_error"] for found in reply["outputs"].values() if "max_error" in found]
        if visit.max_error is not None:
            errors.append(visit.max_error)
        visit.max_error = max(errors, default=None)
        visit.checked_against, why_not = checked_against(expected, reply["outputs"])
        if reply["problem"]:
            went_wrong_late = after_turns and visit.status == "ok" and not reply["changed"]
            when = "after repeated calls, " if went_wrong_late else ""
            failure = Failure("mismatch", when + reply["problem"])
            if reply["changed"] or self.settings.check != "warn":
                raise failure
            visit.status, visit.reason = failure.status, failure.reason
        elif why_not and visit.status == "ok":
            visit.reason = f"UNCHECKED: {why_not}"
