"""Figures as files."""

import gc
import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from ...common.errors import choose
from ...common.writing import Folder
from .style import Drawings

# The formats, each with the metadata that makes a plot of the same results the same file.
FORMATS = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def encode(figure: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": "benchbench", "pdf.fonttype": 42}):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=format, metadata=FORMATS[format])
    return buffer.getvalue()


def save(drawings: Drawings, folder: Folder, formats: Iterable[str]) -> list[Path]:
    named = [format.strip().lower() for item in formats for format in item.split(",")]
    chosen = [choose("--plot-format", format, FORMATS) for format in named]
    folder.require_free(f"{name}.{format}" for name in drawings for format in chosen)
    written = []
    for name, draw in drawings.items():
        figure = draw()
        written += [folder.write(f"{name}.{format}", encode(figure, format)) for format in chosen]
        del figure
        gc.collect()  # a figure is a web of cycles around a large buffer
    return written
