"""Defines the records that describe a native kernel once its library has been built."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ExportedFunction:
    name: str  # as in its source, such as kernels::Abs<float>
    symbol: str  # as the library exports it
    parameters: tuple[str, ...] | None = None  # their C types, if the library tells
    returns: str | None = None  # likewise

    @property
    def stem(self) -> str:
        """Return the name without any template arguments, such as Plan::Run for Plan<float>::Run."""
        name, replaced = self.name, 1
        while replaced:
            name, replaced = re.subn("<[^<>]*>", "", name)
        return name

    def __str__(self) -> str:
        return self.name if self.parameters is None else f"{self.name}({', '.join(self.parameters)})"


Overloads = dict[str, tuple[ExportedFunction, ...]]  # by dtype. "" stands for any dtype


@dataclass(frozen=True)
class Kernel:
    library: str
    functions: Overloads  # that are timed
    sources: tuple[str, ...] = ()  # the user's files that it was compiled from, with their headers
    digest: str | None = None  # of those
    setups: Overloads = field(default_factory=dict)
    teardowns: Overloads = field(default_factory=dict)
    why_foreign: str | None = None  # if it is for another architecture, and so has no library
