"""Opens a results file, for `load` and `show`."""

import logging
import os
from pathlib import Path

from ..options.values import PathLike
from ..results import store
from .results import Results

log = logging.getLogger("benchbench")


def load(path: PathLike) -> Results:
    """Open a results file, with whatever its run had measured if it was cut short."""
    if isinstance(path, Results):
        return path
    file = Path(os.path.expanduser(path))
    results = Results(file, store.read(file))
    if results.partial:
        log.warning("%s is partial: its sweep is not complete.", path)
    return results


def show(results: PathLike, *, format: str = "table", details: bool = False, all: bool = False) -> str:
    """Return the text that `benchbench show` prints."""
    return load(results).render(format, details, all)
