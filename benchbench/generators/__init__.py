"""Models that benchbench builds from a few numbers. The generator NAME is the class `Keys` in `NAME.py`."""

import importlib

from .generator import Generator

NAMES = ("tree_ensemble",)
GENERATORS: dict[str, type[Generator]] = {
    name: importlib.import_module(f".{name}", __name__).Keys for name in NAMES
}
