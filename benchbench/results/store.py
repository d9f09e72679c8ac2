"""Keeps results on disk, safe against a run that is cut short.

While a run goes on, its samples are appended to a journal beside the parquet file, and readers replay it. Now
and then, and at the end, a checkpoint writes everything to a new file that replaces the old at once.
"""

import contextlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..common import writing
from ..common.errors import BenchbenchError, Incomplete, reason_of
from . import migrate, parquet
from .cells import flatten, unflatten
from .columns import OF_SAMPLE
from .metadata import MachineRecord
from .process_run import SAMPLE, ProcessRun
from .recording import Recording

_CHECKPOINT_AFTER_S = 5.0
_CHECKPOINT_SHARE = 0.02  # of the run's time, at most, so that the cost stays linear


def _journal(path: Path) -> Path:
    return path.with_name(path.name + ".journal")


def _replay(recording: Recording, lines: list[bytes]) -> None:
    if not recording.metadata.journal or lines[:1] != [recording.metadata.journal.encode()]:
        return  # a checkpoint has taken it in already, or belongs to another run
    columns, process_runs = migrate.process_columns(recording.metadata.format_version), []
    for line in lines[1:]:
        try:
            entry = json.loads(line)
        except ValueError:
            break  # the run ended in the middle of this line
        recording.metadata.machines |= {
            k: MachineRecord.model_validate(m) for k, m in entry["machines"].items()
        }
        for cells, rows in entry["visits"]:
            samples = np.array([tuple(row[: len(OF_SAMPLE)]) for row in rows], SAMPLE)
            process_runs.append(unflatten({name: cells[name] for name in columns}, samples))
    recording.put(process_runs)


def read(path: Path, rows: bool = True) -> Recording:
    """Read a results file and its journal. Without `rows`, only the metadata is read."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise BenchbenchError(f"{path}: cannot be read ({error.strerror}). Give a results file.") from None
    try:
        with file:
            if not os.fstat(file.fileno()).st_size:
                raise parquet.Unreadable("is empty. Run the scenario again to write it.")
            if file.read(4) != b"PAR1":
                raise parquet.Unreadable("is not a results file. Give the .parquet file that 'run' wrote.")
            recording = parquet.read(file, rows)
        if rows and recording.metadata.journal:
            with contextlib.suppress(FileNotFoundError):
                _replay(recording, _journal(path).read_bytes().split(b"\n"))
        for process_run in recording.process_runs:
            migrate.complete(process_run, recording.metadata.format_version)
        parquet.validate(recording)
    except parquet.Unreadable as error:
        raise BenchbenchError(f"{path} {error}") from None
    except (MemoryError, ImportError):  # these say nothing of the file
        raise
    except Exception:  # arrow, json and pydantic raise many kinds for damaged bytes
        raise BenchbenchError(f"{path} is truncated or damaged. Copy it again, or repeat the run.") from None
    return recording


def require_free(path: Path, advice: str) -> None:
    """Refuse to start a new run at `path` if that would overwrite a file.

    The journal of a killed run may be overwritten.
    """
    writing.require_absent(path, advice)
    journal = _journal(path)
    if journal.is_file():
        with journal.open("rb") as file:
            if not re.fullmatch(rb"[0-9a-f]{16}\n", file.readline(20)):
                writing.require_absent(journal, "A run keeps its journal there. Choose another name with -o.")


def write(recording: Recording, path: Path) -> None:
    with writing.replacing(Path(os.path.realpath(path))) as file:
        parquet.write(recording, file)
        file.flush()
        os.fsync(file.fileno())


class Writer:
    """Adds process runs to `recording`, and keeps the file at `path` up to date.

    With `keep_old_file`, a file that is already there stays until there is a sample to replace it with.
    """

    def __init__(self, recording: Recording, path: Path, keep_old_file: bool = False) -> None:
        self.recording, self.path, self._name = recording, path.absolute(), path
        self.started = False
        self._machines_written = ""
        recording.metadata.partial = True
        if not keep_old_file:
            self._checkpoint()

    @property
    def has_saved(self) -> bool:
        return self.started and self.path.is_file()

    @contextlib.contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"{self._name}: cannot be written ({reason_of(error)})."
            if self.has_saved:
                message += " What was measured before is saved: make room, then add --resume."
            raise Incomplete(message) from None

    def _checkpoint(self) -> None:
        start, metadata = time.monotonic(), self.recording.metadata
        metadata.journal = secrets.token_hex(8) if metadata.partial else None
        with self._explaining_failures():
            write(self.recording, self.path)
            self.started = True
            if metadata.journal:
                writing.write(_journal(self.path), f"{metadata.journal}\n".encode())
            else:
                writing.remove(_journal(self.path))
        now = time.monotonic()
        self._next_checkpoint = now + max(_CHECKPOINT_AFTER_S, (now - start) / _CHECKPOINT_SHARE)

    def add(self, process_runs: list[ProcessRun]) -> None:
        """Store the process runs, either all of them or none."""
        self.recording.put(process_runs)
        if not self.started:
            if any(len(process_run.samples) for process_run in process_runs):
                self._checkpoint()
            return
        if not _journal(self.path).exists() or not self.path.exists():
            self._checkpoint()
            return
        machines = {key: machine.model_dump() for key, machine in self.recording.metadata.machines.items()}
        entry = {
            "machines": {} if repr(machines) == self._machines_written else machines,
            "visits": [(flatten(process_run), process_run.samples.tolist()) for process_run in process_runs],
        }
        self._machines_written = repr(machines)
        with self._explaining_failures():
            writing.append(_journal(self.path), json.dumps(entry).encode() + b"\n")
        if time.monotonic() > self._next_checkpoint:
            self._checkpoint()

    def close(self, is_complete: bool) -> None:
        if is_complete:
            self.recording.metadata.partial = False
            if self.started or not self.path.exists():
                self._checkpoint()
        elif self.started:
            with contextlib.suppress(Incomplete):  # the journal still holds everything
                self._checkpoint()
                writing.remove(_journal(self.path))
