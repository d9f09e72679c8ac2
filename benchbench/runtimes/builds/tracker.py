"""Restores the kept builds that one command runs, and reads what its workers have loaded."""

import dataclasses
import os

from ...common.enums import Status
from ...worker.adapters import BUILT_IN
from ...worker.protocol import ListCode
from .. import environments
from ..process import Failure, Worker
from ..runtime_spec import Checkout, RuntimeSpec
from ..workspace import Workspace
from . import named_data
from .build import CodeFile, FileKind, data_file
from .reading import CodeReader, LoadedBuild
from .restoring import Restored, restore
from .store import CannotRestore


def _of_the_working_tree(code: LoadedBuild, checkout: Checkout) -> str | None:
    """Name a file of the working tree that the worker has loaded: any code, or data that has changed."""
    for file in code.files:
        is_code_there = file.kind == FileKind.CODE and checkout.moved(file.path) != file.path
        if is_code_there or checkout.foreign_file([file.path]):
            return file.name
    return None


class Tracker:
    def __init__(self, workspace: Workspace) -> None:
        self.reader, self._workspace = CodeReader(), workspace
        self._restored: dict[str, Restored] = {}  # by key
        self._named: dict[tuple[str, ...], list[CodeFile]] = {}

    def restored(self, runtime: RuntimeSpec) -> Restored:
        """Restore the runtime's kept build, once for each command.

        After that the command no longer needs the cache's copies.
        """
        key = str(runtime.kept)
        if key not in self._restored:
            try:
                self._restored[key] = restore(runtime, self._workspace.new_code_folder(), self.reader.digests)
            except (CannotRestore, environments.CannotInstall) as error:
                raise Failure(Status.UNAVAILABLE, str(error)) from None
        return self._restored[key]

    def read(self, worker: Worker, runtime: RuntimeSpec, since_ns: int) -> LoadedBuild:
        """Return all that the worker has loaded.

        Raise Failure if it should run a kept build but has loaded other code.
        """
        code = worker.code = self.reader.extended(worker.code, worker.ask(ListCode()), since_ns)
        if runtime.kept and not code.is_known:
            raise Failure(Status.ERROR, "it loaded a library that cannot be verified")
        if runtime.kept and (unknown_file := self.restored(runtime).unknown_file(code.files)):
            raise Failure(Status.ERROR, f"it loaded a {unknown_file.name} that is not the kept build's")
        checkout = runtime.checkout
        if checkout and checkout.is_of_a_commit and (stray := _of_the_working_tree(code, checkout)):
            raise Failure(
                Status.ERROR,
                f"it loaded the working tree's {stray}. Give its path relative to the runtime file, "
                "or for a package set install under [build]",
            )
        return code

    def _other_data(self, runtime: RuntimeSpec, code: LoadedBuild) -> list[CodeFile]:
        """Return the data files that the runtime may have read without being seen.

        They are sought once, so that all its processes have the same build.
        """
        if runtime.kept:
            return [file for file in self.restored(runtime).build.files if file.kind != FileKind.CODE]
        if runtime.what in BUILT_IN:
            return []
        key = runtime.label, *(file.sha256 for file in code.files if file.kind == FileKind.CODE)
        if key not in self._named:
            options = [] if runtime.is_native else list(runtime.options.values())
            paths = named_data.find(
                code.files, options, runtime.checkout.folder if runtime.checkout else os.getcwd()
            )
            digests = {
                path: self.reader.digests.sha256(path) for path in paths if not self.reader.is_recent(path)
            }
            self._named[key] = [
                data_file(path, content, FileKind.NAMED_DATA) for path, content in digests.items() if content
            ]
        return self._named[key]

    def read_after_first_call(self, worker: Worker, runtime: RuntimeSpec, since_ns: int) -> LoadedBuild:
        """Return all that the worker has loaded by its first call.

        Raise Failure if that is not exactly the build which the runtime names.
        """
        code = self.read(worker, runtime, since_ns)
        files = [
            file for file in code.files if file.kind == FileKind.CODE or not self.reader.is_recent(file.path)
        ]
        seen = {file.sha256 for file in files} | {file.path for file in code.files}
        files += [
            file for file in self._other_data(runtime, code) if seen.isdisjoint((file.sha256, file.path))
        ]
        code = worker.code = dataclasses.replace(code, files=files)
        if runtime.build is not None and code.build != runtime.build:
            raise Failure(Status.ERROR, "what it loaded does not have the hash of the earlier build")
        return code
