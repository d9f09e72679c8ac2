"""`cache`: what benchbench keeps between runs."""

from dataclasses import dataclass

from .. import units
from ..errors import BenchbenchError, choose
from ..machine.lock import machine_lock
from ..reporting.document import Document, Table
from ..reporting.phrases import optional
from ..runtimes import environments
from ..runtimes.builds import store
from ..runtimes.builds.store import KeptBuild
from ..runtimes.environments import Environment
from ..text import count


@dataclass(frozen=True)
class Cache:
    environments: list[Environment]
    builds: list[KeptBuild]
    were_removed: bool

    def render(self) -> str:
        if self.were_removed:
            environments = count(len(self.environments), "environment")
            return f"Removed {environments} and {count(len(self.builds), 'build')}.\n"
        if not self.environments and not self.builds:
            return "The cache holds no environment and no build.\n"
        document = Document()
        rows = [
            [one.package, one.version, units.size(one.size()), str(one.folder)] for one in self.environments
        ]
        document.table(Table(["package", "version", ">size", "folder"], rows))
        rows = [
            [one.id, optional(str, one.name), one.contender.spec, units.size(one.size())]
            for one in self.builds
        ]
        document.table(Table(["build", "name", "runtime", ">size"], rows))
        return document.render("table")


def cache(action: str = "list", name: str | None = None) -> Cache:
    """List or clear the cached releases and builds of runtimes, or remove the build that has a name."""
    if (choose("cache", action, ("list", "clear", "remove")) == "remove") != (name is not None):
        raise BenchbenchError("cache: write 'cache list', 'cache clear' or 'cache remove NAME'.")
    if name is not None:
        build = store.named(name)
        with machine_lock(f"removing {name}"):
            store.remove([build])
        return Cache([], [build], were_removed=True)
    # A build that is all published releases has no copy, and is not worth a row.
    builds = [build for build in store.everything() if build.copied or build.name]
    found = Cache(environments.cached(), builds, were_removed=action == "clear")
    if found.were_removed:
        with machine_lock("clearing the cache"):
            for environment in found.environments:
                environment.remove()
            store.clear()
    return found
