"""A list with an object for each case and runtime."""

import json

from ...results.records import Footer
from ...stats.estimates import Estimate


def export(estimates: list[Estimate], footer: Footer) -> str:
    return json.dumps([estimate.to_dict() for estimate in estimates], indent=1) + "\n"
