"""Starts the workers for one thread count, from one interpreter for each runtime."""

import logging
import math
from collections import Counter
from collections.abc import Iterable

from ..common.enums import Status
from ..common.errors import CannotStart
from ..common.text import sentence
from ..worker.protocol import Identity
from . import environments
from .builds.tracker import Tracker
from .interpreter import Interpreter
from .process import Failure, Worker, close_all
from .runtime_spec import RuntimeSpec
from .workspace import Workspace

log = logging.getLogger("benchbench")

_MOST_FALSE_STARTS = 2  # in a row, before a runtime that had started is taken to be broken


class FalseStart(Failure):
    """A runtime that has started before did not this time. It will be tried again."""


class WorkerFactory:
    """Hands out workers for one thread count.

    Each interpreter can fork up to `forks` of them. Builds are recorded only if there is a `tracker`.
    """

    def __init__(
        self,
        threads: int,
        cpus: list[int],
        workspace: Workspace,
        timeout_s: float,
        forks: int = 0,
        tracker: Tracker | None = None,
        usual_cpus: int = 0,
    ) -> None:
        self.threads, self.cpus, self.forks = threads, cpus, forks
        self.workspace, self.timeout_s = workspace, timeout_s
        self.tracker = tracker
        self._usual_cpus = usual_cpus or len(cpus) or threads  # the rest are for runtimes with more threads
        self.identities: dict[str, Identity] = {}  # by label: the versions that were imported
        self.unforkable: set[str] = set()  # the labels of those that have turned out to be so
        self._interpreters: dict[str, Interpreter] = {}
        self._forked: dict[str, list[Worker]] = {}  # by label: those that nobody has taken yet
        self._refusals: dict[str, Failure] = {}
        self._false_starts: Counter[str] = Counter()  # by label, since its last worker
        self._starting: list[RuntimeSpec] = []

    def cpu_count(self, runtime: RuntimeSpec) -> int:
        if runtime.threads is None:
            return self._usual_cpus
        wanted = runtime.threads * math.ceil(self._usual_cpus / self.threads)
        return min(wanted, len(self.cpus) or wanted)

    def launch(self, runtimes: Iterable[RuntimeSpec]) -> None:
        """Start those that are not running, and do not wait for them."""
        for runtime in runtimes:
            running = self._interpreters.get(runtime.label)
            if runtime.label in self._refusals or (running and running.worker.alive):
                continue
            try:
                if reason := runtime.missing():
                    raise Failure(Status.UNAVAILABLE, reason)
                if runtime.kernel and runtime.kernel.why_foreign:
                    raise Failure(Status.UNSUPPORTED, runtime.kernel.why_foreign)
                restored = self.tracker.restored(runtime) if self.tracker and runtime.kept else None
                provided = restored.runtime if restored else environments.provide(runtime)
                self._interpreters[runtime.label] = Interpreter(
                    provided,
                    runtime.threads or self.threads,
                    self.cpus[: self.cpu_count(runtime)],
                    self.workspace,
                    self.timeout_s,
                    self.forks,
                    restored,
                )
                self._starting.append(runtime)
            except environments.CannotInstall as error:
                self._refusals[runtime.label] = Failure(Status.UNAVAILABLE, str(error))
            except Failure as failure:
                self._refusals[runtime.label] = failure

    def wait_until_ready(self) -> None:
        """Wait until every worker that was launched is ready and paused, or has failed."""
        while self._starting:
            runtime = self._starting.pop(0)
            try:
                self._admit(runtime, self._interpreters[runtime.label])
            except Failure as failure:
                self._interpreters.pop(runtime.label).close()
                self._refusals[runtime.label] = failure

    def _admit(self, runtime: RuntimeSpec, interpreter: Interpreter) -> None:
        identity = interpreter.ready()
        if self.tracker:
            self.tracker.read(interpreter.worker, runtime, interpreter.started_ns)
        imported = str(identity["version"])
        if runtime.version and not environments.same_version(runtime.version, imported):
            raise Failure(
                Status.ERROR,
                f"version {runtime.version} was asked for, and {imported} was imported. "
                "Run 'benchbench cache clear'",
            )
        self.identities.setdefault(runtime.label, identity)

    def get(self, runtime: RuntimeSpec) -> Worker:
        """Return the runtime's own interpreter, which can load cases one after another.

        Raise Failure if it cannot start.
        """
        self.launch([runtime])
        self.wait_until_ready()
        if refusal := self._refusals.get(runtime.label):
            raise self._after_failing(runtime, refusal)
        return self._interpreters[runtime.label].worker

    def _after_failing(self, runtime: RuntimeSpec, failure: Failure) -> Failure:
        """Return the error to raise for a runtime that did not start.

        One that has started before gets a few more tries.
        """
        label = runtime.label
        if not self.forks or label not in self.identities or self._false_starts[label] >= _MOST_FALSE_STARTS:
            return Failure(failure.status, failure.reason, failure.full_reason)
        self._false_starts[label] += 1
        self._refusals.pop(label, None)
        log.warning("%s failed to start once, and is tried again: %s", label, sentence(failure.full_reason))
        return FalseStart(failure.status, failure.reason)

    def can_start(self, runtime: RuntimeSpec) -> bool:
        """Tell whether a runtime can start, assuming that it can until it has failed to."""
        return runtime.label in self.identities or runtime.label not in self._refusals

    def take(self, runtime: RuntimeSpec, wanted: int) -> Worker:
        """Return a fresh worker, which the caller closes.

        `wanted` is how many will be taken, this one included. Where the runtime cannot be forked, each is an
        interpreter of its own.
        """
        if not self._forked.get(runtime.label):
            self.get(runtime)
            try:
                self._forked[runtime.label] = self._interpreters.pop(runtime.label).into_workers(wanted)
            except Failure as failure:
                raise self._after_failing(runtime, failure) from None
            self._false_starts[runtime.label] = 0
            if len(self._forked[runtime.label]) < min(2, wanted):
                self.unforkable.add(runtime.label)
        return self._forked[runtime.label].pop()

    def end(self, runtime: RuntimeSpec) -> None:
        """End a runtime's interpreter, so that the next case gets a fresh one."""
        if interpreter := self._interpreters.pop(runtime.label, None):
            interpreter.close()

    def require_started(self, runtimes: list[RuntimeSpec]) -> None:
        """Refuse a bad option, or a runtime from the command line that cannot start."""
        self.launch(runtimes)
        self.wait_until_ready()
        for runtime in runtimes:
            refusal = self._refusals.get(runtime.label)
            is_for_another_cpu = refusal and refusal.status == Status.UNSUPPORTED and runtime.is_native
            if refusal and not is_for_another_cpu and (runtime.required or refusal.is_bad_option):
                raise CannotStart(runtime.label, sentence(refusal.reason), sentence(refusal.full_reason))

    def close(self) -> None:
        """End the workers. The pool can start fresh ones."""
        self._starting.clear()
        while self._interpreters:
            self._interpreters.popitem()[1].close()
        while self._forked:
            close_all(self._forked.popitem()[1])
