"""Defines what `bisect` searches along: the releases of a package, or the commits of a repository."""

import dataclasses
from typing import Protocol

from packaging.version import Version

from ...common.errors import BenchbenchError, suggest
from ...options.commands import BisectOptions
from ...options.values import listed
from ...planning.job import Job, plan_job
from ...racing.revisions import Revisions
from ...runtimes import environments, registry, spec_syntax
from ...runtimes.commits.git import PREFIX
from ...runtimes.runtime_spec import RuntimeSpec


class Line(Protocol):
    """The versions that `bisect` can search. A version is a release's number, or a commit's full hash."""

    job: Job
    noun: str
    subject: str  # the package, or the repository
    good: str
    bad: str

    def common_ancestor(self) -> str:
        """Return the latest version that both ends come from, which is usually the earlier end itself."""

    def at(self, version: str) -> dict[str, RuntimeSpec]:
        """Return the runtimes that a version has, by names that are the same in every version."""

    def between(self, earlier: str, later: str) -> list[str]:
        """List the versions strictly between two others, the oldest first."""

    def after(self, version: str) -> list[str]:
        """List the versions that follow this one, the oldest first."""

    def merged_by(self, version: str, since: str) -> list[str]:
        """List the commits of the branch that this version merges, the oldest first, if it is a merge."""

    def names(self, versions: list[str]) -> dict[str, str]:
        """Give each version a name for a reader, and put them in the order of the line."""


def _unversioned(package: str, text: str | None) -> RuntimeSpec:
    """Return the runtime that each release is run as, with no version filled in yet."""
    if not text:
        by_package = {owner: name for name, owner in registry.packages().items() if owner}
        if package not in by_package:
            raise BenchbenchError(
                f"--package: no runtime is known for '{package}'. "
                f"{suggest(package, by_package)} Or give a runtime file with --runtime."
            )
        text = by_package[package]
    runtime = spec_syntax.only_one(text, "--runtime")
    if runtime.version or runtime.package not in (None, package):
        raise BenchbenchError(
            f"--runtime '{text}': bisect chooses the version, of --package {package}. Remove it, "
            "or correct --package."
        )
    return dataclasses.replace(runtime, package=package)


class ReleaseLine:
    noun = "release"

    def __init__(self, options: BisectOptions) -> None:
        self.subject, self.good, self.bad = options.package, options.good, options.bad
        good, bad = environments.version_of(self.good), environments.version_of(self.bad)
        if good == bad:
            raise BenchbenchError(f"--good and --bad are both {options.good}. Name two releases.")
        self._runtime = _unversioned(options.package, options.runtime)
        self.job = plan_job([options.scenario], [self._runtime], options)

    def common_ancestor(self) -> str:
        return min(self.good, self.bad, key=Version)

    def at(self, version: str) -> dict[str, RuntimeSpec]:
        return {self.subject: dataclasses.replace(self._runtime, label=version, version=version)}

    def between(self, earlier: str, later: str) -> list[str]:
        return environments.releases(self.subject, earlier, later)

    def after(self, version: str) -> list[str]:
        return environments.releases(self.subject, version)

    def merged_by(self, version: str, since: str) -> list[str]:
        return []

    def names(self, versions: list[str]) -> dict[str, str]:
        return {version: version for version in sorted(versions, key=Version)}


class Commits:
    noun = "commit"

    def __init__(self, options: BisectOptions) -> None:
        good, bad = options.good.removeprefix(PREFIX), options.bad.removeprefix(PREFIX)
        self._revisions = Revisions(options.scenario, listed(options.runtime), options, bad, "--bad")
        self.job, self._repository = self._revisions.job, self._revisions.repository
        self.good, self.bad = self._repository.resolve("--good", good), self._repository.resolve("--bad", bad)
        if self.good == self.bad:
            raise BenchbenchError(f"--good and --bad are both {self.good[:8]}. Name two commits.")
        self.subject, self._base = "commit", self._repository.resolve("--bad", f"{self.good}...{self.bad}")

    def common_ancestor(self) -> str:
        return self._base

    def at(self, version: str) -> dict[str, RuntimeSpec]:
        return self._revisions.at(version)

    def between(self, earlier: str, later: str) -> list[str]:
        return self._repository.line(earlier, later)[:-1]

    def after(self, version: str) -> list[str]:
        """List the commits that follow this one, up to HEAD if that descends from the bad end."""
        last = "HEAD" if self._repository.is_ancestor(self.bad, "HEAD") else self.bad
        return [
            commit
            for commit in self._repository.line(version, last)
            if self._repository.is_ancestor(version, commit)
        ]

    def merged_by(self, version: str, since: str) -> list[str]:
        tip = self._repository.find(f"{version}^2")
        return self._repository.line(since, tip) if tip else []

    def names(self, versions: list[str]) -> dict[str, str]:
        ordered = sorted(
            versions, key=lambda commit: int(self._repository.git("rev-list", "--count", commit))
        )
        return self._repository.names(ordered)


def line_for(options: BisectOptions) -> Line:
    """Return the releases or the commits that --good and --bad name. Bad input is refused here."""
    kinds = {text.startswith(PREFIX) for text in (options.good, options.bad)}
    if len(kinds) > 1:
        raise BenchbenchError(
            f"--good and --bad must be two releases, or two commits. Write {PREFIX}REV for both."
        )
    if True in kinds and options.package != BisectOptions.package:
        raise BenchbenchError("--package is for releases. Remove it, and choose a runtime with --runtime.")
    return Commits(options) if True in kinds else ReleaseLine(options)
