"""Finds the scenarios that come with benchbench."""

import tomllib
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries them inside the package. A checkout keeps them at its top level.
FOLDER = _PACKAGE / "scenarios" if (_PACKAGE / "scenarios").is_dir() else _PACKAGE.parent / "scenarios"


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}


def descriptions() -> dict[str, str]:
    return {name: tomllib.loads(path.read_text("utf-8"))["description"] for name, path in bundled().items()}
