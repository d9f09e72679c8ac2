"""Axes and their ticks."""

import math
from collections.abc import Callable, Iterable
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.axis import Axis

from ...common.axes import label
from ..tables.points import Bounded
from .style import on_two_lines, safe

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_WIDEST_INTERVAL = 1.5  # a scale is not stretched for one that reaches further than this factor


def tick(value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) >= 1000:
        power = len(str(value)) - 1
        if value >= 10**4 and value == 10**power:
            return "10" + str(power).translate(_SUPERSCRIPTS)
        return f"{value:,}"
    return safe(label(value), 24)


def label_ticks(axis: Axis, places: Iterable[float], labels: list[str], room: int) -> None:
    """Set an axis's ticks, and slant their labels if those have more characters than there is `room` for."""
    if len(labels) * (max(map(len, labels), default=0) + 1) > room:
        axis.set_ticks(list(places), labels, rotation=35, ha="right", rotation_mode="anchor")
    else:
        axis.set_ticks(list(places), labels)
    axis.set_ticks([], minor=True)


def round_ticks(low: float, high: float, most: int = 7) -> list[float]:
    """Round numbers for a logarithmic scale. One that spans little gets evenly spaced ones."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    if high / low < 3:
        steps = (digit * 10.0**power for power in range(powers[0] - 4, powers[-1] + 1) for digit in (1, 2, 5))
        step = next(step for step in steps if (high - low) / step < most - 1)
        return [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
    for digits in ((1, 2, 3, 5), (1, 2, 5), (1, 3), (1,)):
        candidates = (digit * 10.0**power for power in powers for digit in digits)
        ticks = [value for value in candidates if low <= value <= high]
        if len(ticks) <= most:
            return ticks
    return ticks[:: math.ceil(len(ticks) / most)]


def ratio_ticks(low: float, high: float, most: int = 7) -> list[float]:
    """Round factors on both sides of 1."""
    reach = max(high, 1 / low)
    for count in range(most + 1, 1, -1):
        factors = [factor for factor in round_ticks(1, reach, max(3, count)) if factor > 1.001]
        ticks = [tick for tick in sorted([1.0, *factors, *(1 / f for f in factors)]) if low <= tick <= high]
        if len(ticks) <= most:
            break
    return ticks


def trimmed(show: Callable[[float], str], value: float) -> str:
    """Return a figure without its trailing zeros."""
    text = show(value)
    number = text.split(" ")[0].removesuffix("×")
    if "." not in number or "e" in number:
        return text
    return number.rstrip("0").rstrip(".") + text.removeprefix(number)


def extent(figures: Iterable[Bounded | None]) -> list[float]:
    """Return what a scale must hold: each figure, and its interval unless that would squeeze all the rest."""
    ends = []
    for figure in filter(None, figures):
        low, high = figure.ends
        ends += [max(low, figure.middle / _WIDEST_INTERVAL), min(high, figure.middle * _WIDEST_INTERVAL)]
    return ends


def log_scale(
    axes: Axes,
    which: Literal["x", "y"],
    figures: list[float],
    show: Callable[[float], str],
    pad: float = 0.08,
    is_ratio: bool = False,
    most: int = 0,
) -> None:
    low, high = min(figures), max(figures)
    room = max(1.03, (high / low) ** pad)
    limits = low / room, high * room
    if which == "x":
        axes.set(xscale="log", xlim=limits)
        axis: Axis = axes.xaxis
    else:
        axes.set(yscale="log", ylim=limits)
        axis = axes.yaxis
    ticks = (ratio_ticks if is_ratio else round_ticks)(*limits, most=most or (4 if which == "x" else 7))
    labels = [trimmed(show, value) for value in ticks]
    axis.set_ticks(ticks, list(map(on_two_lines, labels)) if which == "x" else labels)
    axis.set_ticks([], minor=True)
    axis.grid(True)
