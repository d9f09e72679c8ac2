"""Tells which loaded files belong to a published release, by the list of files that its installer left."""

import base64
import csv
import dataclasses
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ...machine.system import read
from .build import CodeFile, Release, short_hash


@dataclass(frozen=True, eq=False)
class Installed:
    release: Release
    hashes: dict[str, str]  # by path under the site folder, as RECORD writes them

    def has(self, file: CodeFile, site: str) -> bool:
        encoded = base64.urlsafe_b64encode(bytes.fromhex(file.sha256)).rstrip(b"=").decode()
        return self.hashes.get(_under(site, file.path)) == f"sha256={encoded}"


def _under(site: str, path: str) -> str:
    return path[len(site) + 1 :].replace(os.sep, "/")


def _is_from_an_index(info: Path, version: str) -> bool:
    """Tell whether a package can be installed again by its version.

    A local wheel, a checkout or a nightly build cannot.
    """
    try:
        is_public = not Version(version).local and not Version(version).is_devrelease
    except InvalidVersion:
        return False
    return is_public and not (info / "direct_url.json").exists() and read(info / "INSTALLER") != "conda"


def _installed(info: Path) -> Installed | None:
    name, _, version = info.name.removesuffix(".dist-info").partition("-")
    if not _is_from_an_index(info, version):
        return None
    rows = (row for row in csv.reader(read(info / "RECORD").splitlines()) if len(row) == 3 and row[1])
    # Each installer writes its own scripts and notes.
    prefixes = ("../", "bin/", "Scripts/", f"{info.name}/")
    hashes = {
        path: digest
        for path, digest, _ in rows
        if not path.startswith(prefixes) and not path.endswith(".pyc")
    }
    digest = short_hash(sorted(f"{path} {digest}" for path, digest in hashes.items()))
    return Installed(Release(canonicalize_name(name), version, digest), hashes)


class Releases:
    """Finds the release that each loaded file belongs to.

    It reads each folder and each installer's list once.
    """

    def __init__(self) -> None:
        self._infos: dict[str, list[Path]] = {}
        self._sites: dict[str, str | None] = {}
        self._installed: dict[Path, Installed | None] = {}
        self._owners: dict[str, tuple[Installed, bool] | None] = {}

    def _site_of(self, folder: str) -> str | None:
        """Return the nearest folder, from `folder` upwards, that has installed packages."""
        if folder not in self._sites:
            self._infos[folder] = sorted(Path(folder).glob("*.dist-info"))
            parent = os.path.dirname(folder)
            if self._infos[folder]:
                self._sites[folder] = folder
            else:
                self._sites[folder] = None if parent == folder else self._site_of(parent)
        return self._sites[folder]

    def _owner(self, file: CodeFile) -> tuple[Installed, bool] | None:
        """Return the release that lists the file, and whether the file is still as listed."""
        site = self._site_of(os.path.dirname(file.path))
        if site is None:
            return None
        relative = _under(site, file.path)
        likely = relative.split("/")[0].split(".")[0].strip("_").lower()
        for info in sorted(self._infos[site], key=lambda info: not info.name.lower().startswith(likely)):
            if info not in self._installed:
                self._installed[info] = _installed(info)
            installed = self._installed[info]
            if installed and relative in installed.hashes:
                return installed, installed.has(file, site)
        return None

    def attribute(self, files: list[CodeFile]) -> list[CodeFile]:
        """Return the files with their releases filled in.

        A package counts as no release if any of its loaded files was changed.
        """
        owned: dict[Installed, list[tuple[str, bool]]] = defaultdict(list)
        for file in files:
            key = f"{file.path} {file.sha256}"
            if key not in self._owners:
                self._owners[key] = self._owner(file)
            if owner := self._owners[key]:
                owned[owner[0]].append((file.path, owner[1]))
        releases = {
            path: installed.release
            for installed, its_files in owned.items()
            if all(is_as_listed for _, is_as_listed in its_files)
            for path, _ in its_files
        }
        return [dataclasses.replace(file, release=releases.get(file.path)) for file in files]
