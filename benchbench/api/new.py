"""`new`: a scenario file to start from."""

import os
from pathlib import Path

from ..errors import BenchbenchError
from ..models import templates
from ..options.values import PathLike
from ..output_paths import check_writable


def new(op: str, output: PathLike | None = None, *, force: bool = False) -> Path:
    """Write a scenario file for an operator, and return its path."""
    path = Path(f"{templates.operator_name(op)}.toml" if output is None else output)
    if os.path.isfile(path) and not force:
        raise BenchbenchError(f"{path} exists. Add --force to replace it, or choose another name with -o.")
    text = templates.scenario_text(op)
    check_writable(path)
    path.write_text(text, "utf-8")
    return path
