"""Holds what a command needs while it measures: the machine's description, a scratch folder, pools and
probes.
"""

import functools
import math
from typing import TYPE_CHECKING, NamedTuple, Self

from ..checking.references import ONNX_REFERENCE, References
from ..machine import cache_size, description, system
from ..machine.placement import Placement
from ..planning.sweeps import PlannedCase, Sweep
from ..results.merging import add_machine
from ..results.metadata import CodeRecord, MachineRecord
from ..results.process_run import ProcessRun
from ..runtimes.builds.keeper import Keeper
from ..runtimes.builds.tracker import Tracker
from ..runtimes.factory import WorkerFactory
from ..runtimes.runtime_spec import count_present
from ..runtimes.workspace import Workspace
from ..worker.adapters import BUILT_IN
from . import cold_cache
from .build_watch import BuildWatch, code_record
from .empty_calls import EmptyCalls
from .file_watch import FileWatch
from .noise_probe import NoiseProbe
from .roofs import Roofs

if TYPE_CHECKING:
    from ..profiling.profiler import Profiler

_MOST_WORKERS = 400  # paused at one time
_MOST_THREADS = 4096  # of all those together
_SPARE_FILES = 100  # descriptors, beside the two that a worker may need
_STAGED_SHARE = 0.2  # of the free memory, for the files of cases that are kept from pass to pass


class Footprint(NamedTuple):
    threads: int  # for one call
    cpus: int  # for all its callers
    widest: int = 0  # the CPUs of the runtime that has most threads of its own

    @property
    def all_cpus(self) -> int:
        return max(self.cpus, self.widest)


class Session:
    """What all sweeps of one command share on this machine.

    To time anything, the caller holds the machine's lock.
    """

    def __init__(
        self, placement: Placement, timeout_s: float, sweeps: list[Sweep], least_forks: int = 1
    ) -> None:
        """Open a session. `least_forks` is for work that needs more fresh workers than it has cases."""
        self.placement, self.timeout_s, self.least_forks = placement, timeout_s, least_forks
        self.keeper = Keeper()
        self.key, self.machine = description.describe(self.placement)
        self.free_bytes = system.free_memory()
        self.staged_bytes = int(_STAGED_SHARE * self.free_bytes)
        sizes = [sum(planned.size for planned in sweep.cases) for sweep in sweeps]
        caches = (self.cold_cache_bytes(planned) or 0 for sweep in sweeps for planned in sweep.cases)
        evicting_bytes = cold_cache.evicting_bytes(max(caches, default=0))
        self.workspace = Workspace(min(max(sizes, default=0), 2 * self.staged_bytes) + evicting_bytes)
        self.roofs, self.tracker, self.build_watch = Roofs(), Tracker(self.workspace), BuildWatch()
        self.file_watch, self.empty_calls = FileWatch(), EmptyCalls(self.workspace.folder)
        self._probes: dict[int, NoiseProbe] = {}
        self._references: dict[int, References] = {}
        self._factories: dict[tuple[str | None, Footprint], WorkerFactory] = {}
        self._throttled_before = system.throttled_s()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for factory in self._factories.values():
            factory.close()
        self.workspace.close()
        self.tracker.reader.digests.save()
        self.keeper.close()

    @functools.cached_property
    def profiler(self) -> "Profiler":
        from ..profiling.profiler import Profiler  # its decoders take time to import

        return Profiler()

    def footprint(self, planned: PlannedCase) -> Footprint:
        """Return the threads and CPUs of a case.

        Each caller gets CPUs for its own threads, as far as there are any.
        """
        threads, callers = self.placement.threads(planned.threads), planned.case.callers
        widest = self.placement.threads(planned.most_threads * (callers or 1)) if planned.most_threads else 0
        return Footprint(threads, self.placement.threads(threads * callers) if callers else threads, widest)

    def factory(self, sweep: Sweep, footprint: Footprint) -> WorkerFactory:
        """Return the factory of a sweep's workers for one footprint.

        Its `forks` is the most cases that a block may have.
        """
        if (sweep.scenario, footprint) not in self._factories:
            cases = [planned for planned in sweep.cases if self.footprint(planned) == footprint]
            threads = footprint.threads + max(planned.case.callers or 0 for planned in cases)
            workers = min(
                _MOST_WORKERS, _MOST_THREADS // threads, (system.open_files_limit() - _SPARE_FILES) // 2
            )
            per_case = count_present(sweep.runtimes) + len({build.of for build in sweep.earlier_builds})
            most = max(1, workers // max(1, per_case))
            in_a_block = math.ceil(len(cases) / math.ceil(len(cases) / most))
            self._add_factory(sweep.scenario, footprint, forks=max(in_a_block, min(most, self.least_forks)))
        return self._factories[sweep.scenario, footprint]

    def _references_factory(self, threads: int) -> WorkerFactory:
        footprint = Footprint(threads, threads)
        if (None, footprint) not in self._factories:
            self._add_factory(None, footprint, forks=0)
        return self._factories[None, footprint]

    def references(self, threads: int, reference_limit_s: float) -> References:
        if threads not in self._references:
            self._references[threads] = References(self._references_factory(threads), reference_limit_s)
        return self._references[threads]

    def wait_for_references(self, threads: int) -> None:
        self._references_factory(threads).wait_until_ready()

    def _add_factory(self, scenario: str | None, footprint: Footprint, forks: int) -> None:
        threads, cpus = footprint.threads, self.placement.cpus(footprint.all_cpus)
        tracker = None if scenario is None else self.tracker
        self._factories[scenario, footprint] = WorkerFactory(
            threads, cpus, self.workspace, self.timeout_s, forks, tracker, footprint.cpus
        )

    def noise_probe(self, cpus: int) -> NoiseProbe:
        return self._probes.setdefault(cpus, NoiseProbe(self.placement, cpus))

    def preflight(self, sweeps: list[Sweep]) -> None:
        """Start each scenario's runtimes before anything is timed. The first keeps its interpreters."""
        for sweep in [*sweeps[1:], *sweeps[:1]]:
            first = sweep.cases[0]
            factory = self.factory(sweep, self.footprint(first))
            # The earlier build of the user's own code is nearly always raced, so it starts beside the others.
            edited = [build.runtime for build in sweep.earlier_builds if build.runtime.what not in BUILT_IN]
            factory.launch([*sweep.runtimes, *(edited if sweep is sweeps[0] else [])])
            if sweep is sweeps[0] and not first.case.recipe.model.generator:
                self._references_factory(factory.threads).launch([ONNX_REFERENCE])
            factory.require_started(sweep.runtimes)
            for runtime in sweep.runtimes:
                facts = {
                    "spec": runtime.spec,
                    **factory.identities.get(runtime.label, {}),
                    **(runtime.commit or {}),
                }
                if runtime.kernel and runtime.kernel.digest:
                    facts["file_sha256"] = runtime.kernel.digest
                self.machine.runtimes.setdefault(sweep.scenario, {})[runtime.label] = facts
                if factory.can_start(runtime):
                    code = factory.get(runtime).code
                    imported = [file for file in code.files if file.path not in code.fresh]
                    self.code_of(sweep.scenario, runtime.label).add(code_record(runtime, imported))
            if sweep is not sweeps[0]:
                factory.close()

    def code_of(self, scenario: str, label: str) -> CodeRecord:
        """Return the record of a runtime's code on this machine, which the caller may add to."""
        return self.machine.code.setdefault(scenario, {}).setdefault(label, CodeRecord())

    def close_factories(self, scenario: str) -> None:
        """End the interpreters of a scenario, and the references'. They start again when they are needed."""
        for (owner, _), factory in self._factories.items():
            if owner in (scenario, None):
                factory.close()

    def register_in(self, machines: dict[str, MachineRecord]) -> None:
        """Keep this machine's record in `machines`, adding to what an earlier part of the run put there."""
        add_machine(machines, self.key, self.machine)
        self.machine = machines[self.key]
        self._throttled_before -= self.machine.throttled_s

    def cold_cache_bytes(self, planned: PlannedCase) -> int | None:
        """Return the size of the caches that must be emptied for a case, or None if it is timed warm."""
        cpus = self.placement.cpus(self.footprint(planned).all_cpus)
        return cache_size.of_cpus(cpus) if planned.case.is_cold else None

    def memory_of(self, planned: PlannedCase) -> int:
        """Return the bytes that one worker holds for a case."""
        cache = self.cold_cache_bytes(planned)
        return planned.size + (cold_cache.further_memory(planned.size, cache) if cache else 0)

    def why_impossible(self, planned: PlannedCase, runtimes: int = 1) -> str | None:
        """Say why this machine cannot run a case, if it cannot.

        A count on the threads axis is never lowered to fit.
        """
        asked = planned.case.threads
        if asked is not None and asked > self.placement.limit:
            return f"{asked} threads need as many CPUs, and this process may use {self.placement.limit}"
        cache = self.cold_cache_bytes(planned)
        return (
            None
            if cache is None
            else cold_cache.why_impossible(planned.size, cache, runtimes, self.free_bytes)
        )

    def note(self, process_runs: list[ProcessRun]) -> None:
        """Add to the machine's record what these process runs have shown."""
        self.machine.throttled_s = max(0.0, system.throttled_s() - self._throttled_before)
        for process_run in process_runs:
            facts = self.machine.runtimes.setdefault(process_run.scenario, {}).setdefault(
                process_run.runtime, {}
            )
            if process_run.setup.settings and "settings" not in facts:
                facts["settings"] = process_run.setup.settings
                if not facts.get("version"):
                    facts["version"] = process_run.setup.reported.version
