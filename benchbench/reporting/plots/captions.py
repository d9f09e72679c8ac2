"""Writes the title of one figure, and the key to its signs."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable

from ...common.axes import label
from ...common.text import joined
from ..tables.layout import Layout, PlotKind
from ..tables.points import Point
from ..words.row_notes import FLAGGED, UNSTEADY, WRONG
from .style import Sheet

_MEANINGS = {
    "~": "may be no real difference",
    "?": "inconclusive",
    UNSTEADY: "noisy or unsteady",
    WRONG: "the output is wrong",
    FLAGGED: "flagged, as said below",
}


def by_reason(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Turn pairs of a runtime and a remark into lines such as "unsupported: tract, opencv"."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for runtime, reason in pairs:
        groups[reason][runtime] = None
    return [f"{reason}: {', '.join(runtimes)}" for reason, runtimes in groups.items()]


def _fixed_axes(page: list[Point], layout: Layout) -> str:
    """Name the axes that have one value throughout a page."""
    return ", ".join(
        f"{axis}={label(value)}"
        for axis, value in page[0].axes.items()
        if axis not in (layout.x, layout.y, layout.rows)
        and all(label(p.at(axis)) == label(value) for p in page)
    )


def _key(page: list[Point], kind: PlotKind, other: str) -> list[str]:
    written, has_others = "".join(p.text + p.signs for p in page), any(p.before for p in page)
    if kind == PlotKind.LINES:
        is_hollow = any(p.is_unclear or p.signs for p in page)
        return [
            "Bars are 95% intervals",
            "a hollow time is noisy or flagged, and a hollow ratio may be no real difference" * is_hollow,
            f"{other} are dotted" * has_others,
            *by_reason((p.runtime, p.why) for p in page if not p.value),
        ]
    signs = [f"{sign} {meaning}" for sign, meaning in _MEANINGS.items() if sign in written]
    if kind == PlotKind.HEATMAP:
        return signs
    return ["Bars are 95% intervals", *signs, f"strokes mark the {other}" * has_others]


def titled(sheet: Sheet, page: list[Point], layout: Layout, detail: str) -> Sheet:
    subject = joined(" · ", sheet.subject, detail, _fixed_axes(page, layout))
    return dataclasses.replace(sheet, title=sheet.finding(page), subject=subject)


def for_page(sheet: Sheet, page: list[Point], layout: Layout, detail: str = "") -> Sheet:
    key = joined(" · ", *_key(page, layout.kind, "times alone" if sheet.higher_is_better else "old values"))
    return dataclasses.replace(titled(sheet, page, layout, detail), caption=[key] * bool(key) + sheet.caption)
