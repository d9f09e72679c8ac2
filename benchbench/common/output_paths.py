"""Decides where results and plots go."""

import itertools
import os
import re
import time
from pathlib import Path

RESULTS_FOLDER = Path("results")


def folder_meant(output: str | os.PathLike[str]) -> Path | None:
    """Return the output as a folder if it exists as one or ends with a slash,
    as cp does, and otherwise None.
    """
    path = Path(os.path.expanduser(output))
    return path if os.fspath(output).endswith(("/", os.sep)) or path.is_dir() else None


def file_meant(output: str | os.PathLike[str], name: str) -> Path:
    """Return the file to write: the output itself, or the file `name` in it if it is a folder."""
    folder = folder_meant(output)
    return Path(os.path.expanduser(output)) if folder is None else folder / name


def default_results(scenarios: list[str], folder: Path) -> Path:
    """Return a path in `folder` for new results, named after the scenarios and the time, that no file has
    yet.
    """
    name = re.sub(r"[^\w+-]", "_", "+".join(scenarios))[:60].lstrip("-")
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    path, number = folder / f"{stem}.parquet", 1
    while os.path.exists(path):
        number += 1
        path = folder / f"{stem}-{number}.parquet"
    return path


def for_results(output: str | os.PathLike[str] | None, words: list[str]) -> Path:
    """Return the path of a results file.

    Where the user has named only a folder or nothing, `words` name the file.
    """
    output = f"{RESULTS_FOLDER}/" if output is None else output
    folder = folder_meant(output)
    return default_results(words, folder) if folder else Path(os.path.expanduser(output))


def default_folder(words: list[str]) -> Path:
    """Return a new folder inside the results folder, for a command that writes several files."""
    path = default_results(["-".join(words)], RESULTS_FOLDER).with_suffix("")
    others = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
    return next(file for file in itertools.chain([path], others) if not os.path.exists(file))


def plot_folder(results: Path) -> Path:
    return results.with_suffix("") if results.suffix else results.with_name(results.name + "-plots")
