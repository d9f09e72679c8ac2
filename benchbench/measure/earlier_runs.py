"""How much the same work has differed between earlier runs on this machine.

No single run can show what differs from one run to the next, so each leaves its times in the cache.
"""

import contextlib
import functools
import hashlib
import json
import time
from importlib import metadata

import numpy as np

from ..results.records import MachineRecord, Visit
from ..runtimes.environments import cache_folder
from ..runtimes.spec import Contender
from ..stats.measurements import Measurement
from ..worker.adapters import BUILT_IN

_RUNS_KEPT = 10  # for each piece of work
_WORK_KEPT = 5000
_REMEMBERED_S = 14 * 24 * 3600

Entry = tuple[float, float, float]  # when, log seconds, and the log of the clock's reading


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
        self.path = cache_folder() / "times" / f"{key}-{machine.python}.json"
        self._entries: dict[str, list[Entry]] = {}
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            self._entries = {
                work: [
                    (at, seconds, clock) for at, seconds, clock in runs if time.time() - at < _REMEMBERED_S
                ]
                for work, runs in json.loads(self.path.read_text()).items()
            }

    def _work(self, contender: Contender, visit: Visit) -> str | None:
        """None unless the runtime's version tells its code: an edit must not be taken for noise."""
        settings = json.loads(visit.runtime_settings) if visit.runtime_settings else {}
        if contender.what not in BUILT_IN or contender.python or "custom_ops" in settings:
            return None
        if not contender.version and not _is_from_an_index(BUILT_IN[contender.what].package):
            return None
        version = self.machine.runtimes[visit.scenario][visit.runtime].get("version")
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
            if work and one.time.interval().error and not one.state.is_busy and not one.latency:
                latest[work] = time.time(), one.time.center, one.state.clock
        for work, entry in latest.items():
            self._entries[work] = [*self._entries.pop(work, []), entry][-_RUNS_KEPT:]
        if latest:
            with contextlib.suppress(OSError):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.write_text(json.dumps(dict(list(self._entries.items())[-_WORK_KEPT:])))
