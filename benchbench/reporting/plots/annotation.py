"""Puts the figures of a line plot beside its markers, where they cover nothing."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from matplotlib.axes import Axes

from .points import Point
from .style import Sheet, on_two_lines

_LINE_SHARE = 0.056  # of a panel's height, for one line of text
_LABEL_SHARE = 0.28  # of the way to the next place, which a label covers on each side


class Band(NamedTuple):
    """Part of a panel's height, which goes from 0 to 1."""

    middle: float
    half_height: float


def _free_heights(marker: float, half_height: float, taken: list[Band]) -> Iterator[float]:
    """From the nearest to the marker. A label that stood further off would be read as another's."""
    for step in range(12):
        for sign in (1, -1):
            height = marker + sign * (half_height + 0.025 + 0.01 * step)
            is_inside = half_height <= height <= 1 - half_height
            if is_inside and all(
                abs(height - band.middle) >= half_height + band.half_height for band in taken
            ):
                yield height


def annotate(
    axes: Axes, x: float, points: list[Point], beside: list[Point], limits: tuple[float, float], sheet: Sheet
) -> None:
    """`beside` are the points at the next place on either side, to which the lines lead."""

    def height_of(ratio: float) -> float:
        return math.log(ratio / limits[0]) / math.log(limits[1] / limits[0])

    markers = {point.runtime: height_of(point.ratio.middle) for point in points if point.ratio}
    taken = [Band(height_of(1), 0.0), *(Band(height, 0.02) for height in markers.values())]
    for other in beside:
        if other.ratio and other.runtime in markers:
            rise = _LABEL_SHARE * (height_of(other.ratio.middle) - markers[other.runtime])
            taken.append(Band(markers[other.runtime] + rise / 2, abs(rise) / 2))
    for point in sorted((p for p in points if p.ratio and p.text), key=lambda p: -markers[p.runtime]):
        text = on_two_lines(point.text)
        half_height = _LINE_SHARE / 2 * (1 + text.count("\n"))
        height = next(_free_heights(markers[point.runtime], half_height, taken), None)
        if height is None:
            continue
        taken.append(Band(height, half_height))
        axes.text(
            x,
            height,
            text,
            transform=axes.get_xaxis_transform(),
            ha="center",
            va="center",
            size=7,
            linespacing=1.0,
            color=sheet.looks[point.runtime]["color"],
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.4},
            in_layout=False,
        )
