"""Several runs of a scenario, in words."""

from ..analysis.history import Series
from ..common.enums import Metric
from ..common.text import count
from ..results.metadata import Metadata
from . import changes
from .document import Table


def run_name(metadata: Metadata) -> str:
    """Its tag, or its date."""
    return metadata.tag or metadata.created[:16].replace("T", " ")


def steps(series: list[Series], all_metadata: list[Metadata]) -> Table:
    """The changes that a comparison confirms, in the order of the runs."""
    found = sorted(
        ((one.run, one.step) for line in series for one in line if one.step), key=lambda step: step[0]
    )
    rows = [
        [
            *(run_name(all_metadata[run]), change.scenario, change.case, change.runtime),
            *(changes.in_words(change, Metric.TIME), change.verdict),
        ]
        for run, change in found
    ]
    return Table(["run", "scenario", "case", "runtime", ">change", "verdict"], rows, keys=4)


def findings(found: Table) -> list[str]:
    """Of what `steps` found."""
    if not found.rows:
        return ["No run differs clearly from the one before it."]
    run, _, case, runtime, change, verdict = found.rows[-1]
    last = f"{runtime} in {case}, at {run}: {change.strip() if change else verdict}"
    return [f"The history has {count(len(found.rows), 'step')}. The last is of {last}."]
