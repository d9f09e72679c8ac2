"""Chooses and draws the figures of results."""

import dataclasses
import functools
from collections.abc import Sequence

from ...analysis import caveats
from ...analysis.estimates import Estimate, by_scenario
from ...analysis.layers import model_axes
from ...analysis.leads import Lead, leads
from ...common.axes import case_name
from ...common.grouping import grouped
from ...common.text import file_name, joined
from ...results.metadata import Metadata
from ...stats.intervals import is_noisy
from ..reports import profiles
from ..tables import layout, points
from ..tables.layout import Layout, PlotKind
from ..tables.points import Point
from ..words import answer, findings, phrases
from ..words.findings import CaseSpeedup
from ..words.serving import most_calls
from . import accuracy, captions, code, layers, operators, serving, style, winners
from .pages import later, pages, with_hosts
from .style import Drawings, Sheet

_MOST_FIGURES = 12  # of one kind, where each case gets its own
_MOST_MAPS = 6  # a sweep that needs more is read from its other plots


def _of_winners(name: str, found: list[Point], plan: Layout, sheet: Sheet, all_leads: list[Lead]) -> Drawings:
    """Make the maps of winners, in the scenario's layout.

    Cases that make no grid stand one below the other.
    """
    by_case = {(lead.case, lead.machine): lead for lead in all_leads}
    if len(by_case) < 2 or not any(lead.margin or len(lead.leaders) > 1 for lead in all_leads):
        return {}
    placed = {key: axis for key, axis in vars(plan).items() if key in ("x", "y", "rows") and axis}
    if plan.kind == PlotKind.LINES and plan.rows and plan.rows != "machine":
        placed["y"] = placed.pop("rows")
    grid = layout.choose(found, placed | {"kind": PlotKind.HEATMAP})
    if grid.kind != PlotKind.HEATMAP:
        found = [
            dataclasses.replace(p, axes={"case": case_name(p.axes).removeprefix("name=")}) for p in found
        ]
        grid = Layout(PlotKind.HEATMAP, y="case")
    parts = [(words, page) for words, page in layout.pages(found, grid) if layout.has_figures(page)]
    sheet = dataclasses.replace(sheet, caption=[winners.KEY, *sheet.caption])
    return {
        file_name(name, "winners", *words): later(
            winners.draw, page, grid, captions.titled(sheet, page, grid, "the fastest in each case"), by_case
        )
        for words, page in (parts if len(parts) <= _MOST_MAPS else [])
    }


def _sheet_of_results(name: str, estimates: list[Estimate], metadata: Metadata) -> Sheet:
    record, baseline = metadata.scenarios[name], estimates[0].baseline

    def finding(page: list[Point]) -> str:
        cases, runtimes = {point.key for point in page}, {baseline, *(point.runtime for point in page)}
        rows = [row for row in estimates if (row.case, row.machine) in cases and row.runtime in runtimes]
        return answer.title(rows, metadata)

    caption = [*map(str, caveats.of(estimates, metadata)), phrases.setting(estimates, metadata)]
    is_mixed = len({metadata.machines[row.machine].cpu for row in estimates}) > 1
    return Sheet(
        (record.description or name) + " (mixes CPU models)" * is_mixed,
        caption,
        style.looks(record.runtimes),
        finding=finding,
        value_name=f"{phrases.name_of_time(estimates)} per call",
        ratio_name="calls finished, " * any(row.conditions.callers for row in estimates)
        + f"against {baseline}",
        baseline=baseline,
    )


def _of_scaling(page: list[Point], fewest: int) -> str:
    """Say how much each runtime gains on the most threads."""
    most, sentences = layout.values(page, "threads")[-1], []
    for runtime, group in grouped(
        [p for p in page if p.axes["threads"] == most], lambda p: p.runtime
    ).items():
        cases = [
            CaseSpeedup({"case": p.axes["case"]}, p.ratio.middle, not p.is_unclear, is_noisy(*p.ratio))
            for p in group
            if p.ratio
        ]
        sentences.append(findings.of_speedups(runtime, f"on {fewest}", cases))
    return f"On {most} threads, {joined('; ', *sentences[:3]) or 'no runtime is clearly faster or slower'}"


def _work(row: Estimate) -> str:
    return case_name({axis: value for axis, value in row.axes.items() if axis not in ("threads", "callers")})


def _of_serving(
    name: str, estimates: list[Estimate], dropped: list[Estimate], metadata: Metadata, sheet: Sheet
) -> Drawings:
    """Make a figure of throughput and latency for each piece of work, with the
    bound of `tune` or of a gate.
    """
    record = metadata.scenarios[name]
    bounds = [record.settings.max_p95_s, *(claim.limit for claim in record.gates if claim.kind == "max_p95")]
    bound_s, drawings = next(filter(None, bounds), None), Drawings()
    served = grouped([row for row in estimates if row.conditions.callers and row.median_s], _work)
    looks = style.looks([*record.runtimes, *(row.runtime for row in dropped if row.median_s)])
    for work, rows in list(served.items())[:_MOST_FIGURES]:
        subject = sheet.subject if work == case_name({}) else f"{sheet.subject} · {work}"
        title = (([] if record.is_of_tune else most_calls(rows)) or answer.findings(estimates, [], metadata))[
            0
        ]
        words = [name, "serving", work] if len(served) > 1 else [name, "serving"]
        drawings[file_name(*words)] = later(
            serving.draw,
            rows,
            dropped,
            bound_s,
            dataclasses.replace(sheet, title=title.removesuffix("."), subject=subject, looks=looks),
        )
    return drawings


def _of_layers(name: str, estimates: list[Estimate], metadata: Metadata, sheet: Sheet) -> Drawings:
    """Make a figure of the time by layer, for each model."""
    models, drawings = grouped(estimates, lambda row: case_name(model_axes(row.axes))), Drawings()
    for case, rows in list(models.items())[:_MOST_FIGURES]:
        if any(row.median_s for row in rows):
            subject = joined(" · ", sheet.subject, case if model_axes(rows[0].axes) else "", "time by layer")
            caption = _sheet_of_results(name, rows, metadata).caption
            titled = dataclasses.replace(
                sheet, title=answer.title(rows, metadata), subject=subject, caption=caption
            )
            drawings[file_name(name, "layers", *([case] if len(models) > 1 else []))] = later(
                layers.draw, rows, metadata, titled
            )
    return drawings


def results_plots(
    estimates: list[Estimate], metadata: Metadata, dropped: Sequence[Estimate] = ()
) -> Drawings:
    drawings: Drawings = {}
    for name, rows in by_scenario(estimates).items():
        record, timed = metadata.scenarios[name], {row.runtime for row in rows if row.median_s}
        if not timed:
            continue
        drawn = [row for row in rows if row.runtime in timed or row.is_baseline]
        found = with_hosts(points.estimate_points(drawn), metadata.machines)
        sheet, plan = _sheet_of_results(name, rows, metadata), layout.choose(found, record.plot)
        drawings |= _of_serving(name, rows, list(dropped), metadata, sheet)
        if record.is_of_tune:  # its cases fill no grid
            continue
        if is_of_layers := all(row.is_of_layers for row in rows):
            drawings |= _of_layers(name, drawn, metadata, sheet)
        if record.plot or not is_of_layers:
            main = pages([name, str(plan.kind)], found, plan, sheet)
            maps = _of_winners(name, found, plan, sheet, leads(rows, metadata))
            drawings |= maps | main if plan.kind == PlotKind.HEATMAP and len(timed) > 2 else main | maps
            drawings |= accuracy.trade_off_plots(name, rows, sheet)
        profiled = grouped(
            [row for row in rows if len(row.profile) > 1 and row.median_s], lambda row: row.case
        )
        for case, sides in list(profiled.items())[:_MOST_FIGURES]:
            words = [name, "profile", case] if len(profiled) > 1 else [name, "profile"]
            drawings[file_name(*words)] = later(operators.draw, sides, sheet)
        whys = [(profile.case, why) for profile in profiles.case_profiles(rows) for why in profile.whys]
        for case, why in whys[:_MOST_FIGURES]:
            words = [name, "code", case, why.sides[-1].name] if len(whys) > 1 else [name, "code"]
            drawings[file_name(*words)] = later(code.draw, why, case, sheet)
        if len(record.axes.get("threads", ())) > 1:
            fewest = min(int(str(threads)) for threads in record.axes["threads"])
            finding, ratio_name = (
                functools.partial(_of_scaling, fewest=fewest),
                f"against itself at threads={fewest}",
            )
            sheet = dataclasses.replace(sheet, finding=finding, ratio_name=ratio_name, baseline=None)
            plan = Layout(PlotKind.LINES, x="threads", rows="case")
            drawings |= pages([name, "scaling"], points.scaling(found), plan, sheet)
    return drawings
