"""The script that a worker interpreter runs. It loads its package by location, not by name, so that
the parent's site-packages never gets on the path of another interpreter."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys


def boot(redirection: str | None = None) -> None:
    """`redirection` is a file that says where the copies of a kept build are."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    # Keep the pipes for the protocol. What the runtime prints goes to the log, and it reads nothing.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    name = "benchbench_worker"
    spec = importlib.util.spec_from_file_location(name, os.path.join(here, "__init__.py"))
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    importlib.import_module(f"{name}.bytecode").refuse_stale()
    code = importlib.import_module(f"{name}.loaded").LoadedCode()
    if redirection:
        with open(redirection) as file:
            importlib.import_module(f"{name}.redirection").install(json.load(file))
    importlib.import_module(f"{name}.server").serve(requests, replies, code)
    os._exit(0)  # a runtime's threads or exit handlers must not keep the process alive


if __name__ == "__main__":
    boot(*sys.argv[1:])
