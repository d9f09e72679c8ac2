"""Points as figures, by the names that their files take. Each is drawn only when it is asked for."""

import dataclasses
from collections.abc import Callable
from typing import ParamSpec

import matplotlib
from matplotlib.figure import Figure

from ...common.axes import case_name
from ...common.grouping import grouped
from ...common.text import file_name
from ...results.metadata import MachineRecord
from ..tables import layout
from ..tables.layout import Layout, PlotKind
from ..tables.points import Point
from . import captions, dots, heatmap, lines, style
from .style import Drawings, Sheet

P = ParamSpec("P")


def later(draw: Callable[P, Figure], *arguments: P.args, **keywords: P.kwargs) -> Callable[[], Figure]:
    def drawing() -> Figure:
        with matplotlib.rc_context(style.RC):
            return draw(*arguments, **keywords)

    return drawing


def with_hosts(found: list[Point], machines: dict[str, MachineRecord]) -> list[Point]:
    """Make the machine an axis, if some case was measured on several machines."""
    if len({(case_name(p.axes), p.runtime) for p in found}) == len(found):
        return found
    return [dataclasses.replace(p, axes=p.axes | {"machine": machines[p.machine].name}) for p in found]


def pages(stem: list[str], found: list[Point], plan: Layout, sheet: Sheet) -> Drawings:
    drawings: Drawings = {}
    shared, every_case = heatmap.colour_scales(found), len({point.key for point in found})
    for words, page in layout.pages(found, plan):
        if plan.kind == PlotKind.HEATMAP:
            runtimes = grouped(page, lambda point: point.runtime)
            for runtime in sorted(runtimes, key=lambda runtime: runtime == sheet.baseline):
                if layout.has_figures(group := runtimes[runtime]):
                    captioned = captions.for_page(sheet, group, plan, runtime)
                    drawings[file_name(*stem, runtime, *words)] = later(
                        heatmap.draw, group, plan, captioned, shared
                    )
        elif plan.kind == PlotKind.LINES and layout.has_figures(page):
            drawings[file_name(*stem, *words)] = later(
                lines.draw, page, plan, captions.for_page(sheet, page, plan)
            )
        elif layout.has_figures(page):
            shown = len({point.key for point in page})
            is_a_choice = plan.kind == PlotKind.RANKING and shown < every_case
            captioned = captions.for_page(
                sheet, page, plan, f"the {shown} of {every_case} cases that stand out" * is_a_choice
            )
            if is_a_choice:
                captioned = dataclasses.replace(captioned, title=sheet.finding(found))
            drawings[file_name(*stem, *words)] = later(dots.draw, page, captioned)
    return drawings
