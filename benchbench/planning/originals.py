"""What a results file leaves out stays in this user's cache, so that `compare --rerun` can repeat the run."""

import contextlib
from pathlib import Path

from ..common import sharing, writing
from ..machine.cache import hidden_values
from ..options.inputs import spell_inputs
from ..options.settings import SweepOptions
from ..results.metadata import Metadata
from .job import Job


def _path(shared: str) -> Path:
    return hidden_values() / sharing.hidden(shared)


def remember(job: Job, options: SweepOptions, metadata: Metadata) -> None:
    for name, record in metadata.scenarios.items():
        inputs = zip(record.settings["input"], spell_inputs(options.input), strict=True)
        for shared, original in [
            (record.text, job.parsed[name].text),
            *inputs,
        ]:
            if shared != original:
                with contextlib.suppress(OSError):  # it only serves a later race
                    writing.write(_path(shared), original.encode(errors="surrogateescape"))


def recall(shared: str) -> str:
    """A scenario's text, or what followed `--input`."""
    return _path(shared).read_bytes().decode(errors="surrogateescape") if _path(shared).is_file() else shared
