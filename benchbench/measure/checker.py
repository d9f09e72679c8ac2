"""Checks the cases of one sweep, and their edge cases, with no timing."""

import contextlib
import dataclasses
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from .. import models
from ..checking import edges, inspection
from ..checking.domain import Domain
from ..checking.staging import Staged, stage
from ..common.enums import OutputVerdict, Status
from ..models import elementwise, made_up
from ..planning.sweeps import PlannedCase, Sweep
from ..results.findings import Finding, SavedOutput
from ..results.process_run import MadeUp
from ..runtimes.factory import WorkerFactory
from ..runtimes.process import Failure
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..scenario.cases import Case
from .session import Session

_REFERENCE_LIMIT_S = 20.0
_MOST_FAILURES = 3  # of one runtime at the edges of one case. More would mostly repeat them


@dataclass(frozen=True)
class CheckedCase:
    findings: list[Finding]
    outputs: list[SavedOutput] = dataclasses.field(default_factory=list)
    made_up: list[MadeUp] = dataclasses.field(default_factory=list)


def _failing(findings: list[Finding]) -> Counter[str]:
    """Count the failures of each runtime that has any."""
    return Counter(finding.runtime for finding in findings if finding.verdict != OutputVerdict.PASS)


class Checker:
    def __init__(self, session: Session, sweep: Sweep) -> None:
        self.session, self.sweep = session, sweep
        self._edges_done: set[str] = set()
        self._domains_done: set[str] = set()

    def _factory(self, planned: PlannedCase) -> WorkerFactory:
        factory = self.session.factory(self.sweep, self.session.footprint(planned))
        factory.launch(runtime for runtime in self.sweep.runtimes if runtime.label not in factory.identities)
        factory.wait_until_ready()
        return factory

    def _stage(self, case: Case, factory: WorkerFactory, runtimes: list[RuntimeSpec]) -> Staged:
        references = self.session.references(factory.threads, _REFERENCE_LIMIT_S)
        runtimes = [
            *runtimes,
            *(runtime for runtime in self.sweep.runtimes if runtime.is_original and runtime not in runtimes),
        ]
        return stage(
            case, list(filter(factory.can_start, runtimes)), references, self.session.workspace.folder
        )

    def check(self, planned: PlannedCase, keep_outputs: bool) -> CheckedCase:
        case, runtimes = planned.case, self.sweep.runtimes
        if reason := self.session.why_impossible(planned):
            names = case.scenario, case.name
            return CheckedCase(
                [Finding(*names, runtime.label, None, Status.UNAVAILABLE, reason) for runtime in runtimes]
            )
        factory = self._factory(planned)
        staged = self._stage(case, factory, runtimes)
        checked = CheckedCase([], [], made_up.records(staged.workload.plan))
        for runtime in runtimes:
            findings, outputs = inspection.inspect(factory, staged, runtime, keep_outputs)
            checked.findings.extend(findings)
            checked.outputs.extend(outputs)
        staged.workload.remove()
        return checked

    def _edge(self, case: Case, factory: WorkerFactory, runtimes: list[RuntimeSpec]) -> list[Finding]:
        """Try one edge, and return the worst finding of each runtime that supports it.

        A crash counts as a failure.
        """
        if not runtimes or not edges.is_possible(case):
            return []
        staged, found = self._stage(case, factory, runtimes), []
        for runtime in runtimes if edges.is_defined(staged) else ():
            findings = inspection.inspect(factory, staged, runtime, keep_outputs=False)[0]
            if failure := inspection.first_failure(findings):
                found.append(edges.as_failure(failure, case.edge))
            elif findings and all(finding.verdict == OutputVerdict.PASS for finding in findings):
                found.append(dataclasses.replace(findings[0], is_edge=True))
        staged.workload.remove()
        return found

    def _series(
        self, cases: list[Case], factory: WorkerFactory, runtimes: list[RuntimeSpec], tick: Callable[[], None]
    ) -> list[Finding]:
        """Try each runtime on one edge after another, until it fails."""
        found: list[Finding] = []
        for case in cases:
            failed = _failing(found)
            found += self._edge(
                case, factory, [runtime for runtime in runtimes if runtime.label not in failed]
            )
            tick()
        return found

    def check_edges(
        self, planned: PlannedCase, labels: set[str], progress: Callable[[float], None]
    ) -> list[Finding]:
        """Try the runtimes with these labels on the edges of a case, unless another case had the same."""
        plan = edges.smallest(models.plan(planned.case))
        if (key := f"{planned.threads} {plan.case.recipe!r}") in self._edges_done:
            return []
        self._edges_done.add(key)
        factory, found, all_series = self._factory(planned), list[Finding](), list(edges.series(plan))
        spared: dict[str, set[str]] = defaultdict(set)  # by group: the labels that have failed in it
        total, done = sum(len(series.probes or series.cases) for series in all_series), itertools.count(1)
        for cases, probes, group in all_series:
            runtimes = [
                runtime
                for runtime in self.sweep.runtimes
                if runtime.label in labels - spared[""] - spared[group]
            ]
            tried = self._series(probes or cases, factory, runtimes, lambda: progress(next(done) / total))
            if probes and (failed := _failing(tried)):  # look for the smallest size that fails
                smallest = self._series(
                    cases, factory, [runtime for runtime in runtimes if runtime.label in failed], lambda: None
                )
                confirmed = _failing(smallest)
                tried = [finding for finding in tried if finding.runtime not in confirmed]
                tried += [finding for finding in smallest if finding.runtime in confirmed]
            found += tried
            spared[group] |= _failing(tried).keys()
            spared[""] |= {label for label, count in _failing(found).items() if count >= _MOST_FAILURES}
        return found

    def check_domain(
        self, planned: PlannedCase, labels: set[str], is_exhaustive: bool, progress: Callable[[float], None]
    ) -> list[Finding]:
        """Try those runtimes on the domain of a case's operator, if it is
        elementwise and has not been tried.
        """
        plan, folder = models.plan(planned.case), self.session.workspace.folder
        if (operator := elementwise.of(plan)) is None:
            return []
        case = Workload(plan, folder / f"case-{time.monotonic_ns()}")
        domain = Domain(operator, case, is_exhaustive)
        labels = {label for label in labels if f"{label} {domain.key}" not in self._domains_done}
        self._domains_done |= {f"{label} {domain.key}" for label in labels}
        runtimes = [
            runtime for runtime in self.sweep.runtimes if runtime.label in labels and not runtime.model
        ]
        findings: dict[str, Finding] = {}
        if runtimes and domain.is_possible:
            factory, workers = self._factory(planned), {}
            workload = domain.workload(folder / f"domain-{time.monotonic_ns()}")
            with contextlib.ExitStack() as stack:
                for runtime in runtimes:
                    try:
                        worker = stack.enter_context(inspection.worker_for(factory, runtime))
                        workload.load(worker, runtime, factory.threads)
                        workers[runtime.label] = worker
                    except Failure as failure:
                        findings[runtime.label] = domain.failed(runtime, failure)
                domain.sweep(workload, workers, progress)
            findings = {
                runtime.label: findings.get(runtime.label) or domain.finding(runtime) for runtime in runtimes
            }
            workload.remove()
        case.remove()
        return list(findings.values())
