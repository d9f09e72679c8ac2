"""Writes version 0 of the Bencher Metric Format, for a project that has not been moved to version 1."""

import json

from ...analysis.estimates import Estimate
from ...results.metadata import Metadata
from .names import timed_by_name


def measures_by_name(estimates: list[Estimate], metadata: Metadata) -> dict[str, dict[str, dict[str, float]]]:
    benchmarks = {}
    for name, row in timed_by_name(estimates, metadata).items():
        seconds = {"value": row.median_s, "lower_value": row.low_s, "upper_value": row.high_s}
        benchmarks[name] = {"latency": {key: 1e9 * value for key, value in seconds.items() if value}}
    return benchmarks


def export(estimates: list[Estimate], metadata: Metadata) -> str:
    return json.dumps(measures_by_name(estimates, metadata), indent=1) + "\n"
