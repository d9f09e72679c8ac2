"""Provides the lock that lets only one measurement run at a time on a machine."""

import contextlib
import contextvars
import logging
import os
import sys
import tempfile
import time
from collections.abc import Iterator

import filelock

from ..common.text import plain

log = logging.getLogger("benchbench")


# The folder is shared between users, so no link is followed, and a pipe in the file's place holds up nothing.
_CAUTIOUSLY = os.O_RDWR | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_is_held = contextvars.ContextVar("is_held", default=False)


def _holder(path: str) -> str:
    """Say who holds the lock, or give its path if that is not known."""
    with contextlib.suppress(OSError), open(os.open(f"{path}.owner", _CAUTIOUSLY), errors="replace") as file:
        if text := file.read(200):
            return plain(text)
    return path


def _note_holder(path: str, text: str) -> None:
    """Record who holds the lock.

    Linux may refuse O_CREAT on another user's file, so that is used only for a new one.
    """
    flags = _CAUTIOUSLY if os.path.lexists(f"{path}.owner") else _CAUTIOUSLY | os.O_CREAT
    with contextlib.suppress(OSError), open(os.open(f"{path}.owner", flags), "w", errors="replace") as file:
        file.truncate()
        file.write(text)
        if sys.platform != "win32":
            os.fchmod(file.fileno(), 0o666)


def _lock_file() -> str:
    """Return the path of the lock.

    BENCHBENCH_LOCK names another, for runs that have been given separate CPUs.
    """
    if chosen := os.environ.get("BENCHBENCH_LOCK"):
        return chosen
    return os.path.join("/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir(), "benchbench.lock")


@contextlib.contextmanager
def machine_lock(doing: str) -> Iterator[None]:
    """Wait until nothing else is timed on this machine. A thread that holds the lock may take it again."""
    if _is_held.get():
        yield
        return
    path = _lock_file()
    lock = filelock.FileLock(path, mode=0o666)
    try:
        try:
            lock.acquire(timeout=0.1)
        except filelock.Timeout:
            log.warning("Waiting for another benchbench on this machine: %s", _holder(path))
            lock.acquire(poll_interval=0.5)
    except OSError as error:
        log.warning(
            "%s cannot be locked (%s), so other runs will not wait. Set BENCHBENCH_LOCK.",
            path,
            error.strerror,
        )
    held = _is_held.set(True)
    try:
        _note_holder(path, f"process {os.getpid()}, {doing}, since {time.strftime('%H:%M:%S')}")
        yield
    finally:
        _is_held.reset(held)
        lock.release()
