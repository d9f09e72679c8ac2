"""One case in one pass: load and check it in every worker, then time them in alternating rounds."""

import contextlib
import dataclasses
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..checking.oracle import Expectation
from ..results.records import Visit
from ..runtimes.pool import Pool
from ..runtimes.process import Failure, Worker
from ..runtimes.spec import Contender
from ..runtimes.workload import Workload
from ..text import without_paths
from .control import Control
from .effort import Effort, Turns

_UNWARMED_S = 2.0  # a first call this long is warm-up enough
_OUT_OF_RANGE = re.compile(r"out of (\w+ )?(bounds|range)|must be within", re.IGNORECASE)


@dataclass(frozen=True)
class Staged:
    """A case that is ready to be visited."""

    workload: Workload
    expected: dict[str, Expectation]
    facts: dict[str, Any]  # the columns that all its visits share


def explain(failure: Failure, workload: Workload) -> str:
    """An index that is out of range is the input's fault, so point at the inputs."""
    indices = [t for t in workload.plan.inputs if "int" in t.dtype]
    if failure.status != "error" or not indices or not _OUT_OF_RANGE.search(failure.reason):
        return failure.reason
    keys = " and ".join(f"[inputs.{tensor.name}]" for tensor in indices[:4])
    return f"an index is out of range: check the range of {keys}, such as integers = [0, 5]. {failure.reason}"


def checked_against(expected: Expectation, findings: dict[str, dict[str, Any]]) -> tuple[str | None, str]:
    """What the outputs were checked against, or None and why not."""
    sources = expected.sources
    if not sources or None in sources.values():
        return None, expected.why_not or "it has no output to check"
    if any(found.get("vacuous") for found in findings.values()):
        return (
            None,
            "an expected output is all NaN, which proves nothing. Give inputs in the operator's domain",
        )
    distinct = set(sources.values())
    return distinct.pop() if len(distinct) == 1 else ", ".join(f"{k}: {v}" for k, v in sources.items()), ""


@dataclass
class _Seat:
    """One runtime's part in the visit."""

    contender: Contender
    visit: Visit
    earlier: list[Visit]
    worker: Worker | None = None
    turns: Turns | None = None  # None once it has failed
    rows: list[tuple[float, ...]] = field(default_factory=list)
    rounds: int = 0


@dataclass(frozen=True)
class Visitor:
    pool: Pool
    control: Control
    effort: Effort
    cases: int  # in the pass
    tolerant: bool = False  # time a runtime whose outputs are wrong
    profile: bool = False

    @contextlib.contextmanager
    def _guard(self, seat: _Seat, staged: Staged) -> Iterator[None]:
        """A failure costs this one runtime this one case."""
        try:
            yield
        except Failure as failure:
            seat.visit.status = "error" if failure.status == "usage" else failure.status
            seat.visit.reason = explain(failure, staged.workload)
            seat.turns, seat.rows, seat.visit.calls = None, [], None
            if seat.worker and failure.status == "error":
                seat.worker.close()  # it may hold on to memory, or be in no state to go on

    def _verify(self, seat: _Seat, staged: Staged, later: bool) -> None:
        assert seat.worker
        visit, expected = seat.visit, staged.expected[seat.contender.label]
        reply = seat.worker.ask("verify", 2 + len(expected.turns), expected=expected.turns, inputs=later)
        errors = [found["max_error"] for found in reply["outputs"].values() if "max_error" in found]
        visit.max_error = max([*errors, visit.max_error or 0.0]) if errors else visit.max_error
        visit.checked_against, why_not = checked_against(expected, reply["outputs"])
        if reply["problem"]:
            after = "after repeated calls, " * (later and visit.status == "ok" and not reply["changed"])
            failure = Failure("mismatch", after + reply["problem"])
            if reply["changed"] or not self.tolerant:
                raise failure
            visit.status, visit.reason = failure.status, failure.reason
        elif why_not and visit.status == "ok":
            visit.reason = f"UNCHECKED: {why_not}"

    def _enter(self, seat: _Seat, staged: Staged) -> None:
        visit, effort = seat.visit, self.effort
        worker = seat.worker = self.pool.get(seat.contender)
        worker.forget_output()
        visit.process = worker.id
        work = staged.workload.request(seat.contender)
        suspensions = self.pool.space.suspensions()
        load = worker.ask("load", work=work, threads=self.pool.threads)
        first = worker.ask("first_call")
        if self.pool.space.suspensions() == suspensions:
            visit.load_s, visit.first_call_s = load["load_s"], first["first_call_s"]
        visit.memory_bytes = first["memory_bytes"]
        visit.runtime_settings = json.dumps(
            {k: without_paths(v) if isinstance(v, str) else v for k, v in first["settings"].items()}
        )
        self._verify(seat, staged, later=False)
        call_s = first["first_call_s"]
        if effort.warmup or (effort.warmup is None and call_s < _UNWARMED_S):
            limit_s = effort.max_repeat_time or 1e9
            patience = max(2, effort.warmup or 0)
            call_s = worker.ask("warm", patience, calls=effort.warmup, limit_s=limit_s)["call_s"]
        seat.turns = effort.turns(call_s, seat.earlier, self.pool.threads, self.cases)
        if effort.warmup == 0:
            seat.turns = dataclasses.replace(seat.turns, untimed=0)
        visit.calls = 1 if effort.latency else seat.turns.calls

    def _due(self, seats: list[_Seat], number: int) -> list[_Seat]:
        """Who takes part in a round. A slow runtime's few rounds are spread among the others' many."""
        planned = [(seat, seat.turns) for seat in seats if seat.turns]
        longest = max((turns.rounds for _, turns in planned), default=0)
        unfinished = [(seat, turns) for seat, turns in planned if seat.rounds < turns.rounds]
        return [seat for seat, turns in unfinished if seat.rounds * longest <= number * turns.rounds]

    def _rounds(self, seats: list[_Seat], staged: Staged) -> None:
        before, number = self.control.read(), 0
        while due := self._due(seats, number):
            suspensions, taken = self.pool.space.suspensions(), []
            for seat in due[:: -1 if number % 2 else 1]:
                with self._guard(seat, staged):
                    assert seat.worker and seat.turns
                    untimed, calls = seat.turns.untimed, seat.turns.calls
                    reply = seat.worker.ask(
                        "sample", 1 + bool(untimed), untimed=untimed, calls=calls, single=self.effort.latency
                    )
                    after = self.control.read()
                    taken.append((seat, [(number, max(s, 1e-12), *before, *after) for s in reply["seconds"]]))
                    before = after
            if self.pool.space.suspensions() != suspensions:  # Ctrl-Z or sleep: take the round again
                before = self.control.read()
                continue
            for seat, rows in taken:
                seat.rows += rows
                seat.rounds += 1
            number += 1

    def _leave(self, seat: _Seat, staged: Staged) -> None:
        worker = seat.worker
        if worker and seat.turns:
            with self._guard(seat, staged):
                self._verify(seat, staged, later=True)
        if worker and seat.turns and self.profile and not seat.earlier:
            with contextlib.suppress(Failure):  # the times stand without it
                nodes = worker.ask("profile", 10)["nodes"]
                seat.visit.node_profile = json.dumps(nodes) if nodes else None
        if worker and worker.alive:
            with contextlib.suppress(Failure):
                worker.ask("unload", max(1, 10 / worker.timeout))
        if seat.rows:
            seat.visit.samples = np.array(seat.rows)

    def visit(
        self, staged: Staged, entrants: list[tuple[Contender, list[Visit]]], number: int
    ) -> list[Visit]:
        """`entrants` come with their earlier visits. `number` is the pass."""
        seats = [
            _Seat(
                c,
                Visit(
                    runtime=c.label, pass_=number, fingerprint=staged.workload.fingerprint(c), **staged.facts
                ),
                earlier,
            )
            for c, earlier in entrants
        ]
        order = random.sample(seats, len(seats))
        for seat in order:
            with self._guard(seat, staged):
                self._enter(seat, staged)
        with self.control.placed():
            self._rounds(order, staged)
        for seat in order:
            self._leave(seat, staged)
        return [seat.visit for seat in seats]
