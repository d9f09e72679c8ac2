"""benchbench: a CPU microbenchmark harness for ONNX runtimes.

The public names are imported on first use, so that `import benchbench` stays light.
"""

import importlib
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Both runtimes report usage unless told otherwise before their import. Workers inherit these.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

if TYPE_CHECKING:
    from .analysis.estimates import Estimate
    from .commands.bisect.command import bisect
    from .commands.cache import cache
    from .commands.check import check
    from .commands.compare import compare
    from .commands.comparison import Comparison
    from .commands.doctor import doctor
    from .commands.explain.command import explain
    from .commands.history.command import history
    from .commands.keep import keep
    from .commands.list_ import list as list
    from .commands.load import load, show
    from .commands.merge import merge
    from .commands.new import new
    from .commands.report import Report, report
    from .commands.results import Results
    from .commands.run import run
    from .commands.tune.command import tune
    from .common.errors import BenchbenchError
    from .scenario.json_schema import schema

_MODULES = {
    "BenchbenchError": "common.errors",
    "Comparison": "commands.comparison",
    "Estimate": "analysis.estimates",
    "Report": "commands.report",
    "Results": "commands.results",
    "bisect": "commands.bisect.command",
    "cache": "commands.cache",
    "check": "commands.check",
    "compare": "commands.compare",
    "doctor": "commands.doctor",
    "explain": "commands.explain.command",
    "history": "commands.history.command",
    "keep": "commands.keep",
    "list": "commands.list_",
    "load": "commands.load",
    "merge": "commands.merge",
    "new": "commands.new",
    "report": "commands.report",
    "run": "commands.run",
    "schema": "scenario.json_schema",
    "show": "commands.load",
    "tune": "commands.tune.command",
}

# Without `list`, which would hide Python's own after `from benchbench import *`.
__all__ = [
    "BenchbenchError",
    "Comparison",
    "Estimate",
    "Report",
    "Results",
    "bisect",
    "cache",
    "check",
    "compare",
    "doctor",
    "explain",
    "history",
    "keep",
    "load",
    "merge",
    "new",
    "report",
    "run",
    "schema",
    "show",
    "tune",
]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> Iterable[str]:
    return [*_MODULES, "__version__"]
