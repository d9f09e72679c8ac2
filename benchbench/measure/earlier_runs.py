"""How much the same work has differed between earlier runs on this machine.

No single run can show what differs from one run to the next, so each leaves its times in the cache.
"""

import functools
import hashlib
import json
import time
from importlib import metadata
from typing import NamedTuple

import numpy as np

from ..machine.cache import CacheFile
from ..results.records import MachineRecord, Visit
from ..runtimes.contender import Contender
from ..stats.measurements import Measurement
from ..worker.adapters import BUILT_IN

_RUNS_KEPT = 10  # for each piece of work
_WORK_KEPT = 5000
_REMEMBERED_S = 14 * 24 * 3600


class Entry(NamedTuple):
    when: float
    log_seconds: float
    log_clock: float


@functools.cache
def _is_from_an_index(package: str) -> bool:
    """Anything else, such as an editable install, may be rebuilt under the same version."""
    try:
        return metadata.distribution(package).read_text("direct_url.json") is None
    except metadata.PackageNotFoundError:
        return False


class EarlierRuns:
    def __init__(self, key: str, machine: MachineRecord) -> None:
        self.machine = machine
        self._file = CacheFile(f"times/{key}-{machine.python}.json", dict[str, list[Entry]])

    @functools.cached_property
    def _entries(self) -> dict[str, list[Entry]]:
        """By the work's hash."""
        return {
            work: [run for run in runs if time.time() - run.when < _REMEMBERED_S]
            for work, runs in self._file.read().items()
        }

    def _work(self, contender: Contender, visit: Visit) -> str | None:
        """None unless the runtime's version tells its code: an edit must not be taken for noise."""
        if (
            contender.what not in BUILT_IN
            or contender.python
            or contender.kept
            or "custom_ops" in visit.settings
        ):
            return None
        if not contender.version and not _is_from_an_index(BUILT_IN[contender.what].package):
            return None
        version = self.machine.facts(visit.scenario, visit.runtime).get("version")
        work = [visit.fingerprint, visit.thread_count, contender.what, contender.options, version]
        work += [self.machine.details.get("pinned"), self.machine.environment]
        return hashlib.sha256(json.dumps(work).encode()).hexdigest()[:16]

    def deviation(self, contender: Contender, visit: Visit) -> float | None:
        """The standard deviation of its log time: with the clock taken out, if that makes it smaller."""
        work = self._work(contender, visit)
        runs = self._entries.get(work, []) if work else []
        if len(runs) < 2:
            return None
        _, seconds, clocks = np.array(runs).T
        return min(float(np.std(values, ddof=1)) for values in (seconds, seconds - clocks))

    def keep(self, measured: list[tuple[Contender, Measurement]]) -> None:
        """Only times that have an interval and stand for a quiet machine are kept."""
        latest = {}
        for contender, one in measured:
            work = self._work(contender, one.head)
            if work and one.time.interval().error and not one.state.is_busy and not one.is_latency:
                latest[work] = Entry(time.time(), one.time.center, one.state.clock)
        for work, entry in latest.items():
            self._entries[work] = [*self._entries.pop(work, []), entry][-_RUNS_KEPT:]
        if latest:
            self._file.write(dict(list(self._entries.items())[-_WORK_KEPT:]))
