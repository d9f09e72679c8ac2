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
    from .api.bisect import bisect
    from .api.cache import cache
    from .api.check import check
    from .api.compare import compare
    from .api.comparison import Comparison
    from .api.doctor import doctor
    from .api.explain import explain
    from .api.history import history
    from .api.keep import keep
    from .api.list_ import list as list
    from .api.load import load, show
    from .api.merge import merge
    from .api.new import new
    from .api.report import Report, report
    from .api.results import Results
    from .api.run import run
    from .api.tune import tune
    from .common.errors import BenchbenchError
    from .scenario.json_schema import schema

_MODULES = {
    "BenchbenchError": "common.errors",
    "Comparison": "api.comparison",
    "Estimate": "analysis.estimates",
    "Report": "api.report",
    "Results": "api.results",
    "bisect": "api.bisect",
    "cache": "api.cache",
    "check": "api.check",
    "compare": "api.compare",
    "doctor": "api.doctor",
    "explain": "api.explain",
    "history": "api.history",
    "keep": "api.keep",
    "list": "api.list_",
    "load": "api.load",
    "merge": "api.merge",
    "new": "api.new",
    "report": "api.report",
    "run": "api.run",
    "schema": "scenario.json_schema",
    "show": "api.load",
    "tune": "api.tune",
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
