"""Lists the runtimes that have a name: the built-in ones, and those that other packages offer."""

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
    """Add the runtimes that are offered by the packages which a scenario's [build] has installed."""
    for package in metadata.distributions(path=[site_packages]):
        plugins().update(_offered(package.entry_points))


def packages() -> dict[str, str | None]:
    """Return the package that provides each runtime, by the runtime's name."""
    found: dict[str, str | None] = {name: runtime.package for name, runtime in BUILT_IN.items()}
    return found | {name: plugin.package for name, plugin in plugins().items()}


def for_onnx() -> list[str]:
    """Return the names of the runtimes that run an ONNX model, which leaves out
    frameworks such as PyTorch.
    """
    return [name for name in packages() if name not in BUILT_IN or not BUILT_IN[name].is_framework]


def why_missing(name: str) -> str | None:
    """Say why this interpreter lacks a built-in runtime, or return None if it has it. Nothing is imported."""
    if name not in BUILT_IN:
        return None
    absent = [module for module in BUILT_IN[name].needs if importlib.util.find_spec(module) is None]
    return f"{absent[0]} is not installed. {BUILT_IN[name].how}" if absent else None


def state(name: str) -> str:
    """Return a runtime's installed version in words, or how to install it."""
    if reason := why_missing(name):
        return reason
    package = packages()[name]
    try:
        return f"installed, {package} {metadata.version(package)}" if package else "installed"
    except metadata.PackageNotFoundError:
        return "installed"
