"""Recognizes the short note that a clone made without Git LFS has in place of each large file."""

from pathlib import Path

ADVICE = "a Git LFS pointer, not the file itself. Run 'git lfs pull' in its repository"
_START = b"version https://git-lfs"


def is_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_START)) == _START
