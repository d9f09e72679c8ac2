"""Estimates for other programs. The format NAME is the function `export` in the file `to_NAME.py`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # --help lists the formats, and must import nothing heavy
    from ...analysis.estimates import Estimate
    from ...results.metadata import Metadata

EXPORTS = ("csv", "json", "pyperf", "bencher", "bencher-v0", "github-action-benchmark")


def export(format: str, estimates: "list[Estimate]", metadata: "Metadata") -> str:
    return importlib.import_module(f".to_{format}".replace("-", "_"), __name__).export(estimates, metadata)
