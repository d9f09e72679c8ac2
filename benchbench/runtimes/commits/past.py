"""Finds today's runtimes in an earlier commit, by the specs in that commit's scenario and by signs of a
rename.
"""

import contextlib
import os
import re
from pathlib import Path

from ...common.errors import BenchbenchError
from ...scenario import scenario
from ...scenario.scenario import Scenario
from ...worker import native
from .. import spec_syntax
from ..runtime_spec import BUILD_PRODUCT, SOURCE_FILE, RuntimeSpec
from .building import Tree
from .git import Repository

# A line of a diff that starts the definition of a function in C, C++, Rust or Python.
_DEFINITION = re.compile(r"^([-+])\w[^=;(\n]*?\b(\w+)\s*\([^;\n]*(?:\{.*)?$", re.MULTILINE)


def scenario_at(repository: Repository, commit: str, tree: Tree, today: Scenario) -> Scenario | None:
    """Read the scenario's file as a commit has it. Its paths still lead into the working tree."""
    path = Path(os.path.realpath(today.folder), Path(today.source).name)
    if not repository.holds(str(path)):
        return None
    for earlier in (path, repository.renamed_since(commit).get(path, path)):
        with contextlib.suppress(OSError, UnicodeError, BenchbenchError):
            text = (tree.folder / earlier.relative_to(repository.root)).read_text("utf-8-sig")
            return scenario.parse(text, today.name, today.source, earlier.parent)
    return None


def runtimes_of(past: Scenario | None) -> dict[str, RuntimeSpec]:
    """Return a scenario's runtimes by label, leaving out any spec that cannot be read any more."""
    found: dict[str, RuntimeSpec] = {}
    for text in past.sweep.runtimes if past else ():
        assert past
        with contextlib.suppress(BenchbenchError):
            specs = spec_syntax.parse([spec_syntax.Written(text, past.folder, past.source)], is_built=False)
            found |= {runtime.label: runtime for runtime in specs}
    return found


def lost_function(repository: Repository, commit: str) -> str | None:
    """Name a function that a source file had at a commit and has no more, which
    may live on under a new name.
    """
    diff = repository.git("diff", "--no-ext-diff", "--no-color", "--no-prefix", "-M30%", "-U0", commit, "--")
    for of_a_file in diff.split("\ndiff --git "):
        if SOURCE_FILE.fullmatch(of_a_file.partition("\n")[0].strip('"')):
            definitions = _DEFINITION.findall(of_a_file)
            added = {name for sign, name in definitions if sign == "+"}
            if lost := next((name for sign, name in definitions if sign == "-" and name not in added), None):
                return str(lost)
    return None


def lost_library(old: Tree, new: Tree) -> str | None:
    """Name a shared library that the old tree has built, and the new one has not."""
    libraries = (
        path
        for path in old.folder.rglob("*")
        if native.is_native(path.name) and BUILD_PRODUCT.fullmatch(path.name)
    )
    return next(
        (path.name for path in libraries if not (new.folder / path.relative_to(old.folder)).exists()), None
    )
