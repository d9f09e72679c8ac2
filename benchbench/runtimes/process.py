"""Controls a worker process from the parent's side. A worker is awake only while it answers a request."""

import contextlib
import json
import os
import re
import secrets
import signal
import time
from collections.abc import Collection
from pathlib import Path
from typing import IO, cast

import psutil

from ..common import units
from ..common.enums import Status
from ..common.text import joined, plain, shorten, without_paths
from ..machine import processes
from ..worker.protocol import REPLY_MARK, Answer, FailureKind, Reply, Request, Unload
from .builds.reading import LoadedBuild
from .native import instruction_sets
from .workspace import Workspace

_SLICE_S = 0.25
_LOG_BYTES = 4 << 20
_TAIL_BYTES = 600
_LAST_FREE_BYTES = 128 << 20
_STATUSES = {FailureKind.UNSUPPORTED: Status.UNSUPPORTED, FailureKind.UNAVAILABLE: Status.UNAVAILABLE}


def _one_line(text: str) -> str:
    return shorten(plain(" ".join(without_paths(text[:20_000]).split())), 1500)


class Failure(Exception):
    """A request that did not succeed.

    `reason` is fit to be shared. `full_reason` may quote the user's data, and is for the terminal alone.
    """

    def __init__(
        self, status: Status, reason: str, full_reason: str = "", is_bad_option: bool = False
    ) -> None:
        self.status, self.is_bad_option = status, is_bad_option
        self.reason, self.full_reason = _one_line(reason), _one_line(full_reason or reason)
        super().__init__(self.full_reason)


def _ending(code: int | None) -> str:
    if code is None:
        return "the worker ended"
    if code >= 0:
        return f"the worker exited with status {code}"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    if name == "SIGKILL":
        return "the worker was killed by SIGKILL, as happens when memory runs out"
    return f"the worker was killed by {name}"


class Worker:
    """A child process that answers requests. It owns the two files that lead to it."""

    def __init__(
        self,
        process: psutil.Process,
        requests: IO[bytes],
        replies: IO[bytes],
        log: Path,
        workspace: Workspace,
        timeout_s: float,
    ) -> None:
        self.id = secrets.randbits(48)
        self.alive = True
        self.code = LoadedBuild()  # as far as it has been read
        self.function: str | None = None  # the native one that it calls
        self.teardown: str | None = None  # the native one that is due when its case ends
        self.process, self.workspace, self.timeout_s = process, workspace, timeout_s
        self._requests, self._replies, self._log = requests, replies, log
        self._buffer = self._old_output = b""
        workspace.watchdog.watch(process.pid)

    def ask(self, request: Request[Answer], limit_s: float | None = None) -> Answer:
        """Send a request and wait for its answer. `limit_s` replaces the usual timeout."""
        self.send(request)
        return self.answer(request, self.timeout_s if limit_s is None else limit_s)

    def tear_down(self) -> None:
        """Call the kernel's teardown, if it has one."""
        if self.teardown:
            self.function, self.teardown = self.teardown, None
            self.ask(Unload())

    def send(self, request: Request[Answer]) -> None:
        data = json.dumps([type(request).__name__, vars(request)]).encode() + b"\n"
        with contextlib.suppress(OSError):  # a worker that has died is reported when its answer is missed
            data = data[self._requests.write(data[:2048]) :]  # a paused worker empties no pipe
            processes.wake(self.process)
            while data:
                data = data[self._requests.write(data) :]

    @property
    def has_answered(self) -> bool:
        """Tell whether the worker has answered or has ended, without waiting."""
        return processes.readable(self._replies.fileno(), 0)

    def answer(self, request: Request[Answer], limit_s: float) -> Answer:
        """Wait for the reply to what was sent, then pause the worker."""
        try:
            reply = self._receive(request.activity, limit_s)
        except Failure as failure:
            self.kill()
            reason = failure.reason or joined(" in ", _ending(self.process.wait()), self.function)
            failed = Failure(failure.status, reason, reason + self._output())
            if lacking := instruction_sets.why_it_died(self._tail().decode(errors="replace")):
                failed = Failure(Status.UNSUPPORTED, lacking)
            self.close()
            raise failed from None
        processes.pause(self.process)
        self._trim_log()
        if "failure" not in reply:
            return cast(Answer, reply["answer"])
        kind = FailureKind(reply["failure"])
        full_reason = reply["full_reason"] + (self._output() if kind == FailureKind.ERROR else "")
        raise Failure(
            _STATUSES.get(kind, Status.ERROR), reply["reason"], full_reason, kind == FailureKind.BAD_OPTION
        )

    def _receive(self, activity: str, limit_s: float) -> Reply:
        """Time spent suspended does not count towards the limit, so the wait goes in slices."""
        descriptor, waited = self._replies.fileno(), 0.0
        while True:
            while b"\n" in self._buffer:
                line, _, self._buffer = self._buffer.partition(b"\n")
                if line.startswith(REPLY_MARK):
                    return json.loads(line.removeprefix(REPLY_MARK))
            if waited > limit_s:
                stated_s = limit_s if activity in ("start", "conversion") else self.timeout_s
                message = f"a {activity} took longer than {stated_s:g} s. Raise --timeout if it needs that"
                raise Failure(Status.TIMEOUT, message)
            start = time.monotonic()
            has_data = processes.readable(descriptor, min(_SLICE_S, limit_s - waited + 0.001))
            if (elapsed := time.monotonic() - start) > 2 * _SLICE_S:
                self.workspace.note_suspension()
            waited += min(elapsed, _SLICE_S)
            data = self._read() if has_data else b""
            self._buffer += data
            if has_data and not data:
                self._has_ended(within_s=2)
                raise Failure(Status.ERROR, "")
            if not has_data:
                self._check_health()

    def _read(self) -> bytes:
        try:
            return os.read(self._replies.fileno(), 1 << 16)
        except ConnectionResetError:  # it died with a request unread
            return b""

    def _has_ended(self, within_s: float = 0) -> bool:
        try:
            self.process.wait(within_s)
        except psutil.TimeoutExpired:
            return False
        return True

    def _check_health(self) -> None:
        if self._has_ended():  # a child of its own may still hold the pipe
            raise Failure(Status.ERROR, "")
        self._trim_log()
        if psutil.virtual_memory().available < _LAST_FREE_BYTES:
            with contextlib.suppress(psutil.Error):
                if (held := self.process.memory_info().rss) > 8 * _LAST_FREE_BYTES:
                    raise Failure(
                        Status.ERROR, f"out of memory: the worker was stopped at {units.size(held)}"
                    )

    def _tail(self) -> bytes:
        with self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - _TAIL_BYTES))
            return (self._old_output + file.read(_TAIL_BYTES))[-_TAIL_BYTES:]

    def _trim_log(self) -> None:
        if self._log.stat().st_size > _LOG_BYTES:
            self._old_output = self._tail()
            os.truncate(self._log, 0)

    def _output(self) -> str:
        text = re.sub(r"\x1b\[[\d;]*m", "", self._tail().decode(errors="replace")).strip()
        return f". Its output ended with: {text}" if text else ""

    def forget_output(self) -> None:
        """Discard what the worker has printed, so that it is not given as the reason for a later case's
        failure.
        """
        self._old_output = b""
        os.truncate(self._log, 0)

    def kill(self) -> None:
        if self.alive:
            self.alive = False
            processes.kill(self.process)
            self.workspace.watchdog.watch(self.process.pid, alive=False)

    def close(self) -> None:
        self.kill()
        self.process.wait()
        self._requests.close()
        self._replies.close()
        with contextlib.suppress(OSError):  # on Windows, the child of a launcher may still hold it
            self._log.unlink()


def close_all(workers: Collection[Worker]) -> None:
    """Close the workers. All are killed first, so that the system frees their memory in parallel."""
    for worker in workers:
        worker.kill()
    for worker in workers:
        worker.close()
