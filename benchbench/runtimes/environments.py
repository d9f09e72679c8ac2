"""Installs releases of a runtime on demand with uv, each in a cached environment."""

import dataclasses
import hashlib
import logging
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path

import filelock
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..common import writing
from ..common.cache import cache_part
from ..common.errors import BenchbenchError
from ..common.text import shorten, without_paths
from ..worker.adapters import BUILT_IN
from . import index
from .runtime_spec import RuntimeSpec
from .watching import run_tool

log = logging.getLogger("benchbench")

Finished = subprocess.CompletedProcess[str]

_PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"
# Before these releases the package needs numpy 1, and its metadata does not always say so.
_NUMPY_2_FROM = {"onnxruntime": "1.19", "openvino": "2024.4", "onnx": "1.17", "treelite": "4.3"}


class CannotInstall(BenchbenchError):
    """A release cannot be installed. The message names no address, since it may be recorded in results."""


@dataclasses.dataclass(frozen=True)
class Environment:
    package: str
    version: str
    folder: Path

    def size(self) -> int:
        return sum(path.lstat().st_size for path in self.folder.rglob("*"))

    def remove(self) -> None:
        with filelock.FileLock(f"{self.folder}.lock"):
            writing.remove(self.folder / "ready")
            writing.remove(self.folder)


def _uv_command(*arguments: str) -> list[str]:
    import uv

    command = [uv.find_uv_bin(), "--quiet", "--color=never", "--no-python-downloads", *arguments]
    command += index.uv_options() if arguments[0] == "pip" else []
    # It would read the settings of whatever project the current folder is in, and those can hide releases.
    return [*command, "--project", Path.cwd().anchor]


def _uv(*arguments: str, feed: str = "") -> Finished:
    command = _uv_command(*arguments)
    return subprocess.run(command, input=feed, capture_output=True, text=True, env=index.uv_environment())


def version_of(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise CannotInstall(f"'{text}' is not a version. Write one such as 1.28.0.") from None


def same_version(asked: str, imported: str) -> bool:
    try:
        return Version(Version(asked).public) == Version(Version(imported).public)
    except InvalidVersion:
        return False


def _without_addresses(stderr: str) -> str:
    return " ".join(re.sub(r"\w+://\S+", "the index", without_paths(stderr)).split())


def _refusal(package: str, version: str, stderr: str) -> CannotInstall:
    text = _without_addresses(stderr)
    if "401 Unauthorized" in text or "403 Forbidden" in text:
        return CannotInstall(f"your package index refused to list {package}. Check its credentials.")
    if "there is no version of" in text:
        return CannotInstall(f"{package} has no version {version} on your package index. Check the number.")
    if "not found in the package registry" in text or "not found in the provided package" in text:
        return CannotInstall(f"your package index has no {package}, or not what it needs. Check the name.")
    if re.search("no (usable )?wheels|Python version|requires Python", text):
        return CannotInstall(
            f"{package} {version} has no wheel for this Python and system. Choose another release, or "
            f"another Python, as in {package}=={version}@python3.10."
        )
    return CannotInstall(f"{package} {version} could not be installed. uv says: {shorten(text, 500)}")


def _cached(package: str, version: str, variant: str, install: Callable[[Path], Finished]) -> Path:
    """Return the cached folder of a package's release, calling `install` to fill it the first time.

    Each `variant` gets its own folder.
    """
    name = f"{package}-{version_of(version)}-{hashlib.sha256(variant.encode()).hexdigest()[:8]}"
    folder = cache_part("environments") / name
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{folder}.lock"):
            python = folder / _PYTHON
            if not (folder / "ready").exists() or (python.is_symlink() and not python.exists()):
                log.info("Installing %s %s in an environment of its own", package, version)
                writing.remove(folder)
                if (done := install(folder)).returncode:
                    writing.remove(folder)
                    raise _refusal(package, version, done.stderr)
                (folder / "ready").touch()
    except OSError as error:
        raise CannotInstall(
            f"the cache cannot be written ({error.strerror}). Set BENCHBENCH_CACHE."
        ) from None
    return folder


def require_supported(what: str, version: str) -> None:
    """Raise CannotInstall for a release that is too old for its adapter."""
    if what in BUILT_IN and version_of(version) < Version(oldest := BUILT_IN[what].oldest):
        raise CannotInstall(f"{what} {version} is too old. The oldest release that works is {oldest}.")


def provide(runtime: RuntimeSpec) -> RuntimeSpec:
    """Return the runtime with an interpreter that has its release, installing that if need be."""
    package, version = runtime.package, runtime.version
    if not package or not version:
        return runtime
    require_supported(runtime.what, version)
    is_old = version_of(version) < Version(_NUMPY_2_FROM.get(package, "0"))
    wanted = [f"{package}=={version}", "numpy<2" if is_old else "numpy", "ml_dtypes"]
    if runtime.what in BUILT_IN and "onnx" in BUILT_IN[runtime.what].needs:
        wanted.append("onnx")

    def install(folder: Path) -> Finished:
        base = runtime.python or sys.executable
        done = _uv("venv", "--no-project", "--python", base, str(folder))
        if done.returncode:
            return done
        return _uv("pip", "install", "--python", str(folder / _PYTHON), "--only-binary=:all:", *wanted)

    prefix = runtime.python or sys.base_prefix
    variant = f"{prefix} {sys.version} {runtime.what if runtime.what in BUILT_IN else False}"
    return dataclasses.replace(runtime, python=str(_cached(package, version, variant, install) / _PYTHON))


def alone(package: str, version: str, python: str) -> Path:
    """Return a folder with that release and none of its dependencies, to go on the path of `python`."""

    def install(folder: Path) -> Finished:
        options = "--python", python, "--target", str(folder), "--no-deps", "--only-binary=:all:"
        return _uv("pip", "install", *options, "--compile-bytecode", f"{package}=={version}")

    return _cached(package, version, f"alone {os.path.realpath(python)}", install)


@dataclasses.dataclass(frozen=True)
class Installed:
    """An environment into which a package was installed from its source."""

    python: str
    packages: str  # its site-packages

    def provides(self, package: str | None) -> bool:
        from_paths = (
            distribution
            for distribution in metadata.distributions(path=[self.packages])
            if distribution.read_text("direct_url.json")
        )
        return package is not None and canonicalize_name(package) in {
            canonicalize_name(distribution.name) for distribution in from_paths
        }


def installed_in(folder: Path) -> Installed:
    return Installed(str(folder / _PYTHON), sysconfig.get_path("purelib", "venv", {"base": folder}))


def install_from(root: Path, target: str, folder: Path, variables: Mapping[str, str]) -> Finished:
    """Build a package from its source, and install it into a new environment in `folder`.

    `target` is a path from `root`, perhaps with extras. `variables` are set for its build. What the package
    does not depend on, such as numpy, is found beside benchbench.
    """
    installed, environment = installed_in(folder), index.uv_environment() | dict(variables)
    source = str(root / target) if not target.startswith(".[") else f"{root}{target[1:]}"
    for arguments in (
        ("venv", "--no-project", "--clear", "--python", sys.executable, str(folder)),
        ("pip", "install", "--python", installed.python, "--compile-bytecode", "--reinstall", source),
    ):
        if (done := run_tool(_uv_command(*arguments), Path.cwd(), environment)).returncode:
            return done
    writing.write(Path(installed.packages, "benchbench.pth"), os.fsencode(sysconfig.get_path("purelib")))
    return done


def _lowest(requirement: str) -> Finished:
    options = "--no-deps", "--no-header", "--no-annotate", "--only-binary=:all:", "--resolution=lowest-direct"
    return _uv("pip", "compile", "-", "--python", sys.executable, *options, feed=requirement)


def releases(package: str, after: str, before: str | None = None) -> list[str]:
    """Return the releases strictly between two versions that have a wheel for this Python, oldest first."""
    # An index that refuses the user lists nothing, which is not to say that there is nothing.
    if (known := _lowest(f"{package}=={after}")).returncode:
        raise _refusal(package, after, known.stderr)
    found: list[str] = []
    while True:
        done = _lowest(f"{package}>{found[-1] if found else after}" + (f",<{before}" if before else ""))
        if done.returncode and "No solution found" in done.stderr:
            return found
        if done.returncode or not (match := re.search(r"==(\S+)", done.stdout)):
            raise _refusal(package, "releases", done.stderr)
        found.append(match[1])


def cached() -> list[Environment]:
    found = []
    for folder in writing.named_like(cache_part("environments"), r".+-\d[^-]*-[0-9a-f]{8}"):
        package, version, _ = folder.name.rsplit("-", 2)
        found.append(Environment(package, version, folder))
    return found
