"""The Bencher Metric Format, for `bencher run --adapter json`. Its latency is in nanoseconds."""

import json

from ...analysis.estimates import Estimate
from ...results.metadata import Metadata
from .names import timed_by_name


def export(estimates: list[Estimate], metadata: Metadata) -> str:
    benchmarks = {}
    for name, e in timed_by_name(estimates, metadata).items():
        seconds = {"value": e.median_s, "lower_value": e.low_s, "upper_value": e.high_s}
        benchmarks[name] = {"latency": {key: 1e9 * value for key, value in seconds.items() if value}}
    return json.dumps(benchmarks, indent=1) + "\n"
