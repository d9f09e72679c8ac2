"""Spreads a sweep over a Dask cluster, in small parts. Each part is measured whole on one host."""

import contextlib
import dataclasses
import json
import logging
import os
import secrets
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import BenchbenchError, Incomplete
from ..machine import description
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..results import store
from ..results.merging import add_machine
from ..results.records import MachineRecord, Recording, Visit
from ..runtimes.spec import Contender
from ..scenario.cases import mirrored
from ..text import shorten, without_home
from . import sweeps
from .bench import Bench
from .schedule import Schedule
from .settings import Settings
from .sweeps import PlannedCase, Sweep

try:
    import distributed
except ImportError:
    raise BenchbenchError(
        "--scheduler needs Dask. Install benchbench with its 'cluster' extra, or run: "
        "pip install 'dask[distributed]'"
    ) from None

log = logging.getLogger("benchbench")

_CASES_A_TASK = 4  # at most: results arrive, and are lost with a worker, a task at a time
_CONNECT_S = 5
_FIRST_WORKER_S = 600  # a batch queue may take its time
_NO_WORKER_S = 30

Host = tuple[str, MachineRecord]


def _describe_host() -> tuple[str, Host]:
    return __version__, description.describe(Placement.find())


def _parts(cases: list[PlannedCase], contenders: dict[str, list[Contender]], size: int) -> Iterator[Sweep]:
    for sweep in sweeps.by_scenario(cases, contenders):
        for at in range(0, len(sweep.cases), size):
            yield dataclasses.replace(sweep, cases=sweep.cases[at : at + size])


def _moved(part: Sweep, mirror: Path) -> Sweep:
    def move(name: str) -> str:
        return str(mirrored(Path(name), mirror)) if os.path.isabs(name) else name

    contenders = [
        dataclasses.replace(
            c,
            what=move(c.what),
            model=c.model and move(c.model),
            custom_ops=c.custom_ops and tuple(map(move, c.custom_ops)),
        )
        for c in part.contenders
    ]
    items = [
        dataclasses.replace(item, case=dataclasses.replace(item.case, mirror=mirror)) for item in part.cases
    ]
    return dataclasses.replace(part, contenders=contenders, cases=items)


def _measure_part(
    part: Sweep, settings: Settings, files: dict[Path, bytes], name: str
) -> tuple[Host, list[Visit]] | None:
    """Runs on a Dask worker. None means that two workers have been lost over this part already."""
    with (
        machine_lock("a cluster's task"),
        tempfile.TemporaryDirectory(dir=distributed.get_worker().local_directory) as folder,
    ):
        attempts = (distributed.Event(f"{name}-attempt-{number}") for number in (1, 2))
        if not (attempt := next((event for event in attempts if not event.is_set()), None)):
            return None
        attempt.set()
        for path, data in files.items():
            copy = mirrored(path, Path(folder))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
        part = _moved(part, Path(folder))
        with Bench(settings, [part]) as bench:
            bench.preflight([part])
            visits: list[Visit] = []
            Schedule(bench, part, [], visits.extend).run()
        return (bench.key, bench.machine), visits


def _lost(part: Sweep, key: str) -> list[Visit]:
    reason = "the Dask worker was lost, and so was the one that tried again"
    return [
        Visit(
            part.scenario, item.case.name, contender.label, key, json.dumps(item.case.axes), "error", reason
        )
        for item in part.cases
        for contender in part.contenders
    ]


def _within(seconds: float, call: Callable[[], Any]) -> Any:
    """Dask's own timeouts do not cover a peer that takes the connection and then says nothing."""
    answer: Future[Any] = Future()

    def ask() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(seconds)


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = _within(
            _CONNECT_S, lambda: distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        )
    except Exception:  # whatever listens there may answer with anything
        raise BenchbenchError(
            f"--scheduler: no Dask scheduler answered at {without_home(address)} within {_CONNECT_S} s. "
            "Check the address (tcp://HOST:PORT), and that 'dask scheduler' is running."
        ) from None
    try:
        yield client
    finally:
        with contextlib.suppress(Exception):  # the scheduler may be gone
            _within(3, client.close)


def _hosts(client: Any) -> dict[str, Host]:
    """By worker address."""
    if not client.nthreads():
        log.warning("Waiting for the cluster's first worker")
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
        except TimeoutError:
            raise BenchbenchError(
                "--scheduler: the cluster has no worker. Start one with 'dask worker'."
            ) from None
    hosts = {}
    for address, answer in client.run(_describe_host, on_error="return").items():
        if isinstance(answer, OSError):  # it has just left
            continue
        if isinstance(answer, Exception) or answer[0] != __version__:
            found = shorten(repr(answer), 200) if isinstance(answer, Exception) else answer[0]
            raise BenchbenchError(
                f"--scheduler: worker {address} needs benchbench {__version__}, and has {found}. "
                "Install it there."
            )
        hosts[address] = answer[1]
    return hosts


def _finished(client: Any, tasks: dict[Any, tuple[Sweep, list[str] | None]]) -> Iterator[Any]:
    """The futures, as they finish. Dask would wait for ever on a task that no worker is left for."""
    waiting, last_hope = set(tasks), time.monotonic()
    while waiting:
        done = {future for future in waiting if future.done()}
        yield from done
        waiting -= done
        if client.status != "running":
            raise ConnectionError
        alive = _within(_NO_WORKER_S, client.nthreads).keys()
        if any(alive & set(tasks[future][1] or alive) for future in waiting):
            last_hope = time.monotonic()
        elif waiting and time.monotonic() - last_hope > _NO_WORKER_S:
            raise Incomplete(
                "the cluster has no worker left for the remaining cases. Start one, then add --resume."
            )
        time.sleep(0.25 * (not done))


def measure(
    items: list[PlannedCase],
    contenders: dict[str, list[Contender]],
    files: set[Path],
    settings: Settings,
    recording: Recording,
    path: Path,
    address: str,
    each_host: bool,
    progress: Callable[[float, str], None] | None,
) -> None:
    """Measure what `recording` lacks, and save each part to `path` as it arrives."""
    done = {(visit.scenario, visit.case, visit.machine if each_host else None) for visit in recording.visits}
    with _connected(address) as client:
        hosts = _hosts(client)
        groups: dict[str | None, list[str]] = defaultdict(list)
        for worker, (key, _) in hosts.items():
            groups[key if each_host else None].append(worker)
        # A task of its own, unlike scattered data, is made again if the worker that holds it is lost.
        payload = client.submit(dict, [(file, file.read_bytes()) for file in files], pure=False)
        tasks: dict[Any, tuple[Sweep, list[str] | None]] = {}
        for host, workers in groups.items():
            left = [item for item in items if (item.case.scenario, item.case.name, host) not in done]
            for part in _parts(left, contenders, max(1, min(_CASES_A_TASK, len(left) // (2 * len(workers))))):
                name, allowed = f"benchbench-{secrets.token_hex(8)}", workers if each_host else None
                tasks[
                    client.submit(_measure_part, part, settings, payload, name, key=name, workers=allowed)
                ] = part, allowed
        writer, complete = store.Writer(recording, path, spare_old=True), False
        try:
            for count, future in enumerate(_finished(client, tasks), 1):
                part, allowed = tasks[future]
                try:
                    answer = future.result()
                except distributed.KilledWorker:
                    answer = None
                (key, record), visits = answer or (hosts[(allowed or list(hosts))[0]], [])
                add_machine(recording.footer.machines, key, record)
                writer.add(visits or _lost(part, key))
                future.release()
                if progress:
                    progress(count / len(tasks), part.scenario)
            complete = True
        except (OSError, distributed.CancelledError):
            raise Incomplete(
                f"the scheduler at {without_home(address)} was lost. Add --resume to go on."
            ) from None
        finally:
            writer.close(complete)
