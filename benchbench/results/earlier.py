"""Finds the results files of earlier runs."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ..errors import BenchbenchError
from ..output_paths import RESULTS_FOLDER
from . import store
from .records import Footer


def latest_first(scenarios: list[str], beside: Path | None = None) -> Iterator[tuple[Path, Footer]]:
    """Those that have one of the scenarios: in results/, in the current folder, and beside a file."""
    folders = [RESULTS_FOLDER, Path()]
    if beside is not None:
        folders.append(beside.parent)
    found = []
    for folder in {os.path.abspath(folder): folder for folder in folders}.values():
        for path in folder.glob("*.parquet"):
            with contextlib.suppress(OSError):
                found.append((path.stat().st_mtime_ns, path))
    for _, path in sorted(found, reverse=True):
        try:
            footer = store.read(path, rows=False).footer
        except BenchbenchError:
            continue
        if footer.scenarios.keys() & set(scenarios):
            yield path, footer


def unfinished(scenarios: list[str], folder: Path) -> Path:
    """The latest run that `--resume` could finish."""
    for path, footer in latest_first(scenarios, beside=folder / "any"):
        if footer.partial:
            return path
    raise BenchbenchError(
        f"--resume: {folder}/ has no unfinished run of this scenario. Name its file with -o."
    )
