"""The workers of one pass: one for each runtime, replaced when it dies."""

from collections.abc import Iterable
from typing import Any

from ..errors import BenchbenchError
from . import environments
from .process import Failure, Worker
from .spec import Contender
from .workspace import Workspace


class Pool:
    def __init__(self, threads: int, cpus: list[int], space: Workspace, timeout: float) -> None:
        self.threads, self.cpus, self.space, self.timeout = threads, cpus, space, timeout
        self.identities: dict[str, dict[str, Any]] = {}  # by label: the versions that were imported
        self._workers: dict[str, Worker] = {}
        self._refusals: dict[str, Failure] = {}
        self._starting: list[Contender] = []

    def launch(self, contenders: Iterable[Contender]) -> None:
        """Start those that are not running, and do not wait for them."""
        for contender in contenders:
            running = self._workers.get(contender.label)
            if contender.label in self._refusals or (running and running.alive):
                continue
            try:
                if reason := contender.missing():
                    raise Failure("unavailable", reason)
                provided = environments.provide(contender)
                self._workers[contender.label] = Worker(
                    provided, self.threads, self.cpus, self.space, self.timeout
                )
                self._starting.append(contender)
            except environments.CannotInstall as error:
                self._refusals[contender.label] = Failure("unavailable", str(error))
            except Failure as failure:
                self._refusals[contender.label] = failure

    def settle(self) -> None:
        """Wait until every worker that was launched is ready and paused, or has failed."""
        while self._starting:
            contender = self._starting.pop(0)
            try:
                self._admit(contender, self._workers[contender.label].ready())
            except Failure as failure:
                self._workers.pop(contender.label).close()
                self._refusals[contender.label] = failure

    def _admit(self, contender: Contender, identity: dict[str, Any]) -> None:
        imported = str(identity["version"])
        if contender.version and not environments.same_version(contender.version, imported):
            raise Failure(
                "error",
                f"version {contender.version} was asked for, and {imported} was imported. "
                "Run 'benchbench cache clear'",
            )
        if self.identities.setdefault(contender.label, identity) != identity:
            raise Failure("error", "the runtime changed while it was being measured. Run again")

    def get(self, contender: Contender) -> Worker:
        """Raises Failure if it cannot start."""
        self.launch([contender])
        self.settle()
        if refusal := self._refusals.get(contender.label):
            raise Failure("error" if refusal.status == "usage" else refusal.status, refusal.reason)
        return self._workers[contender.label]

    def insist(self, contenders: list[Contender]) -> None:
        """Refuse a bad option, or a runtime from the command line that cannot start."""
        self.launch(contenders)
        self.settle()
        for contender in contenders:
            refusal = self._refusals.get(contender.label)
            if refusal and (contender.required or refusal.status == "usage"):
                stop = "" if refusal.reason[-1:] in ".?" else "."
                raise BenchbenchError(f"runtime '{contender.label}' cannot start: {refusal.reason}{stop}")

    def close(self) -> None:
        """End the workers. The pool can start fresh ones."""
        self._starting.clear()
        while self._workers:
            self._workers.popitem()[1].close()
