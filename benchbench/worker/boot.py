"""Starts a worker, as the script that its interpreter runs.

It loads its package by location and not by name, so that the parent's site-packages never gets on the path of
another interpreter.
"""

from __future__ import annotations

import gc
import importlib
import importlib.util
import json
import os
import sys
from typing import Any

_NAME = "benchbench_worker"


def _module(name: str) -> Any:
    return importlib.import_module(f"{_NAME}.{name}")


def _set_up(redirection: str | None = None) -> Any:
    """Load the worker package, and return the `LoadedCode` that tracks its files.

    `redirection` names a file that says where the copies of a kept build are.
    """
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    spec = importlib.util.spec_from_file_location(_NAME, os.path.join(here, "__init__.py"))
    assert spec and spec.loader
    sys.modules[_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[_NAME])
    _module("bytecode").refuse_stale()
    code = _module("loaded_code").LoadedCode()
    if redirection:
        with open(redirection) as file:
            _module("redirection").install(json.load(file))
    return code


def boot() -> None:
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    # Keep the pipes for the protocol. What the runtime prints goes to the log, and it reads nothing.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    code = _set_up(*sys.argv[1:])
    _module("server").serve(requests, replies, code)
    os._exit(0)  # a runtime's threads or exit handlers must not keep the process alive


def boot_spawned() -> None:
    """Set up a process that a runtime file has spawned for its own pool, so that it can find that file's
    functions.
    """
    _set_up(*sys.argv[1:])
    adapter = _module("adapter")
    if path := os.environ.get(adapter.RUNTIME_FILE):
        adapter.import_file(path)


if __name__ == "__main__":
    boot()
elif __name__ == "__mp_main__":
    boot_spawned()
