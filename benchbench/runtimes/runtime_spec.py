"""A runtime as one spec names it."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..common.errors import BenchbenchError, ToolFailed
from ..results.metadata import CommitRecord
from ..worker import native
from ..worker.adapters import BUILT_IN
from . import registry
from .native.records import Kernel


@dataclass(frozen=True)
class Checkout:
    """Of a commit, in the cache."""

    root: str  # of the working tree, from which it must load nothing
    tree: str
    folder: str  # that stands for the current one

    def moved(self, path: str) -> str:
        real = os.path.realpath(path)
        return (
            self.tree + real.removeprefix(self.root)
            if f"{real}{os.sep}".startswith(self.root + os.sep)
            else path
        )


@dataclass(frozen=True)
class RuntimeSpec:
    label: str
    what: str  # a built-in's name, an entry point's target, or the path of a runtime file or a kernel
    spec: str = ""  # as typed, with no folder of this machine
    version: str | None = None
    package: str | None = None  # the distribution that `version` is of
    python: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    model: str | None = None  # a variant of the scenario's model
    custom_ops: tuple[str, ...] = ()  # in place of the scenario's
    threads: int | None = None  # its own, in place of the case's
    is_original: bool = False  # the model that was exported, whose outputs are the expected ones
    required: bool = False  # named on the command line, so it must start
    kept: str | None = None  # the key of the kept build that is to run, in place of what is there now
    build: str | None = None  # the hash that its code must have
    alone_of: str | None = None  # the label of a runtime that mixes shapes, where this is it on one shape
    folder: str = ""  # to which the paths in a source file's flags are relative
    kernel: Kernel | None = None  # of a native one, once its library is there
    commit: CommitRecord | None = None  # of its code
    checkout: Checkout | None = None  # where it runs, if that is not the working tree

    @property
    def is_framework(self) -> bool:
        return self.what in BUILT_IN and BUILT_IN[self.what].is_framework

    @property
    def reads_onnx(self) -> bool:
        """Its `model`, if it has one, is no framework's file and no OpenVINO IR."""
        return not self.is_framework and not str(self.model).lower().endswith(".xml")

    @property
    def is_native(self) -> bool:
        return native.is_native(self.what)

    @property
    def has_known_options(self) -> bool:
        """Those of any other could hold any text of the user's."""
        return self.what in BUILT_IN or self.is_native

    @contextlib.contextmanager
    def naming(self) -> Iterator[None]:
        """An error that is raised meanwhile is about this runtime."""
        try:
            yield
        except ToolFailed as error:
            raise ToolFailed(f"runtime '{self.label}': {error.message}", error.output) from None
        except BenchbenchError as error:
            raise BenchbenchError(f"runtime '{self.label}': {error}") from None

    @property
    def family(self) -> str | None:
        """Whose kernels it runs on the scenario's own model."""
        return BUILT_IN[self.what].family if self.what in BUILT_IN and not self.model else None

    def alone(self) -> "RuntimeSpec":
        return replace(self, label=f"{self.label} (alone)", alone_of=self.label)

    def missing(self) -> str | None:
        """Why this interpreter cannot have it, where that is known without starting a process."""
        return None if self.python or self.version or self.kept else registry.why_missing(self.what)


def count_present(runtimes: list[RuntimeSpec]) -> int:
    """How many are not known to be missing."""
    return sum(not runtime.missing() for runtime in runtimes)
