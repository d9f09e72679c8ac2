"""A Python process that imports one runtime, and then serves as a worker or forks many."""

import functools
import io
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

import onnx
import psutil

from .. import worker
from ..machine import system
from .process import Failure, Worker
from .spec import Contender
from .workspace import MARK, Workspace

_BOOT = str(Path(worker.__file__).with_name("boot.py"))
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_START_S = 30.0  # an import may take this long, however short the timeout is


@functools.cache
def _primer() -> str:
    text = '<ir_version: 7, opset_import: ["": 13]> primer (float[1] X) => (float[1] Y) { Y = Neg(X) }'
    return onnx.parser.parse_model(text).SerializeToString().hex()


class Interpreter:
    """Starts at once, so that several can import side by side. `ready` waits for it.

    It inherits a socket for each of the `forks` workers that it may be asked to fork.
    """

    def __init__(
        self,
        contender: Contender,
        threads: int,
        cpus: list[int],
        space: Workspace,
        timeout: float,
        forks: int,
    ) -> None:
        pairs = [socket.socketpair() for _ in range(forks if system.CAN_FORK else 0)]
        self._channels = [ours for ours, _ in pairs]
        self._inherited = [theirs.fileno() for _, theirs in pairs]
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads)) | {MARK: space.mark}
        command = [contender.python, "-I"] if contender.python else [sys.executable]
        log = space.new_log()
        try:
            with log.open("ab") as output:
                process = psutil.Popen(
                    [*command, "-u", _BOOT],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=output,
                    env=environment,
                    pass_fds=self._inherited,
                    **system.DETACHED,
                )
        except OSError as error:
            self._close_channels()
            raise Failure(
                "unavailable", f"{command[0]} cannot be run ({error.strerror}). Correct the path"
            ) from None
        finally:
            for _, theirs in pairs:
                theirs.close()
        pipes: Any = process.stdin, process.stdout
        self.worker = Worker(process, pipes[0], pipes[1], log, space, timeout)
        arguments = {"what": contender.what, "options": contender.options, "package": contender.package}
        self.worker.send("start", arguments | {"cpus": cpus, "primer": _primer()})

    def ready(self) -> dict[str, Any]:
        """The versions that it imported."""
        reply = self.worker.answer("start", max(self.worker.timeout, _START_S))
        if reply["pid"] != self.worker.process.pid:  # a wrapper stands between, and may hide its children
            self._close_channels()
        return dict(reply["identity"])

    def into_workers(self, count: int) -> list[Worker]:
        """Up to `count` paused forks, after which the interpreter ends. Or itself, where it cannot fork."""
        try:
            if self._channels and (forked := self._fork(count)):
                return forked
            return [self.worker]
        except BaseException:
            self.close()
            raise
        finally:
            self._close_channels()

    def _fork(self, count: int) -> list[Worker]:
        """Only its parent can tell that a process has stopped, or how it died. So the forks are adopted."""
        space, timeout = self.worker.space, self.worker.timeout
        with system.adopting_orphans() as can_adopt:
            if not can_adopt:
                return []
            logs = [space.new_log() for _ in self._channels[:count]]
            self.worker.send("fork", {"channels": self._inherited, "logs": [str(log) for log in logs]})
            pids = self.worker.answer("start", max(timeout, _START_S))["pids"]
            if pids:
                self.worker.close()
        workers = []
        for pid, channel, log in zip(pids, self._channels, logs, strict=False):
            file = io.FileIO(channel.detach(), "r+")
            workers.append(Worker(psutil.Process(pid), file, file, log, space, timeout))
            system.pause(workers[-1].process)
        return workers

    def _close_channels(self) -> None:
        while self._channels:
            self._channels.pop().close()

    def close(self) -> None:
        self._close_channels()
        self.worker.close()
