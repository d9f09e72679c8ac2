"""Several runs of a scenario, in words."""

from .. import units
from ..results.records import Footer
from ..stats.history import Series
from .document import Table
from .phrases import optional, span


def run_name(footer: Footer) -> str:
    """Its tag, or its date."""
    return footer.tag if footer.tag else footer.created[:16].replace("T", " ")


def steps(series: list[Series], footers: list[Footer]) -> Table:
    """The changes that a comparison confirms, in the order of the runs."""
    found = sorted(
        ((one.run, one.step) for line in series for one in line if one.step), key=lambda step: step[0]
    )
    rows = [
        [
            *(run_name(footers[run]), change.scenario, change.case, change.runtime),
            *(optional(units.factor, change.ratio), span(change.low, change.high), change.verdict),
        ]
        for run, change in found
    ]
    return Table(["run", "scenario", "case", "runtime", ">ratio", ">95% interval", "verdict"], rows)
