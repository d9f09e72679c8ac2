"""What `check` does with one case and runtime: it checks the first call, and then a later one."""

import contextlib
import time

from ..enums import OutputVerdict
from ..results.findings import Finding, SavedOutput
from ..runtimes.contender import Contender
from ..runtimes.pool import Pool
from ..runtimes.process import Failure, Worker
from ..worker import tensors
from ..worker.protocol import FirstCall, Save, Unload
from .staging import Staged
from .suspects import explain
from .verification import verify


def _findings(worker: Worker, staged: Staged, contender: Contender) -> list[Finding]:
    first, later = (verify(worker, staged, contender, checks_inputs=True) for _ in range(2))
    went_wrong_late = later.problem is not None and first.problem is None
    case, findings = staged.workload.plan.case, []
    for output in later.outputs if went_wrong_late else first.outputs:
        found = output.difference
        when = "on a later call, " if went_wrong_late and output.verdict == OutputVerdict.REVIEW else ""
        if found.get("is_narrowed") and not output.reason:
            when = "it computes in float32, and is checked to float32's tolerance"
        findings.append(
            Finding(
                *(
                    case.scenario,
                    case.name,
                    contender.label,
                    output.name,
                    output.verdict,
                    when + output.reason,
                    output.source,
                ),
                max_error=found.get("max_error"),
                mean_error=found.get("mean_error"),
                rtol=found.get("rtol"),
                atol=found.get("atol"),
                relative_error=found.get("relative_error"),
                cosine=found.get("cosine"),
                full_reason=when + output.full_reason if output.full_reason else "",
            )
        )
    return findings


def _outputs(worker: Worker, staged: Staged, label: str) -> list[SavedOutput]:
    case, saved = staged.workload.plan.case, []
    expected = {one["name"]: one for one in staged.expected[label].sets[0]}
    (handles,) = worker.ask(Save(str(staged.workload.folder / f"actual-{worker.id}"), sets=1))
    for name, handle in handles.items():
        tensor, source = (
            (expected[name]["tensor"], expected[name]["source"]) if name in expected else (None, None)
        )
        wanted = tensors.view(tensor) if tensor else None
        saved.append(
            SavedOutput((case.scenario, case.name, label, name), tensors.view(handle), wanted, source)
        )
    return saved


def inspect(
    pool: Pool, staged: Staged, contender: Contender, keep_outputs: bool
) -> tuple[list[Finding], list[SavedOutput]]:
    label, worker, is_loaded = contender.label, None, False
    try:
        worker = pool.get(contender)
        worker.forget_output()
        since_ns = time.time_ns()
        staged.workload.load(worker, contender, pool.threads)
        is_loaded = True
        worker.ask(FirstCall())
        if pool.tracker and contender.kept:
            pool.tracker.read(worker, contender, since_ns)
        return _findings(worker, staged, contender), _outputs(worker, staged, label) if keep_outputs else []
    except Failure as failure:
        plan = staged.workload.plan
        found = explain(failure, plan, is_loaded)
        names = plan.case.scenario, plan.case.name, label
        return [Finding(*names, None, found.status, found.reason, full_reason=found.full_reason)], []
    finally:
        if worker and worker.alive:
            with contextlib.suppress(Failure):
                worker.ask(Unload())
