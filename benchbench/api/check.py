"""`check`: outputs only, with no timing."""

from dataclasses import dataclass, field

from .. import exit_status
from ..checking import inspection
from ..checking.staging import stage
from ..enums import OutputVerdict, Status, Word
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..measure.bench import Bench
from ..models import made_up
from ..options.commands import CheckOptions
from ..options.declaration import takes
from ..options.values import listed
from ..planning.job import plan_job
from ..planning.sweeps import PlannedCase, Sweep
from ..reporting import checks
from ..results.findings import Finding
from ..results.records import MadeUp
from ..runtimes import spec
from ..text import listing
from ..writing import Folder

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
        return exit_status.of(verdicts, strict=strict)

    def render(self, format: str = "table", all: bool = False) -> str:
        return checks.render(self.findings, self.made_up, format, all)


def _check_case(
    bench: Bench, sweep: Sweep, planned: PlannedCase, folder: Folder | None, checked: Checked
) -> None:
    """Adds to `checked`."""
    case, threads = planned.case, bench.placement.threads(planned.threads)
    if reason := bench.why_impossible(planned):
        labels = [contender.label for contender in sweep.contenders]
        checked.findings.extend(
            Finding(case.scenario, case.name, label, None, Status.UNAVAILABLE, reason) for label in labels
        )
        return
    pool = bench.pool(sweep, bench.footprint(planned))
    pool.launch(sweep.contenders)
    pool.wait_until_ready()
    running = [contender for contender in sweep.contenders if pool.can_start(contender)]
    staged = stage(case, running, bench.judges(threads, _REFERENCE_LIMIT_S), bench.workspace.folder)
    checked.made_up.setdefault(case.scenario, []).extend(made_up.records(staged.workload.plan))
    for contender in sweep.contenders:
        found, outputs = inspection.inspect(pool, staged, contender, keep_outputs=folder is not None)
        checked.findings.extend(found)
        if folder is not None:
            checks.save(outputs, folder)
    staged.workload.remove()


@takes(CheckOptions)
def check(options: CheckOptions) -> Checked:
    """Check each runtime's outputs. With `output`, they are saved in that folder."""
    job = plan_job(listed(options.scenarios), spec.from_command_line(listed(options.runtimes)), options)
    folder = None if options.output is None else Folder(options.output, options.force)
    sweeps, checked, done = job.sweeps(), Checked([]), 0
    with (
        machine_lock(f"checking {listing(job.scenarios)}"),
        Bench(Placement.find(options.cpu_list, options.pin), options.timeout_s, sweeps, forks=False) as bench,
    ):
        bench.preflight(sweeps)
        for sweep in sweeps:
            for planned in sweep.cases:
                _check_case(bench, sweep, planned, folder, checked)
                done += 1
                if options.progress:
                    options.progress(done / len(job.cases), sweep.scenario)
            bench.close_pools(sweep.scenario)
    return checked
