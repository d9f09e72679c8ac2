"""Cleans up after its parent process has ended, even by SIGKILL. It runs as a script.

A paused worker cannot notice that its parent died. The parent writes `+PID` and `-PID` lines here; when the
pipe closes, the groups still listed are killed and the scratch folders are removed.
"""

import contextlib
import os
import shutil
import signal
import sys


def _kill(pid: int, group: bool) -> None:
    with contextlib.suppress(OSError):
        os.kill(-pid if group and os.name == "posix" else pid, getattr(signal, "SIGKILL", signal.SIGTERM))


def _marked(mark: bytes) -> list[int]:
    """Return the processes whose environment holds `mark`.

    This finds the run's descendants that left their process group.
    """
    if sys.platform != "linux":
        return []
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{name}/environ", "rb") as file:
            if mark in file.read().split(b"\0"):
                found.append(int(name))
    return found


def clear(mark: str, *folders: str) -> None:
    for pid in _marked(mark.encode()):
        _kill(pid, group=False)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def main(mark: str, *folders: str) -> None:
    groups: set[int] = set()
    for line in sys.stdin:
        if line[0] == "+":
            groups.add(int(line[1:]))
        else:
            groups.discard(int(line[1:]))
    for pid in groups:
        _kill(pid, group=True)
    clear(mark, *folders)


if __name__ == "__main__":
    main(*sys.argv[1:])
