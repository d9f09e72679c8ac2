"""What all figures share: colours, safe text, and the frame with its title and caption."""

import math
import textwrap
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from ...common import units
from ...common.text import plain, shorten
from .. import ratios
from .points import Point, Side

WIDTH = 10.0  # inches
GREY, INK = "#555555", "#1b1b1b"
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

Drawings = dict[str, Callable[[], Figure]]  # by the names that their files take


class Look(TypedDict):
    """Of one runtime, as matplotlib's keywords."""

    color: str
    marker: str


@dataclass(frozen=True)
class Sheet:
    """The words and colours of one figure."""

    title: str
    caption: list[str]
    looks: dict[str, Look]  # by label
    value_name: str = ""
    ratio_name: str = ""
    show: Callable[[float], str] = units.seconds  # a value in words
    baseline: str | None = None
    higher_is_better: bool = True
    show_ratio: Callable[[float], str] = ratios.speedup_words

    @property
    def baseline_colour(self) -> str:
        return self.looks[self.baseline]["color"] if self.baseline else GREY

    def name_of(self, side: Side) -> str:
        return self.value_name if side is Side.VALUE else self.ratio_name

    def sides(self, points: list[Point]) -> list[Side]:
        """The baseline alone has no ratios."""
        return [Side.VALUE] if all(point.runtime == self.baseline for point in points) else list(Side)


def looks(labels: Iterable[str]) -> dict[str, Look]:
    """A colour follows from the label, so that a runtime keeps it from one file to the next."""
    slots: dict[str, int] = {}
    for name in sorted(set(labels), key=lambda name: (name not in _SLOTS, name)):
        start = _SLOTS.get(name, zlib.crc32(name.encode(errors="replace")) % 6)
        choices = ((start + step) % len(_COLOURS) for step in range(len(_COLOURS)))
        slots[name] = next((slot for slot in choices if slot not in slots.values()), start)
    return {name: Look(color=_COLOURS[slot], marker=_MARKERS[slot]) for name, slot in slots.items()}


def safe(text: object, most: int = 60, wrap: int | None = None) -> str:
    """Text that matplotlib shows as it is, with no mathtext."""
    short = shorten(plain(text), most)
    return (textwrap.fill(short, wrap) if wrap else short).replace("$", r"\$")


def on_two_lines(ratio: str) -> str:
    """3.0× above, and slower below."""
    return ratio.replace("× ", "×\n")


def explain(axes: Axes, sentence: str) -> None:
    """A panel with nothing to draw says why."""
    axes.set_axis_off()
    axes.text(
        0.5, 0.5, safe(sentence, 300, 46), transform=axes.transAxes, ha="center", va="center", color=GREY
    )


def frame(
    sheet: Sheet, rows: int, columns: int, height: float, legend: Iterable[str] = ()
) -> tuple[Figure, np.ndarray]:
    """A figure with panels `height` inches high in all. Title, legend and caption get strips of their own."""
    title = safe(sheet.title, 260, 98)
    caption = "\n".join(safe(line, 700, 168) for line in sheet.caption)
    names = {name: safe(name, 44) for name in legend}
    across = max(1, min(len(names), 130 // (max(map(len, names.values()), default=0) + 8)))
    heading = 0.16 + 0.2 * (title.count("\n") + 1)
    top, bottom = heading + 0.21 * math.ceil(len(names) / across), 0.12 + 0.135 * (caption.count("\n") + 1)
    whole = height + top + bottom
    engine = ConstrainedLayoutEngine(
        rect=(0.005, bottom / whole, 0.99, height / whole), h_pad=0.07, w_pad=0.07
    )
    figure = Figure(figsize=(WIDTH, whole), dpi=130, layout=engine)
    figure.text(0.012, 1 - 0.1 / whole, title, va="top", size=11, weight="bold")
    figure.text(0.012, 0.07 / whole, caption, va="bottom", size=7.3, color=GREY, linespacing=1.3)
    if names:
        handles = [Line2D([], [], markersize=5, **sheet.looks[name]) for name in names]
        # matplotlib would hide a label that starts with an underscore.
        labels = [f" {text}" if text.startswith("_") else text for text in names.values()]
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
