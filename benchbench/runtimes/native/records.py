"""Defines the records that describe a native kernel once its library has been built."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ExportedFunction:
    name: str  # as in its source, such as kernels::Abs<float>
    symbol: str  # as the library exports it
    parameters: tuple[str, ...] | None = None  # their C types, if the library tells
    returns: str | None = None  # likewise

    def __str__(self) -> str:
        return self.name if self.parameters is None else f"{self.name}({', '.join(self.parameters)})"


@dataclass(frozen=True)
class Kernel:
    library: str
    functions: dict[
        str, tuple[ExportedFunction, ...]
    ]  # the overloads for each dtype. "" stands for any dtype
    sources: tuple[str, ...] = ()  # the user's files that it was compiled from, with their headers
    digest: str | None = None  # of those
