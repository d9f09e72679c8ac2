"""Starts, pauses, wakes and kills processes, on each operating system."""

import contextlib
import ctypes
import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from typing import TypedDict

import psutil

CAN_FORK = sys.platform == "linux"
_CREATE_NEW_PROCESS_GROUP = 0x200


class PopenOptions(TypedDict, total=False):
    start_new_session: bool
    creationflags: int


# A group of its own keeps a process out of reach of the terminal's Ctrl-C and fg.
DETACHED = PopenOptions(start_new_session=True)
if os.name != "posix":
    DETACHED = PopenOptions(creationflags=_CREATE_NEW_PROCESS_GROUP)


@contextlib.contextmanager
def adopting_orphans() -> Iterator[bool]:
    """Adopt the children of any descendant that ends within this block. Yields whether the system agreed."""
    set_child_subreaper = 36
    prctl = ctypes.CDLL(None).prctl
    try:
        yield prctl(set_child_subreaper, ctypes.c_ulong(1)) == 0
    finally:
        prctl(set_child_subreaper, ctypes.c_ulong(0))


def _tree(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def pause(process: psutil.Process) -> None:
    """Stop a process and its children. Returns once it has really stopped, or has ended."""
    with contextlib.suppress(OSError, psutil.Error):
        if sys.platform == "win32":
            for member in _tree(process):
                member.suspend()
            return
        os.killpg(process.pid, signal.SIGSTOP)
        if sys.platform == "linux":
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            return
        while process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
            time.sleep(0)


def wake(process: psutil.Process) -> None:
    with contextlib.suppress(OSError, psutil.Error):
        if sys.platform == "win32":
            for member in _tree(process):
                member.resume()
        else:
            os.killpg(process.pid, signal.SIGCONT)


def kill(process: psutil.Process) -> None:
    """End a process and its children, and do not wait for that."""
    with contextlib.suppress(OSError, psutil.Error):
        if sys.platform == "win32":
            for member in _tree(process):
                member.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def readable(descriptor: int, timeout: float) -> bool:
    """Wait until a pipe has data, or has been closed."""
    if sys.platform == "linux":  # select() takes no descriptor above 1,023, and a block may need more
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        return bool(poll.poll(1000 * timeout))
    if sys.platform != "win32":
        return bool(select.select([descriptor], [], [], timeout)[0])
    import _winapi
    import msvcrt

    end = time.monotonic() + timeout
    with contextlib.suppress(OSError):
        while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]:
            if time.monotonic() > end:
                return False
            time.sleep(0.0005)
    return True
