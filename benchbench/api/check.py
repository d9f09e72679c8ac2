"""`check`: outputs only, with no timing."""

from dataclasses import dataclass, field

from ..checking import inspection
from ..checking.staging import stage
from ..common import exit_status
from ..common.enums import OutputVerdict, Status, Word
from ..common.text import listing
from ..common.writing import Folder
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..measure.session import Session
from ..models import made_up
from ..options.commands import CheckOptions
from ..options.declaration import takes
from ..options.values import listed
from ..planning.job import plan_job
from ..planning.sweeps import PlannedCase, Sweep
from ..reporting import checks
from ..results.findings import Finding
from ..results.process_run import MadeUp
from ..runtimes import spec_syntax

_REFERENCE_LIMIT_S = 20.0


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    made_up: dict[str, list[MadeUp]] = field(default_factory=dict)  # the inputs of all the cases, by scenario

    @property
    def failures(self) -> list[Finding]:
        return [one for one in self.findings if one.verdict in (Status.ERROR, OutputVerdict.REVIEW)]

    def exit_status(self, strict: bool = False) -> int:
        verdicts: list[Word] = [finding.verdict for finding in self.findings]
        if not any(finding.output for finding in self.findings):
            verdicts.append(OutputVerdict.UNCHECKED)
        return exit_status.status_for(verdicts, strict=strict)

    def render(self, format: str = "table", all: bool = False) -> str:
        return checks.render(self.findings, self.made_up, format, all)


def _check_case(
    session: Session, sweep: Sweep, planned: PlannedCase, folder: Folder | None, checked: Checked
) -> None:
    """Adds to `checked`."""
    case, threads = planned.case, session.placement.threads(planned.threads)
    if reason := session.why_impossible(planned):
        labels = [runtime.label for runtime in sweep.runtimes]
        checked.findings.extend(
            Finding(case.scenario, case.name, label, None, Status.UNAVAILABLE, reason) for label in labels
        )
        return
    factory = session.factory(sweep, session.footprint(planned))
    factory.launch(sweep.runtimes)
    factory.wait_until_ready()
    running = [runtime for runtime in sweep.runtimes if factory.can_start(runtime)]
    staged = stage(case, running, session.references(threads, _REFERENCE_LIMIT_S), session.workspace.folder)
    checked.made_up.setdefault(case.scenario, []).extend(made_up.records(staged.workload.plan))
    for runtime in sweep.runtimes:
        found, outputs = inspection.inspect(factory, staged, runtime, keep_outputs=folder is not None)
        checked.findings.extend(found)
        if folder is not None:
            checks.save(outputs, folder)
    staged.workload.remove()


@takes(CheckOptions)
def check(options: CheckOptions) -> Checked:
    """Check each runtime's outputs. With `output`, they are saved in that folder."""
    job = plan_job(
        listed(options.scenarios), spec_syntax.from_command_line(listed(options.runtimes)), options
    )
    folder = None if options.output is None else Folder(options.output, options.force)
    sweeps, checked, done = job.sweeps(), Checked([]), 0
    with (
        machine_lock(f"checking {listing(job.scenarios)}"),
        Session(
            Placement.find(options.cpu_list, options.pin), options.timeout_s, sweeps, forks=False
        ) as session,
    ):
        session.preflight(sweeps)
        for sweep in sweeps:
            for planned in sweep.cases:
                _check_case(session, sweep, planned, folder, checked)
                done += 1
                if options.progress:
                    options.progress(done / len(job.cases), sweep.scenario)
            session.close_factories(sweep.scenario)
    return checked
