"""Makes a kept build ready to run.

Its files are copied to a *mirror*: a folder in which each has its original path. Whatever else lay beside
them, and has not changed, is linked to its original, so that paths relative to a copy lead where they did.
"""

import contextlib
import dataclasses
import json
import os
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import reason_of
from ...scenario.cases import mirrored
from ...worker.loaded_code import signature
from ...worker.redirection import Redirection
from .. import environments
from ..runtime_spec import RuntimeSpec
from . import store
from .build import CodeFile, FileKind, Release, local_files
from .digests import Digests
from .store import CannotRestore, KeptBuild

_LONG_AGO_S = 1e9


@dataclass(frozen=True)
class Restored:
    build: KeptBuild
    runtime: RuntimeSpec  # with its runtime file and its interpreter as they are to be used
    redirection: Path  # the file that the worker reads
    library_folders: list[str]
    kept_ns: int  # when it was kept

    def unknown_file(self, loaded: list[CodeFile]) -> CodeFile | None:
        """Return the first loaded file that is not this build's, or None.

        For another model, a build may load a further release or read further unchanged data.
        """
        files = [*self.build.files, *self.build.nearby]
        hashes, releases = {file.sha256 for file in files}, {file.release for file in files if file.release}
        packages = {release.package for release in releases}
        folders = tuple(
            {
                os.path.join(os.path.dirname(file.path), "")
                for file in self.build.copied
                if file.name == "__init__.py"
            }
        )
        for file in loaded:
            if file.sha256 in hashes or file.release in releases:
                continue
            if file.kind == FileKind.DATA and (now := signature(file.path)) and now[-1] < self.kept_ns:
                continue
            if file.release is None or file.release.package in packages or file.path.startswith(folders):
                return file
        return None


def _link_the_rest(folder: Path, mirror: Path) -> None:
    """Link the other files of `folder` into the mirror.

    Bytecode and the lists of installed packages describe the originals, and are left out.
    """
    with contextlib.suppress(OSError):
        for original in folder.iterdir():
            link = mirrored(original, mirror)
            if not os.path.lexists(link) and not original.name.endswith(("__pycache__", ".dist-info")):
                link.symlink_to(original, target_is_directory=original.is_dir())


def _fill(mirror: Path, files: list[CodeFile]) -> None:
    for file in files:
        copy = mirrored(Path(file.path), mirror)
        copy.parent.mkdir(parents=True, exist_ok=True)
        store.copy_out(file, copy)
        copy.chmod(0o600 if file.is_secret else 0o644)  # the build's hash depends on which it is
        os.utime(
            copy, (_LONG_AGO_S, _LONG_AGO_S)
        )  # or it would pass for a file that the runtime has just written
        for alias in file.aliases:
            copy.with_name(alias).symlink_to(copy.name)
    for folder in {parent for file in files for parent in Path(file.path).parents}:
        _link_the_rest(folder, mirror)


def _replaced_releases(build: KeptBuild, digests: Digests) -> list[Release]:
    files: dict[Release, list[CodeFile]] = defaultdict(list)
    for file in build.files:
        if file.release:
            files[file.release].append(file)
    return [
        release
        for release, of_release in files.items()
        if any(digests.sha256(file.path) != file.sha256 for file in of_release)
    ]


def _to_be_copied(build: KeptBuild, digests: Digests) -> list[CodeFile]:
    """Return the files that must be copied from the cache: the build's code, and any of its data that has
    changed since.
    """
    changed = [
        file
        for file in build.files
        if file.kind != FileKind.CODE and digests.sha256(file.path) != file.sha256
    ]
    if unseen := next((file for file in changed if file.kind == FileKind.NAMED_DATA), None):
        raise CannotRestore(f"its {unseen.name} has changed, and native code cannot be given the earlier one")
    return [file for file in build.copied if file.kind == FileKind.CODE] + changed


def _redirection(build: KeptBuild, copied: list[CodeFile], mirror: Path, releases: list[Path]) -> Redirection:
    modules: dict[str, str] = {}
    libraries: dict[str, str] = {}
    for file in copied:
        copy = str(mirrored(Path(file.path), mirror))
        if file.module:
            modules[file.module] = copy
        libraries |= {str(Path(file.path).with_name(name)): copy for name in (file.name, *file.aliases)}
    binaries = [
        file
        for file in local_files(build.files)
        if file.kind == FileKind.CODE and not file.path.endswith(".py")
    ]
    linked = [file for file in binaries if not file.module] if len(binaries) > 1 else []
    return Redirection(
        modules=modules,
        files=libraries,
        linked=[name for file in linked for name in (*file.aliases, file.name)],
        releases=list(map(str, releases)),
        uses_cffi=any(file.module == "cffi" for file in build.files),
    )


def restore(runtime: RuntimeSpec, folder: Path, digests: Digests) -> Restored:
    """Make the kept build that `runtime` names ready to run.

    A release that has been replaced since is installed again.
    """
    assert runtime.kept
    build = store.find(runtime.kept)
    if build is None:
        raise CannotRestore("the cache does not have it")
    if build.runtime.model and not os.path.isfile(build.runtime.model):
        raise CannotRestore(f"its model, {os.path.basename(build.runtime.model)}, is gone")
    copied, kept_ns = _to_be_copied(build, digests), store.written_ns(build)
    store.mark_as_used(build)
    if runtime.version:
        runtime = environments.provide(runtime)
    elif build.interpreter != sys.executable and os.path.exists(build.interpreter):
        runtime = dataclasses.replace(runtime, python=build.interpreter)
    python = runtime.python or sys.executable
    releases = [
        environments.alone(release.package, release.version, python)
        for release in _replaced_releases(build, digests)
    ]
    mirror, path = folder / "mirror", folder / "redirection.json"
    try:
        mirror.mkdir(parents=True)
        _fill(mirror, copied)
        path.write_text(json.dumps(_redirection(build, copied, mirror, releases)))
    except OSError as error:
        raise CannotRestore(f"it cannot be copied from the cache ({reason_of(error)})") from None
    if runtime.what.endswith(".py"):
        runtime = dataclasses.replace(runtime, what=str(mirrored(Path(build.runtime_file), mirror)))
    if runtime.kernel:  # the worker is redirected to its copy
        kernel = dataclasses.replace(runtime.kernel, library=build.runtime_file)
        runtime = dataclasses.replace(runtime, kernel=kernel)
    libraries = (Path(file.path).parent for file in copied if file.kind == FileKind.CODE and not file.module)
    return Restored(
        build, runtime, path, list(dict.fromkeys(str(mirrored(path, mirror)) for path in libraries)), kept_ns
    )
