"""One measurement at a time on a machine."""

import contextlib
import logging
import os
import tempfile
import time
from collections.abc import Iterator

import filelock

from ..text import plain

log = logging.getLogger("benchbench")


def _note(path: str, text: str | None = None) -> str:
    """Read or write who holds the lock. The folder is shared between users, so no link is followed."""
    flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    flags |= os.O_RDWR | os.O_CREAT * (text is not None and not os.path.lexists(path))
    with contextlib.suppress(OSError), open(os.open(path, flags), "r+", errors="replace") as file:
        if text is None:
            return plain(file.read(200))
        file.truncate()
        file.write(text)
        os.chmod(file.fileno(), 0o666)
    return ""


@contextlib.contextmanager
def machine_lock(doing: str) -> Iterator[None]:
    """BENCHBENCH_LOCK names another file, for runs that have been given separate CPUs."""
    folder = "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()
    path = os.environ.get("BENCHBENCH_LOCK") or os.path.join(folder, "benchbench.lock")
    lock = filelock.FileLock(path, mode=0o666)
    try:
        try:
            lock.acquire(timeout=0.1)
        except filelock.Timeout:
            log.warning("Waiting for another benchbench on this machine: %s", _note(f"{path}.owner") or path)
            lock.acquire(poll_interval=0.5)
    except OSError as error:
        log.warning(
            "%s cannot be locked (%s), so other runs will not wait. Set BENCHBENCH_LOCK.",
            path,
            error.strerror,
        )
    try:
        _note(f"{path}.owner", f"process {os.getpid()}, {doing}, since {time.strftime('%H:%M:%S')}")
        yield
    finally:
        lock.release()
