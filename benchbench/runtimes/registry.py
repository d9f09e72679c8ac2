"""The runtimes that have a name: the built-in ones, and those that other packages offer."""

import functools
import importlib.util
from importlib import metadata
from typing import NamedTuple

from ..worker.adapters import BUILT_IN

_ENTRY_POINTS = "benchbench.runtimes"


class Plugin(NamedTuple):
    target: str  # module:function
    package: str | None


def _offered(points: metadata.EntryPoints) -> dict[str, Plugin]:
    declared = points.select(group=_ENTRY_POINTS)
    return {point.name: Plugin(point.value, point.dist.name if point.dist else None) for point in declared}


@functools.cache
def plugins() -> dict[str, Plugin]:
    return _offered(metadata.entry_points(group=_ENTRY_POINTS))


def add_from(site_packages: str) -> None:
    """Those of an environment that a scenario's [build] has installed."""
    for package in metadata.distributions(path=[site_packages]):
        plugins().update(_offered(package.entry_points))


def packages() -> dict[str, str | None]:
    """The distribution of each runtime, by its name."""
    found: dict[str, str | None] = {name: runtime.package for name, runtime in BUILT_IN.items()}
    return found | {name: plugin.package for name, plugin in plugins().items()}


def for_onnx() -> list[str]:
    """The names of those that need no model of their own."""
    return [name for name in packages() if name not in BUILT_IN or not BUILT_IN[name].is_framework]


def why_missing(name: str) -> str | None:
    """For a built-in runtime that this interpreter lacks. Nothing is imported."""
    if name not in BUILT_IN:
        return None
    absent = [module for module in BUILT_IN[name].needs if importlib.util.find_spec(module) is None]
    return f"{absent[0]} is not installed. {BUILT_IN[name].how}" if absent else None


def state(name: str) -> str:
    """Its version, or how to get it."""
    if reason := why_missing(name):
        return reason
    package = packages()[name]
    try:
        return f"installed, {package} {metadata.version(package)}" if package else "installed"
    except metadata.PackageNotFoundError:
        return "installed"
