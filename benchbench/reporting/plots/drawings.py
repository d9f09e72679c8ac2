"""The figures of results, of a comparison and of a history, by the names that their files take."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import ParamSpec

import matplotlib
from matplotlib.figure import Figure

from ...analysis.estimates import Estimate
from ...analysis.history import Series
from ...common.axes import case_name
from ...common.text import file_name, listing
from ...results.metadata import MachineRecord, Metadata, ScenarioRecord
from .. import history, notes, phrases, profiles, ratios
from ..changes import Changes, shown_as
from ..grids import grouped
from ..summary import by_scenario
from . import captions, code, dots, heatmap, layout, lines, operators, points, serving, style, timeline
from .layout import Kind, Layout
from .points import Point
from .style import Drawings, Sheet

P = ParamSpec("P")

_MOST_FIGURES = 12  # of one kind, where each case gets its own
_HISTORY_KEY = "bars are 95% intervals · a ring marks a lasting step · hollow points are noisy"


def _later(draw: Callable[P, Figure], *arguments: P.args, **keywords: P.kwargs) -> Callable[[], Figure]:
    def drawing() -> Figure:
        with matplotlib.rc_context(style.RC):
            return draw(*arguments, **keywords)

    return drawing


def _machines(all_metadata: list[Metadata]) -> dict[str, MachineRecord]:
    return {key: machine for metadata in all_metadata for key, machine in metadata.machines.items()}


def _with_hosts(found: list[Point], machines: dict[str, MachineRecord]) -> list[Point]:
    """Where a case was measured on several machines, the machine becomes an axis."""
    if len({(case_name(p.axes), p.runtime) for p in found}) == len(found):
        return found
    return [dataclasses.replace(p, axes=p.axes | {"machine": machines[p.machine].name}) for p in found]


def _pages(stem: list[str], found: list[Point], plan: Layout, sheet: Sheet) -> Drawings:
    drawings: Drawings = {}
    shared = heatmap.colour_scales(found, sheet)
    for words, page in layout.pages(found, plan):
        if plan.kind in (Kind.DOTS, Kind.RANKING):
            captioned = captions.for_page(sheet, page, plan)
            if plan.kind == Kind.RANKING and len(page) < len(found):
                shown, cases = (len({case_name(point.axes) for point in own}) for own in (page, found))
                captioned = dataclasses.replace(
                    captioned, title=f"{captioned.title} · the {shown} of {cases} cases that stand out"
                )
            drawings[file_name(*stem, *words)] = _later(dots.draw, page, captioned)
        elif plan.kind == Kind.LINES:
            captioned = captions.for_page(sheet, page, plan)
            drawings[file_name(*stem, *words)] = _later(lines.draw, page, plan, captioned)
        else:
            for runtime in dict.fromkeys(point.runtime for point in page):
                own = [point for point in page if point.runtime == runtime]
                captioned = captions.for_page(sheet, own, plan, runtime)
                drawings[file_name(*stem, runtime, *words)] = _later(
                    heatmap.draw, own, plan, captioned, shared
                )
    return drawings


def _sheet_of_results(name: str, estimates: list[Estimate], timed: set[str], metadata: Metadata) -> Sheet:
    record, baseline = metadata.scenarios[name], estimates[0].baseline
    title = record.description or name
    if len({metadata.machines[e.machine].cpu for e in estimates}) > 1:
        title += " (mixes CPU models)"
    caption = [
        *notes.on_the_file(metadata),
        *notes.taken_cpus(estimates),
        phrases.setting(estimates, metadata),
    ]
    if absent := dict.fromkeys(f"{e.runtime} ({e.status})" for e in estimates if e.runtime not in timed):
        caption.insert(0, f"Not timed: {listing(absent)}")
    if flags := dict.fromkeys(f"{e.runtime} ({flag})" for e in estimates for flag in e.flags):
        caption.insert(0, f"Flagged: {listing(flags)}")
    if guessed := dict.fromkeys(name for e in estimates for name in e.guessed):
        caption.insert(0, f"Guessed inputs, which decide the work: {listing(guessed)}")
    if disputed := dict.fromkeys(e.runtime for e in estimates if e.disputed_by):
        caption.insert(0, f"Disputed outputs: {listing(disputed)}")
    looks = style.looks(record.runtimes)
    ratio = (
        f"calls finished, against {baseline}" if any(e.callers for e in estimates) else f"against {baseline}"
    )
    return Sheet(title, caption, looks, "median time per call", ratio, baseline=baseline)


def _work(e: Estimate) -> str:
    return case_name({axis: value for axis, value in e.axes.items() if axis not in ("threads", "callers")})


def _of_serving(
    name: str, estimates: list[Estimate], dropped: list[Estimate], record: ScenarioRecord, sheet: Sheet
) -> Drawings:
    """A figure for each piece of work, with the bound of `tune` or of a gate."""
    bounds = [record.settings.get("max_p95_s"), *(one.limit for one in record.gates if one.kind == "max_p95")]
    bound_s, drawings = next(filter(None, bounds), None), Drawings()
    served = grouped([e for e in estimates if e.callers and e.median_s], _work)
    looks = style.looks([*record.runtimes, *(e.runtime for e in dropped if e.median_s)])
    for work, own in list(served.items())[:_MOST_FIGURES]:
        title = sheet.title if work == case_name({}) else f"{sheet.title} · {work}"
        words = [name, "serving", work] if len(served) > 1 else [name, "serving"]
        drawings[file_name(*words)] = _later(
            serving.draw, own, dropped, bound_s, dataclasses.replace(sheet, title=title, looks=looks)
        )
    return drawings


def results_plots(
    estimates: list[Estimate], metadata: Metadata, dropped: Sequence[Estimate] = ()
) -> Drawings:
    drawings: Drawings = {}
    for name, own in by_scenario(estimates).items():
        record, timed = metadata.scenarios[name], {e.runtime for e in own if e.median_s}
        if not timed:
            continue
        drawn = [e for e in own if e.runtime in timed or e.is_baseline]
        found = _with_hosts(points.estimate_points(drawn), metadata.machines)
        sheet, plan = _sheet_of_results(name, own, timed, metadata), layout.choose(found, record.plot)
        drawings |= _of_serving(name, own, list(dropped), record, sheet)
        if record.is_of_tune:  # its cases fill no grid
            continue
        drawings |= _pages([name, str(plan.kind)], found, plan, sheet)
        profiled = grouped([e for e in own if e.profile and e.median_s], lambda e: e.case)
        for case, sides in list(profiled.items())[:_MOST_FIGURES]:
            words = [name, "profile", case] if len(profiled) > 1 else [name, "profile"]
            drawings[file_name(*words)] = _later(operators.draw, sides, sheet)
        whys = [(one.case, why) for one in profiles.case_profiles(own) for why in one.whys]
        for case, why in whys[:_MOST_FIGURES]:
            words = [name, "code", case, why.sides[-1].name] if len(whys) > 1 else [name, "code"]
            drawings[file_name(*words)] = _later(code.draw, why, case, sheet)
        if len(record.axes.get("threads", ())) > 1:
            ratio_name = f"against itself at threads={min(record.axes['threads'])}"
            sheet = dataclasses.replace(sheet, ratio_name=ratio_name, baseline=None)
            plan = Layout(Kind.LINES, x="threads", rows="case")
            drawings |= _pages([name, "scaling"], points.scaling(found), plan, sheet)
    return drawings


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
        found = _with_hosts([point for point in found if point.runtime in ran], machines)
        versions = phrases.versions(comparison.footers[-1], name)
        flags = dict.fromkeys(flag for one in comparison.changes for flag in one.flags + one.old_flags)
        subject = record.description or name
        sheet = Sheet(
            title=f"{subject}: {comparison.new} against {comparison.old}",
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
        drawings |= _pages([name, f"change-in-{comparison.metric}"], found, plan, sheet)
    return drawings


def _timelines(
    all_series: list[Series], names: list[str], sheet: Sheet, name_of: Callable[[Series], str]
) -> Drawings:
    drawings: Drawings = {}
    for scenario, own in grouped(all_series, lambda series: series.scenario).items():
        cases, most = list(grouped(own, lambda series: series.case).values()), timeline.MOST_PANELS
        titled = dataclasses.replace(
            sheet, title=f"{scenario}: {history.findings(own, names, sheet.value_name)[0]}"
        )
        for number, at in enumerate(range(0, len(cases), most), 1):
            words = [scenario, "history", f"part{number}"] if len(cases) > most else [scenario, "history"]
            drawings[file_name(*words)] = _later(timeline.draw, cases[at : at + most], names, titled, name_of)
    return drawings


def history_plots(all_series: list[Series], all_metadata: list[Metadata]) -> Drawings:
    machines = _machines(all_metadata)

    def name_of(series: Series) -> str:
        return f"{series.runtime} on {machines[series.machine].name}" if len(machines) > 1 else series.runtime

    caption = [
        f"The time of a call, run by run · {_HISTORY_KEY}",
        listing(dict.fromkeys(f"{one.name}: {one.cpu}" for one in machines.values())),
    ]
    sheet = Sheet("", caption, style.looks(map(name_of, all_series)), value_name="run")
    return _timelines(all_series, list(map(history.run_name, all_metadata)), sheet, name_of)


def commit_plots(
    all_series: list[Series], names: list[str], anchor: str, all_metadata: list[Metadata]
) -> Drawings:
    cpus = listing(dict.fromkeys(one.cpu for one in _machines(all_metadata).values()))
    caption = [f"Each commit's time over that of {anchor}, in one race · {_HISTORY_KEY}", cpus]
    looks = style.looks(series.runtime for series in all_series)
    sheet = Sheet("", caption, looks, value_name="commit", show=lambda ratio: f"{ratio:.3g}×")
    return _timelines(all_series, names, sheet, lambda series: series.runtime)
