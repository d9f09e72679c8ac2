"""A list with an object for each case and runtime."""

import json

from ...analysis.estimates import Estimate
from ...results.records import Footer


def export(estimates: list[Estimate], footer: Footer) -> str:
    return json.dumps([estimate.to_dict() for estimate in estimates], indent=1) + "\n"
