"""Checks the cases of one sweep, and their edge cases, with no timing."""

import dataclasses
from dataclasses import dataclass

from .. import models
from ..checking import edges, inspection
from ..checking.staging import Staged, stage
from ..common.enums import OutputVerdict, Status
from ..models import made_up
from ..planning.sweeps import PlannedCase, Sweep
from ..results.findings import Finding, SavedOutput
from ..results.process_run import MadeUp
from ..runtimes.factory import WorkerFactory
from ..runtimes.runtime_spec import RuntimeSpec
from ..scenario.cases import Case
from .session import Session

_REFERENCE_LIMIT_S = 20.0
_FAILURES = (OutputVerdict.REVIEW, Status.ERROR, Status.TIMEOUT)


@dataclass(frozen=True)
class CheckedCase:
    findings: list[Finding]
    outputs: list[SavedOutput] = dataclasses.field(default_factory=list)
    made_up: list[MadeUp] = dataclasses.field(default_factory=list)


class Checker:
    def __init__(self, session: Session, sweep: Sweep) -> None:
        self.session, self.sweep = session, sweep
        self._edges_done: set[str] = set()

    def _factory(self, planned: PlannedCase) -> WorkerFactory:
        factory = self.session.factory(self.sweep, self.session.footprint(planned))
        factory.launch(self.sweep.runtimes)
        factory.wait_until_ready()
        return factory

    def _stage(self, case: Case, factory: WorkerFactory, runtimes: list[RuntimeSpec]) -> Staged:
        references = self.session.references(factory.threads, _REFERENCE_LIMIT_S)
        runtimes = [
            *runtimes,
            *(one for one in self.sweep.runtimes if one.is_original and one not in runtimes),
        ]
        return stage(
            case, list(filter(factory.can_start, runtimes)), references, self.session.workspace.folder
        )

    def check(self, planned: PlannedCase, keep_outputs: bool) -> CheckedCase:
        case, runtimes = planned.case, self.sweep.runtimes
        if reason := self.session.why_impossible(planned):
            names = case.scenario, case.name
            return CheckedCase(
                [Finding(*names, one.label, None, Status.UNAVAILABLE, reason) for one in runtimes]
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
        """The worst finding of each runtime that supports it. A crash is a failure like a wrong output."""
        if not runtimes or not edges.is_possible(case):
            return []
        staged, found = self._stage(case, factory, runtimes), []
        for runtime in runtimes if edges.is_defined(staged) else ():
            findings = inspection.inspect(factory, staged, runtime, keep_outputs=False)[0]
            if failure := next((one for one in findings if one.verdict in _FAILURES), None):
                found.append(dataclasses.replace(failure, verdict=OutputVerdict.REVIEW, is_edge=True))
            elif findings and all(one.verdict == OutputVerdict.PASS for one in findings):
                found.append(dataclasses.replace(findings[0], is_edge=True))
        staged.workload.remove()
        return found

    def _series(
        self, cases: list[Case], factory: WorkerFactory, runtimes: list[RuntimeSpec]
    ) -> list[Finding]:
        """Each runtime goes on until it fails."""
        found: list[Finding] = []
        for case in cases:
            failed = {one.runtime for one in found if one.verdict != OutputVerdict.PASS}
            found += self._edge(case, factory, [one for one in runtimes if one.label not in failed])
        return found

    def check_edges(self, planned: PlannedCase, labels: set[str]) -> list[Finding]:
        """For those runtimes. A size that fails would fail with any values, so the sizes come first."""
        plan = edges.smallest(models.plan(planned.case))
        if (key := f"{planned.threads} {plan.case.recipe!r}") in self._edges_done:
            return []
        self._edges_done.add(key)
        factory, found = self._factory(planned), list[Finding]()
        runtimes = [one for one in self.sweep.runtimes if one.label in labels]
        for cases, is_of_sizes in edges.series(plan):
            own = self._series(cases if is_of_sizes else [*cases[:-1][:1], cases[-1]], factory, runtimes)
            failed = {one.runtime for one in own if one.verdict != OutputVerdict.PASS}
            if is_of_sizes:
                runtimes = [one for one in runtimes if one.label not in failed]
            elif failed:
                own = [one for one in own if one.runtime not in failed]
                own += self._series(cases, factory, [one for one in runtimes if one.label in failed])
            found += own
        return found
