"""Writes the sentences that end a table of times: who is faster, by how much, and what to do next."""

import math
import statistics
from collections import Counter

from ...analysis.estimates import Estimate, is_sound
from ...analysis.headline import Headline, headlines
from ...analysis.leads import leads
from ...common import units
from ...common.enums import GateOutcome, RowFlag, Status
from ...common.text import count, in_all, joined
from ...results.metadata import Metadata
from ...results.process_run import NO_CHANGES
from ...stats.intervals import NOISY_ABOVE
from . import layers, original, phrases, ratios, serving
from .findings import APART, of_leads, with_its_extreme
from .gates import GateVerdict
from .ranking import ranking_in

_AHEAD = 1.05
_MOST_RIVALS = 3  # that each get a sentence, where their one case is in the table above
_FAILURES = {Status.MISMATCH: "gave a wrong output", Status.ERROR: "failed", Status.TIMEOUT: "timed out"}


def _cases_disagree(line: Headline) -> bool:
    """Tell whether a runtime's speedups differ so much between cases that their
    mean describes none of them.
    """
    most = max(row.speedup_low or 0 for row in line.cases)
    least = min(row.speedup_high or math.inf for row in line.cases)
    return most > APART * least or (most > _AHEAD and least < 1 / _AHEAD)


def _of_mean(line: Headline, baseline: str) -> str:
    (low, high), words = line.mean.bounds(), ratios.speedup_words(line.mean.value)
    relation = "as fast as" if words == "same" or ratios.is_close_to_one(low, high) else f"{words} than"
    if low and high and low <= 1 <= high and not ratios.is_close_to_one(low, high):
        relation = "not clearly faster or slower than"
    margin = ratios.margin(line.mean.value, low, high) or "no interval"
    over = f"geometric mean of {len(line.cases):,} cases" if len(line.cases) > 1 else ""
    return f"{line.runtime} is {relation} {baseline} ({joined(', ', over, margin)})"


def _condition(flag: RowFlag, runtime: str, is_subject: bool) -> str:
    subject = "it" if is_subject else runtime
    if flag == RowFlag.NARROWER_TYPE:
        return f", but {subject} computes in a narrower type"
    if flag == RowFlag.FLUSHES_DENORMALS:
        return f", and {subject} flushes denormals"
    return f", with {flag}" if is_subject else f", with {flag} for {runtime}"


def _largest_ulp(estimates: list[Estimate], runtime: str | None) -> float | None:
    return max(
        (
            row.accuracy.max_ulp
            for row in estimates
            if row.runtime == runtime and row.accuracy.max_ulp is not None
        ),
        default=None,
    )


def _of_headline(line: Headline, estimates: list[Estimate], names_cpu: bool) -> str:
    runtime, baseline = line.runtime, line.cases[0].baseline
    cases = {row.case for row in line.cases}
    rows = [row for row in estimates if row.runtime in (runtime, baseline) and row.case in cases]
    flags = {(row.runtime, flag): None for row in rows for flag in row.flags}
    if idle := next((name for name, flag in flags if flag.is_of_no_work), None):
        return f"{runtime} cannot be compared with {baseline}: the time of {idle} leaves out its work."
    if line.cases[0].overhead.mostly_call_overhead:
        net = phrases.without_call([case for case in line.cases if case.overhead.call_could_undo])
        return joined(
            " ",
            f"The ratio of {runtime} to {baseline} is mostly call overhead: one is called from C, and the "
            "other from Python.",
            f"Without that call, {runtime} is about {net}." if net else "",
            "Larger sizes would compare their work.",
        )
    conditions = "".join(_condition(flag, name, name == runtime) for name, flag in flags)
    error, baseline_error = _largest_ulp(rows, runtime), _largest_ulp(rows, baseline)
    if error is not None and baseline_error is not None and (error or baseline_error):
        conditions += f", with an error of {units.ulp(error)} against {units.ulp(baseline_error)}"
    if line.left_out:
        conditions += f", leaving out {count(line.left_out, 'case')} in a narrower type"
    if line.of_overhead:
        conditions += f", leaving out {count(line.of_overhead, 'case')} whose ratio is mostly call overhead"
    if line.cases[0].conditions.variant_changes == NO_CHANGES:
        conditions += f", but its model is no other: {NO_CHANGES}"
    other = f"{baseline} on {line.cpu}" if names_cpu else str(baseline)
    net = phrases.without_call(line.cases) if any(map(phrases.is_moved_by_call, line.cases)) else ""
    conditions += f". Without the call from Python, it is about {net}" if net else ""
    if _cases_disagree(line):
        return f"{with_its_extreme(runtime, other, list(map(phrases.case_speedup, line.cases)))}{conditions}."
    return f"{_of_mean(line, other)}{conditions}."


def _of_times_alone(estimates: list[Estimate]) -> list[str]:
    """Return each runtime's times in words, for a run that has no speedup to give."""
    timed = sorted((row for row in estimates if row.median_s), key=lambda row: row.median_s or 0)
    lines = []
    for runtime in dict.fromkeys(row.runtime for row in estimates if row.median_s):
        times = [units.seconds(row.median_s) for row in timed if row.runtime == runtime and row.median_s]
        flags = dict.fromkeys(flag for row in timed if row.runtime == runtime for flag in row.flags)
        taken = times[0] if times[0] == times[-1] else f"from {times[0]} to {times[-1]}"
        error = f", with an error of {units.ulp(ulp)}" if (ulp := _largest_ulp(timed, runtime)) else ""
        lines.append(f"{runtime} takes {taken} a call{''.join(f' ({flag})' for flag in flags)}{error}.")
    return lines or ["Nothing could be timed."]


def failures(estimates: list[Estimate], gates: list[GateVerdict]) -> list[str]:
    counts = Counter((row.runtime, row.status) for row in estimates if row.status in _FAILURES)
    lines = [
        f"{runtime} {_FAILURES[status]} in {count(number, 'case')}."
        for (runtime, status), number in counts.items()
    ]
    outside = Counter(
        row.runtime for row in estimates if row.accuracy.out_of_range and row.status == Status.OK
    )
    lines += [
        f"{runtime} leaves the function's range in {count(number, 'case')}."
        for runtime, number in outside.items()
    ]
    failed = sum(gate.verdict == GateOutcome.FAILED for gate in gates)
    return [*lines, f"{count(failed, 'gate')} failed."] if failed else lines


def findings(estimates: list[Estimate], gates: list[GateVerdict], metadata: Metadata) -> list[str]:
    """Return the sentences that answer a run of one scenario. The first can stand alone."""
    if not metadata.partial and (ranking := ranking_in(estimates, metadata)):
        return ranking.answer()
    if original.is_raced(estimates) and (found := original.findings(estimates)):
        return found + failures([row for row in estimates if row.status != Status.MISMATCH], gates)
    if found := layers.gains(estimates):
        return found + failures(estimates, gates)
    all_leads = leads(estimates, metadata)
    ahead = {
        name
        for lead in all_leads
        if lead.margin or lead.leaders[1:]
        for name in (*lead.leaders, lead.runner_up)
    }
    lines = sorted(headlines(estimates, metadata), key=lambda line: line.runtime not in ahead)
    names_cpu = len({line.cpu for line in lines}) > 1
    found = [_of_headline(line, estimates, names_cpu) for line in lines]
    is_in_the_table = len(lines) > _MOST_RIVALS and len({row.case for row in estimates}) == 1
    # With one rival ahead, its own sentence says who leads.
    has_more_to_say = len(ahead - {None, estimates[0].baseline}) > 1 or is_in_the_table
    if has_more_to_say and not names_cpu and (lead := of_leads(all_leads)):
        found = [f"{lead}.", *([] if is_in_the_table else found)]
    if not found and not serving.most_calls(estimates):
        found = _of_times_alone(estimates)
    return (
        found + serving.most_calls(estimates) + serving.mixed_shapes(estimates) + failures(estimates, gates)
    )


def title(estimates: list[Estimate], metadata: Metadata) -> str:
    """Sum up some cases of one scenario in one short finding, such as a person could say aloud."""
    if any(
        row.layered_model and row.resampled_speedup for row in estimates
    ):  # a measurement beats an estimate
        estimates = [row for row in estimates if row.layered_model]
    elif of_layers := layers.title(estimates):
        return of_layers
    all_leads, lines = (
        [lead for lead in leads(estimates, metadata) if lead.margin or lead.leaders[1:]],
        headlines(estimates, metadata),
    )
    if not all_leads or ranking_in(estimates, metadata) or len({line.cpu for line in lines}) > 1:
        return findings(estimates, [], metadata)[0].removesuffix(".")
    decided = [lead for lead in all_leads if lead.margin and not lead.mostly_call_overhead]
    if not decided:
        return "No runtime is clearly the fastest"
    leader, wins = Counter(lead.leaders[0] for lead in decided).most_common(1)[0]
    rivals = {row.runtime for row in estimates if is_sound(row)} - {leader}
    margins = [lead.margin.value for lead in decided if lead.margin and lead.leaders[0] == leader]
    rival = rivals.pop() if len(rivals) == 1 else None
    if wins < len(all_leads):
        return (
            f"{leader} is {f'faster than {rival}' if rival else 'the fastest'} in {wins} of "
            f"{len(all_leads)} cases"
        )
    if max(margins) > APART * min(margins):
        return f"{leader} is {f'faster than {rival}' if rival else 'the fastest'} {in_all(wins)}"
    factor = ratios.factor(statistics.geometric_mean(margins))
    return f"{leader} is {factor} faster than {rival}" if rival else f"{leader} is the fastest, by {factor}"


def _is_open(line: Headline) -> bool:
    low, high = line.mean.ends()
    return high > NOISY_ABOVE * line.mean.value or (
        low <= 1 <= high and not ratios.is_close_to_one(low, high)
    )


def _can_be_cut(row: Estimate, estimates: list[Estimate], metadata: Metadata) -> bool:
    """Tell whether a row is of a user's whole ONNX model, which every runtime
    of its scenario ran as it is.
    """
    table = metadata.scenarios[row.scenario].model_table
    is_a_graph = "text" in table or not str(table.get("file", ".ort")).lower().endswith(".ort")
    has_variants = any(
        other.measurement.head.work.variant for other in estimates if other.scenario == row.scenario
    )
    return is_a_graph and not has_variants and not row.measurement.head.is_native


def next_step(estimates: list[Estimate], metadata: Metadata, is_whole: bool) -> str:
    """Return the most useful next step after a run. `is_whole` says that every row has been shown."""
    statuses = {row.status for row in estimates}
    is_capped = any(record.settings.is_capped for record in metadata.scenarios.values())
    if metadata.missing_shards:
        return "Next: join the shards with 'benchbench merge'."
    if metadata.partial:
        return "Next: finish the run with --resume."
    wrong = [row for row in estimates if row.status == Status.MISMATCH]
    if any(row.layer.layer_count and row.measurement.head.is_native for row in wrong):
        return (
            "Next: mend the kernel, or keep it to its own layers with op=NAME in its spec, or with --select."
        )
    if any(_can_be_cut(row, estimates, metadata) for row in wrong):
        return "Next: 'benchbench check --layers' finds the node that goes wrong."
    if wrong:
        return "Next: 'benchbench check -o DIR' saves the outputs to look at."
    if statuses & {Status.ERROR, Status.TIMEOUT} or Status.OK not in statuses:
        return "Next: mend the cause above, and run again."
    if any(flag.is_of_no_work for row in estimates for flag in row.flags):
        return "Next: have each call compute its outputs afresh."
    if guessed := next((row.conditions.guessed for row in estimates if row.conditions.guessed), None):
        return f"Next: give real values for {', '.join(guessed[:3])} with --input."
    if any(map(_is_open, headlines(estimates, metadata))):
        return (
            f"Next: run again {'without -r and -t' if is_capped else 'with a larger --budget'} to narrow it."
        )
    if not is_whole:
        return "Next: 'benchbench show --all' has every row with its interval."
    if len({row.runtime for row in estimates if row.median_s}) == 1:
        return "Next: race another --runtime, or change this one and run --against last."
    return "Next: 'benchbench report' writes a page to share."
