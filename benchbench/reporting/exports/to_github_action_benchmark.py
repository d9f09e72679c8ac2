"""Writes JSON for github-action-benchmark's `customSmallerIsBetter`.

That ignores units, so the unit is fixed.
"""

import json

from ...analysis.estimates import Estimate
from ...results.metadata import Metadata
from .names import timed_by_name


def export(estimates: list[Estimate], metadata: Metadata) -> str:
    entries = []
    for name, row in timed_by_name(estimates, metadata).items():
        assert row.median_s
        entry = {
            "name": name,
            "unit": "ns",
            "value": 1e9 * row.median_s,
            "extra": metadata.machines[row.machine].cpu,
        }
        entries.append(
            entry | {"range": f"± {1e9 * (row.high_s - row.median_s):.4g}"} if row.high_s else entry
        )
    return json.dumps(entries, indent=1) + "\n"
