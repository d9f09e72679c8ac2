"""`check`: outputs only, with no timing."""

from dataclasses import dataclass
from pathlib import Path

from .. import exit_status
from ..checking import inspection
from ..checking.staging import stage
from ..enums import Status
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..measure.bench import Bench
from ..options.commands import CheckOptions
from ..options.declaration import takes
from ..options.values import listed
from ..output_paths import make_folder
from ..planning.job import plan_job
from ..planning.sweeps import PlannedCase, Sweep
from ..reporting import checks
from ..results.findings import Finding
from ..runtimes import spec
from ..text import listing

_REFERENCE_LIMIT_S = 20.0


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]

    def exit_status(self, strict: bool = False) -> int:
        return exit_status.of((finding.verdict for finding in self.findings), strict=strict)

    def render(self, format: str = "table") -> str:
        return checks.render(self.findings, format)


def _check_case(bench: Bench, sweep: Sweep, planned: PlannedCase, folder: Path | None) -> list[Finding]:
    case, threads = planned.case, bench.placement.threads(planned.threads)
    if reason := bench.why_impossible(planned):
        labels = [contender.label for contender in sweep.contenders]
        return [
            Finding(case.scenario, case.name, label, None, Status.UNAVAILABLE, reason) for label in labels
        ]
    pool = bench.pool(sweep, threads)
    pool.launch(sweep.contenders)
    pool.wait_until_ready()
    running = [contender for contender in sweep.contenders if pool.can_start(contender)]
    staged = stage(case, running, bench.oracle(threads, _REFERENCE_LIMIT_S), bench.workspace.folder)
    findings = []
    for contender in sweep.contenders:
        found, outputs = inspection.inspect(pool, staged, contender, keep_outputs=folder is not None)
        findings += found
        if folder is not None:
            checks.save(outputs, folder)
    staged.workload.remove()
    return findings


@takes(CheckOptions)
def check(options: CheckOptions) -> Checked:
    """Check each runtime's outputs. With `output`, they are saved in that folder."""
    job = plan_job(listed(options.scenarios), spec.from_command_line(listed(options.runtimes)), options)
    folder = None if options.output is None else Path(options.output)
    if folder is not None:
        make_folder(folder)
    sweeps, findings, done = job.sweeps(), [], 0
    with (
        machine_lock(f"checking {listing(job.scenarios)}"),
        Bench(Placement.find(options.cpu_list, options.pin), options.timeout_s, sweeps, forks=False) as bench,
    ):
        bench.preflight(sweeps)
        for sweep in sweeps:
            for planned in sweep.cases:
                findings += _check_case(bench, sweep, planned, folder)
                done += 1
                if options.progress:
                    options.progress(done / len(job.cases), sweep.scenario)
            bench.close_pools(sweep.scenario)
    return Checked(findings)
