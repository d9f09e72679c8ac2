"""Finds the results files of earlier runs."""

import contextlib
import os
from pathlib import Path

from ..common.errors import BenchbenchError
from ..common.output_paths import RESULTS_FOLDER
from . import store
from .metadata import Metadata


def latest_first(scenarios: list[str], beside: Path | None = None) -> list[tuple[Path, Metadata]]:
    """Return the results files that have one of the scenarios, the latest run first.

    They are sought in results/, in the current folder, and next to `beside`. A run's own date decides, since
    copying or checking out a file changes the file's.
    """
    folders = [RESULTS_FOLDER, Path()]
    if beside is not None:
        folders.append(beside.parent)
    found = []
    for folder in {os.path.abspath(folder): folder for folder in folders}.values():
        for path in folder.glob("*.parquet"):
            with contextlib.suppress(BenchbenchError):
                found.append((path, store.read(path, rows=False).metadata))
    matching = [(path, metadata) for path, metadata in found if metadata.scenarios.keys() & set(scenarios)]
    return sorted(matching, key=lambda run: run[1].created, reverse=True)


def unfinished(scenarios: list[str], folder: Path) -> Path:
    """Return the file of the latest run that `--resume` could finish."""
    for path, metadata in latest_first(scenarios, beside=folder / "any"):
        if metadata.partial:
            return path
    raise BenchbenchError(
        f"--resume: {folder}/ has no unfinished run of this scenario. Name its file with -o."
    )
