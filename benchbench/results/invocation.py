"""Records the command line that wrote a results file, in a form that can be run again."""

import json
import shlex
from collections.abc import Collection
from typing import NamedTuple

from benchbench.common import hiding

from .metadata import Metadata


class Invocation(NamedTuple):
    """A command's words, with those of its environment variables that are known to affect speed."""

    words: list[str]
    variables: dict[str, str]

    @classmethod
    def recorded(cls, metadata: Metadata) -> "Invocation":
        """Read it from the file, which has no private value and no folder."""
        variables = {
            name: value
            for machine in metadata.machines.values()
            for name, value in machine.environment.items()
        }
        return cls(shlex.split(metadata.command or "benchbench run SCENARIO"), variables)

    @classmethod
    def recalled(cls, metadata: Metadata) -> "Invocation":
        """Return it as it was typed if this user's cache has it, and otherwise as the file records it."""
        kept = hiding.recall(_key(metadata))
        return cls.recorded(metadata) if kept == _key(metadata) else cls(*json.loads(kept))

    def remember(self, metadata: Metadata) -> None:
        hiding.remember(_key(metadata), json.dumps(self))

    def with_budget(self, seconds: int) -> "Invocation":
        """Give it that budget, in place of any option that limits its samples."""
        limits = ("--repeat", "--max-repeat-time", "--budget")
        pairs = zip(["", *self.words], self.words, strict=False)
        words = [word for before, word in pairs if before not in limits and word not in limits]
        return self._replace(words=[*words, "--budget", str(seconds)])

    def spelled(self, more_words: list[str], variable_names: Collection[str]) -> str:
        """Write it for a shell, setting only the variables that are named."""
        settings = [f"{name}={value}" for name, value in self.variables.items() if name in variable_names]
        return shlex.join([*(["env", *settings] if settings else []), *self.words, *more_words])


def _key(metadata: Metadata) -> str:
    return f"{metadata.created} {metadata.command}"
