"""Lists the code and data files that this process has read, except Python's, the system's and the worker's
own.
"""

from __future__ import annotations

import os
import sys
import sysconfig
from collections.abc import Iterator
from typing import TypedDict

from . import host, opening

_OWN = os.path.join(os.path.dirname(os.path.realpath(__file__)), "")
_STANDARD = os.path.join(os.path.realpath(sysconfig.get_path("stdlib")), "")
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
CONVERTED = "benchbench-model-"  # starts the name of a library that is a compiled model, and no runtime
COMPILED_KERNEL = "benchbench-kernel-"  # starts that of one which is compiled from the user's source
RUNTIME_MODULE = (
    "benchbench_runtime"  # the name under which a runtime file, or a kernel's library, is imported
)
_NO_DATA = ("/proc/", "/sys/", "/etc/", "/usr/share/")
_HARNESS = "ml_dtypes"  # the worker imports it for some element types, whatever the runtime


class LoadedFile(TypedDict):
    path: str  # with its links resolved
    module: str | None  # None for a shared library that is not imported
    is_data: bool
    signature: list[int] | None  # None if the file that was loaded has been removed or replaced


def _is_runtime_code(path: str) -> bool:
    folders = path.split(os.sep)
    if path.startswith(_OWN) or _HARNESS in folders or folders[-1].startswith(CONVERTED):
        return False
    return bool(_PACKAGE_FOLDERS & set(folders)) or not path.startswith((_STANDARD, *host.SYSTEM_FOLDERS))


def is_users(path: str) -> bool:
    """Tell whether a data file is in the user's own folders.

    A package's data is part of its release instead.
    """
    is_installed = bool(_PACKAGE_FOLDERS & set(path.split(os.sep)))
    return (
        not is_installed and not path.startswith(_NO_DATA) and _is_runtime_code(path) and os.path.isfile(path)
    )


def signature(path: str) -> list[int] | None:
    """Return numbers that change whenever a file is written, or None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class LoadedCode:
    """Tracks the files that this process loads.

    It is created before numpy is imported, and what was loaded by then is no part of any build.
    """

    def __init__(self) -> None:
        self._modules = set(sys.modules)
        self._last_import = 0, ""
        self._paths = {path for path, _ in host.libraries()}
        self._folders: dict[str, str] = {}  # with their links resolved
        self._ignored: tuple[str, ...] = ()

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder)
        path = os.path.join(self._folders[folder], name)
        return os.path.realpath(path) if os.path.islink(path) else path

    def _candidates(self) -> Iterator[tuple[str, str | None, bool]]:
        """Yield each loaded file's path, its module's name, and whether the file has since been removed or
        replaced.
        """
        # In a fork, a walk over the modules copies many pages of memory. So it is made only after an import.
        last_import, self._last_import = self._last_import, (len(sys.modules), next(reversed(sys.modules)))
        for name, module in list(sys.modules.items()) if last_import != self._last_import else ():
            if name in self._modules:
                continue
            self._modules.add(name)
            attributes = getattr(module, "__dict__", {})  # a lazy module would import on any other access
            path, spec = attributes.get("__file__"), attributes.get("__spec__")
            if isinstance(path, str) and os.path.isfile(path):
                yield self._real(path), getattr(spec, "name", name), False
        for path, is_gone in host.libraries():
            yield path, None, is_gone

    def ignore(self, paths: list[str]) -> None:
        """Leave the case's own files out of the build.

        A path that ends in a separator stands for a whole folder.
        """
        self._ignored += tuple(paths)

    def since_last_asked(self) -> list[LoadedFile]:
        found = []
        for path, module, is_gone in self._candidates():
            if module == RUNTIME_MODULE or (path not in self._paths and _is_runtime_code(path)):
                found.append(
                    LoadedFile(
                        path=path,
                        module=module,
                        is_data=False,
                        signature=None if is_gone else signature(path),
                    )
                )
            self._paths.add(path)
        for path in map(self._real, [opened for opened in opening.read if opened not in opening.written]):
            if path not in self._paths and not path.startswith(self._ignored) and is_users(path):
                found.append(LoadedFile(path=path, module=None, is_data=True, signature=signature(path)))
            self._paths.add(path)
        return found
