"""`check`: outputs only, with no timing."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass, field

from .. import models
from ..common.conclusion import Conclusion
from ..common.enums import OutputVerdict, Status
from ..common.errors import BenchbenchError
from ..common.writing import Folder
from ..machine.placement import Placement
from ..measure.checker import CheckedCase, Checker
from ..measure.session import Session
from ..models import elementwise, graph
from ..options.commands import CheckOptions
from ..options.declaration import takes
from ..options.values import listed
from ..planning.job import Job, plan_job
from ..planning.sweeps import PlannedCase
from ..reporting import saved_outputs
from ..reporting.reports import checks
from ..reporting.words import conclusions, nodes
from ..results.findings import Finding
from ..results.process_run import MadeUp
from ..scenario.cases import Case

_EDGE_FORKS = 128  # fresh workers from each start of an interpreter
_NOT_RUN = (Status.UNAVAILABLE, Status.UNSUPPORTED)


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    made_up: dict[str, list[MadeUp]] = field(default_factory=dict)  # the inputs of all the cases, by scenario
    has_edges: bool = False  # they were asked for
    uncut_nodes: int = (
        0  # with --layers: those that take or give a sequence or a map, and were not checked alone
    )
    graphs: frozenset[str] = (
        frozenset()
    )  # the scenarios in which --layers could find a node, if it was not given

    @property
    def failures(self) -> list[Finding]:
        return [
            finding for finding in self.findings if finding.verdict in (Status.ERROR, OutputVerdict.REVIEW)
        ]

    @property
    def conclusion(self) -> Conclusion:
        return conclusions.of_check(self.findings)

    def exit_status(self, strict: bool = False) -> int:
        return self.conclusion.judged(strict).exit_status

    def render(self, format: str = "table", all: bool = False) -> str:
        of_nodes = nodes.answer(self.findings, self.graphs, self.uncut_nodes)
        return checks.render(
            self.findings, self.made_up, self.conclusion, format, all, self.has_edges, of_nodes
        )


def _require_a_domain(job: Job) -> None:
    if not any(elementwise.of(models.plan(planned.case)) for planned in job.cases):
        raise BenchbenchError(
            "--accuracy is for a model that is one elementwise operator with a float output, such as Exp. "
            "Remove it, or run 'benchbench new Exp' for such a scenario."
        )


def _graphs(job: Job) -> frozenset[str]:
    """Name the scenarios whose model is a user's graph of several nodes that can be cut."""

    def can_be_cut(case: Case) -> bool:
        if not (case.recipe.model.file or case.recipe.model.text):
            return False
        source = graph.source(case)
        has_variants = any(runtime.model or runtime.is_native for runtime in job.runtimes[case.scenario])
        return len(source.flow.nodes) > 1 and not source.is_ort and not has_variants

    firsts = {planned.case.scenario: planned.case for planned in reversed(job.cases)}
    return frozenset(name for name, case in firsts.items() if can_be_cut(case))


def _check_case(
    checker: Checker, planned: PlannedCase, options: CheckOptions, progress: Callable[[float], None]
) -> CheckedCase:
    found = checker.check(planned, keep_outputs=options.output is not None)
    if planned.case.cut:
        node, op = str(planned.case.axes["node"]), str(planned.case.axes["op"])
        found.findings[:] = [dataclasses.replace(finding, node=node, op=op) for finding in found.findings]
    labels = {finding.runtime for finding in found.findings if finding.verdict not in _NOT_RUN}
    with_outputs = {finding.runtime for finding in found.findings if finding.max_error is not None}
    share = 0.5 if options.edges and options.accuracy else 1.0
    if options.edges and labels:
        found.findings.extend(checker.check_edges(planned, labels, lambda done: progress(share * done)))
    if options.accuracy:
        found.findings.extend(
            checker.check_domain(
                planned, with_outputs, options.exhaustive, lambda done: progress(1 - share * (1 - done))
            )
        )
    progress(1.0)
    return found


@takes(CheckOptions)
def check(options: CheckOptions) -> Checked:
    """Check each runtime's outputs. With `output`, they are saved in that folder."""
    job = plan_job(listed(options.scenarios), listed(options.runtimes), options, original=options.original)
    if options.accuracy:
        _require_a_domain(job)
    folder = None if options.output is None else Folder(options.output, options.force)
    uncut = sum(planned.case.layer_tally["uncut"] for planned in job.cases if planned.case.layer_tally)
    checked = Checked([], {}, options.edges, uncut, frozenset() if options.layers else _graphs(job))
    sweeps, cases_done = job.sweeps(), 0

    def report(scenario: str, done: float) -> None:
        if options.progress:
            options.progress((cases_done + done) / len(job.cases), scenario)

    placement = Placement.find(options.cpu_list, options.pin)
    with Session(placement, options.timeout_s, sweeps, _EDGE_FORKS if options.edges else 2) as session:
        session.preflight(sweeps)
        for sweep in sweeps:
            checker = Checker(session, sweep)
            for planned in sweep.cases:
                found = _check_case(checker, planned, options, functools.partial(report, sweep.scenario))
                checked.findings.extend(found.findings)
                checked.made_up.setdefault(sweep.scenario, []).extend(found.made_up)
                if folder is not None:
                    saved_outputs.save(found.outputs, folder)
                cases_done += 1
            session.close_factories(sweep.scenario)
    if folder is not None:
        saved_outputs.save_error_plots(checked.findings, folder)
    return checked
