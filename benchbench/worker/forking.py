"""Forks workers from an interpreter that has imported its runtime, which saves each of them the import."""

from __future__ import annotations

import os
from collections.abc import Callable

from . import host


def is_safe() -> bool:
    """Tell whether this process can be forked.

    It must have no threads or children, since a fork lacks them and a runtime may wait for them. Some
    libraries, such as OpenBLAS, end their threads before a fork. So one is tried before counting.
    """
    if not host.LINUX:
        return False
    pid = os.fork()
    if pid == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return len(host.threads()) == 1
    return False


def fork(channel: int, log: str, inherited: list[int], serve: Callable[[int], None]) -> int:
    """Start a worker that serves the socket `channel` and prints to the file `log`. Return its pid.

    It closes the `inherited` descriptors, so that the end of another worker is seen at once.
    """
    pid = os.fork()
    if pid == 0:
        try:
            for descriptor in inherited:
                os.close(descriptor)
            output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.set_inheritable(channel, False)
            serve(channel)
        finally:
            os._exit(0)
    os.setpgid(pid, pid)  # a worker is paused and ended as a group, with whatever it starts
    return pid
