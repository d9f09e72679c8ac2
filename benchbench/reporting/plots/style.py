"""What all figures share: colours, safe text, scales, and the frame with its title and footer."""

import math
import textwrap
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from ... import units
from ...axes import label
from ...text import plain, shorten

WIDTH = 10.0  # inches
GREY = "#555555"
RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "text.usetex": False,
    "text.parse_math": True,  # so that `safe` means the same wherever the figure is drawn
}
# The first seven are Okabe and Ito's, which people with any common colour blindness tell apart.
_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#222222",
    "#882255",
    "#999933",
    "#332288",
    "#888888",
)
_MARKERS = "os^DvPXph<>"
_SLOTS = {
    "onnxruntime": 0,
    "openvino": 1,
    "numpy": 2,
    "onnx-extended": 3,
    "treelite": 4,
    "tract": 5,
    "onnx-light": 7,
    "onnx-light-cpu": 9,
    "reference": 10,
}

Styles = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Sheet:
    """The words and colours of one figure."""

    title: str
    footer: list[str]
    styles: Styles
    value_name: str
    ratio_name: str
    show: Callable[[float], str] = units.seconds
    baseline: str | None = None
    higher_is_better: bool = True


def styles(labels: Iterable[str]) -> Styles:
    """A colour follows from the label, so that a runtime keeps it from one file to the next."""
    slots: dict[str, int] = {}
    for name in sorted(set(labels), key=lambda name: (name not in _SLOTS, name)):
        start = _SLOTS.get(name, zlib.crc32(name.encode(errors="replace")) % 6)
        choices = ((start + step) % len(_COLOURS) for step in range(len(_COLOURS)))
        slots[name] = next((slot for slot in choices if slot not in slots.values()), start)
    return {name: {"color": _COLOURS[slot], "marker": _MARKERS[slot]} for name, slot in slots.items()}


def safe(text: object, most: int = 60, wrap: int | None = None) -> str:
    """Text that matplotlib shows as it is, with no mathtext."""
    short = shorten(plain(text), most)
    return (textwrap.fill(short, wrap) if wrap else short).replace("$", r"\$")


def tick(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) >= 1000:
        power = len(str(value)) - 1
        if value >= 10**5 and value == 10**power:
            return "10" + str(power).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
        return f"{value:,}"
    return safe(label(value), 24)


def label_ticks(axis: Axis, places: Iterable[float], labels: list[str], room: int = 52) -> None:
    """Slanted, if they are more characters than there is `room` for."""
    crowded = len(labels) * (max(map(len, labels), default=0) + 1) > room
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(list(places), labels, **slant)
    axis.set_ticks([], minor=True)


def round_ticks(low: float, high: float, most: int = 7) -> list[float]:
    """Round numbers for a logarithmic scale."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    if high / low < 3:
        step = next(
            s * 10.0**p
            for p in range(powers[0] - 4, powers[-1] + 1)
            for s in (1, 2, 5)
            if (high - low) / (s * 10.0**p) < most - 1
        )
        return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    for steps in ((1, 2, 3, 5), (1, 2, 5), (1, 3), (1,)):
        if len(ticks := [t for p in powers for s in steps if low <= (t := s * 10.0**p) <= high]) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most) or 1]


def trimmed(show: Callable[[float], str], value: float) -> str:
    """A figure without its trailing zeros."""
    text = show(value)
    number = text.split(" ")[0].removesuffix("×")
    return (number.rstrip("0").rstrip(".") if "." in number and "e" not in number else number) + text[
        len(number) :
    ]


def extent(figures: Iterable[tuple[float, float | None, float | None] | None]) -> list[float]:
    """What a scale must hold: each figure, and its interval unless that would squeeze all the rest."""
    return [
        end
        for middle, low, high in filter(None, figures)
        for end in (max(low or middle, middle / 1.5), min(high or middle, middle * 1.5))
    ]


def log_scale(
    axes: Axes, side: str, figures: list[float], show: Callable[[float], str], pad: float = 0.08
) -> tuple[float, float]:
    low, high = min(figures), max(figures)
    room = max(1.03, (high / low) ** pad)
    limits = low / room, high * room
    axes.set(**{f"{side}scale": "log", f"{side}lim": limits})
    ticks = round_ticks(*limits, most=7 if side == "y" else 6)
    axis = axes.yaxis if side == "y" else axes.xaxis
    axis.set_ticks(ticks, [trimmed(show, value) for value in ticks])
    axis.set_ticks([], minor=True)
    axis.grid(True)
    return limits


def explain(axes: Axes, sentence: str) -> None:
    """A panel with nothing to draw says why."""
    axes.set_axis_off()
    axes.text(
        0.5, 0.5, safe(sentence, 300, 46), transform=axes.transAxes, ha="center", va="center", color=GREY
    )


def frame(
    sheet: Sheet, rows: int, columns: int, height: float, legend: Iterable[str] = ()
) -> tuple[Figure, np.ndarray]:
    """A figure with panels `height` inches high in all. Title, legend and footer get strips of their own."""
    title = safe(sheet.title, 260, 108)
    footer = "\n".join(safe(line, 700, 168) for line in sheet.footer)
    names = {name: safe(name, 44) for name in legend}
    across = max(1, min(len(names), 130 // (max(map(len, names.values()), default=0) + 8)))
    heading = 0.16 + 0.2 * (title.count("\n") + 1)
    top, bottom = heading + 0.21 * math.ceil(len(names) / across), 0.12 + 0.135 * (footer.count("\n") + 1)
    whole = height + top + bottom
    engine = ConstrainedLayoutEngine(
        rect=(0.005, bottom / whole, 0.99, height / whole), h_pad=0.07, w_pad=0.07
    )
    figure = Figure(figsize=(WIDTH, whole), dpi=130, layout=engine)
    figure.text(0.012, 1 - 0.1 / whole, title, va="top", size=11, weight="bold")
    figure.text(0.012, 0.07 / whole, footer, va="bottom", size=7.3, color=GREY, linespacing=1.3)
    if names:
        handles = [Line2D([], [], markersize=5, **sheet.styles[name]) for name in names]
        labels = [" " * text.startswith("_") + text for text in names.values()]  # matplotlib hides the others
        anchor = (0.012, 1 - heading / whole)
        figure.legend(
            handles,
            labels,
            loc="upper left",
            bbox_to_anchor=anchor,
            ncols=across,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
        )
    return figure, figure.subplots(rows, columns, squeeze=False)
