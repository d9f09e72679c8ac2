"""`cache`: what benchbench keeps between runs."""

from dataclasses import dataclass

from .. import units
from ..errors import choose
from ..machine.lock import machine_lock
from ..reporting.document import Table
from ..runtimes import environments
from ..runtimes.environments import Environment
from ..text import count


@dataclass(frozen=True)
class Cache:
    environments: list[Environment]
    was_cleared: bool  # they are what it held before

    def render(self) -> str:
        if self.was_cleared:
            return f"Removed {count(len(self.environments), 'environment')}.\n"
        if not self.environments:
            return "The cache holds no environment.\n"
        rows = [
            [one.package, one.version, units.size(one.size()), str(one.folder)] for one in self.environments
        ]
        return Table(["package", "version", ">size", "folder"], rows).text() + "\n"


def cache(action: str = "list") -> Cache:
    """List or clear the cached releases of runtimes."""
    clears = choose("cache", action, ("list", "clear")) == "clear"
    found = environments.cached()
    if clears:
        with machine_lock("clearing the cache"):
            for environment in found:
                environment.remove()
    return Cache(found, was_cleared=clears)
