"""Runs a Python process that imports one runtime, and then serves as a worker or forks many."""

import functools
import io
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import onnx
import psutil

from .. import worker
from ..common.enums import Status
from ..common.text import joined
from ..machine import processes
from ..worker.protocol import Fork, Identity, Start
from .builds.restoring import Restored
from .native import compiler, instruction_sets
from .process import Failure, Worker
from .runtime_spec import RuntimeSpec
from .workspace import MARK, Workspace

_BOOT = str(Path(worker.__file__).with_name("boot.py"))
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_LIBRARY_PATH = {"darwin": "DYLD_LIBRARY_PATH", "win32": "PATH"}.get(sys.platform, "LD_LIBRARY_PATH")
_START_S = 30.0  # an import may take this long, however short the timeout is


@functools.cache
def _primer() -> str:
    text = '<ir_version: 7, opset_import: ["": 13]> primer (float[1] X) => (float[1] Y) { Y = Neg(X) }'
    return onnx.parser.parse_model(text).SerializeToString().hex()


class Interpreter:
    """A Python process that imports one runtime.

    It starts at once, so that several can import side by side, and `ready` waits for it. It inherits a socket
    for each of the `forks` workers that it may be asked to fork.
    """

    def __init__(
        self,
        runtime: RuntimeSpec,
        threads: int,
        cpus: list[int],
        workspace: Workspace,
        timeout_s: float,
        forks: int,
        restored: Restored | None,
    ) -> None:
        self.started_ns = time.time_ns()
        pairs = [socket.socketpair() for _ in range(forks if processes.CAN_FORK else 0)]
        self._channels = [ours for ours, _ in pairs]
        self._inherited = [theirs.fileno() for _, theirs in pairs]
        checkout = runtime.checkout
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads))
        environment |= (
            (checkout.search_paths() if checkout else {}) | runtime.environment | {MARK: workspace.mark}
        )
        command = [runtime.python, "-I"] if runtime.python else [sys.executable]
        command += ["-u", _BOOT]
        if restored:
            command.append(str(restored.redirection))
            environment[_LIBRARY_PATH] = joined(
                os.pathsep, *restored.library_folders, environment.get(_LIBRARY_PATH)
            )
        has_reporter = runtime.kernel is not None and sys.platform == "linux"
        reporter = str(compiler.compile_helper(instruction_sets.REPORTER)) if has_reporter else None
        log = workspace.new_log()
        try:
            with log.open("ab") as output:
                process = psutil.Popen(
                    command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=output,
                    env=environment,
                    cwd=checkout.folder if checkout else None,
                    pass_fds=self._inherited,
                    **processes.DETACHED,
                )
        except OSError as error:
            self._close_channels()
            raise Failure(
                Status.UNAVAILABLE, f"{command[0]} cannot be run ({error.strerror}). Correct the path"
            ) from None
        finally:
            for _, theirs in pairs:
                theirs.close()
        self.worker = Worker(process, process.stdin, process.stdout, log, workspace, timeout_s)
        has_custom_ops = bool(runtime.custom_ops) and not (
            runtime.kept or checkout
        )  # those have the scenario's
        what = runtime.kernel.library if runtime.kernel else runtime.what
        self._start = Start(
            what, runtime.load_options, has_custom_ops, runtime.package, cpus, _primer(), reporter
        )
        self.worker.send(self._start)

    def ready(self) -> Identity:
        reply = self.worker.answer(self._start, max(self.worker.timeout_s, _START_S))
        if reply["pid"] != self.worker.process.pid:  # a wrapper stands between, and may hide its children
            self._close_channels()
        return reply["identity"]

    def into_workers(self, count: int) -> list[Worker]:
        """Fork up to `count` paused workers and end the interpreter.

        If it cannot fork, return it as the only worker.
        """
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
        """Fork `count` workers and adopt them, since only a process's parent can tell that it has stopped or
        how it died.
        """
        workspace, timeout_s = self.worker.workspace, self.worker.timeout_s
        with processes.adopting_orphans() as can_adopt:
            if not can_adopt:
                return []
            logs = [workspace.new_log() for _ in self._channels[:count]]
            pids = self.worker.ask(Fork(self._inherited, list(map(str, logs))), max(timeout_s, _START_S))
            if pids:
                self.worker.close()
        workers = []
        for pid, channel, log in zip(pids, self._channels, logs, strict=False):
            file = io.FileIO(channel.detach(), "r+")
            workers.append(Worker(psutil.Process(pid), file, file, log, workspace, timeout_s))
            workers[-1].code = self.worker.code
            processes.pause(workers[-1].process)
        return workers

    def _close_channels(self) -> None:
        while self._channels:
            self._channels.pop().close()

    def close(self) -> None:
        self._close_channels()
        self.worker.close()
