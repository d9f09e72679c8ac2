"""`cache`: what benchbench keeps between runs."""

from dataclasses import dataclass, field

from ..common import hiding, units, writing
from ..common.cache import compiled_models, hidden_values
from ..common.errors import BenchbenchError, choose
from ..common.text import count
from ..machine.lock import machine_lock
from ..reporting.tables.document import Document, Table
from ..reporting.words.phrases import optional
from ..runtimes import environments
from ..runtimes.builds import store
from ..runtimes.builds.store import KeptBuild
from ..runtimes.commits import building
from ..runtimes.environments import Environment
from ..worker.loaded_code import COMPILED_KERNEL, CONVERTED


@dataclass(frozen=True)
class Cache:
    environments: list[Environment]
    builds: list[KeptBuild]
    were_removed: bool
    compiled_bytes: int = 0  # of forests and kernels
    commits: int = 0  # that have been built
    staying: list[str] = field(default_factory=list)  # the names of the builds that `clear` has left

    def render(self) -> str:
        if self.were_removed:
            environments = count(len(self.environments), "environment")
            forests = (
                f", and {units.size(self.compiled_bytes)} of compiled code" if self.compiled_bytes else ""
            )
            commits = f", and {count(self.commits, 'built commit')}" if self.commits else ""
            left = (
                f" Named builds stay until 'cache remove NAME': {', '.join(self.staying)}."
                if self.staying
                else ""
            )
            return f"Removed {environments} and {count(len(self.builds), 'build')}{forests}{commits}.{left}\n"
        if not self.environments and not self.builds and not self.compiled_bytes and not self.commits:
            return "The cache holds no environment and no build.\n"
        document = Document()
        rows = [
            [
                environment.package,
                environment.version,
                units.size(environment.size()),
                str(environment.folder),
            ]
            for environment in self.environments
        ]
        document.table(Table(["package", "version", ">size", "folder"], rows))
        rows = [
            [build.id, optional(str, build.name), build.runtime.spec, units.size(build.size())]
            for build in self.builds
        ]
        document.table(Table(["build", "name", "runtime", ">size"], rows))
        if self.compiled_bytes:
            document.say(f"Compiled forests and kernels take {units.size(self.compiled_bytes)}.")
        if self.commits:
            document.say(f"It holds {count(self.commits, 'built commit')}.")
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
    compiled = writing.named_like(compiled_models(), f"({CONVERTED}|{COMPILED_KERNEL}).+")
    compiled_bytes = sum(path.stat().st_size for path in compiled)
    commits = building.cached()
    if action == "list":
        return Cache(environments.cached(), builds, False, compiled_bytes, len(commits))
    named = [build.name for build in builds if build.name]
    found = Cache(
        environments.cached(),
        [build for build in builds if not build.name],
        True,
        compiled_bytes,
        len(commits),
        named,
    )
    with machine_lock("clearing the cache"):
        for environment in found.environments:
            environment.remove()
        store.remove([build for build in store.everything() if not build.name])
        for path in (
            *compiled,
            *commits,
            *building.logs(),
            *writing.named_like(hidden_values(), hiding.TOKEN.pattern),
        ):
            writing.remove(path)
    return found
