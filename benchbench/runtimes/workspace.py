"""Provides a run's scratch folder and the watchdog that clears it, and notices when the run was suspended."""

import contextlib
import glob
import os
import secrets
import shutil
import signal
import tempfile
import threading
import time
from pathlib import Path

import filelock

from . import watchdog
from .watching import Watchdog

MARK = "BENCHBENCH_RUN"
_IN_MEMORY = "/dev/shm"  # no write-back to disturb the timing
_LOCK, _LOCKED = "lock", "locked"  # the second file is made once the first is held


def _code_folder(mark: str) -> Path:
    """Return the folder for a run's copies of code.

    It is not in shared memory, which often forbids running code.
    """
    return Path(tempfile.gettempdir(), f"benchbench-{mark}-code")


def _clear_abandoned() -> None:
    """Remove the folders and processes of runs that were killed together with their watchdogs."""
    for root in {_IN_MEMORY, tempfile.gettempdir()}:
        for name in glob.glob(f"benchbench-{'[0-9a-f]' * 16}/{_LOCKED}", root_dir=root):
            folder = Path(root, name).parent
            mark = folder.name.removeprefix("benchbench-")
            with contextlib.suppress(OSError):  # it is in use, or someone else's
                with filelock.FileLock(folder / _LOCK, timeout=0):
                    pass
                watchdog.clear(f"{MARK}={mark}", str(folder), str(_code_folder(mark)))


class Workspace:
    def __init__(self, needed_bytes: int = 0) -> None:
        _clear_abandoned()
        roomy = (
            os.access(_IN_MEMORY, os.W_OK) and shutil.disk_usage(_IN_MEMORY).free > 2 * needed_bytes + 2**28
        )
        root = _IN_MEMORY if roomy and "TMPDIR" not in os.environ else tempfile.gettempdir()
        self.mark = secrets.token_hex(8)
        self.folder = Path(root, f"benchbench-{self.mark}")
        self._code_folder = _code_folder(self.mark)
        self.watchdog = Watchdog(f"{MARK}={self.mark}", [self.folder, self._code_folder])
        self.folder.mkdir(0o700)
        self._lock = filelock.FileLock(self.folder / _LOCK, thread_local=False)
        self._lock.acquire()
        (self.folder / _LOCKED).touch()
        self._suspensions = 0
        self._clocks_apart = time.time() - time.monotonic()
        self._handler = None
        if hasattr(signal, "SIGCONT") and threading.current_thread() is threading.main_thread():
            self._handler = signal.signal(signal.SIGCONT, self.note_suspension)

    def new_log(self) -> Path:
        """Create an empty file for what a worker prints."""
        path = self.folder / f"{secrets.token_hex(6)}.log"
        path.touch()
        return path

    def new_code_folder(self) -> Path:
        """Return a new path at which a kept build can be restored. The folder is not created."""
        with contextlib.suppress(OSError):  # then the build cannot be restored, which says why
            self._code_folder.mkdir(0o700, exist_ok=True)
        return self._code_folder / secrets.token_hex(4)

    def note_suspension(self, *_: object) -> None:
        self._suspensions += 1

    def suspensions(self) -> int:
        """Return a count that grows each time that this process was stopped or the machine slept."""
        apart = time.time() - time.monotonic()
        if abs(apart - self._clocks_apart) > 0.5:  # the monotonic clock stands still during sleep
            self._suspensions += 1
        self._clocks_apart = apart
        return self._suspensions

    def close(self) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGCONT, self._handler)
        self.watchdog.clear_up()
        self._lock.release()
        shutil.rmtree(self.folder, ignore_errors=True)
