"""The title of one figure, and the key to its signs."""

import dataclasses

from ...common.axes import label
from ...common.text import joined, listing
from ..row_notes import FLAGGED, UNSTEADY, WRONG
from .layout import Kind, Layout
from .points import Point
from .style import Sheet

_UNSTEADY_MEANS = "is noisy or uneven, or never settles"
_MEANINGS = {
    "~": "may be no real difference",
    "?": "inconclusive",
    UNSTEADY: _UNSTEADY_MEANS,
    WRONG: "the output is wrong",
    FLAGGED: "flagged, as said below",
}


def _fixed_axes(page: list[Point], layout: Layout) -> str:
    """Those that are the same throughout the page."""
    return ", ".join(
        f"{axis}={label(value)}"
        for axis, value in page[0].axes.items()
        if axis not in (layout.x, layout.y, layout.rows)
        and all(label(p.at(axis)) == label(value) for p in page)
    )


def _key(page: list[Point], kind: Kind, other: str) -> list[str]:
    signs = "".join(point.signs for point in page)
    written = "".join(point.text for point in page) + ("" if kind == Kind.LINES else signs)
    key = [] if kind == Kind.HEATMAP else ["Bars are 95% intervals"]
    key += [f"{sign} {meaning}" for sign, meaning in _MEANINGS.items() if sign in written]
    if kind == Kind.LINES and UNSTEADY in signs:
        key.append(f"a hollow time {_UNSTEADY_MEANS}")
    if kind == Kind.LINES and FLAGGED in signs:
        key.append("a flagged time is hollow")
    if kind != Kind.HEATMAP and any(point.before for point in page):
        key.append(f"{other} are dotted" if kind == Kind.LINES else f"strokes mark the {other}")
    if kind == Kind.LINES and (gaps := dict.fromkeys(f"{p.runtime} {p.why}" for p in page if not p.value)):
        key.append(f"gaps: {listing(gaps)}")
    return key


def for_page(sheet: Sheet, page: list[Point], layout: Layout, runtime: str | None = None) -> Sheet:
    title = joined(" · ", sheet.title, runtime, _fixed_axes(page, layout))
    key = _key(page, layout.kind, "times alone" if sheet.higher_is_better else "old values")
    caption = [" · ".join(key), *sheet.caption] if key else sheet.caption
    return dataclasses.replace(sheet, title=title, caption=caption)
