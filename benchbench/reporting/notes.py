"""The lines under a table of times: what was not timed and why, and what else bears on the figures."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable

from ..analysis import noise
from ..analysis.estimates import Estimate
from ..analysis.measurements import calls_needed
from ..common import units
from ..common.enums import RowFlag, Status
from ..common.text import count, in_a_sentence, sentence, shorten
from ..results.metadata import Metadata
from . import original

_MOST_REASONS = 3  # for one runtime and status
_SHORTEST_ADVICE = 40  # characters
_NEAR_THE_ROOF = 0.7
_FAR_ABOVE_THE_ROOF = 1.5  # the roof is then no limit for that work, and says nothing
_ROOFS = {"copy": "copies memory", "matmul": "multiplies matrices"}
_NOT_INSTALLED = " is not installed. "


def _absent(estimates: list[Estimate]) -> dict[str, str]:
    """The runtimes that are not there at all, each with why."""
    present = {e.runtime for e in estimates if e.status != Status.UNAVAILABLE}
    return {e.runtime: e.reason for e in estimates if e.runtime not in present}


def with_rows(estimates: list[Estimate]) -> list[Estimate]:
    """A runtime that is not there at all gets one line, and no row for each case."""
    present = {(e.scenario, e.runtime) for e in estimates if e.status != Status.UNAVAILABLE}
    return [e for e in estimates if (e.scenario, e.runtime) in present]


def absence_lines(reasons: dict[str, str]) -> list[str]:
    """A line for each reason, given that of each runtime."""
    groups = defaultdict(list)
    for runtime, reason in reasons.items():
        groups[reason].append(runtime)
    return [
        f"{runtimes[0]}{_NOT_INSTALLED}{reason.partition(_NOT_INSTALLED)[2]}"
        if _NOT_INSTALLED in reason
        else f"{', '.join(runtimes)}: unavailable: {sentence(reason)}"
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


def missing_percentile(estimates: list[Estimate]) -> list[str]:
    """For a run with --latency in which some case has no p95."""
    short = [e for e in estimates if e.median_s and e.measurement.is_latency and e.p95_s is None]
    if not short:
        return []
    needed, fewest = calls_needed("p95"), min(short, key=lambda e: e.samples)
    budget_s = units.rounded_up(1.2 * fewest.measurement.spent_s * math.ceil(needed / fewest.samples))
    return [
        f"p95 needs {needed} calls, and {fewest.runtime} lacks {needed - fewest.samples} in {fewest.case}. "
        f"Give -r {needed}, or about --budget {budget_s:g}."
    ]


def variants(estimates: list[Estimate]) -> list[str]:
    """Say what each runtime's own model file differs in from the scenario's."""
    changes = {row.runtime: row for row in estimates if row.variant_changes}
    return [
        f"{runtime} runs {row.measurement.head.work.variant}: {row.variant_changes}."
        for runtime, row in changes.items()
    ]


def remarks(estimates: list[Estimate]) -> list[str]:
    """Give what a built-in runtime has said about its own work, such as the trees that it used."""
    said = {
        row.runtime: row.measurement.head.setup.settings.get("remark") for row in estimates if row.median_s
    }
    return [f"{runtime}: {remark}." for runtime, remark in said.items() if remark]


def untimed(estimates: list[Estimate]) -> list[str]:
    """Name the parts of a model that a runtime does not have, and that benchbench does for it untimed."""
    parts = {
        row.runtime: row.measurement.head.setup.settings.get("untimed") for row in estimates if row.median_s
    }
    return [f"{runtime}: its time leaves out {part}." for runtime, part in parts.items() if part]


def denormals(estimates: list[Estimate]) -> list[str]:
    holding = [e for e in estimates if e.median_s and e.measurement.head.work.denormals_in]
    if not holding:
        return []
    flushing = dict.fromkeys(e.runtime for e in holding if RowFlag.FLUSHES_DENORMALS in e.flags)
    who = (
        f"They are flushed to zero by {' and '.join(flushing)}."
        if flushing
        else "No runtime here was seen to flush them to zero, as onnxruntime,denormals=off does."
    )
    where = max((str(e.measurement.head.work.denormals_in) for e in holding), key=len)
    return [f"The {where} hold denormal numbers, on which many CPUs are far slower. {who}"]


def idle_options(estimates: list[Estimate]) -> list[str]:
    """Those that had an effect in none of a runtime's cases."""
    idle: dict[str, set[object]] = defaultdict(set)
    for e in estimates:
        if e.median_s:
            idle[e.runtime].add(e.measurement.head.setup.settings.get("no_effect"))
    return [f"{runtime}: {why.pop()}." for runtime, why in idle.items() if None not in why]


def prebuilt(estimates: list[Estimate]) -> list[str]:
    settings = {row.runtime: row.measurement.head.setup.settings for row in estimates if row.median_s}
    runtimes = [
        runtime for runtime, used in settings.items() if used.get("prebuilt") or used.get("io_binding")
    ]
    words = "prebuilt: inputs and outputs are set up once, outside the timed call, for"
    return [f"{words} {in_a_sentence(runtimes)}."] if runtimes else []


def outputs(estimates: list[Estimate]) -> list[str]:
    """Whether those of the runtimes that ran are right. For an export, the answer says so itself."""
    if original.is_raced(estimates):
        return []
    worst_first: dict[str, Callable[[Estimate], object]] = {
        "are wrong": lambda e: e.status == Status.MISMATCH,
        "are disputed": lambda e: e.disputed_by,
        "could not be checked": lambda e: e.is_unchecked,
    }
    ran = [e for e in estimates if e.status in (Status.OK, Status.MISMATCH)]
    groups = defaultdict(list)
    for runtime in dict.fromkeys(e.runtime for e in ran):
        own = [e for e in ran if e.runtime == runtime]
        sources = " and ".join(
            dict.fromkeys(str(e.checked_against) for e in own if e.checked_against != runtime)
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
    return e.roof_share or 0.0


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
    rate = f"the rate at which numpy {_ROOFS[str(e.roof)]} here"
    return [f"{e.runtime} reaches {e.roof_share:.0%} of {rate}{where}."]


def on_the_file(metadata: Metadata) -> list[str]:
    lines = []
    if metadata.partial:
        lines.append("These results are partial: the sweep is not complete.")
    if metadata.missing_shards:
        lines.append(f"They hold shard {', '.join(map(str, metadata.shards))} of {metadata.shard_count}.")
    for machine in metadata.machines.values():
        if machine.throttled_s > 0.01:
            lines.append(
                f"A CPU quota throttled the run for {units.seconds(machine.throttled_s)}, "
                "so times may be too high. Use fewer threads, or raise the quota."
            )
    return lines


def taken_cpus(estimates: list[Estimate]) -> list[str]:
    """One sentence, if other programs took the workers' CPUs."""
    shares = [share for e in estimates if (share := noise.taken_share(e.measurement))]
    if not shares:
        return []
    return [
        f"Other programs took the CPUs for about {statistics.median(shares):.0%} of the time, in "
        f"{count(len(shares), 'row')}, whose times may be too high. "
        "Close them, or choose idle CPUs with --cpus."
    ]


def provider_nodes(estimates: list[Estimate]) -> list[str]:
    """A provider leaves the nodes that it lacks to onnxruntime's own kernels."""
    found = {
        e.runtime: nodes
        for e in estimates
        if isinstance(nodes := e.measurement.head.setup.settings.get("provider_nodes"), list)
    }
    return [
        f"{runtime}: its provider ran {own:,} of {count(total, 'node')}."
        for runtime, (own, total) in found.items()
    ]
