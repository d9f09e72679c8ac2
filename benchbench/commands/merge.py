"""`merge`: join the shards of one sweep."""

import logging
from collections.abc import Iterable
from pathlib import Path

from ..common import writing
from ..common.errors import BenchbenchError, Incomplete, reason_of
from ..common.output_paths import file_meant
from ..options.values import PathLike, listed
from ..results import merging, store
from .load import load
from .results import Results

log = logging.getLogger("benchbench")


def merge(results: Iterable[PathLike], output: PathLike, *, force: bool = False) -> Results:
    """Join the shards of one sweep. If one is missing, the result is partial."""
    paths, target = [Path(path) for path in listed(results)], file_meant(output, "merged.parquet")
    if not paths:
        raise BenchbenchError("merge needs the shards' results files. Name them.")
    if not force:
        writing.require_absent(target, "Add --force to replace it, or choose another name.")
    joined = merging.join([(str(path), load(path).recording) for path in paths])
    writing.check_writable(target)
    try:
        store.write(joined, target)
    except OSError as error:
        raise Incomplete(f"{target}: cannot be written ({reason_of(error)}). Make room.") from None
    if missing := [f"{number}/{joined.metadata.shard_count}" for number in joined.metadata.missing_shards]:
        log.warning("Missing: shard %s. %s is marked as partial.", ", ".join(missing), target)
    return Results(target, joined)
