"""This machine, while it measures: its description, its scratch folder, its pools and its probes."""

import math
from typing import NamedTuple, Self

from ..checking.judges import REFERENCE, Judges
from ..machine import description, system
from ..machine.placement import Placement
from ..planning.sweeps import PlannedCase, Sweep
from ..results.merging import add_machine
from ..results.records import CodeRecord, MachineRecord, Visit
from ..runtimes.builds.keeper import Keeper
from ..runtimes.builds.tracker import Tracker
from ..runtimes.contender import count_present
from ..runtimes.pool import Pool
from ..runtimes.workspace import Workspace
from .build_watch import BuildWatch, code_record
from .empty_calls import EmptyCalls
from .file_watch import FileWatch
from .noise_probe import NoiseProbe
from .roofs import Roofs

_MOST_WORKERS = 400  # paused at one time
_MOST_THREADS = 4096  # of all those together
_SPARE_FILES = 100  # descriptors, beside the two that a worker may need
_STAGED_SHARE = 0.2  # of the free memory, for the files of cases that are kept from pass to pass


class Footprint(NamedTuple):
    threads: int  # for one call
    cpus: int


class Bench:
    """The caller holds the machine's lock. Without `forks`, an interpreter loads its cases one by one."""

    def __init__(
        self, placement: Placement, timeout_s: float, sweeps: list[Sweep], forks: bool = True
    ) -> None:
        self.placement, self.timeout_s, self.forks = placement, timeout_s, forks
        self.keeper = Keeper()
        self.key, self.machine = description.describe(self.placement)
        self.free_bytes = system.free_memory()
        self.staged_bytes = int(_STAGED_SHARE * self.free_bytes)
        sizes = [sum(planned.size for planned in sweep.cases) for sweep in sweeps]
        self.workspace = Workspace(min(max(sizes, default=0), 2 * self.staged_bytes))
        self.roofs, self.tracker, self.build_watch = Roofs(), Tracker(self.workspace), BuildWatch()
        self.file_watch, self.empty_calls = FileWatch(), EmptyCalls(self.workspace.folder)
        self._probes: dict[int, NoiseProbe] = {}
        self._judges: dict[int, Judges] = {}
        self._pools: dict[tuple[str | None, Footprint], Pool] = {}
        self._throttled_before = system.throttled_s()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in self._pools.values():
            pool.close()
        self.workspace.close()
        self.tracker.reader.digests.save()
        self.keeper.close()

    def footprint(self, planned: PlannedCase) -> Footprint:
        """Each caller gets CPUs for its own threads, as far as there are any."""
        threads, callers = self.placement.threads(planned.threads), planned.case.callers
        return Footprint(threads, self.placement.threads(threads * callers) if callers else threads)

    def pool(self, sweep: Sweep, footprint: Footprint) -> Pool:
        """Its `forks` is the most cases that a block may have."""
        if (sweep.scenario, footprint) not in self._pools:
            own = [planned for planned in sweep.cases if self.footprint(planned) == footprint]
            threads = footprint.threads + max(one.case.callers if one.case.callers else 0 for one in own)
            workers = min(
                _MOST_WORKERS, _MOST_THREADS // threads, (system.open_files_limit() - _SPARE_FILES) // 2
            )
            per_case = count_present(sweep.contenders) + len({build.of for build in sweep.earlier_builds})
            blocks = math.ceil(len(own) / max(1, workers // max(1, per_case)))
            self._add_pool(sweep.scenario, footprint, forks=math.ceil(len(own) / blocks) if self.forks else 0)
        return self._pools[sweep.scenario, footprint]

    def _judges_pool(self, threads: int) -> Pool:
        footprint = Footprint(threads, threads)
        if (None, footprint) not in self._pools:
            self._add_pool(None, footprint, forks=0)
        return self._pools[None, footprint]

    def judges(self, threads: int, reference_limit_s: float) -> Judges:
        if threads not in self._judges:
            self._judges[threads] = Judges(self._judges_pool(threads), reference_limit_s)
        return self._judges[threads]

    def _add_pool(self, scenario: str | None, footprint: Footprint, forks: int) -> None:
        threads, cpus = footprint.threads, self.placement.cpus(footprint.cpus)
        tracker = None if scenario is None else self.tracker
        self._pools[scenario, footprint] = Pool(threads, cpus, self.workspace, self.timeout_s, forks, tracker)

    def noise_probe(self, cpus: int) -> NoiseProbe:
        return self._probes.setdefault(cpus, NoiseProbe(self.placement, cpus))

    def preflight(self, sweeps: list[Sweep]) -> None:
        """Start each scenario's runtimes before anything is timed. The first keeps its interpreters."""
        for sweep in [*sweeps[1:], *sweeps[:1]]:
            first = sweep.cases[0]
            pool = self.pool(sweep, self.footprint(first))
            pool.launch(sweep.contenders)
            if sweep is sweeps[0] and not first.case.recipe.model.generator:
                self._judges_pool(pool.threads).launch([REFERENCE])
            pool.require_started(sweep.contenders)
            for contender in sweep.contenders:
                facts = {"spec": contender.spec, **pool.identities.get(contender.label, {})}
                self.machine.runtimes.setdefault(sweep.scenario, {})[contender.label] = facts
                if pool.can_start(contender):
                    code = pool.get(contender).code
                    imported = [file for file in code.files if file.path not in code.fresh]
                    self.code_of(sweep.scenario, contender.label).add(code_record(contender, imported))
            if sweep is not sweeps[0]:
                pool.close()

    def code_of(self, scenario: str, label: str) -> CodeRecord:
        """The machine's own record, to be added to."""
        return self.machine.code.setdefault(scenario, {}).setdefault(label, CodeRecord())

    def close_pools(self, scenario: str) -> None:
        """End the interpreters of a scenario, and the judges'. They start again when they are needed."""
        for (owner, _), pool in self._pools.items():
            if owner in (scenario, None):
                pool.close()

    def register_in(self, machines: dict[str, MachineRecord]) -> None:
        """Keep this machine's record in `machines`, adding to what an earlier part of the run put there."""
        add_machine(machines, self.key, self.machine)
        self.machine = machines[self.key]
        self._throttled_before -= self.machine.throttled_s

    def why_impossible(self, planned: PlannedCase) -> str | None:
        """A count on the threads axis is never lowered, since the case would not be what its name says."""
        asked = planned.case.threads
        if asked is not None and asked > self.placement.limit:
            return f"{asked} threads need as many CPUs, and this process may use {self.placement.limit}"
        return None

    def note(self, visits: list[Visit]) -> None:
        """Add to the machine's record what these visits have shown."""
        self.machine.throttled_s = max(0.0, system.throttled_s() - self._throttled_before)
        for visit in visits:
            facts = self.machine.runtimes.setdefault(visit.scenario, {}).setdefault(visit.runtime, {})
            if visit.runtime_settings and "settings" not in facts:
                facts["settings"] = visit.settings
                if not facts.get("version"):
                    facts["version"] = visit.settings.get("version")
