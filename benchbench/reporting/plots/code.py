"""Code profiles: the time of a call by function and by vector width, with a bar for each side."""

import dataclasses
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...common import units
from ...common.text import joined
from ...results.code_profile import WIDTHS
from ..why import Why, width_name
from . import style
from .style import Look, Sheet

_MOST_FUNCTIONS = 6
_LEAST_SHARE = 0.02  # of the slower side's call


def _bars(
    axes: Axes, names: list[str], sides: list[tuple[Look, Mapping[str, float]]], longest_s: float
) -> None:
    height = 0.8 / len(sides)
    for number, (look, seconds) in enumerate(sides):
        places = [at - 0.4 + (number + 0.5) * height for at in range(len(names))]
        values = [seconds.get(name, 0.0) for name in names]
        drawn = axes.barh(places, values, 0.9 * height, color=look["color"])
        labels = [units.seconds(value) if value >= longest_s / 200 else "" for value in values]
        axes.bar_label(drawn, labels, padding=3, size=8)
    axes.set_yticks(range(len(names)), [style.safe(name, 60, 30) for name in names])
    axes.set(xlim=(0, 1.22 * longest_s), ylim=(len(names) - 0.5, -0.5), xticks=[])
    axes.spines["bottom"].set_visible(False)


def draw(why: Why, case: str, sheet: Sheet) -> Figure:
    sides, longest_s = why.sides, max(side.seconds for side in why.sides)
    looks = style.looks(side.name for side in sides)
    functions = [side.by_function() for side in sides]
    largest = {name: max(own.get(name, 0.0) for own in functions) for one in functions for name in one}
    names = sorted(largest, key=lambda name: -largest[name])[:_MOST_FUNCTIONS]
    names = [name for name in names if largest[name] >= _LEAST_SHARE * longest_s] or names[:1]
    widths = [
        {width_name(width): share * side.seconds for width, share in side.code["widths"].items()}
        for side in sides
    ]
    subject = joined(" · ", sheet.title, case, "time of each call, shared out by samples of the running code")
    sheet = dataclasses.replace(
        sheet, title=" ".join(why.sentences()), looks=looks, caption=[subject, *sheet.caption]
    )
    figure, ((left, right),) = style.frame(
        sheet, 1, 2, 1.0 + 0.24 * len(sides) * max(4, len(names)), legend=[side.name for side in sides]
    )
    own_looks = [looks[side.name] for side in sides]
    _bars(left, names, list(zip(own_looks, functions, strict=True)), longest_s)
    _bars(right, list(map(width_name, WIDTHS)), list(zip(own_looks, widths, strict=True)), longest_s)
    left.set_title("by function", loc="left")
    right.set_title("by the width of its instructions", loc="left")
    return figure
