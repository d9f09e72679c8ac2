"""Writes JSON: a list with an object for each case and runtime."""

import json

from ...analysis.estimates import Estimate
from ...results.metadata import Metadata


def export(estimates: list[Estimate], metadata: Metadata) -> str:
    return json.dumps([estimate.to_dict() for estimate in estimates], indent=1) + "\n"
