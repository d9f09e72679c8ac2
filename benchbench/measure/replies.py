"""Records a worker's replies in its process run."""

from ..checking.verification import Verification
from ..common import sharing
from ..common.enums import OutputVerdict, RowFlag, Status
from ..common.text import in_every_text, without_paths
from ..results.process_run import ProcessRun
from ..runtimes.process import Failure
from ..worker.adapters.common import DENORMALS
from ..worker.protocol import FirstCallDone, Trait, TurnConditions

_SPARE_CPU = 0.3  # that a runtime may keep busy beyond its threads, as a helper thread does


def add_first_call(
    process_run: ProcessRun, reply: FirstCallDone, options: dict[str, str], traits: set[Trait]
) -> None:
    """Record a worker's first call. `options` are the runtime's, and `traits` are the case's."""
    process_run.load.memory_bytes = reply["memory_bytes"]
    process_run.setup.settings = in_every_text(without_paths, sharing.settings(reply["settings"], options))
    process_run.work.denormals_in = (
        " and ".join(trait.value for trait in DENORMALS if trait in traits) or None
    )
    for trait in traits & set(map(Trait, reply["shortcuts"])):
        process_run.flags.add(RowFlag.FLUSHES_DENORMALS if trait in DENORMALS else RowFlag.NARROWER_TYPE)


def add_conditions(process_run: ProcessRun, reply: TurnConditions) -> None:
    """Record how a worker used its CPUs, and flag it if its threads or CPUs
    were not those that it was given.
    """
    usage, setup = process_run.usage, process_run.setup
    usage.busy_cpus, usage.calls_per_s = reply["busy_cpus"], reply["calls_per_s"]
    usage.call_cpu_s, usage.cpu_wait_share = reply["call_cpu_s"], reply["cpu_wait_share"]
    assert setup.threads and setup.cpus
    reported, has_streams = setup.reported.threads, setup.reported.streams != 1
    given = setup.cpus if has_streams else setup.threads  # streams share all the callers' CPUs
    if setup.reported.fell_back:
        process_run.flags.add(RowFlag.PLAIN_KERNELS)
    if reply["left_its_cpus"]:
        process_run.flags.add(RowFlag.OTHER_CPUS)
    if setup.reported.untimed:
        process_run.flags.add(RowFlag.UNTIMED_WORK)
    is_too_busy = (usage.busy_cpus or 0) > setup.cpus + _SPARE_CPU
    if is_too_busy or reply["has_more_threads"] or (isinstance(reported, int) and reported > given):
        process_run.flags.add(RowFlag.MORE_THREADS)
    elif isinstance(reported, int) and reported < given:
        process_run.flags.add(RowFlag.FEWER_THREADS)


def add_verification(process_run: ProcessRun, found: Verification) -> None:
    check = process_run.check
    check.max_error = None if found.max_error is None else max(found.max_error, check.max_error or 0.0)
    check.against, check.wrong_rows = found.checked_against, found.wrong_rows or check.wrong_rows
    check.relative_error, check.cosine = found.furthest.get("relative_error"), found.furthest.get("cosine")
    if check.label_agreement is None:  # a later check has the excused rows among its expected ones
        check.label_agreement = found.label_agreement
    if found.accuracy:
        check.max_ulp, check.out_of_range = found.accuracy.max_ulp, found.accuracy.out_of_range
    if found.is_narrowed:
        process_run.flags.add(RowFlag.NARROWER_TYPE)
    if found.problem or process_run.status != Status.OK:
        return
    if found.excused:
        process_run.reason = found.excused
    elif found.accuracy and found.accuracy.out_of_range:
        process_run.reason = found.accuracy.range_fault
        process_run.full_reason = f"{found.accuracy.range_fault}, {found.accuracy.range_example}"
    elif disputed := found.first(OutputVerdict.DISPUTED):
        process_run.reason, check.disputed_by = f"disputed: {disputed.reason}", disputed.source
    elif unchecked := found.first(OutputVerdict.UNCHECKED):
        process_run.reason = f"UNCHECKED: {unchecked.reason}"


def add_failure(process_run: ProcessRun, failure: Failure) -> None:
    process_run.status, process_run.reason = failure.status, failure.reason
    process_run.full_reason = failure.full_reason
