"""Writes a user's model in the forms that runtimes need. Each form is made on demand, once in a run."""

import functools
import hashlib
import shutil
from pathlib import Path

from ..common import limits
from ..models.sources import Source
from ..worker.adapter import file_digest


@functools.cache
def _digest(path: Path, _signature: tuple[int, ...]) -> str:
    return file_digest(str(path))


def digest(path: Path) -> str:
    status = path.stat()
    return _digest(path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))


def _key(source: Source) -> str:
    return hashlib.sha256("".join(map(digest, source.files)).encode()).hexdigest()[:16]


def without_links(source: Source, scratch: Path) -> Path:
    """Return the path of the model, or of a copy if it has symbolic links.

    onnx and some runtimes refuse weights behind a link.
    """
    assert source.path
    folder = source.path.parent.resolve()
    is_linked = source.path.is_symlink() or any(
        path.resolve() != folder / location or path.stat().st_nlink > 1
        for location, path in source.weights.items()
    )
    if not source.weights or not is_linked:
        return source.path
    copy = scratch / f"model-{_key(source)}" / source.path.name
    if not copy.exists():
        for location, path in (source.weights | {copy.name: source.path}).items():
            (copy.parent / location).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy.parent / location)
    return copy


def with_weights_inside(source: Source, scratch: Path) -> Path | None:
    """Return the path of a copy of the model with its weights inside, for a runtime that takes only bytes.

    Return None if that is more than protobuf holds.
    """
    if source.size > limits.MODEL_BYTES:
        return None
    path = scratch / f"inline-{_key(source)}.onnx"
    if not path.exists():
        path.write_bytes(source.whole().SerializeToString())
    return path
