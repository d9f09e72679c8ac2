"""Makes sure that all the samples of a run are of the same model and input files."""

from collections.abc import Iterable
from pathlib import Path

from ..common.errors import Changed
from ..runtimes.model_files import digest


def _digest_if_there(path: Path) -> str | None:
    try:
        return digest(path)
    except OSError:
        return None


class FileWatch:
    def __init__(self) -> None:
        self._digests: dict[Path, str | None] = {}
        self.changed: Path | None = None  # the first file that was seen to

    def add(self, paths: Iterable[Path]) -> None:
        self._digests |= {path: _digest_if_there(path) for path in paths if path not in self._digests}

    def is_unchanged(self) -> bool:
        if self.changed is None:
            self.changed = next(
                (p for p, known in self._digests.items() if _digest_if_there(p) != known), None
            )
        return self.changed is None

    def require_unchanged(self) -> None:
        if not self.is_unchanged():
            assert self.changed
            raise Changed(f"{self.changed.name} changed")
