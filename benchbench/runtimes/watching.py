"""Starts and informs the watchdog, which ends this process's children even if this process is killed."""

import contextlib
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..machine import processes
from . import watchdog

_OF_A_TOOL = "BENCHBENCH_TOOL"  # This variable marks whatever a build command starts.


class Watchdog:
    """A process that, once this one is gone, kills the watched groups and removes the folders.

    It also kills any process whose environment holds `mark`, which is a variable and its value.
    """

    def __init__(self, mark: str, folders: Sequence[Path] = ()) -> None:
        command = [sys.executable, "-I", "-S", watchdog.__file__, mark, *map(str, folders)]
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(
            command, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **processes.DETACHED
        )

    def watch(self, pid: int, alive: bool = True) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.write(f"{'+' if alive else '-'}{pid}\n".encode())

    def clear_up(self) -> None:
        """Have it do its work now, and wait for that."""
        self._process.communicate()

    def dismiss(self) -> None:
        """End it, and leave everything as it is."""
        self._process.kill()
        self._process.communicate()


def run_tool(
    command: str | list[str], folder: str | Path, environment: Mapping[str, str]
) -> subprocess.CompletedProcess[str]:
    """Run a compiler, or a line for the shell, so that it ends if benchbench is interrupted or killed.

    All that it prints is returned as `stdout`.
    """
    mark = secrets.token_hex(8)
    guard = Watchdog(f"{_OF_A_TOOL}={mark}")
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=folder,
                env={**environment, _OF_A_TOOL: mark},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **processes.DETACHED,
            )
            guard.watch(process.pid)
            status = process.wait()
        except BaseException:
            guard.clear_up()
            raise
        guard.dismiss()
        output.seek(0)
        return subprocess.CompletedProcess(command, status, output.read().decode(errors="replace"))
