"""A worker process, from the parent's side. It is awake only while it answers a request."""

import contextlib
import io
import json
import os
import re
import secrets
import signal
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

import psutil

from .. import units, worker
from ..machine import system
from ..text import plain, shorten, without_paths
from .workspace import Workspace

_SLICE_S = 0.25
_LOG_BYTES = 4 << 20
_TAIL_BYTES = 600
_LAST_FREE_BYTES = 128 << 20


class Failure(Exception):
    """A request that did not succeed. `status` is one of the results' own, or `usage`."""

    def __init__(self, status: str, reason: str) -> None:
        self.status = status
        self.reason = shorten(plain(" ".join(without_paths(reason[:20_000]).split())), 1500)
        super().__init__(self.reason)


def _ending(code: int) -> str:
    if code >= 0:
        return f"the worker exited with status {code}"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    return f"the worker was killed by {name}{', as happens when memory runs out' * (name == 'SIGKILL')}"


class Worker:
    """A child process that answers requests. It owns the two files that lead to it."""

    def __init__(
        self,
        process: psutil.Process,
        requests: io.RawIOBase,
        replies: io.RawIOBase,
        log: Path,
        space: Workspace,
        timeout: float,
    ) -> None:
        self.id = secrets.randbits(48)
        self.alive = True
        self.process, self.space, self.timeout = process, space, timeout
        self._requests, self._replies, self._log = requests, replies, log
        self._buffer = self._old_output = b""
        space.watch(process.pid)

    def ask(self, request: str, patience: float = 1, **arguments: Any) -> dict[str, Any]:
        """`patience` is how many timeouts the answer may take: the number of calls that it needs."""
        self.send(request, arguments)
        return self.answer(request, self.timeout * patience)

    def send(self, request: str, arguments: dict[str, Any]) -> None:
        data = json.dumps([request, arguments]).encode() + b"\n"
        with contextlib.suppress(OSError):  # a worker that has died is reported when its answer is missed
            data = data[self._requests.write(data[:2048]) :]  # a paused worker empties no pipe
            system.wake(self.process)
            while data:
                data = data[self._requests.write(data) :]

    def answer(self, request: str, limit_s: float) -> dict[str, Any]:
        """Wait for the reply to what was sent, then pause the worker."""
        try:
            reply = self._receive(request, limit_s)
        except Failure as failure:
            self.kill()
            code = self.process.wait() or 0
            reason = failure.reason if failure.reason else _ending(code)
            failed = Failure(failure.status, reason + self._output())
            self.close()
            raise failed from None
        system.pause(self.process)
        self._trim_log()
        if "failure" in reply:
            raise Failure(
                reply["failure"], reply["reason"] + (self._output() if reply["failure"] == "error" else "")
            )
        return reply

    def _receive(self, request: str, limit_s: float) -> dict[str, Any]:
        """Time spent suspended does not count towards the limit, so the wait goes in slices."""
        descriptor, waited = self._replies.fileno(), 0.0
        while True:
            while b"\n" in self._buffer:
                line, _, self._buffer = self._buffer.partition(b"\n")
                if line.startswith(worker.REPLY_MARK):
                    return dict(json.loads(line[len(worker.REPLY_MARK) :]))
            if waited > limit_s:
                doing = request if request in ("start", "load") else "call"
                raise Failure(
                    "timeout",
                    f"a {doing} took longer than {limit_s if doing == 'start' else self.timeout:g} s. "
                    "Raise --timeout if it needs that",
                )
            start = time.monotonic()
            has_data = system.readable(descriptor, min(_SLICE_S, limit_s - waited + 0.001))
            if (elapsed := time.monotonic() - start) > 2 * _SLICE_S:
                self.space.note_suspension()
            waited += min(elapsed, _SLICE_S)
            data = self._read() if has_data else b""
            self._buffer += data
            if has_data and not data:
                self._has_ended(within_s=2)
                raise Failure("error", "")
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
            raise Failure("error", "")
        self._trim_log()
        if psutil.virtual_memory().available < _LAST_FREE_BYTES:
            with contextlib.suppress(psutil.Error):
                if (held := self.process.memory_info().rss) > 8 * _LAST_FREE_BYTES:
                    raise Failure("error", f"out of memory: the worker was stopped at {units.size(held)}")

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
        """So that one case's output is not given as the reason for another's failure."""
        self._old_output = b""
        os.truncate(self._log, 0)

    def kill(self) -> None:
        if self.alive:
            self.alive = False
            system.kill(self.process)
            self.space.watch(self.process.pid, alive=False)

    def close(self) -> None:
        self.kill()
        self.process.wait()
        self._requests.close()
        self._replies.close()
        self._log.unlink(missing_ok=True)


def close_all(workers: Collection[Worker]) -> None:
    """They are all killed first, so that the system frees their memory on every CPU at once."""
    for one in workers:
        one.kill()
    for one in workers:
        one.close()
