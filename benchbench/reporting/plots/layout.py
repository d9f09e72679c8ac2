"""Which axis goes where, and how a sweep that is too large for one figure is cut into pages."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...axes import label
from .points import Point

_MOST_ROWS = 5
_MOST_CELLS = 10  # along one side of a heatmap
_MOST_DOTS = 48  # cases times runtimes


@dataclass(frozen=True)
class Layout:
    kind: str
    x: str | None = None
    y: str | None = None
    rows: str | None = None
    pages: tuple[str, ...] = ()


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def values(points: list[Point], axis: str | None) -> list[Any]:
    """Numbers in their order, anything else in the sweep's. An axis that is not there has one value, None."""
    found = list({label(point.axes.get(axis or "")): point.axes.get(axis or "") for point in points}.values())
    return sorted(found) if all(map(is_number, found)) else found


def having(points: list[Point], axis: str | None, value: Any) -> list[Point]:
    wanted = label(value)
    return [point for point in points if label(point.axes.get(axis or "")) == wanted]


def free_axes(points: list[Point], preferred: list[str]) -> list[str]:
    """The axes that vary, less those that others decide, as a named case's name decides its sizes."""
    free: list[str] = []
    distinct = 1
    for axis in dict.fromkeys([*preferred, *(name for point in points for name in point.axes)]):
        combined = len({tuple(label(point.axes.get(name)) for name in (*free, axis)) for point in points})
        if combined > distinct:
            free, distinct = [*free, axis], combined
    return free


def choose(points: list[Point], wishes: dict[str, str]) -> Layout:
    """`wishes` is the scenario's [plot] table."""
    wished = {
        key: axis for key, axis in wishes.items() if key != "kind" and all(axis in p.axes for p in points)
    }
    free = free_axes(points, list(wished.values()))
    sizes = {axis: len(values(points, axis)) for axis in free}
    cases = {tuple(label(point.axes.get(axis)) for axis in free) for point in points}
    regular = all(axis in point.axes for point in points for axis in free) and 2 * len(cases) > math.prod(
        sizes.values()
    )
    if wishes.get("kind") == "dots" or not free or not regular:
        return Layout("dots")
    numeric = [axis for axis in free if all(map(is_number, values(points, axis)))]
    if "machine" in free:  # hosts go side by side
        wished["rows"] = "machine"
    left = [axis for axis in reversed(free) if axis not in wished.values()]
    left.sort(key=lambda axis: (axis not in numeric, axis == "threads", -sizes[axis]))

    def take(key: str) -> str | None:
        return wished[key] if key in wished else left.pop(0) if left else None

    x = take("x")
    panels = math.prod(size for axis, size in sizes.items() if axis != x)
    kind = wishes.get("kind") or ("heatmap" if "y" in wished or panels > 2 * _MOST_ROWS else "lines")
    if x not in free and wished.get("y") not in free:  # --select has left the wish one value
        return choose(points, {}) if wishes else Layout("dots")
    if kind == "lines" and x not in numeric and not wishes:
        return Layout("dots")
    y = take("y") if kind == "heatmap" else None
    rows = take("rows")
    return Layout(kind, x, y, rows, tuple(axis for axis in free if axis not in (x, y, rows)))


def _chunks(items: list[Any], most: int) -> list[list[Any]]:
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[at : at + size] for at in range(0, len(items), size)]


def pages(points: list[Point], layout: Layout) -> Iterator[tuple[list[str], list[Point]]]:
    """The points of each figure, with the words that tell it from the others."""
    if layout.kind == "dots":
        cases = [list(group) for _, group in itertools.groupby(points, lambda point: point.axes)]
        parts = _chunks(cases, max(4, _MOST_DOTS // max(map(len, cases))))
        for number, part in enumerate(parts, 1):
            yield [f"part{number}"] * (len(parts) > 1), [point for case in part for point in case]
        return
    bounds = {layout.rows: _MOST_ROWS} | dict.fromkeys(
        (layout.x, layout.y) if layout.kind == "heatmap" else (), _MOST_CELLS
    )
    words: dict[str, dict[str, str]] = {}
    for axis, most in (dict.fromkeys(layout.pages, 1) | bounds).items():
        if axis and len(parts := _chunks([label(value) for value in values(points, axis)], most)) > 1:
            words[axis] = {
                value: f"{axis}={part[0]}" + f"-{part[-1]}" * (len(part) > 1)
                for part in parts
                for value in part
            }
    groups: dict[tuple[str, ...], list[Point]] = defaultdict(list)
    for point in points:
        groups[tuple(names[label(point.axes[axis])] for axis, names in words.items())].append(point)
    for key, group in groups.items():
        yield list(key), group
