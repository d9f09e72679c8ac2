"""Defines `RuntimeSpec`, the parsed form of a runtime's spec."""

import contextlib
import filecmp
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..common import variables
from ..common.cache import cache_folder
from ..common.errors import BenchbenchError, ToolFailed
from ..results.metadata import CommitRecord
from ..worker import native
from ..worker.adapters import BUILT_IN
from . import registry
from .native.records import Kernel

SEARCH_PATHS = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "PYTHONPATH"),
    *("PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH"),
)
BUILD_PRODUCT = re.compile(r".*\.(o|obj|a|lib|rlib|so(\.\d+)*|dylib|dll|pyd|pyc|gch|pch)")
SOURCE_FILE = re.compile(r".*\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|ipp|[sS]|asm|rs|zig|go|f|f90|ispc|py|pyx)")
CODE_FILE = re.compile(f"{BUILD_PRODUCT.pattern}|{SOURCE_FILE.pattern}")


def is_an_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


@dataclass(frozen=True)
class Checkout:
    """A copy of a repository's files in the cache, as a commit has them or as the working tree does now."""

    root: str  # of the working tree, from which it must take nothing
    tree: str
    folder: str  # the folder of the copy that stands for the current one
    is_of_a_commit: bool = True

    def moved(self, path: str) -> str:
        """Return the place in the copy that corresponds to a path in the working tree. Other paths stay."""
        real = os.path.realpath(path)
        is_inside = f"{real}{os.sep}".startswith(self.root + os.sep) and not self.is_of_a_tool(real)
        return self.tree + real.removeprefix(self.root) if is_inside else path

    def is_of_a_tool(self, path: str) -> bool:
        """Tell whether a path in the working tree belongs to git, to the cache or to a Python environment."""
        folders = [folder for folder in (Path(path), *Path(path).parents) if folder.is_relative_to(self.root)]
        return Path(path).is_relative_to(cache_folder().resolve()) or any(
            folder.name in (".git", "site-packages") or is_an_environment(folder) for folder in folders[:-1]
        )

    def search_paths(self) -> dict[str, str]:
        """Return the variables that tell tools where to look, with the working tree's folders moved."""
        given = {name: os.environ[name].split(os.pathsep) for name in SEARCH_PATHS if os.environ.get(name)}
        return {
            name: os.pathsep.join(self.moved(path) if os.path.isabs(path) else path for path in paths)
            for name, paths in given.items()
        }

    def foreign_file(self, read: Iterable[str]) -> str | None:
        """Return the first of the files that is the working tree's, and is not as the copy has it.

        A file that the copy lacks counts only if it is code, since tools keep caches in working trees too.
        """
        for path in read:
            twin = self.moved(path)
            if twin == path or (not os.path.lexists(twin) and not CODE_FILE.fullmatch(path)):
                continue
            is_own = os.path.isfile(twin) and os.path.realpath(twin) != os.path.realpath(path)
            if not is_own or not filecmp.cmp(path, twin, shallow=False):
                return os.path.relpath(os.path.realpath(path), self.root)
        return None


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
        """Tell whether the runtime runs an ONNX model, and not a framework's file or an OpenVINO IR."""
        return not self.is_framework and not str(self.model).lower().endswith(".xml")

    @property
    def is_native(self) -> bool:
        return native.is_native(self.what)

    @property
    def environment(self) -> dict[str, str]:
        """Return the variables that its `env.NAME` options set for its workers."""
        return variables.set_by(self.options)

    @property
    def load_options(self) -> dict[str, str]:
        """Return the options that the runtime itself is given."""
        return {name: value for name, value in self.options.items() if not name.startswith(variables.PREFIX)}

    @property
    def has_known_options(self) -> bool:
        """Tell whether benchbench knows the runtime's options.

        Those of a user's runtime could hold private text.
        """
        return self.what in BUILT_IN or self.is_native

    @contextlib.contextmanager
    def naming(self) -> Iterator[None]:
        """Put this runtime's label in front of any error that is raised inside the block."""
        try:
            yield
        except ToolFailed as error:
            raise ToolFailed(f"runtime '{self.label}': {error.message}", error.output) from None
        except BenchbenchError as error:
            raise BenchbenchError(f"runtime '{self.label}': {error}") from None

    @property
    def family(self) -> str | None:
        """Return the library whose kernels the runtime uses, if it is built in and runs the scenario's own
        model.
        """
        return BUILT_IN[self.what].family if self.what in BUILT_IN and not self.model else None

    def alone(self) -> "RuntimeSpec":
        return replace(self, label=f"{self.label} (alone)", alone_of=self.label)

    def missing(self) -> str | None:
        """Say why the runtime is missing from this interpreter, if that is
        known without starting a process.
        """
        return None if self.python or self.version or self.kept else registry.why_missing(self.what)


def count_present(runtimes: list[RuntimeSpec]) -> int:
    """Count the runtimes that are not known to be missing."""
    return sum(not runtime.missing() for runtime in runtimes)
