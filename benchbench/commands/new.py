"""`new`: a scenario file to start from."""

import os
from pathlib import Path
from typing import NamedTuple

from ..common import writing
from ..common.errors import BenchbenchError, choose
from ..common.output_paths import file_meant
from ..models import templates
from ..options.values import PathLike
from ..scenario import catalog
from ..scenario.scenario import MODEL_SUFFIXES


class Draft(NamedTuple):
    name: str  # of its file, unless the user gives one
    text: str


def draft(op: PathLike | None, copy: str | None, folder: Path) -> Draft:
    """Write the text of a new scenario, which is to be saved in `folder`."""
    if copy is not None and op is None:
        bundled = catalog.bundled()
        return Draft(copy, bundled[choose("--copy", copy, bundled)].read_text("utf-8"))
    if op is None or copy is not None:
        raise BenchbenchError("new takes one of: an operator, a model's file, or --copy SCENARIO.")
    path = Path(op)
    if path.suffix.lower() in MODEL_SUFFIXES:
        return Draft(path.stem, templates.model_text(path, folder))
    if path.is_dir() and not templates.is_operator(os.fspath(op)):
        return Draft(path.resolve().name, templates.model_text(path, folder))
    name = templates.operator_name(os.fspath(op))
    return Draft(name, templates.scenario_text(name))


def new(
    op: PathLike | None = None,
    output: PathLike | None = None,
    *,
    force: bool = False,
    copy: str | None = None,
) -> Path:
    """Write a scenario file for an operator or a model, or copy a bundled one. Returns its path."""
    if output is None:
        output = os.curdir
    name, text = draft(op, copy, file_meant(output, "any").parent)
    path = file_meant(output, f"{name}.toml")
    if not force:
        writing.require_absent(path, "Add --force to replace it, or choose another name with -o.")
    writing.check_writable(path)
    writing.write(path, text.encode())
    return path
