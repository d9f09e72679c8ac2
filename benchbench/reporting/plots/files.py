"""Figures as files."""

import gc
import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from ...errors import choose
from ...output_paths import make_folder
from .style import Drawings

# The formats, each with the metadata that makes a plot of the same results the same file.
_UNDATED = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def encode(figure: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": "benchbench", "pdf.fonttype": 42}):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=format, metadata=_UNDATED[format])
    return buffer.getvalue()


def save(drawings: Drawings, folder: Path, formats: Iterable[str]) -> list[Path]:
    named = [format.strip().lower() for item in formats for format in item.split(",")]
    chosen = [choose("--plot-format", format, _UNDATED) for format in named]
    make_folder(folder)
    written = []
    for name, draw in drawings.items():
        figure = draw()
        for format in chosen:
            path = folder / f"{name}.{format}"
            path.write_bytes(encode(figure, format))
            written.append(path)
        del figure
        gc.collect()  # a figure is a web of cycles around a large buffer
    return written
