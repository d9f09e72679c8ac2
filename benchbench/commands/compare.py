"""`compare`: two results files, or two runtimes of one."""

import dataclasses
import os
import shlex
from typing import TYPE_CHECKING

from ..analysis import caveats, comparison
from ..analysis.comparison import Compared, Criteria
from ..analysis.evidence import Races
from ..analysis.verdicts import Change
from ..common.axes import label, matches
from ..common.conclusion import Conclusion
from ..common.enums import Method, Metric, Status, Verdict
from ..common.errors import BenchbenchError, suggest
from ..common.text import without_paths
from ..options.commands import CompareOptions, Progress
from ..options.declaration import takes
from ..options.selection import parse_selection
from ..options.values import listed
from ..reporting.reports import changes
from ..reporting.reports.changes import RaceCommand
from ..reporting.words import differences
from ..results.invocation import Invocation
from .comparison import Comparison
from .load import load
from .results import Results

if TYPE_CHECKING:
    from ..racing.revisions import Against


def require_runtime(flag: str, label: str, results: Results) -> None:
    labels = [label for scenario in results.footer.scenarios.values() for label in scenario.runtimes]
    if label not in labels:
        raise BenchbenchError(f"{flag}: {results.path} has no runtime '{label}'. {suggest(label, labels)}")


def _check_names(options: CompareOptions, criteria: Criteria, sides: list[Results]) -> None:
    axes = [axis for side in sides for scenario in side.footer.scenarios.values() for axis in scenario.axes]
    if unknown := [axis for axis in criteria.select if axis not in axes]:
        raise BenchbenchError(
            f"--select: {sides[-1].path} has no axis '{unknown[0]}'. {suggest(unknown[0], axes)}"
        )
    held = [process_run.axes for side in sides for process_run in side.recording.process_runs]
    for axis, values in criteria.select.items():
        for value in values:
            if not any(matches(axes, {axis: [value]}) for axes in held):
                known = dict.fromkeys(label(axes[axis]) for axes in held if axis in axes)
                raise BenchbenchError(
                    f"--select: no case has {axis}={label(value)}. {suggest(label(value), known)}"
                )
    names = {"--old": options.old, "--new": options.new, "--relative-to": options.relative_to}
    for side in sides:
        for flag, given in names.items():
            for name in listed(given):
                require_runtime(flag, name, side)
    for old, new in options.pairs:
        if old == new:
            raise BenchbenchError(f"--old and --new are both '{old}'. Name two runtimes.")


def _name(side: Results, other: Results) -> str:
    """Name one side of a comparison by its tag, or by as little of its path as tells it from the other."""
    if side.footer.tag:
        return side.footer.tag
    if side.path.name == other.path.name:
        return os.path.join(side.path.parent.name, side.path.name)
    return side.path.name


def _race_command(found: Compared, sides: list[Results], criteria: Criteria) -> RaceCommand:
    """Return the command that races the two builds if it still can, or else
    repeats the later run for longer.
    """
    undecided = {change.runtime for change in found.changes if change.is_a_large_doubt}
    undecided |= {sweep.runtime for sweep in found.sweeps if sweep.lacks_evidence}
    can_race = any(
        row.new.label in undecided and row.lacks_a_race and not row.why_not_raced for row in found.timed_twice
    )
    old, new = sides[0], sides[-1]
    threshold = [] if criteria.yields_to_scenario else ["--threshold", f"{100 * criteria.threshold:g}%"]
    if can_race:
        metric = [] if criteria.metric == Metric.TIME else ["--metric", criteria.metric]
        paths = map(os.fspath, (old.path, new.path))
        command = shlex.join(["benchbench", "compare", *paths, "--rerun", *metric, *threshold])
        return RaceCommand(command, without_paths(command))
    against = ["--against", os.fspath(old.path), *threshold] if len(sides) > 1 else []
    before, after = (Invocation.recorded(side.footer) for side in (old, new))
    changed = dict(after.variables.items() - before.variables.items())
    private, shared = (
        invocation.with_budget(4).spelled(against, changed)
        for invocation in (Invocation.recalled(new.footer), after)
    )
    return RaceCommand(private, without_paths(shared))


def _advice_on_a_slowdown(found: Compared, sides: list[Results], is_of_a_run: bool) -> str:
    """Suggest the command that can find the cause of a slowdown."""
    records = sides[-1].footer.scenarios.values()
    slower = {change.method for change in found.changes if change.verdict == Verdict.SLOWER}
    if Method.PAIRED not in slower or any(record.settings.profile for record in records):
        return ""
    if is_of_a_run:
        return f"Next: to see why, run with --profile --against {shlex.quote(os.fspath(sides[0].path))}"
    if len(sides) > 1:
        return ""
    if all("op" in record.model_table for record in records):
        return "Next: run both with --profile, to see which code got slower."
    return "Next: 'benchbench explain' with both runtimes finds the nodes that cause it."


def _described(
    whole: Compared, sides: list[Results], old: str, new: str, criteria: Criteria, is_of_a_run: bool = False
) -> Comparison:
    if not whole.cases_in_common:
        held = " and ".join(f"{side.path} ({', '.join(side.footer.scenarios)})" for side in sides)
        advice = "Compare runs of one scenario, with the same axes."
        if criteria.select:
            advice = "Select less narrowly."
        raise BenchbenchError(f"nothing to compare: no case in common in {held}. {advice}")
    found = whole.of_changed_builds() if is_of_a_run else whole
    all_metadata, partial = [side.footer for side in sides], [side for side in sides if side.partial]
    lines = differences.notes(found, criteria.metric)
    lines += map(
        str, caveats.TakenCpus.find([row for side in sides for row in side.estimates], all_metadata[-1])
    )
    return Comparison(
        whole.changes,
        lines,
        min((change.threshold for change in whole.changes), default=criteria.threshold),
        criteria.metric,
        old,
        new,
        all_metadata,
        sweeps=found.sweeps,
        basis=changes.basis(found.changes, all_metadata, criteria),
        circumstances=Conclusion("", undecided=[f"{side.path.name} is partial" for side in partial]),
        race_command=_race_command(found, sides, criteria),
        after_a_slowdown=_advice_on_a_slowdown(found, sides, is_of_a_run),
        is_of_a_run=is_of_a_run,
        same_builds=whole.same_builds,
        left_out=[label for label in whole.same_builds if label not in found.same_builds],
    )


def comparison_of_runs(
    olds: list[Results],
    new: Results,
    criteria: Criteria,
    reruns: Races | None = None,
    is_of_a_run: bool = False,
) -> Comparison:
    """Compare a run with earlier ones. Each row is set against the first of `olds` that has a time for it."""
    found = comparison.compare_runs([old.recording for old in olds], new.recording, criteria, reruns)
    old_name = _name(olds[0], new) if len(olds) == 1 else f"each case's last time, from {len(olds)} files"
    return _described(found, [*olds, new], old_name, _name(new, olds[0]), criteria, is_of_a_run)


def comparison_with_commit(results: Results, against: "Against", criteria: Criteria) -> Comparison:
    """Compare the working tree with a commit that was raced beside it.

    A row whose two builds are equal is `same`.
    """
    found = comparison.compare_runtimes(results.recording, against.pairs, criteria)
    builds = {
        (row.head.scenario, row.head.case, row.head.runtime): row.head.setup.build for row in found.timed
    }

    ran = {(row.scenario, row.runtime) for row in results.estimates if row.status != Status.UNAVAILABLE}

    def as_a_change_over_time(change: Change) -> Change:
        why_not = against.uncompared.get((change.scenario, change.runtime))
        if change.verdict == Verdict.ADDED and why_not:
            change = dataclasses.replace(change, verdict=Verdict.NOT_COMPARED, reason=why_not)
        elif change.was_not_run and (change.scenario, change.runtime) not in ran:
            change = dataclasses.replace(change, verdict=Verdict.NOT_COMPARED)
        old, new = (
            builds.get((change.scenario, change.case, str(side)))
            for side in (change.old_runtime, change.runtime)
        )
        if change.verdict == Verdict.INCONCLUSIVE and old and old == new:
            change = dataclasses.replace(change, verdict=Verdict.SAME, reason="", budget_s=None)
        return dataclasses.replace(change, old_runtime=None)

    found = dataclasses.replace(
        found,
        changes=list(map(as_a_change_over_time, found.changes)),
        sweeps=[dataclasses.replace(sweep, old_runtime=None) for sweep in found.sweeps],
    )
    described = _described(found, [results], against.name, "the working tree", criteria)
    return dataclasses.replace(
        described,
        notes=against.notes + described.notes,
        after_a_slowdown=described.after_a_slowdown and "Next: to see why, add --profile.",
    )


def _rerun(old: Results, new: Results, criteria: Criteria, progress: Progress | None) -> Races:
    from ..racing import rerun

    return rerun.race_builds(
        comparison.comparable(old.recording, new.recording, criteria), criteria, progress
    )


@takes(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Compare two results files, or with `old` and `new`, two runtimes of one.

    With `only_new`, what the second file did not measure is left out, and not called removed.
    """
    criteria = Criteria.from_option(
        options.threshold,
        metric=Metric(options.metric),
        relative_to=options.relative_to,
        select=parse_selection(options.select),
        only_new=options.only_new,
    )
    sides = [load(side) for side in (options.results, options.other) if side is not None]
    _check_names(options, criteria, sides)
    if options.pairs:
        found = comparison.compare_runtimes(sides[0].recording, options.pairs, criteria)
        olds, news = (" and ".join(dict.fromkeys(labels)) for labels in zip(*options.pairs, strict=True))
        return _described(found, sides, olds, news, criteria)
    old, new = sides
    return comparison_of_runs(
        [old], new, criteria, _rerun(old, new, criteria, options.progress) if options.rerun else None
    )
