"""Measures how long each of onnxruntime's optimizer passes takes, from the times in its own log."""

from __future__ import annotations

import datetime
import os
import re
import tempfile
from collections import defaultdict
from typing import Callable

_LINE = re.compile(r"(\d{4}-\S+ \d\d:\d\d:\d\d\.\d{6})\d* \[.*?\] (?:GraphTransformer (\w+) modified)?")
_TRIES = 3


def _log_of(load: Callable[[], object]) -> str:
    with tempfile.TemporaryFile() as log:
        standard_error = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            load()
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
        log.seek(0)
        return log.read().decode(errors="replace")


def _times(log: str) -> dict[str, float]:
    """Return the seconds of each pass. A pass is logged when it ends, so it is timed from the line before."""
    seconds: dict[str, float] = defaultdict(float)
    began = None
    for stamp, name in _LINE.findall(log):
        now = datetime.datetime.fromisoformat(stamp)
        if name and began:
            seconds[name] += (now - began).total_seconds()
        if name or not seconds:
            began = now
    return seconds


def seconds_by_pass(load: Callable[[], object]) -> dict[str, float]:
    """Return each pass's shortest time over a few loads.

    `load` must make a session that logs at the level INFO.
    """
    tries = [_times(_log_of(load)) for _ in range(_TRIES)]
    return {name: min(attempt.get(name, 0.0) for attempt in tries) for name in tries[0]}
