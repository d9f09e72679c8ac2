"""What a reader should know before trusting a comparison."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..results.records import Footer
from ..text import listing
from . import steadiness
from .measurements import Measurement


def _settings(measurement: Measurement, footer: Footer) -> dict[str, Any]:
    head = measurement.head
    facts = footer.machines[head.machine].runtimes.get(head.scenario, {}).get(head.runtime, {})
    found = {name: facts.get(name) for name in ("version", "file_sha256")} | json.loads(
        head.runtime_settings or "{}"
    )
    return {name: value for name, value in found.items() if name != "cpus"}


def differences(
    old: Measurement, new: Measurement, footers: tuple[Footer, Footer], is_relative: bool
) -> Iterator[str]:
    before, after = footers[0].machines[old.head.machine], footers[1].machines[new.head.machine]
    if not is_relative:
        if before.cpu != after.cpu:
            yield (
                f"The CPUs differ: {before.cpu}, then {after.cpu}. Ratios are of raw times; "
                "use --relative-to."
            )
        elif before.control != after.control:
            yield ("The harness's Python differs, so ratios are not corrected for the machine's speed.")
    ours = (_settings(old, footers[0]), _settings(new, footers[1]))
    theirs = [{"pinned": machine.details.get("pinned"), **machine.environment} for machine in (before, after)]
    for owner, (was, now) in ((f"{new.head.runtime}: ", ours), ("", theirs)):
        for name in sorted(was.keys() | now.keys()):
            if was.get(name) != now.get(name):
                yield f"{owner}{name} was {was.get(name, 'unset')}, and is {now.get(name, 'unset')}."


def other_method(old: Footer, metric: str) -> str:
    earlier = "old" if old.format_version == 1 else "new"
    if metric == "time":
        effect = "took its samples before a woken runtime had settled, so its times may be too high"
    else:
        effect = f"did not give each case a process of its own, which changes {metric}"
    return (
        f"The files were measured by different methods. The {earlier} one (format 1) {effect}. "
        "The intervals allow for that."
    )


def unsteady(sides: list[Measurement], metric: str) -> list[str]:
    """Notes on the runtimes whose medians hide something that a comparison of medians would miss."""
    cases: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for one in (one for one in sides if one.is_timed and metric == "time"):
        unevenness = steadiness.mean_over_median(one)
        if unevenness and unevenness > steadiness.UNEVEN:
            cases[one.head.runtime, "some calls are much slower than the median"][one.head.case] = None
        if steadiness.has_settled(one) is False:
            cases[one.head.runtime, "its time never settles"][one.head.case] = None
    return [f"{runtime}: in {listing(names)}, {what}." for (runtime, what), names in cases.items()]
