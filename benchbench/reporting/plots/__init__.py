"""Figures. Each function gives them by name, ready to be drawn one at a time."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import matplotlib
from matplotlib.figure import Figure

from ... import units
from ...axes import case_name, label
from ...results.records import Footer
from ...stats.estimates import Estimate
from ...stats.history import Moment
from ...text import file_name, listing
from .. import phrases
from ..summary import by_scenario
from . import dots, heatmap, layout, lines, points, style, timeline
from .layout import Layout
from .points import Point
from .style import Sheet

if TYPE_CHECKING:
    from ...api.comparison import Comparison

Drawings = dict[str, Callable[[], Figure]]

_KEY = {
    "~": "~ the interval includes 1",
    "?": "? inconclusive",
    "*": "* met no quiet moment, is uneven, or never settles",
    "†": "† the output is wrong",
}


def _styled(draw: Callable[..., Figure], *arguments: Any) -> Figure:
    with matplotlib.rc_context(style.RC):
        return draw(*arguments)


def _with_hosts(found: list[Point], names: dict[str, str]) -> list[Point]:
    """Where a case was measured on several machines, the machine becomes an axis."""
    if len({(case_name(p.axes), p.runtime) for p in found}) == len(found):
        return found
    return [dataclasses.replace(p, axes=p.axes | {"machine": names[p.machine]}) for p in found]


def _caption(sheet: Sheet, page: list[Point], plan: Layout, runtime: str | None) -> Sheet:
    """The title names what is the same throughout the page, and the footer explains its marks."""
    drawn = (plan.x, plan.y, plan.rows)
    fixed = {
        k: v
        for k, v in page[0].axes.items()
        if k not in drawn and all(label(p.axes.get(k)) == label(v) for p in page)
    }
    title = " · ".join(
        filter(None, (sheet.title, runtime, ", ".join(f"{k}={label(v)}" for k, v in fixed.items())))
    )
    marks = "".join(point.text + point.mark * (plan.kind != "lines") for point in page)
    key = ["Bars are 95% intervals"] * (plan.kind != "heatmap") + [
        text for mark, text in _KEY.items() if mark in marks
    ]
    if plan.kind == "lines" and any("*" in point.mark for point in page):
        key.append("a hollow time met no quiet moment, is uneven, or never settles")
    if plan.kind != "heatmap" and any(point.before for point in page):
        key.append("old values are dotted" if plan.kind == "lines" else "a stroke marks the old value")
    if plan.kind == "lines" and (gaps := dict.fromkeys(f"{p.runtime} {p.why}" for p in page if not p.value)):
        key.append(f"gaps: {listing(gaps)}")
    return dataclasses.replace(sheet, title=title, footer=[" · ".join(key)] * bool(key) + sheet.footer)


def _drawings(stem: list[str], found: list[Point], plan: Layout, sheet: Sheet) -> Drawings:
    drawings: Drawings = {}
    shared = heatmap.scales(found, sheet) if plan.kind == "heatmap" else None
    for words, page in layout.pages(found, plan):
        if shared:
            for runtime in dict.fromkeys(point.runtime for point in page):
                own = [point for point in page if point.runtime == runtime]
                captioned = _caption(sheet, own, plan, runtime)
                drawings[file_name(*stem, runtime, *words)] = functools.partial(
                    _styled, heatmap.draw, own, plan, captioned, shared
                )
        else:
            arguments = (dots.draw, page) if plan.kind == "dots" else (lines.draw, page, plan)
            drawings[file_name(*stem, *words)] = functools.partial(
                _styled, *arguments, _caption(sheet, page, plan, None)
            )
    return drawings


def of_results(estimates: list[Estimate], footer: Footer) -> Drawings:
    drawings: Drawings = {}
    hosts = {key: machine.name for key, machine in footer.machines.items()}
    for name, own in by_scenario(estimates).items():
        record, timed = footer.scenarios[name], {e.runtime for e in own if e.median_s}
        if not timed:
            continue
        found = _with_hosts(
            points.of_estimates([e for e in own if e.runtime in timed or e.is_baseline]), hosts
        )
        absent = dict.fromkeys(f"{e.runtime} ({e.status})" for e in own if e.runtime not in timed)
        notes = [f"Not timed: {listing(absent)}"] * bool(absent) + phrases.cautions(footer)
        notes += phrases.busy_machine(own)
        mixed = len({footer.machines[e.machine].cpu for e in own}) > 1
        title = (record.description or name) + " (mixes CPU models)" * mixed
        baseline = own[0].baseline
        sheet = Sheet(
            title,
            [*notes, phrases.setting(own, footer)],
            style.styles(record.runtimes),
            "median time per call",
            f"speedup over {baseline}",
            baseline=baseline,
        )
        plan = layout.choose(found, record.plot)
        drawings |= _drawings([name, plan.kind], found, plan, sheet)
        if len(record.axes.get("threads", ())) > 1:
            fewest = min(record.axes["threads"])
            sheet = dataclasses.replace(
                sheet, ratio_name=f"speedup over itself at threads={fewest}", baseline=None
            )
            drawings |= _drawings(
                [name, "scaling"], points.scaling(found), Layout("lines", "threads", rows="case"), sheet
            )
    return drawings


def of_comparison(comparison: "Comparison") -> Drawings:
    drawings: Drawings = {}
    records = {name: record for footer in comparison.footers for name, record in footer.scenarios.items()}
    machines = {key: machine for footer in comparison.footers for key, machine in footer.machines.items()}
    for name, record in records.items():
        changes = [change for change in comparison.changes if change.scenario == name]
        ran = {c.runtime for c in changes if c.old_s or c.new_s or c.old_bytes or c.new_bytes}
        found = _with_hosts(
            points.of_changes([c for c in changes if c.runtime in ran]),
            {k: m.name for k, m in machines.items()},
        )
        if not found:
            continue
        facts = [
            *dict.fromkeys(machine.cpu for machine in machines.values()),
            *phrases.versions(comparison.footers[-1], name),
        ]
        sheet = Sheet(
            f"{record.description or name}: {comparison.new} against {comparison.old}",
            [*comparison.notes[:4], " · ".join([f"Threshold {comparison.threshold * 100:g}%", *facts])],
            style.styles([*record.runtimes, *ran]),
            f"new {comparison.metric}",
            "new over old (above 1 is worse)",
            units.size if comparison.metric == "memory" else units.seconds,
            higher_is_better=False,
        )
        plan = layout.choose(found, record.plot)
        drawings |= _drawings([name, f"change-in-{comparison.metric}"], found, plan, sheet)
    return drawings


def of_history(traced: list[list[Moment]], labels: list[str], footers: list[Footer]) -> Drawings:
    machines = {key: machine for footer in footers for key, machine in footer.machines.items()}
    scenarios: dict[str, dict[str, list[list[Moment]]]] = defaultdict(lambda: defaultdict(list))
    names = {}
    for line in traced:
        first = line[0].estimate
        scenarios[first.scenario][first.measurement.head.point].append(line)
        names[first.runtime, first.machine] = first.runtime + f" on {machines[first.machine].name}" * (
            len(machines) > 1
        )
    notes = [
        "Bars are 95% intervals · a ring marks a step that compare confirms, "
        "after correcting for the machine's own speed · hollow times were measured on a busy machine"
    ]
    notes.append(listing(dict.fromkeys(f"{machine.name}: {machine.cpu}" for machine in machines.values())))
    drawings: Drawings = {}
    for name, by_case in scenarios.items():
        cases = list(by_case.values())
        sheet = Sheet(
            f"{name}: median time per call, run by run", notes, style.styles(names.values()), "", ""
        )
        for at in range(0, len(cases), timeline.MOST_PANELS):
            part = [f"part{at // timeline.MOST_PANELS + 1}"] * (len(cases) > timeline.MOST_PANELS)
            arguments = cases[at : at + timeline.MOST_PANELS], labels, sheet, names
            drawings[file_name(name, "history", *part)] = functools.partial(
                _styled, timeline.draw, *arguments
            )
    return drawings
