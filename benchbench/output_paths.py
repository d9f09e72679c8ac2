"""Where results and plots go, and whether they can be written there."""

import itertools
import os
import re
import time
from pathlib import Path

from .errors import BenchbenchError

RESULTS_FOLDER = Path("results")


def folder_meant(output: str | os.PathLike[str]) -> Path | None:
    """As for cp: a folder that exists, or a name that ends with a slash."""
    path = Path(os.path.expanduser(output))
    return path if os.fspath(output).endswith(("/", os.sep)) or path.is_dir() else None


def file_meant(output: str | os.PathLike[str], name: str) -> Path:
    """`name` is the file's, if `output` is a folder."""
    folder = folder_meant(output)
    return Path(os.path.expanduser(output)) if folder is None else folder / name


def default_results(scenarios: list[str], folder: Path) -> Path:
    """A name that no file has yet."""
    name = re.sub(r"[^\w+-]", "_", "+".join(scenarios))[:60].lstrip("-")
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    path, number = folder / f"{stem}.parquet", 1
    while os.path.exists(path):
        number += 1
        path = folder / f"{stem}-{number}.parquet"
    return path


def for_results(
    output: str | os.PathLike[str] | None, words: list[str], advice: str, may_exist: bool
) -> Path:
    """`words` name the file if the user has not. `advice` is for one that exists."""
    output = f"{RESULTS_FOLDER}/" if output is None else output
    if folder := folder_meant(output):
        return default_results(words, folder)
    path = Path(os.path.expanduser(output))
    if os.path.isfile(path) and not may_exist:
        raise BenchbenchError(f"-o {output}: the file exists. {advice}")
    return path


def default_folder(words: list[str]) -> Path:
    """In the results folder, for a command that writes several files."""
    path = default_results(["-".join(words)], RESULTS_FOLDER).with_suffix("")
    others = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
    return next(one for one in itertools.chain([path], others) if not os.path.exists(one))


def plot_folder(results: Path) -> Path:
    return results.with_suffix("") if results.suffix else results.with_name(results.name + "-plots")


def check_writable(path: Path) -> None:
    """Makes its folder. A trial file finds a full disk before any work is done."""
    try:
        if path.exists() and not path.is_file():
            raise BenchbenchError(f"-o {path}: this is not a file. Give a name such as results/a.parquet.")
        path.parent.mkdir(parents=True, exist_ok=True)
        trial = path.with_name(f"{path.name}.{os.getpid():07}")
        try:
            trial.write_bytes(bytes(4096))
        finally:
            trial.unlink(missing_ok=True)
    except OSError as error:
        raise BenchbenchError(
            f"-o {path}: cannot be written ({error.strerror}). Choose another place."
        ) from None


def make_folder(folder: Path) -> None:
    if os.path.exists(folder) and not folder.is_dir():
        raise BenchbenchError(f"-o: {folder} is a file, and a folder is needed there. Choose another name.")
    check_writable(folder / "probe")
