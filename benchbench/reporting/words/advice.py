"""Says what would decide the inconclusive rows of a comparison."""

import statistics

from ...analysis.verdicts import Change
from ...common.enums import Method, Undecided
from ...results.metadata import Metadata

_ADVICE = {
    Undecided.TOO_FEW: "An interval needs three. Run again without -r and -t, or with larger values.",
    Undecided.NEAR_THRESHOLD: "A longer run would hardly tell on which side it is. Change --threshold.",
    Undecided.METHODS_DIFFER: "Measure the older side again with this benchbench.",
    Undecided.NARROWER_TYPE: "Its gain is not for the same work. Give both sides the same types.",
    Undecided.CALL_OVERHEAD: "Use larger sizes, or give the rival prebuilt=on.",
    Undecided.NO_WORK: "Have each call compute its outputs afresh.",
}


def _for_noise(noisy: list[Change], all_metadata: list[Metadata], threshold: float) -> str:
    budgets = [change.budget_s for change in noisy if change.budget_s]
    if not budgets:
        return "No sensible budget would decide it. Use a quieter machine, or raise --threshold."
    budget = statistics.median_high(budgets)
    options = f"--budget {budget:g} or more"
    if threshold < 0.05:  # the default precision would end the run too soon
        options += f", and --precision {100 * threshold / 4:g}%"
    settings = [record.settings for metadata in all_metadata for record in metadata.scenarios.values()]
    if any(used.is_capped for used in settings):
        options += ", in place of -r and -t"
    return f"Run {'' if _are_paired(noisy) else 'both '}again with {options}."


def _are_paired(changes: list[Change]) -> bool:
    return all(change.method == Method.PAIRED for change in changes)


def on_undecided(
    changes: list[Change], all_metadata: list[Metadata], threshold: float, same_builds: list[str]
) -> list[str]:
    """Return a line for each reason that left changes inconclusive, with what to do about it."""
    lines = []
    for why in Undecided:
        group = [change for change in changes if change.reason == why]
        if not group:
            continue
        if why == Undecided.NOISE:
            advice = _for_noise(group, all_metadata, threshold)
        elif why == Undecided.MACHINE_DIFFERED:
            can_race = not _are_paired(group) and any(change.runtime not in same_builds for change in group)
            advice = (
                f"A longer run would not help. Use a quieter machine{', or race both in one run' * can_race}."
            )
        else:
            advice = _ADVICE[why]
        lines.append(f"{len(group):,} inconclusive: {why}. {advice}")
    return lines
