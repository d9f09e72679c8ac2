"""Holds what all figures share: colours, safe text, and the frame with its title and caption."""

import math
import re
import textwrap
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ...common import units
from ...common.text import plain, shorten
from ..tables.points import Panel, Point
from ..words import ratios

WIDTH = 11.0  # inches
LINE_INCHES = 0.16  # of text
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
_BEFORE_A_UNIT = re.compile(r"(?<=\d) (?=[nµm]?s\b)")  # no line breaks there
_TITLE_WIDTH = 92  # characters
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

Colour = tuple[float, float, float]
Drawings = dict[str, Callable[[], Figure]]  # by the names that their files take


class Look(TypedDict):
    """The colour and the marker of one runtime, as matplotlib's keywords."""

    color: str
    marker: str


@dataclass(frozen=True)
class Sheet:
    """The words and colours of one figure."""

    subject: str  # what was measured
    caption: list[str]
    looks: dict[str, Look]  # by label
    title: str = ""  # the finding
    finding: Callable[[list[Point]], str] = lambda _: ""  # of some of its points
    value_name: str = ""
    ratio_name: str = ""
    show: Callable[[float], str] = units.seconds  # a value in words
    baseline: str | None = None
    higher_is_better: bool = True
    show_ratio: Callable[[float], str] = ratios.speedup_words

    @property
    def baseline_colour(self) -> str:
        return self.looks[self.baseline]["color"] if self.baseline else GREY

    def name_of(self, side: Panel) -> str:
        return self.value_name if side is Panel.VALUE else self.ratio_name

    def sides(self, points: list[Point]) -> list[Panel]:
        """Return the panels that these points have something to draw in."""
        return list(Panel) if any(point.ratio for point in points) else [Panel.VALUE]

    def ink(self, name: str) -> Colour:
        """Return a runtime's colour, dark enough for text."""
        red, green, blue = (0.65 * part for part in to_rgb(self.looks[name]["color"]))
        return red, green, blue


def looks(labels: Iterable[str]) -> dict[str, Look]:
    """Give each label a colour and a marker.

    They follow from the label, so a runtime keeps them from one file to the next.
    """
    slots: dict[str, int] = {}
    for name in sorted(set(labels), key=lambda name: (name not in _SLOTS, name)):
        start = _SLOTS.get(name, zlib.crc32(name.encode(errors="replace")) % 6)
        choices = ((start + step) % len(_COLOURS) for step in range(len(_COLOURS)))
        slots[name] = next((slot for slot in choices if slot not in slots.values()), start)
    return {name: Look(color=_COLOURS[slot], marker=_MARKERS[slot]) for name, slot in slots.items()}


def safe(text: object, most: int = 60, wrap: int | None = None) -> str:
    """Escape and shorten text, so that matplotlib shows it as it is, with no mathtext."""
    short = _BEFORE_A_UNIT.sub("\0", shorten(plain(text), most))
    return (textwrap.fill(short, wrap) if wrap else short).replace("\0", " ").replace("$", r"\$")


def on_two_lines(ratio: str) -> str:
    """Break a ratio such as "3.0× slower" after its factor."""
    return ratio.replace("× ", "×\n")


def label_ends(axes: Axes, ends: Mapping[str, tuple[float, float]], inches: float, sheet: Sheet) -> None:
    """Write each line's name to the right of a panel that is about `inches` high.

    Names that would meet move apart.
    """
    to_panel, gap = axes.transScale + axes.transLimits, LINE_INCHES / inches
    names = sorted(ends, key=lambda name: ends[name][1])
    heights = [float(to_panel.transform(ends[name])[1]) for name in names]
    for at in range(1, len(names)):
        heights[at] = max(heights[at], heights[at - 1] + gap)
    for at, name in enumerate(names):
        axes.annotate(
            safe(name, 26),
            ends[name],
            (1.02, min(heights[at], 1 - gap * (len(names) - 0.5 - at))),
            textcoords="axes fraction",
            arrowprops={"arrowstyle": "-", "color": sheet.ink(name), "linewidth": 0.3, "relpos": (0, 0.5)},
            color=sheet.ink(name),
            size=8.5,
            va="center",
        )


def frame(sheet: Sheet, rows: Sequence[int], height: float) -> tuple[Figure, list[list[Axes]]]:
    """Make a figure with its title and caption.

    `rows` has the number of panels in each row, and all are `height` inches high.
    """
    clauses = re.split("(?<=;) ", sheet.title) if len(sheet.title) > _TITLE_WIDTH else [sheet.title]
    title, subject = (
        "\n".join(safe(clause, 300, _TITLE_WIDTH) for clause in clauses),
        safe(sheet.subject, 260, 140),
    )
    caption = "\n".join(safe(line, 700, 175) for line in sheet.caption)
    under_title = 0.14 + 0.22 * (title.count("\n") + 1)
    top, bottom = under_title + 0.17 * (subject.count("\n") + 1), 0.12 + 0.14 * (caption.count("\n") + 1)
    whole = height + top + bottom
    engine = ConstrainedLayoutEngine(
        rect=(0.005, bottom / whole, 0.99, height / whole), h_pad=0.07, w_pad=0.07
    )
    figure = Figure(figsize=(WIDTH, whole), dpi=120, layout=engine)
    figure.text(0.012, 1 - 0.1 / whole, title, va="top", size=12, weight="bold")
    figure.text(0.012, 1 - under_title / whole, subject, va="top", color=GREY)
    figure.text(0.012, 0.07 / whole, caption, va="bottom", size=7.5, color=GREY, linespacing=1.3)
    grid = figure.add_gridspec(len(rows), math.lcm(*rows))
    spans = [(row, grid.ncols // panels) for row, panels in enumerate(rows)]
    return figure, [
        [figure.add_subplot(grid[row, at : at + span]) for at in range(0, grid.ncols, span)]
        for row, span in spans
    ]
