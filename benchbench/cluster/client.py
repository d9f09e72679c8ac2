"""Spreads a job over a Dask cluster, in small parts. Each part is measured whole on one host."""

import dataclasses
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ..common.enums import Status
from ..common.errors import BenchbenchError, BuildChanged, Incomplete
from ..common.text import shorten
from ..measure.effort import Effort
from ..options.commands import Progress
from ..options.settings import Settings
from ..planning.job import Job
from ..planning.sweeps import Sweep
from ..results import store
from ..results.merging import add_machine, different_build
from ..results.process_run import ProcessRun
from ..results.recording import Recording
from .connection import connected, distributed, within
from .tasks import Host, describe_host, measure_part

log = logging.getLogger("benchbench")

_CASES_PER_TASK = 4  # at most: results arrive, and are lost with a worker, a task at a time
_FIRST_WORKER_S = 600  # a batch queue may take its time
_NO_WORKER_S = 30
_POLL_S = 0.25


@dataclass(frozen=True)
class Task:
    part: Sweep
    workers: list[str] | None  # the addresses of those that may run it. None: any


def _hosts(client: distributed.Client) -> dict[str, Host]:
    """Describe the host of each Dask worker, by the worker's address."""
    if not client.nthreads():
        log.warning("Waiting for the cluster's first worker")
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
        except TimeoutError:
            raise BenchbenchError(
                "--scheduler: the cluster has no worker. Start one with 'dask worker'."
            ) from None
    hosts = {}
    for address, answer in client.run(describe_host, on_error="return").items():
        if isinstance(answer, OSError):  # it has just left
            continue
        version = shorten(repr(answer), 200) if isinstance(answer, Exception) else answer[0]
        if version != __version__:
            raise BenchbenchError(
                f"--scheduler: worker {address} needs benchbench {__version__}, and has {version}. "
                "Install it there."
            )
        hosts[address] = answer[1]
    return hosts


def _tasks(job: Job, recording: Recording, hosts: dict[str, Host], each_host: bool) -> Iterator[Task]:
    """Split the cases that `recording` lacks into tasks.

    Each worker gets two at least, so that none waits long.
    """
    groups: dict[str | None, list[str]] = defaultdict(list)
    for worker, host in hosts.items():
        groups[host.key if each_host else None].append(worker)
    for key, workers in groups.items():
        done = {
            (process_run.scenario, process_run.case)
            for process_run in recording.process_runs
            if key in (None, process_run.machine)
        }
        left = [planned for planned in job.cases if (planned.case.scenario, planned.case.name) not in done]
        size = max(1, min(_CASES_PER_TASK, len(left) // (2 * len(workers))))
        for sweep in dataclasses.replace(job, cases=left).sweeps():
            for at in range(0, len(sweep.cases), size):
                part = dataclasses.replace(sweep, cases=sweep.cases[at : at + size])
                yield Task(part, workers if each_host else None)


def _can_run(task: Task, alive: set[str]) -> bool:
    return bool(alive if task.workers is None else alive & set(task.workers))


def _as_completed(
    client: distributed.Client, tasks: dict[distributed.Future, Task]
) -> Iterator[distributed.Future]:
    """Yield the tasks as they finish.

    Dask's own function would wait for ever on a task that no worker is left for.
    """
    waiting, last_had_a_worker = set(tasks), time.monotonic()
    while waiting:
        done = {future for future in waiting if future.done()}
        yield from done
        waiting -= done
        if client.status != "running":
            raise ConnectionError
        alive = set(within(_NO_WORKER_S, client.nthreads))
        if any(_can_run(tasks[future], alive) for future in waiting):
            last_had_a_worker = time.monotonic()
        elif waiting and time.monotonic() - last_had_a_worker > _NO_WORKER_S:
            raise Incomplete(
                "the cluster has no worker left for the remaining cases. Start one, then add --resume."
            )
        if not done:
            time.sleep(_POLL_S)


def _result(future: distributed.Future, task: Task, hosts: dict[str, Host]) -> tuple[Host, list[ProcessRun]]:
    """Return what a task measured, or rows that say that it was lost."""
    try:
        answer = future.result()
    except distributed.KilledWorker:
        answer = None
    if answer is not None:
        return answer
    host = hosts[task.workers[0]] if task.workers else next(iter(hosts.values()))
    reason = "the Dask worker was lost, and so was the one that tried again"
    return host, [
        ProcessRun(case.scenario, case.name, runtime.label, host.key, case.axes, Status.ERROR, reason)
        for case in (planned.case for planned in task.part.cases)
        for runtime in task.part.runtimes
    ]


def measure(
    job: Job,
    settings: Settings,
    recording: Recording,
    path: Path,
    address: str,
    each_host: bool,
    progress: Progress | None,
) -> bool:
    """Measure what `recording` lacks, and save each part to `path` as it arrives. Returns whether it did."""
    effort = Effort(settings, job.pairs)
    with connected(address) as client:
        hosts = _hosts(client)
        # A task of its own, unlike scattered data, is made again if the worker that holds it is lost.
        files: distributed.Future = client.submit(
            dict, [(file, file.read_bytes()) for file in job.files], pure=False
        )
        tasks = {}
        for task in _tasks(job, recording, hosts, each_host):
            name = f"benchbench-{secrets.token_hex(8)}"
            future = client.submit(
                measure_part, task.part, effort, files, name, key=name, workers=task.workers
            )
            tasks[future] = task
        writer, is_complete = store.Writer(recording, path, keep_old_file=not recording.process_runs), False
        try:
            for done, future in enumerate(_as_completed(client, tasks), 1):
                host, process_runs = _result(future, tasks[future], hosts)
                for known in recording.metadata.machines.values():
                    if changed := different_build(known, host.record):
                        raise BuildChanged(*changed)
                add_machine(recording.metadata.machines, host.key, host.record)
                writer.add(process_runs)
                future.release()
                if progress:
                    progress(done / len(tasks), tasks[future].part.scenario)
            is_complete = True
        finally:
            writer.close(is_complete)
    return writer.has_saved
