"""Chooses the names under which a tracker follows each case from run to run."""

from collections import Counter

from ...analysis.estimates import Estimate, is_sound
from ...common.text import joined, plain
from ...results.metadata import Metadata


def timed_by_name(estimates: list[Estimate], metadata: Metadata) -> dict[str, Estimate]:
    """Name each row for a tracker.

    That has no place for a note, so a time of wrong or lesser work is left out.
    """
    sound = [
        (plain(joined("/", row.scenario, row.case if row.axes else "", row.runtime)), row)
        for row in estimates
        if is_sound(row)
    ]
    uses = Counter(name for name, _ in sound)
    return {
        f"{name}/{metadata.machines[row.machine].name}" if uses[name] > 1 else name: row
        for name, row in sound
    }
