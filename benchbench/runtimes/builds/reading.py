"""Finds out which code a worker has loaded."""

import time
from dataclasses import dataclass, field

from ...worker.loaded_code import RUNTIME_MODULE, LoadedFile, signature
from .build import CodeFile, FileKind, build_id, data_file
from .digests import Digests
from .releases import Releases

_CLOCK_LAG_NS = 10_000_000  # a file's times come from a coarser clock


@dataclass(frozen=True)
class LoadedBuild:
    """The files that one process has loaded so far."""

    files: list[CodeFile] = field(default_factory=list)
    inodes: dict[str, int] = field(default_factory=dict)  # by path
    fresh: frozenset[str] = frozenset()  # paths that were written while it loaded, presumably by itself
    is_known: bool = True  # false if a file was removed or replaced before it could be hashed

    @property
    def build(self) -> str | None:
        return build_id(self.files) if self.is_known else None


class CodeReader:
    def __init__(self) -> None:
        self.digests, self._releases = Digests(), Releases()
        self._began_ns = time.time_ns()

    def is_recent(self, path: str) -> bool:
        """Tell whether a file was written during this command, as a runtime's log is.

        Such a file is no part of a build.
        """
        now = signature(path)
        return now is None or min(now[-2:]) > self._began_ns

    def extended(self, code: LoadedBuild, loaded: list[LoadedFile], since_ns: int) -> LoadedBuild:
        """Return `code` with the files added that the process has loaded since `since_ns`."""
        if not loaded:
            return code
        files, inodes, fresh, is_known = list(code.files), dict(code.inodes), set(code.fresh), code.is_known
        for file in loaded:
            path, seen = file["path"], file["signature"]
            sha256 = self.digests.sha256(path, seen) if seen else None
            if file["is_data"] and (sha256 is None or self.is_recent(path)):
                continue
            if seen is None or sha256 is None:
                is_known = False
                continue
            files.append(
                data_file(path, sha256, FileKind.DATA)
                if file["is_data"]
                else CodeFile(path, sha256, file["module"])
            )
            inodes[path] = seen[0]
            if seen[-1] > since_ns - _CLOCK_LAG_NS and file["module"] != RUNTIME_MODULE:
                fresh.add(path)
        return LoadedBuild(self._releases.attribute(files), inodes, frozenset(fresh), is_known)

    def overwritten(self, code: LoadedBuild) -> list[CodeFile]:
        """Return the libraries that were overwritten in place, which changes
        the code of a running process.
        """
        return [
            file
            for file in code.files
            if file.kind == FileKind.CODE
            and not file.path.endswith(".py")
            and (now := signature(file.path))
            and now[0] == code.inodes[file.path]
            and self.digests.sha256(file.path, now) != file.sha256
        ]
