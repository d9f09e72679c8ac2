"""Decides which axis goes where, and how a sweep that is too large for one figure is cut into pages."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from ...common.axes import is_number, label
from .points import Point

T = TypeVar("T")

_MOST_ROWS = 5
_MOST_CELLS = 10  # along one side of a heatmap
_MOST_RANKED = 24  # cases
_MOST_DOTS = 48  # cases times runtimes


class PlotKind(StrEnum):
    LINES = "lines"
    HEATMAP = "heatmap"
    DOTS = "dots"
    RANKING = "ranking"  # dots, of the cases that differ most


@dataclass(frozen=True)
class Layout:
    kind: PlotKind
    x: str | None = None
    y: str | None = None
    rows: str | None = None
    pages: tuple[str, ...] = ()


def values(points: list[Point], axis: str | None) -> list[object]:
    """Return an axis's values: numbers sorted, and anything else in the sweep's order.

    A missing axis has one value, None.
    """
    found = list({label(point.at(axis)): point.at(axis) for point in points}.values())
    numbers = [value for value in found if is_number(value)]
    return [*sorted(numbers)] if len(numbers) == len(found) else [*found]


def panel_rows(points: list[Point], layout: Layout) -> list[tuple[str, list[Point]]]:
    """Return the name and the points of each row of panels that has something to draw."""
    rows = []
    for value in map(label, values(points, layout.rows)):
        name = "" if layout.rows is None or value == "default" else f"{layout.rows} = {value}"
        rows.append((name.removeprefix("case = "), [p for p in points if label(p.at(layout.rows)) == value]))
    return [(name, group) for name, group in rows if has_figures(group)]


def has_figures(points: list[Point]) -> bool:
    return any(point.value or point.before for point in points)


def _combinations(points: list[Point], axes: list[str]) -> int:
    return len({tuple(label(point.at(axis)) for axis in axes) for point in points})


def free_axes(points: list[Point], preferred: list[str]) -> list[str]:
    """Return the axes that vary, less those that others decide, as a named case's name decides its sizes."""
    free: list[str] = []
    distinct = 1
    for axis in dict.fromkeys([*preferred, *(name for point in points for name in point.axes)]):
        if (combined := _combinations(points, [*free, axis])) > distinct:
            free, distinct = [*free, axis], combined
    return free


def choose(points: list[Point], asked: dict[str, str]) -> Layout:
    """Choose the kind of plot and the place of each axis. `asked` is the scenario's [plot] table."""
    if asked.get("kind") == PlotKind.RANKING:
        return Layout(PlotKind.RANKING)
    placed = {
        key: axis for key, axis in asked.items() if key != "kind" and all(axis in p.axes for p in points)
    }
    free = free_axes(points, list(placed.values()))
    sizes = {axis: len(values(points, axis)) for axis in free}
    has_every_axis = all(axis in point.axes for point in points for axis in free)
    fills_a_grid = has_every_axis and _combinations(points, free) > math.prod(sizes.values()) / 2
    if asked.get("kind") == PlotKind.DOTS or not free or not fills_a_grid:
        return Layout(PlotKind.DOTS)
    numeric = [axis for axis in free if all(map(is_number, values(points, axis)))]
    if "machine" in free:  # hosts go side by side
        placed["rows"] = "machine"
    left = [axis for axis in reversed(free) if axis not in placed.values()]
    left.sort(key=lambda axis: (axis not in numeric, axis == "threads", -sizes[axis]))

    def take(key: str) -> str | None:
        if key in placed:
            return placed[key]
        return left.pop(0) if left else None

    x = take("x")
    panels = math.prod(size for axis, size in sizes.items() if axis != x)
    fitting = PlotKind.HEATMAP if "y" in placed or panels > 2 * _MOST_ROWS else PlotKind.LINES
    kind = PlotKind(asked.get("kind", fitting))
    if x not in free and placed.get("y") not in free:  # --select has left them one value each
        return choose(points, {}) if asked else Layout(PlotKind.DOTS)
    if kind == PlotKind.LINES and x not in numeric and not asked:
        return Layout(PlotKind.DOTS)
    y = take("y") if kind == PlotKind.HEATMAP else None
    rows = take("rows")
    return Layout(kind, x, y, rows, tuple(axis for axis in free if axis not in (x, y, rows)))


def _chunks(items: list[T], most: int) -> list[list[T]]:
    """Split items into as few lists of at most `most` as there can be, of about equal size."""
    number = math.ceil(len(items) / most)
    size = math.ceil(len(items) / number)
    return [items[at : at + size] for at in range(0, len(items), size)]


def _pages_of_dots(points: list[Point]) -> Iterator[tuple[list[str], list[Point]]]:
    cases = [list(group) for _, group in itertools.groupby(points, lambda point: point.axes)]
    parts = _chunks(cases, max(4, _MOST_DOTS // max(map(len, cases))))
    for number, part in enumerate(parts, 1):
        yield [f"part{number}"] if len(parts) > 1 else [], [point for case in part for point in case]


def _ranked(points: list[Point]) -> list[Point]:
    """Choose the cases whose intervals lie furthest from 1, in the order of their ratios, or else the slowest
    cases.
    """
    cases = [list(group) for _, group in itertools.groupby(points, lambda point: point.axes)]

    def certain(case: list[Point]) -> tuple[float, float]:
        ends = [point.ratio.ends for point in case if point.ratio]
        longest = max((point.value.middle for point in case if point.value), default=0.0)
        return max((max(low, 1 / high) for low, high in ends), default=0.0), longest

    def ratio(case: list[Point]) -> float:
        return next((point.ratio.middle for point in case if point.ratio), 1.0)

    cases.sort(key=certain, reverse=True)
    below, above = ([case for case in cases if (ratio(case) < 1) == side] for side in (True, False))
    in_turns = (case for pair in itertools.zip_longest(below, above) for case in pair if case)
    chosen = list(in_turns)[:_MOST_RANKED]  # so that many gains do not hide a loss
    return [point for case in sorted(chosen, key=ratio) for point in case]


def _range_name(axis: str, labels: list[str]) -> str:
    return f"{axis}={labels[0]}-{labels[-1]}" if len(labels) > 1 else f"{axis}={labels[0]}"


def pages(points: list[Point], layout: Layout) -> Iterator[tuple[list[str], list[Point]]]:
    """Return the points of each figure, with the words that tell it from the others."""
    if layout.kind == PlotKind.RANKING:
        yield [], _ranked(points)
        return
    if layout.kind == PlotKind.DOTS:
        yield from _pages_of_dots(points)
        return
    most_values: dict[str | None, int] = dict.fromkeys(layout.pages, 1)
    most_values[layout.rows] = _MOST_ROWS
    if layout.kind == PlotKind.HEATMAP:
        most_values |= dict.fromkeys((layout.x, layout.y), _MOST_CELLS)
    page_names: dict[str, dict[str, str]] = {}  # by axis, and by the label of a value
    for axis, most in most_values.items():
        parts = _chunks([label(value) for value in values(points, axis)], most)
        if axis and len(parts) > 1:
            page_names[axis] = {value: _range_name(axis, part) for part in parts for value in part}
    groups: dict[tuple[str, ...], list[Point]] = defaultdict(list)
    for point in points:
        groups[tuple(names[label(point.axes[axis])] for axis, names in page_names.items())].append(point)
    for words, group in groups.items():
        yield list(words), group
