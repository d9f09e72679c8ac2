"""The lines under a table of times that say what was not timed, and why."""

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
    """The runtimes that are not there at all, each with why."""
    present = {e.runtime for e in estimates if e.status != Status.UNAVAILABLE}
    return {e.runtime: e.reason for e in estimates if e.runtime not in present}


def with_rows(estimates: list[Estimate]) -> list[Estimate]:
    """A runtime that is not there at all gets one line, and no row for each case."""
    present = {(e.scenario, e.runtime) for e in estimates if e.status != Status.UNAVAILABLE}
    return [e for e in estimates if (e.scenario, e.runtime) in present]


def absence_lines(reasons: dict[str, str]) -> list[str]:
    """Give a line for each reason why some runtimes are unavailable. `reasons` has that of each runtime."""
    groups = grouped(reasons, reasons.__getitem__)
    return [
        f"{in_a_sentence(runtimes)} {'are' if runtimes[1:] else 'is'} unavailable: {sentence(reason)}"
        for reason, runtimes in groups.items()
    ]


def without_repeats(lines: Iterable[str]) -> list[str]:
    """Advice that several reasons end with is given after the first alone."""
    seen: set[str] = set()
    kept = []
    for line in lines:
        first, *advice = line.split(". ")
        kept.append(
            ". ".join([first, *(one for one in advice if one not in seen or len(one) < _SHORTEST_ADVICE)])
        )
        seen.update(advice)
    return kept


def reasons(estimates: list[Estimate], is_brief: bool) -> list[str]:
    """A line for each reason in one scenario. Runtimes that share one in the same cases share its line."""
    absent = _absent(estimates)
    cases: dict[tuple[str, Status, str], list[str]] = defaultdict(list)
    for e in estimates:
        if e.reason and e.runtime not in absent:
            cases[e.runtime, e.status, e.reason].append(e.case)
    runtimes: dict[tuple[Status, str, str], list[str]] = defaultdict(list)
    seen: dict[tuple[str, Status], int] = defaultdict(int)
    is_alone = len({e.case for e in estimates}) == 1
    for (runtime, status, reason), own in cases.items():
        seen[runtime, status] += 1
        if not is_brief or seen[runtime, status] <= _MOST_REASONS:
            where = own[0] if len(own) == 1 else count(len(own), "case")
            runtimes[status, reason, "" if is_alone else f", {where}"].append(runtime)
    lines = [
        f"{' and '.join(names)}{where}: {reason if status == Status.OK else f'{status}: {reason}'}"
        for (status, reason, where), names in runtimes.items()
    ]
    if is_brief and (more := sum(max(0, number - _MOST_REASONS) for number in seen.values())):
        lines.append(f"--all gives {count(more, 'more reason')}.")
    return without_repeats(lines) + absence_lines(absent)


def failure_lines(estimates: list[Estimate]) -> list[str]:
    """For runtimes that were tried in passing: a line for those that cannot run, and one for each failure."""
    timed = {e.runtime for e in estimates if e.median_s}
    unable = dict.fromkeys(
        e.runtime for e in estimates if e.status in (Status.UNSUPPORTED, Status.UNAVAILABLE)
    )
    groups = {
        "Cannot run it": [runtime for runtime in unable if runtime not in timed],
        "Cannot take several callers": [runtime for runtime in unable if runtime in timed],
    }
    failed = {e.runtime: e for e in estimates if e.status != Status.OK and e.runtime not in unable}
    return [f"{what}: {', '.join(names)}." for what, names in groups.items() if names] + [
        f"{e.runtime}: {e.status}: {shorten(e.reason, 200)}" for e in failed.values()
    ]


def outputs(estimates: list[Estimate]) -> list[str]:
    """Whether those of the runtimes that ran are right. For an export, the answer says so itself."""
    if original.is_raced(estimates):
        return []
    worst_first: dict[str, Callable[[Estimate], object]] = {
        "are wrong": lambda e: e.status == Status.MISMATCH,
        "are disputed": lambda e: e.accuracy.disputed_by,
        "could not be checked": lambda e: e.is_unchecked,
    }
    ran = [e for e in estimates if e.status in (Status.OK, Status.MISMATCH)]
    groups = defaultdict(list)
    for runtime in dict.fromkeys(e.runtime for e in ran):
        own = [e for e in ran if e.runtime == runtime]
        sources = " and ".join(
            dict.fromkeys(
                str(e.accuracy.checked_against) for e in own if e.accuracy.checked_against != runtime
            )
        )
        faults = (words for words, holds in worst_first.items() if any(map(holds, own)))
        groups[next(faults, f"match those of {sources}" if sources else "are the expected ones")].append(
            runtime
        )
    return [f"The outputs of {in_a_sentence(names)} {words}." for words, names in groups.items()]


def in_full(estimates: list[Estimate]) -> list[str]:
    """For the terminal, beside an output that is meant to be shared: what that leaves out of each failure."""
    failed = [e for e in estimates if e.status != Status.UNSUPPORTED and e.in_full.reason != e.reason]
    return reasons([e.in_full for e in failed], is_brief=True)


def _roof_share(e: Estimate) -> float:
    return e.rates.roof_share or 0.0


def roof(estimates: list[Estimate]) -> list[str]:
    """Only where a runtime comes near it: the nearest, in the case with the most work."""
    near = [e for e in estimates if _roof_share(e) >= _NEAR_THE_ROOF and not e.flags]
    if not near:
        return []
    largest = max(near, key=lambda e: e.median_s * _roof_share(e) if e.median_s else 0)
    e = max((one for one in near if one.case == largest.case), key=_roof_share)
    if _roof_share(e) > _FAR_ABOVE_THE_ROOF:
        return []
    where = f" in {e.case}" if len({one.case for one in estimates}) > 1 else ""
    rate = f"the rate at which numpy {_ROOFS[str(e.rates.roof)]} here"
    return [f"{e.runtime} reaches {e.rates.roof_share:.0%} of {rate}{where}."]
