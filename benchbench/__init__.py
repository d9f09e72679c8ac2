"""benchbench: a CPU microbenchmark harness for ONNX runtimes.

The public names are imported on first use, so that `import benchbench` stays light.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Both runtimes report usage unless told otherwise before their import. Workers inherit these.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

if TYPE_CHECKING:
    from .api.bisection import bisect
    from .api.checking import check
    from .api.comparison import Comparison
    from .api.diagnosis import doctor
    from .api.reading import compare, load, merge
    from .api.reporting import Report, report
    from .api.results import Results
    from .api.running import run
    from .errors import BenchbenchError
    from .scenario.template import new
    from .stats.estimates import Estimate

_HOMES = {
    "BenchbenchError": "errors",
    "Comparison": "api.comparison",
    "Estimate": "stats.estimates",
    "Report": "api.reporting",
    "Results": "api.results",
    "bisect": "api.bisection",
    "check": "api.checking",
    "compare": "api.reading",
    "doctor": "api.diagnosis",
    "load": "api.reading",
    "merge": "api.reading",
    "new": "scenario.template",
    "report": "api.reporting",
    "run": "api.running",
}

__all__ = [
    "BenchbenchError",
    "Comparison",
    "Estimate",
    "Report",
    "Results",
    "bisect",
    "check",
    "compare",
    "doctor",
    "load",
    "merge",
    "new",
    "report",
    "run",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
