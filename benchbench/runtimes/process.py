"""A worker process, from the parent's side. It is awake only while it answers a request."""

import contextlib
import functools
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import onnx
import psutil

from .. import units, worker
from ..machine import system
from ..text import plain, shorten, without_paths
from .spec import Contender
from .workspace import MARK, Workspace

_BOOT = str(Path(worker.__file__).with_name("boot.py"))
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_SLICE_S = 0.25
_START_S = 30.0  # an import may take this long, however short the timeout is
_LOG_BYTES = 4 << 20
_TAIL_BYTES = 600
_LAST_FREE_BYTES = 128 << 20


class Failure(Exception):
    """A request that did not succeed. `status` is one of the results' own, or `usage`."""

    def __init__(self, status: str, reason: str) -> None:
        self.status = status
        self.reason = shorten(plain(" ".join(without_paths(reason[:20_000]).split())), 1500)
        super().__init__(self.reason)


@functools.cache
def _primer() -> str:
    text = '<ir_version: 7, opset_import: ["": 13]> primer (float[1] X) => (float[1] Y) { Y = Neg(X) }'
    return onnx.parser.parse_model(text).SerializeToString().hex()


def _ending(code: int) -> str:
    if code >= 0:
        return f"the worker exited with status {code}"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    return f"the worker was killed by {name}{', as happens when memory runs out' * (name == 'SIGKILL')}"


class Worker:
    """Starts at once, so that several can import side by side. `ready` waits for it."""

    def __init__(
        self, contender: Contender, threads: int, cpus: list[int], space: Workspace, timeout: float
    ) -> None:
        self.id = secrets.randbits(48)
        self.alive = True
        self.space, self.timeout = space, timeout
        self._buffer = self._old_output = b""
        self._log = (space.folder / f"{self.id}.log").open("a+b", buffering=0)
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads)) | {MARK: space.mark}
        command = [contender.python, "-I"] if contender.python else [sys.executable]
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                [*command, "-u", _BOOT],
                0,
                stdin=pipe,
                stdout=pipe,
                stderr=self._log,
                env=environment,
                **system.DETACHED,
            )
        except OSError as error:
            self._log.close()
            raise Failure(
                "unavailable", f"{command[0]} cannot be run ({error.strerror}). Correct the path"
            ) from None
        space.watch(self.process.pid)
        arguments = {"what": contender.what, "options": contender.options, "package": contender.package}
        self._send("start", arguments | {"cpus": cpus, "primer": _primer()})

    def ready(self) -> dict[str, Any]:
        """The versions that it imported."""
        return self._finish("start", max(self.timeout, _START_S))

    def ask(self, request: str, patience: float = 1, **arguments: Any) -> dict[str, Any]:
        """`patience` is how many timeouts the answer may take: the number of calls that it needs."""
        self._send(request, arguments)
        return self._finish(request, self.timeout * patience)

    def _send(self, request: str, arguments: dict[str, Any]) -> None:
        assert self.process.stdin
        data = json.dumps([request, arguments]).encode() + b"\n"
        with contextlib.suppress(OSError):  # a worker that has died is reported when its answer is missed
            data = data[self.process.stdin.write(data[:2048]) :]  # a paused worker empties no pipe
            system.wake(self.process)
            while data:
                data = data[self.process.stdin.write(data) :]

    def _finish(self, request: str, limit_s: float) -> dict[str, Any]:
        try:
            reply = self._receive(request, limit_s)
        except Failure as failure:
            self._end()
            reason = failure.reason if failure.reason else _ending(self.process.returncode)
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
        assert self.process.stdout
        descriptor, waited = self.process.stdout.fileno(), 0.0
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
            data = os.read(descriptor, 1 << 16) if has_data else b""
            self._buffer += data
            if has_data and not data:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(2)
                raise Failure("error", "")
            if not has_data:
                self._check_health()

    def _check_health(self) -> None:
        if self.process.poll() is not None:  # a child of its own may still hold the pipe
            raise Failure("error", "")
        self._trim_log()
        if psutil.virtual_memory().available < _LAST_FREE_BYTES:
            with contextlib.suppress(psutil.Error):
                if (held := psutil.Process(self.process.pid).memory_info().rss) > 8 * _LAST_FREE_BYTES:
                    raise Failure("error", f"out of memory: the worker was stopped at {units.size(held)}")

    def _tail(self) -> bytes:
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - _TAIL_BYTES))
        return (self._old_output + self._log.read(_TAIL_BYTES))[-_TAIL_BYTES:]

    def _trim_log(self) -> None:
        if os.fstat(self._log.fileno()).st_size > _LOG_BYTES:
            self._old_output = self._tail()
            self._log.truncate(0)

    def _output(self) -> str:
        text = re.sub(r"\x1b\[[\d;]*m", "", self._tail().decode(errors="replace")).strip()
        return f". Its output ended with: {text}" if text else ""

    def forget_output(self) -> None:
        """So that one case's output is not given as the reason for another's failure."""
        self._old_output = b""
        self._log.truncate(0)

    def _end(self) -> None:
        if self.alive:
            self.alive = False
            system.kill(self.process)
            self.space.watch(self.process.pid, alive=False)

    def close(self) -> None:
        self._end()
        for file in (self.process.stdin, self.process.stdout, self._log):
            if file:
                file.close()
        Path(self._log.name).unlink(missing_ok=True)
