"""Makes a runner for each case and runtime of a sweep, and keeps the cases' files from pass to pass."""

from ..checking.references import References
from ..checking.staging import Staged, stage
from ..common.text import plain
from ..models import made_up
from ..planning.sweeps import PlannedCase, Sweep
from ..results.process_run import ProcessRun, Setup, WorkRecord
from ..runtimes.factory import WorkerFactory
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from .case_runner import CaseRunner
from .effort import Effort
from .session import Session
from .warm_up import WarmUp

_REFERENCE_LIMIT_S = 5.0


class Runners:
    def __init__(self, session: Session, effort: Effort, sweep: Sweep) -> None:
        self.session, self.effort, self.sweep = session, effort, sweep
        self._staged: dict[str, Staged] = {}
        self._warm_ups = {
            planned.case.name: WarmUp(0 if planned.case.is_cold else planned.size) for planned in sweep.cases
        }

    def references(self, threads: int) -> References:
        return self.session.references(threads, _REFERENCE_LIMIT_S)

    def blank_run(self, planned: PlannedCase, runtime: RuntimeSpec, pass_: int) -> ProcessRun:
        case, owners = planned.case, {build.runtime.label: build.of for build in self.sweep.earlier_builds}
        setup = Setup(
            case.threads, case.callers, earlier_build_of=owners.get(runtime.label), alone_of=runtime.alone_of
        )
        setup.cold_cache_bytes = self.session.cold_cache_bytes(planned)
        work = WorkRecord(layer_count=case.layer_count, layer_tally=case.layer_tally)
        names = case.scenario, case.name, runtime.label, self.session.key
        return ProcessRun(*names, case.axes, pass_=pass_, setup=setup, work=work)

    def _stage(self, planned: PlannedCase, factory: WorkerFactory) -> Staged:
        self.session.file_watch.require_unchanged()
        if planned.case.name not in self._staged:
            running = [
                runtime
                for runtime in self.sweep.all_runtimes
                if factory.can_start(runtime) and planned.is_run_by(runtime)
            ]
            running += (
                [planned.original]
                if planned.original and not any(runtime.is_original for runtime in running)
                else []
            )
            references, folder = self.references(factory.threads), self.session.workspace.folder
            self._staged[planned.case.name] = stage(planned.case, running, references, folder, planned.others)
        return self._staged[planned.case.name]

    def _work(self, workload: Workload, runtime: RuntimeSpec, size: int, threads: int) -> WorkRecord:
        variant, work = workload.variant(runtime), workload.plan.work
        self.session.file_watch.add([*workload.plan.data_files, *(variant.files if variant else ())])
        roofs, factory = self.session.roofs, self.references(threads).factory
        return WorkRecord(
            fingerprint=workload.fingerprint(runtime),
            variant=plain(variant.files[0].name) if variant else None,
            text_fingerprint=workload.text_fingerprint,
            variant_changes=workload.variant_changes(runtime),
            made_up=made_up.records(workload.plan),
            layer_count=workload.plan.case.layer_count,
            layer_tally=workload.plan.case.layer_tally,
            rows=workload.plan.rows,
            elements=work.elements,
            bytes=work.bytes,
            flops=work.flops,
            working_set_bytes=size,
            # The copy by which that limit is measured would be in the cache.
            roof_bytes_per_s=None if workload.plan.case.is_cold else roofs.bytes_per_s(factory, work),
            roof_flops_per_s=roofs.flops_per_s(factory, work),
        )

    def new(
        self,
        planned: PlannedCase,
        runtime: RuntimeSpec,
        factory: WorkerFactory,
        pass_: int,
        earlier: list[ProcessRun],
    ) -> CaseRunner:
        staged, process_run = self._stage(planned, factory), self.blank_run(planned, runtime, pass_)
        process_run.setup.threads, process_run.setup.cpus = (
            runtime.threads or factory.threads,
            factory.cpu_count(runtime),
        )
        process_run.work = self._work(staged.workload, runtime, planned.size, factory.threads)
        warm_up, is_mixed = self._warm_ups[planned.case.name], bool(planned.others) and not runtime.alone_of
        return CaseRunner(
            runtime, staged, process_run, list(earlier), self.effort, self.session.tracker, warm_up, is_mixed
        )

    def remove_files(self, beyond_bytes: int = -1) -> None:
        """Remove the staged files beyond so many bytes.

        A case whose files are removed is built again in its next pass.
        """
        sizes, held = {planned.case.name: planned.size for planned in self.sweep.cases}, 0
        for name in list(self._staged):
            held += sizes[name]
            if held > beyond_bytes:
                self._staged.pop(name).workload.remove()
