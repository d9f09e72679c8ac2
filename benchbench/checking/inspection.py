"""Checks one case on one runtime for `check`: first its first call, and then a later one."""

import contextlib
import time
from collections.abc import Iterator

from ..common.enums import OutputVerdict, Status
from ..results.findings import Finding, SavedOutput
from ..runtimes.factory import WorkerFactory
from ..runtimes.process import Failure, Worker
from ..runtimes.runtime_spec import RuntimeSpec
from ..worker import tensors
from ..worker.adapters import BUILT_IN
from ..worker.protocol import FirstCall, Save, Unload
from .failures import with_likely_cause
from .staging import Staged
from .verification import verify


def _findings(worker: Worker, staged: Staged, runtime: RuntimeSpec) -> list[Finding]:
    first, later = (verify(worker, staged, runtime, checks_inputs=True) for _ in range(2))
    went_wrong_late = later.problem is not None and first.problem is None
    case, findings = staged.workload.plan.case, []
    for output in later.outputs if went_wrong_late else first.outputs:
        found = output.difference
        when = "on a later call, " if went_wrong_late and output.verdict == OutputVerdict.REVIEW else ""
        if output.verdict == OutputVerdict.PASS:
            when = first.excused
        if found.get("is_narrowed") and not output.reason:
            when = "it computes in float32, and is checked to float32's tolerance"
        verdict, reason, full_reason = output.verdict, output.reason, output.full_reason
        if first.accuracy and first.accuracy.out_of_range and verdict != OutputVerdict.REVIEW:
            verdict, reason, when = OutputVerdict.REVIEW, first.accuracy.range_fault, ""
            full_reason = f"{reason}, {first.accuracy.range_example}"
        findings.append(
            Finding(
                *(
                    case.scenario,
                    case.name,
                    runtime.label,
                    output.name,
                    verdict,
                    when + reason,
                    output.source,
                ),
                max_error=found.get("max_error"),
                mean_error=found.get("mean_error"),
                rtol=found.get("rtol"),
                atol=found.get("atol"),
                relative_error=found.get("relative_error"),
                cosine=found.get("cosine"),
                label_agreement=first.label_agreement,
                allowed_share=found.get("allowed_share"),
                max_ulp=first.accuracy.max_ulp if first.accuracy else None,
                full_reason=when + full_reason if full_reason else "",
            )
        )
    return findings


def _outputs(worker: Worker, staged: Staged, label: str) -> list[SavedOutput]:
    case, saved = staged.workload.plan.case, []
    expected = {output["name"]: output for output in staged.expected[label].sets[0]}
    (handles,) = worker.ask(Save(str(staged.workload.folder / f"actual-{worker.id}"), sets=1))
    for name, handle in handles.items():
        tensor, source = (
            (expected[name]["tensor"], expected[name]["source"]) if name in expected else (None, None)
        )
        wanted = tensors.read(tensor) if tensor else None
        saved.append(
            SavedOutput((case.scenario, case.name, label, name), tensors.read(handle), wanted, source)
        )
    return saved


_FAILURES = (OutputVerdict.REVIEW, Status.ERROR, Status.TIMEOUT)


def first_failure(findings: list[Finding]) -> Finding | None:
    return next((finding for finding in findings if finding.verdict in _FAILURES), None)


@contextlib.contextmanager
def worker_for(factory: WorkerFactory, runtime: RuntimeSpec) -> Iterator[Worker]:
    """Lend a worker for one case. The user's code gets a fresh one, since it may keep a state."""
    is_shared = runtime.what in BUILT_IN or runtime.label in factory.unforkable
    worker = factory.get(runtime) if is_shared else factory.take(runtime, factory.forks)
    try:
        worker.forget_output()
        yield worker
    finally:
        if not is_shared:
            worker.close()
        elif worker.alive:
            with contextlib.suppress(Failure):
                worker.ask(Unload())


def _inspect(
    factory: WorkerFactory, staged: Staged, runtime: RuntimeSpec, keep_outputs: bool
) -> tuple[list[Finding], list[SavedOutput]]:
    label, is_loaded = runtime.label, False
    try:
        with worker_for(factory, runtime) as worker:
            since_ns = time.time_ns()
            staged.workload.load(worker, runtime, factory.threads)
            is_loaded = True
            worker.ask(FirstCall())
            if factory.tracker and runtime.kept:
                factory.tracker.read(worker, runtime, since_ns)
            findings = _findings(worker, staged, runtime)
            outputs = _outputs(worker, staged, label) if keep_outputs else []
            worker.tear_down()
            return findings, outputs
    except Failure as failure:
        plan = staged.workload.plan
        found = with_likely_cause(failure, plan, is_loaded)
        names = plan.case.scenario, plan.case.name, label
        return [Finding(*names, None, found.status, found.reason, full_reason=found.full_reason)], []


def inspect(
    factory: WorkerFactory, staged: Staged, runtime: RuntimeSpec, keep_outputs: bool
) -> tuple[list[Finding], list[SavedOutput]]:
    """Check one runtime on one case.

    A runtime that cannot be forked takes too long to start for each case. It starts afresh after a failure.
    """
    was_used = runtime.label in factory.unforkable and runtime.what not in BUILT_IN
    expected = staged.expected.get(runtime.label)
    findings, outputs = _inspect(factory, staged, runtime, keep_outputs)
    if not (was_used and expected and first_failure(findings)):
        return findings, outputs
    factory.end(runtime)
    staged.checked.discard(runtime.label)
    staged.expected[runtime.label] = expected
    return _inspect(factory, staged, runtime, keep_outputs)
