"""Writes version 1 of the Bencher Metric Format, on which new projects start.

Its latency is in nanoseconds.
"""

import json

from ...analysis.estimates import Estimate
from ...results.metadata import Metadata
from .to_bencher_v0 import measures_by_name


def export(estimates: list[Estimate], metadata: Metadata) -> str:
    variants = {
        name: [{"measures": measures}] for name, measures in measures_by_name(estimates, metadata).items()
    }
    return json.dumps(variants, indent=1) + "\n"
