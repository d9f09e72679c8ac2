"""The interpreters of one thread count: one for each runtime, replaced when it ends."""

import logging
from collections import Counter
from collections.abc import Iterable

from ..enums import Status
from ..errors import CannotStart
from ..text import sentence
from ..worker.protocol import Identity
from . import environments
from .builds.tracker import Tracker
from .contender import Contender
from .interpreter import Interpreter
from .process import Failure, Worker, close_all
from .workspace import Workspace

log = logging.getLogger("benchbench")

_MOST_FALSE_STARTS = 2  # in a row, before a runtime that had started is taken to be broken


class FalseStart(Failure):
    """A runtime that has started before did not this time. It will be tried again."""


class Pool:
    """Each interpreter can fork up to `forks` workers. Without a `tracker`, builds are not looked at."""

    def __init__(
        self,
        threads: int,
        cpus: list[int],
        workspace: Workspace,
        timeout_s: float,
        forks: int = 0,
        tracker: Tracker | None = None,
    ) -> None:
        self.threads, self.cpus, self.forks = threads, cpus, forks
        self.workspace, self.timeout_s = workspace, timeout_s
        self.tracker = tracker
        self.identities: dict[str, Identity] = {}  # by label: the versions that were imported
        self._interpreters: dict[str, Interpreter] = {}
        self._forked: dict[str, list[Worker]] = {}  # by label: those that nobody has taken yet
        self._refusals: dict[str, Failure] = {}
        self._false_starts: Counter[str] = Counter()  # by label, since its last worker
        self._starting: list[Contender] = []

    def launch(self, contenders: Iterable[Contender]) -> None:
        """Start those that are not running, and do not wait for them."""
        for contender in contenders:
            running = self._interpreters.get(contender.label)
            if contender.label in self._refusals or (running and running.worker.alive):
                continue
            try:
                if reason := contender.missing():
                    raise Failure(Status.UNAVAILABLE, reason)
                restored = self.tracker.restored(contender) if self.tracker and contender.kept else None
                provided = restored.contender if restored else environments.provide(contender)
                self._interpreters[contender.label] = Interpreter(
                    provided, self.threads, self.cpus, self.workspace, self.timeout_s, self.forks, restored
                )
                self._starting.append(contender)
            except environments.CannotInstall as error:
                self._refusals[contender.label] = Failure(Status.UNAVAILABLE, str(error))
            except Failure as failure:
                self._refusals[contender.label] = failure

    def wait_until_ready(self) -> None:
        """Wait until every worker that was launched is ready and paused, or has failed."""
        while self._starting:
            contender = self._starting.pop(0)
            try:
                self._admit(contender, self._interpreters[contender.label])
            except Failure as failure:
                self._interpreters.pop(contender.label).close()
                self._refusals[contender.label] = failure

    def _admit(self, contender: Contender, interpreter: Interpreter) -> None:
        identity = interpreter.ready()
        if self.tracker:
            self.tracker.read(interpreter.worker, contender, interpreter.started_ns)
        imported = str(identity["version"])
        if contender.version and not environments.same_version(contender.version, imported):
            raise Failure(
                Status.ERROR,
                f"version {contender.version} was asked for, and {imported} was imported. "
                "Run 'benchbench cache clear'",
            )
        self.identities.setdefault(contender.label, identity)

    def get(self, contender: Contender) -> Worker:
        """The runtime's interpreter, to load cases one after another. Raises Failure if it cannot start."""
        self.launch([contender])
        self.wait_until_ready()
        if refusal := self._refusals.get(contender.label):
            raise self._after_failing(contender, refusal)
        return self._interpreters[contender.label].worker

    def _after_failing(self, contender: Contender, failure: Failure) -> Failure:
        """What to raise for a runtime that did not start."""
        label = contender.label
        if not self.forks or label not in self.identities or self._false_starts[label] >= _MOST_FALSE_STARTS:
            return Failure(failure.status, failure.reason, failure.full_reason)
        self._false_starts[label] += 1
        self._refusals.pop(label, None)
        log.warning("%s failed to start once, and is tried again: %s", label, sentence(failure.full_reason))
        return FalseStart(failure.status, failure.reason)

    def can_start(self, contender: Contender) -> bool:
        """As far as is known."""
        return contender.label in self.identities or contender.label not in self._refusals

    def take(self, contender: Contender, wanted: int) -> Worker:
        """A fresh worker, which the caller closes. `wanted` is how many will be taken, this one included.

        Where the runtime cannot be forked, each is an interpreter of its own.
        """
        if not self._forked.get(contender.label):
            self.get(contender)
            try:
                self._forked[contender.label] = self._interpreters.pop(contender.label).into_workers(wanted)
            except Failure as failure:
                raise self._after_failing(contender, failure) from None
            self._false_starts[contender.label] = 0
        return self._forked[contender.label].pop()

    def require_started(self, contenders: list[Contender]) -> None:
        """Refuse a bad option, or a runtime from the command line that cannot start."""
        self.launch(contenders)
        self.wait_until_ready()
        for contender in contenders:
            refusal = self._refusals.get(contender.label)
            if refusal and (contender.required or refusal.is_bad_option):
                raise CannotStart(contender.label, sentence(refusal.reason), sentence(refusal.full_reason))

    def close(self) -> None:
        """End the workers. The pool can start fresh ones."""
        self._starting.clear()
        while self._interpreters:
            self._interpreters.popitem()[1].close()
        while self._forked:
            close_all(self._forked.popitem()[1])
