"""Finds a runtime's `load` function and calls it with what it asks for."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import importlib
import importlib.util
import inspect
import os
import platform
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from . import native, opening
from .adapters import BUILT_IN
from .adapters.common import BadOption, Refused, Unavailable, unknown_option
from .loaded_code import RUNTIME_MODULE
from .protocol import CaseFiles, Identity
from .redirection import copy_of

RUNTIME_FILE = "BENCHBENCH_RUNTIME_FILE"  # tells its path to a process that multiprocessing spawns
_PLACE_IN_CPP = r"\S+\.(?:h|cc):\d+ .*?\) (?=[A-Z])"  # a file, a line and a function's signature
_GIVEN = ("model", "threads", "model_path", "custom_ops", "converted", "interface")


def file_digest(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(1 << 20), b""):
            digest.update(chunk)
    return digest.hexdigest()[:16]


def import_file(path: str) -> ModuleType:
    os.environ[RUNTIME_FILE] = path
    sys.path.append(os.path.dirname(path))  # last, so that a file named numpy.py shadows nothing
    spec = importlib.util.spec_from_file_location(RUNTIME_MODULE, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _open_kernel(path: str) -> ModuleType:
    """Open a kernel's library and register it as a module, so that it is kept and restored as a runtime file
    is.
    """
    module = sys.modules[RUNTIME_MODULE] = ModuleType(RUNTIME_MODULE)
    try:
        vars(module).update(__file__=copy_of(path), library=ctypes.CDLL(path), load=lambda *_, **__: None)
    except OSError as error:
        raise Unavailable(f"its library cannot be opened ({error}). Link it with all that it needs") from None
    return module


def _require_recent(what: str) -> None:
    """Raise Unavailable if a built-in runtime is too old.

    Reading its version is slow, so this is called only after a failure.
    """
    from importlib import metadata

    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)[:2]]

    oldest = BUILT_IN[what].oldest
    with contextlib.suppress(metadata.PackageNotFoundError):
        if numbers(version := metadata.version(BUILT_IN[what].package)) < numbers(oldest):
            raise Unavailable(f"{what} {version} is too old. The oldest release that works is {oldest}")


def _import(what: str) -> Any:
    if what.endswith(".py"):
        return import_file(what)
    if native.is_native(what):
        return _open_kernel(what)
    if what not in BUILT_IN:  # the target of an entry point
        module, _, attribute = what.partition(":")
        found = importlib.import_module(module)
        return getattr(found, attribute) if attribute else found
    for needed in BUILT_IN[what].needs:
        if importlib.util.find_spec(needed) is None:
            raise Unavailable(f"{needed} is not installed. {BUILT_IN[what].how}")
    try:
        return importlib.import_module(f".adapters.{BUILT_IN[what].module}", __package__)
    except Exception as error:
        if "libomp" in str(error):
            raise Unavailable(
                f"OpenMP is not installed, and {what} needs it. Run: brew install libomp"
            ) from None
        _require_recent(what)
        raise


def _library(entry: str) -> str:
    """Return the path of a custom-op library, given as a path or as a module with `get_library_path()`."""
    if entry.isidentifier():
        if importlib.util.find_spec(entry) is None:
            raise Unavailable(f"the custom-op package {entry} is not installed. Install it with pip")
        return copy_of(str(importlib.import_module(entry).get_library_path()))
    if not os.path.isfile(copy_of(entry)):
        raise Unavailable(f"the custom-op library {entry} is missing. Build it, or correct custom_ops")
    return copy_of(entry)


class Adapter:
    def __init__(self, what: str, options: dict[str, str]) -> None:
        self.what = what
        if what not in BUILT_IN:
            opening.watch()
        self.module = _import(what)
        self.function: Any = getattr(self.module, "load", self.module)
        if not callable(self.function):
            raise BadOption("it defines no function load(model, threads)")
        self.options = {**(BUILT_IN[what].options if what in BUILT_IN else {}), **options}
        parameters = list(inspect.signature(self.function).parameters.values())
        self.names = [p.name for p in parameters[2:] if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if self._offers("validate"):
            self.module.validate(self.options)
        elif not any(p.kind == p.VAR_KEYWORD for p in parameters):
            known = [name for name in self.names if name not in _GIVEN]
            if unknown := sorted(set(options) - set(known)):
                raise unknown_option(unknown[0], known)
        self._versions = self.module.start(self.options) if self._offers("start") else {}

    def _offers(self, name: str) -> bool:
        """Tell whether this is a built-in runtime whose adapter has the hook `name`."""
        return self.what in BUILT_IN and hasattr(self.module, name)

    @contextlib.contextmanager
    def telling_unsupported(self) -> Iterator[None]:
        """Turn a runtime's own "not implemented" errors inside the block into a refusal.

        A runtime may raise them as late as its first call.
        """
        try:
            yield
        except Exception as error:
            if self._offers("UNSUPPORTED") and any(sign in str(error) for sign in self.module.UNSUPPORTED):
                reason = re.sub(_PLACE_IN_CPP, "", str(error).split(" : ", 3)[-1])
                raise Refused(reason) from None
            if self.what in BUILT_IN and isinstance(error, AttributeError):
                _require_recent(self.what)
            raise

    def prime_before_forking(self, model: bytes) -> None:
        """Do as much of `prime` as starts no thread, so that it is done once for all forked workers."""
        if self._offers("preload"):
            with contextlib.suppress(Exception):
                self.module.preload(model)
        else:
            self.prime(model)

    def prime(self, model: bytes) -> None:
        """Run a trivial model, so that a library's one-time set-up is not charged to the first case.

        It gets the options too, since some hold for a whole process, and are read by its first model alone.
        """
        if self.what in BUILT_IN and BUILT_IN[self.what].is_primed:
            with contextlib.suppress(Exception):  # a real fault will show on the first real model
                run, feeds = self.function(model, 1, **self.options), {"X": np.zeros(1, np.float32)}
                run(run.prepare(feeds) if hasattr(run, "prepare") else feeds)

    def identity(self, package: str | None) -> Identity:
        """Return the versions that this process really imported."""
        versions = (getattr(self.module, name, None) for name in ("VERSION", "__version__"))
        version = next(filter(None, versions), None)
        found = Identity(version=version, python=platform.python_version(), numpy=np.__version__)
        found.update(self._versions)  # type: ignore[typeddict-item]
        if self.what.endswith(".py"):
            found["file_sha256"] = file_digest(self.what)
        if package and (self.what not in BUILT_IN or BUILT_IN[self.what].package != package):
            from importlib import metadata

            found["version"] = metadata.version(package)
        return found

    def require_custom_ops(self) -> None:
        if "custom_ops" not in self.names:
            how = "Remove it" if self.what in BUILT_IN else "Give its load() a parameter of that name"
            raise BadOption(f"it cannot load the library of option custom_ops. {how}")

    def require_support(self, is_ort: bool, kinds: set[str]) -> None:
        """Refuse what the runtime would only fail on. `kinds` are those of the inputs."""
        if is_ort and not getattr(self.module, "READS_ORT_FILES", False):
            raise NotImplementedError("only onnxruntime reads an .ort file. Give the .onnx that it came from")
        containers = sorted(kinds - {"tensor"})
        if containers and self.what in BUILT_IN and not BUILT_IN[self.what].takes_containers:
            what = "an empty optional" if containers[0] == "none" else f"a {containers[0]}"
            raise NotImplementedError(f"it cannot be fed {what}")

    def require_concurrency(self) -> None:
        if not getattr(self.module, "CONCURRENT", False):
            how = "" if self.what in BUILT_IN else ". If it can, set CONCURRENT = True in its file"
            raise NotImplementedError(f"it cannot take several callers at once{how}")

    def converted(self, model: bytes, scratch: str, cache: str) -> dict[str, object]:
        """Convert the model for a built-in runtime that needs its own form of it, and return the keyword for
        `load`.

        Converting is our work, not the runtime's, and is no part of the load time. It is kept for the run, or
        for later runs too if it is slow.
        """
        if not self._offers("convert"):
            return {}
        return {
            "converted": self.module.convert(model, cache if self._offers("KEEPS_CONVERSIONS") else scratch)
        }

    def arguments(self, work: CaseFiles, callers: int, cpus: int) -> tuple[dict[str, object], list[str]]:
        """Return the keywords for `load`, and the name and digest of each custom-op library among them."""
        libraries = [_library(entry) for entry in work["custom_ops"]]
        offered: dict[str, object] = {"model_path": work["model"], "custom_ops": libraries}
        if self.what in BUILT_IN:
            offered |= {
                "output_names": work["outputs"],
                "callers": callers,
                "cpus": cpus,
                "interface": work["interface"],
            }
        keywords: dict[str, object] = {
            **self.options,
            **{name: offered[name] for name in offered if name in self.names},
        }
        used = libraries if "custom_ops" in self.names else []
        return keywords, [f"{os.path.basename(path)} sha256:{file_digest(path)}" for path in used]
