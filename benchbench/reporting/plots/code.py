"""Draws code profiles: the time of a call by function and by vector width, with a bar for each side."""

import dataclasses
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...common import units
from ...common.text import joined
from ...results.code_profile import WIDTHS
from ..reports.why import Why, width_name
from . import style
from .style import Sheet

_MOST_FUNCTIONS = 6
_LEAST_SHARE = 0.02  # of the slower side's call


def _bars(axes: Axes, names: list[str], sides: list[Mapping[str, float]], why: Why, sheet: Sheet) -> None:
    """Draw each side's seconds as bars. The longest bar of a side carries its name."""
    height, longest_s = 0.8 / len(sides), max(side.seconds for side in why.sides)
    for number, (side, seconds) in enumerate(zip(why.sides, sides, strict=True)):
        places = [at - 0.4 + (number + 0.5) * height for at in range(len(names))]
        values = [seconds.get(name, 0.0) for name in names]
        drawn = axes.barh(places, values, 0.9 * height, color=sheet.looks[side.name]["color"])
        labels = [units.seconds(value) if value >= longest_s / 200 else "" for value in values]
        labels[values.index(max(values))] += f"  {style.safe(side.name, 22)}"
        axes.bar_label(drawn, labels, padding=3, size=8, color=sheet.ink(side.name))
    axes.set_yticks(range(len(names)), [style.safe(name, 60, 30) for name in names])
    axes.set(xlim=(0, 2 * longest_s), ylim=(len(names) - 0.5, -0.5), xticks=[])
    axes.spines["bottom"].set_visible(False)


def draw(why: Why, case: str, sheet: Sheet) -> Figure:
    sides, longest_s = why.sides, max(side.seconds for side in why.sides)
    looks = style.looks(side.name for side in sides)
    functions = [side.by_function() for side in sides]
    largest = {
        name: max(times.get(name, 0.0) for times in functions) for of_side in functions for name in of_side
    }
    names = sorted(largest, key=lambda name: -largest[name])[:_MOST_FUNCTIONS]
    names = [name for name in names if largest[name] >= _LEAST_SHARE * longest_s] or names[:1]
    widths = [
        {width_name(width): share * side.seconds for width, share in side.code["widths"].items()}
        for side in sides
    ]
    subject = joined(
        " · ", sheet.subject, case, "time of each call, shared out by samples of the running code"
    )
    sheet = dataclasses.replace(sheet, title=" ".join(why.sentences()), subject=subject, looks=looks)
    figure, ((left, right),) = style.frame(sheet, [2], 0.6 + 0.24 * max(2, len(sides)) * max(4, len(names)))
    _bars(left, names, [*functions], why, sheet)
    _bars(right, list(map(width_name, WIDTHS)), [*widths], why, sheet)
    left.set_title("by function", loc="left")
    right.set_title("by the width of its instructions", loc="left")
    return figure
