"""A case's model and inputs, built once and kept as files that every worker reads."""

import functools
import hashlib
import shutil
from pathlib import Path

import numpy as np
import onnx

from .. import limits
from ..models.graph import read_file
from ..models.plan import Plan
from ..worker import tensors
from ..worker.adapter import file_digest
from ..worker.protocol import Work
from .contender import Contender


@functools.lru_cache(maxsize=256)
def _digest(path: Path, _changed: int) -> str:
    return file_digest(str(path))


def digest(path: Path) -> str:
    return _digest(path, path.stat().st_mtime_ns)


class Workload:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        folder.mkdir()
        self._hash = hashlib.sha256()
        self.files = plan.files
        if plan.build:
            model = plan.build({tensor.name: tensor.values() for tensor in plan.inputs if tensor.constant})
            data = model.SerializeToString(deterministic=True)
            self.files = (folder / "model.onnx",)
            self.files[0].write_bytes(data)
            self._hash.update(data)
        else:
            self._hash.update(" ".join(map(digest, plan.files)).encode())
        self.feeds: list[dict[str, tensors.Handle]] = [{} for _ in range(plan.rotation)]
        for index, tensor in enumerate(tensor for tensor in plan.inputs if not tensor.constant):
            handles = [
                self.store(tensor.values(turn), f"in-{index}-{turn}") for turn in range(tensor.rotation)
            ]
            for handle in handles:
                self._hash.update(
                    f"{tensor.name} {tensor.dtype} {tensor.shape} {file_digest(handle['path'])}".encode()
                )
            for turn, feeds in enumerate(self.feeds):
                feeds[tensor.name] = handles[turn % len(handles)]

    def store(self, array: np.ndarray, name: str) -> tensors.Handle:
        return tensors.write(array, str(self.folder / name))

    def _files(self, contender: Contender) -> tuple[Path, ...]:
        return read_file(Path(contender.model)).files if contender.model else self.files

    def fingerprint(self, contender: Contender) -> str:
        """The same for the same model and inputs, wherever and whenever they were built."""
        whole = self._hash.copy()
        if contender.model:
            whole.update("".join(map(digest, self._files(contender))).encode())
        return whole.hexdigest()[:16]

    def _inline(self, files: tuple[Path, ...]) -> str | None:
        """The model with its external data inside it, for a runtime that takes only bytes."""
        if sum(path.stat().st_size for path in files) > limits.MODEL_BYTES:
            return None
        path = self.folder.parent / f"inline-{''.join(map(digest, files[:4]))}.onnx"
        if not path.exists():
            path.write_bytes(onnx.load(files[0], "protobuf").SerializeToString())
        return str(path)

    def work(self, contender: Contender) -> Work:
        """What a worker needs to load it."""
        case, files = self.plan.case, self._files(contender)
        written = case.recipe.model.custom_ops
        libraries = [entry if entry.isidentifier() else str(case.path(entry)) for entry in written]
        return {
            "model": str(files[0]),
            "has_external_data": len(files) > 1,
            "inline_model": self._inline(files) if len(files) > 1 else None,
            "custom_ops": list(contender.custom_ops) if contender.custom_ops else libraries,
            "outputs": list(self.plan.outputs),
            "feeds": self.feeds,
            "scratch": str(self.folder.parent),
        }

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
