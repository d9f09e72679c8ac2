"""Draws the figures of a comparison, and of a history."""

import dataclasses
import functools
from collections.abc import Callable

from ...analysis.history import Series
from ...common.grouping import grouped
from ...common.text import file_name, listing
from ...results.metadata import MachineRecord, Metadata
from ..reports import history
from ..reports.changes import Changes, shown_as
from ..tables import layout, points
from ..tables.points import Point
from ..words import phrases, ratios
from . import style, timeline
from .pages import later, pages, with_hosts
from .style import Drawings, Sheet

_HISTORY_KEY = "bars are 95% intervals · a ring marks a lasting step · hollow points are noisy"


def _machines(all_metadata: list[Metadata]) -> dict[str, MachineRecord]:
    return {key: machine for metadata in all_metadata for key, machine in metadata.machines.items()}


def _of_changes(page: list[Point], comparison: Changes, scenario: str) -> str:
    shown = {(scenario, *point.key, point.runtime) for point in page}
    group = [
        change
        for change in comparison.changes
        if (change.scenario, change.case, change.machine, comparison.name_of(change)) in shown
    ]
    part = dataclasses.replace(comparison, changes=group, left_out=[])
    return " ".join(part.findings()).removesuffix(".") or part.headline()


def comparison_plots(comparison: Changes) -> Drawings:
    drawings: Drawings = {}
    records = {name: record for metadata in comparison.footers for name, record in metadata.scenarios.items()}
    machines = _machines(comparison.footers)
    cpus = dict.fromkeys(machine.cpu for machine in machines.values())
    for name, record in records.items():
        found = [
            dataclasses.replace(
                points.change_point(change, comparison.metric), runtime=comparison.name_of(change)
            )
            for change in comparison.changes
            if change.scenario == name
        ]
        ran = {point.runtime for point in found if point.value or point.before}
        if not ran:
            continue
        found = with_hosts([point for point in found if point.runtime in ran], machines)
        versions = phrases.versions(comparison.footers[-1], name)
        flags = dict.fromkeys(
            flag for change in comparison.changes for flag in change.flags + change.old_flags
        )
        sheet = Sheet(
            subject=f"{record.description or name}: {comparison.new} against {comparison.old}",
            finding=functools.partial(_of_changes, comparison=comparison, scenario=name),
            caption=[
                *([f"Flagged: {listing(flags)}"] if flags else []),
                *comparison.notes[:4],
                " · ".join([f"Threshold {comparison.threshold * 100:g}%", *cpus, *versions]),
            ],
            looks=style.looks([*record.runtimes, *ran]),
            value_name=f"new {comparison.metric}",
            ratio_name=f"change in {comparison.metric}",
            show_ratio=functools.partial(ratios.change_words, metric=comparison.metric),
            show=shown_as(comparison.metric),
            higher_is_better=False,
        )
        plan = layout.choose(found, record.plot)
        drawings |= pages([name, f"change-in-{comparison.metric}"], found, plan, sheet)
    return drawings


def _timelines(
    all_series: list[Series], names: list[str], sheet: Sheet, name_of: Callable[[Series], str]
) -> Drawings:
    drawings: Drawings = {}
    for scenario, lines in grouped(all_series, lambda series: series.scenario).items():
        cases, most = list(grouped(lines, lambda series: series.case).values()), timeline.MOST_PANELS
        title = " ".join(history.findings(lines, names, sheet.value_name)[:2]).removesuffix(".")
        titled = dataclasses.replace(sheet, title=title, subject=scenario)
        for number, at in enumerate(range(0, len(cases), most), 1):
            words = [scenario, "history", f"part{number}"] if len(cases) > most else [scenario, "history"]
            drawings[file_name(*words)] = later(timeline.draw, cases[at : at + most], names, titled, name_of)
    return drawings


def history_plots(all_series: list[Series], all_metadata: list[Metadata]) -> Drawings:
    machines = _machines(all_metadata)

    def name_of(series: Series) -> str:
        return f"{series.runtime} on {machines[series.machine].name}" if len(machines) > 1 else series.runtime

    caption = [
        f"The time of a call, run by run · {_HISTORY_KEY}",
        listing(dict.fromkeys(f"{machine.name}: {machine.cpu}" for machine in machines.values())),
    ]
    sheet = Sheet("", caption, style.looks(map(name_of, all_series)), value_name="run")
    return _timelines(all_series, list(map(history.run_name, all_metadata)), sheet, name_of)


def commit_plots(
    all_series: list[Series], names: list[str], anchor: str, all_metadata: list[Metadata]
) -> Drawings:
    cpus = listing(dict.fromkeys(machine.cpu for machine in _machines(all_metadata).values()))
    caption = [f"Each commit's time over that of {anchor}, in one race · {_HISTORY_KEY}", cpus]
    looks = style.looks(series.runtime for series in all_series)
    sheet = Sheet("", caption, looks, value_name="commit", show=lambda ratio: f"{ratio:.3g}×")
    return _timelines(all_series, names, sheet, lambda series: series.runtime)
