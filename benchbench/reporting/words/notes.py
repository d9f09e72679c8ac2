"""Writes the lines under a table of times that say what was not timed, and why."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ...analysis.estimates import Estimate
from ...common.enums import Status
from ...common.grouping import grouped
from ...common.text import count, in_a_sentence, sentence, shorten
from . import original

_MOST_REASONS = 3  # for one runtime and status
_SHORTEST_ADVICE = 40  # characters
_NEAR_THE_ROOF = 0.7
_FAR_ABOVE_THE_ROOF = 1.5  # the roof is then no limit for that work, and says nothing
_ROOFS = {"copy": "copies memory", "matmul": "multiplies matrices"}


def _absent(estimates: list[Estimate]) -> dict[str, str]:
    """Return the reason for each runtime that is unavailable in every case."""
    present = {row.runtime for row in estimates if row.status != Status.UNAVAILABLE}
    return {row.runtime: row.reason for row in estimates if row.runtime not in present}


def with_rows(estimates: list[Estimate]) -> list[Estimate]:
    """Return the estimates that get a row.

    A runtime that is unavailable in every case gets one line instead.
    """
    present = {(row.scenario, row.runtime) for row in estimates if row.status != Status.UNAVAILABLE}
    return [row for row in estimates if (row.scenario, row.runtime) in present]


def absence_lines(reasons: dict[str, str]) -> list[str]:
    """Give a line for each reason why some runtimes are unavailable. `reasons` has that of each runtime."""
    groups = grouped(reasons, reasons.__getitem__)
    return [
        f"{in_a_sentence(runtimes)} {'are' if runtimes[1:] else 'is'} unavailable: {sentence(reason)}"
        for reason, runtimes in groups.items()
    ]


def without_repeats(lines: Iterable[str]) -> list[str]:
    """Remove each piece of advice from all lines but the first that gives it."""
    seen: set[str] = set()
    kept = []
    for line in lines:
        first, *advice = line.split(". ")
        kept.append(
            ". ".join(
                [first, *(piece for piece in advice if piece not in seen or len(piece) < _SHORTEST_ADVICE)]
            )
        )
        seen.update(advice)
    return kept


def reasons(estimates: list[Estimate], is_brief: bool) -> list[str]:
    """Return a line for each reason that a runtime was not timed in one scenario.

    Runtimes share a line if they have the same reason in the same cases.
    """
    absent = _absent(estimates)
    cases: dict[tuple[str, Status, str], list[str]] = defaultdict(list)
    for row in estimates:
        if row.reason and row.runtime not in absent:
            cases[row.runtime, row.status, row.reason].append(row.case)
    runtimes: dict[tuple[Status, str, str], list[str]] = defaultdict(list)
    seen: dict[tuple[str, Status], int] = defaultdict(int)
    is_alone = len({row.case for row in estimates}) == 1
    for (runtime, status, reason), affected in cases.items():
        seen[runtime, status] += 1
        if not is_brief or seen[runtime, status] <= _MOST_REASONS:
            where = affected[0] if len(affected) == 1 else count(len(affected), "case")
            runtimes[status, reason, "" if is_alone else f", {where}"].append(runtime)
    lines = [
        f"{' and '.join(names)}{where}: {reason if status == Status.OK else f'{status}: {reason}'}"
        for (status, reason, where), names in runtimes.items()
    ]
    if is_brief and (more := sum(max(0, number - _MOST_REASONS) for number in seen.values())):
        lines.append(f"--all gives {count(more, 'more reason')}.")
    return without_repeats(lines) + absence_lines(absent)


def failure_lines(estimates: list[Estimate]) -> list[str]:
    """Return a line that names the runtimes which cannot run the model, and a
    line for each one that failed.
    """
    timed = {row.runtime for row in estimates if row.median_s}
    unable = dict.fromkeys(
        row.runtime for row in estimates if row.status in (Status.UNSUPPORTED, Status.UNAVAILABLE)
    )
    groups = {
        "Cannot run it": [runtime for runtime in unable if runtime not in timed],
        "Cannot take several callers": [runtime for runtime in unable if runtime in timed],
    }
    failed = {row.runtime: row for row in estimates if row.status != Status.OK and row.runtime not in unable}
    return [f"{what}: {', '.join(names)}." for what, names in groups.items() if names] + [
        f"{row.runtime}: {row.status}: {shorten(row.reason, 200)}" for row in failed.values()
    ]


def outputs(estimates: list[Estimate]) -> list[str]:
    """Return sentences on whether each runtime's outputs are right.

    A race against an original has its own sentences, and gets none here.
    """
    if original.is_raced(estimates):
        return []
    worst_first: dict[str, Callable[[Estimate], object]] = {
        "are wrong": lambda row: row.status == Status.MISMATCH,
        "are disputed": lambda row: row.accuracy.disputed_by,
        "could not be checked": lambda row: row.is_unchecked,
    }
    ran = [row for row in estimates if row.status in (Status.OK, Status.MISMATCH)]
    groups = defaultdict(list)
    for runtime in dict.fromkeys(row.runtime for row in ran):
        rows = [row for row in ran if row.runtime == runtime]
        sources = " and ".join(
            dict.fromkeys(
                str(row.accuracy.checked_against) for row in rows if row.accuracy.checked_against != runtime
            )
        )
        faults = (words for words, holds in worst_first.items() if any(map(holds, rows)))
        groups[next(faults, f"match those of {sources}" if sources else "are the expected ones")].append(
            runtime
        )
    return [f"The outputs of {in_a_sentence(names)} {words}." for words, names in groups.items()]


def in_full(estimates: list[Estimate]) -> list[str]:
    """Return the full reasons of failures, for the terminal.

    A file that is meant to be shared leaves out what may quote the user's data.
    """
    failed = [
        row for row in estimates if row.status != Status.UNSUPPORTED and row.in_full.reason != row.reason
    ]
    return reasons([row.in_full for row in failed], is_brief=True)


def _roof_share(row: Estimate) -> float:
    return row.rates.roof_share or 0.0


def roof(estimates: list[Estimate]) -> list[str]:
    """Return a sentence on the runtime that comes nearest to the machine's limit in the largest case, if any
    comes near.
    """
    near = [row for row in estimates if _roof_share(row) >= _NEAR_THE_ROOF and not row.flags]
    if not near:
        return []
    largest = max(near, key=lambda row: row.median_s * _roof_share(row) if row.median_s else 0)
    estimate = max((row for row in near if row.case == largest.case), key=_roof_share)
    if _roof_share(estimate) > _FAR_ABOVE_THE_ROOF:
        return []
    where = f" in {estimate.case}" if len({row.case for row in estimates}) > 1 else ""
    rate = f"the rate at which numpy {_ROOFS[str(estimate.rates.roof)]} here"
    return [f"{estimate.runtime} reaches {estimate.rates.roof_share:.0%} of {rate}{where}."]
