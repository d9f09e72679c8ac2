"""`check`: outputs only, with no timing."""

from dataclasses import dataclass, field

from ..common.conclusion import Conclusion
from ..common.enums import OutputVerdict, Status
from ..common.writing import Folder
from ..machine.placement import Placement
from ..measure.checker import Checker
from ..measure.session import Session
from ..options.commands import CheckOptions
from ..options.declaration import takes
from ..options.values import listed
from ..planning.job import plan_job
from ..reporting import checks, conclusions
from ..results.findings import Finding
from ..results.process_run import MadeUp

_NOT_RUN = (Status.UNAVAILABLE, Status.UNSUPPORTED)


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    made_up: dict[str, list[MadeUp]] = field(default_factory=dict)  # the inputs of all the cases, by scenario
    has_edges: bool = False  # they were asked for

    @property
    def failures(self) -> list[Finding]:
        return [one for one in self.findings if one.verdict in (Status.ERROR, OutputVerdict.REVIEW)]

    @property
    def conclusion(self) -> Conclusion:
        return conclusions.of_check(self.findings)

    def exit_status(self, strict: bool = False) -> int:
        return self.conclusion.judged(strict).exit_status

    def render(self, format: str = "table", all: bool = False) -> str:
        return checks.render(self.findings, self.made_up, self.conclusion, format, all, self.has_edges)


@takes(CheckOptions)
def check(options: CheckOptions) -> Checked:
    """Check each runtime's outputs. With `output`, they are saved in that folder."""
    job = plan_job(listed(options.scenarios), listed(options.runtimes), options, original=options.original)
    folder = None if options.output is None else Folder(options.output, options.force)
    sweeps, checked, done = job.sweeps(), Checked([], has_edges=options.edges), 0
    placement = Placement.find(options.cpu_list, options.pin)
    with Session(placement, options.timeout_s, sweeps, forks=False) as session:
        session.preflight(sweeps)
        for sweep in sweeps:
            checker = Checker(session, sweep)
            for planned in sweep.cases:
                found = checker.check(planned, keep_outputs=folder is not None)
                checked.findings.extend(found.findings)
                checked.made_up.setdefault(sweep.scenario, []).extend(found.made_up)
                if folder is not None:
                    checks.save(found.outputs, folder)
                labels = {one.runtime for one in found.findings if one.verdict not in _NOT_RUN}
                if options.edges and labels:
                    checked.findings.extend(checker.check_edges(planned, labels))
                done += 1
                if options.progress:
                    options.progress(done / len(job.cases), sweep.scenario)
            session.close_factories(sweep.scenario)
    return checked
