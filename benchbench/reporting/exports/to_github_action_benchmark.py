"""For github-action-benchmark's tool `customSmallerIsBetter`. It ignores units, so the unit is fixed."""

import json

from ...analysis.estimates import Estimate
from ...results.metadata import Metadata
from .names import timed_by_name


def export(estimates: list[Estimate], metadata: Metadata) -> str:
    entries = []
    for name, e in timed_by_name(estimates, metadata).items():
        assert e.median_s
        entry = {
            "name": name,
            "unit": "ns",
            "value": 1e9 * e.median_s,
            "extra": metadata.machines[e.machine].cpu,
        }
        entries.append(entry | {"range": f"± {1e9 * (e.high_s - e.median_s):.4g}"} if e.high_s else entry)
    return json.dumps(entries, indent=1) + "\n"
