"""`run`: measure scenarios into a results file."""

import datetime
import functools
import logging
import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .. import __version__, units
from ..axes import Selection, label, parse_selection, point
from ..errors import BenchbenchError, choose
from ..machine.lock import machine_lock
from ..machine.placement import parse_cpus
from ..measure import sweeps
from ..measure.bench import Bench
from ..measure.effort import PRECISION, Effort
from ..measure.schedule import Schedule
from ..measure.settings import TIMEOUT_S, Settings
from ..results import store
from ..results.records import Footer, Recording
from ..text import listing, plain, without_paths
from . import options, places, reading
from .options import PathLike
from .planning import Job, prepare
from .results import Results

log = logging.getLogger("benchbench")

Progress = Callable[[float, str], None]  # the share that is done, and the scenario in hand


def make_effort(
    warmup: int | None,
    repeat: int | None,
    max_repeat_time: float | None,
    precision: str | float | None,
    budget: float | None,
    latency: bool = False,
) -> Effort:
    return Effort(
        options.at_least("--warmup", warmup, 0),
        options.at_least("--repeat", repeat, 1),
        options.seconds("--max-repeat-time", max_repeat_time),
        PRECISION if precision is None else units.parse_fraction("--precision", precision),
        options.seconds("--budget", budget),
        latency,
    )


def make_settings(
    cpus: str | Iterable[int] | None,
    pin: bool,
    timeout: float | None,
    check: str = "error",
    effort: Effort | None = None,
    profile: bool = False,
) -> Settings:
    if cpus is not None and not pin:
        raise BenchbenchError("--cpus pins the threads and --no-pin does not. Choose one.")
    return Settings(
        effort or Effort(),
        None if cpus is None else parse_cpus(",".join(map(str, options.listed(cpus)))),
        pin,
        options.seconds("--timeout", timeout) or TIMEOUT_S,
        choose("--check", check, ("error", "warn")),
        profile,
    )


def command_line(verb: str, scenarios: Sequence[Any], flags: dict[str, Any]) -> str:
    """The command that repeats a call, with no folder of this machine."""
    words = ["benchbench", verb, *(os.fspath(name) for name in scenarios)]
    for name, value in flags.items():
        if name == "select":
            value = [
                f"{axis}={','.join(map(label, values))}" for axis, values in parse_selection(value).items()
            ]
        elif name in ("threads", "cpus") and value:
            value = ",".join(map(str, options.listed(value)))
        for item in options.listed(value):
            words += [] if item is False else [f"--{name}"] if item is True else [f"--{name}", str(item)]
    return shlex.join(plain(without_paths(word)) for word in words)


def new_footer(job: Job, settings: Settings, **fields: Any) -> Footer:
    for record in job.records.values():
        record.settings |= {
            k: v for k, v in (asdict(settings) | asdict(settings.effort)).items() if k != "effort"
        }
    created = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
    return Footer(benchbench=__version__, created=created, scenarios=job.records, **fields)


def measure_here(
    job: Job, settings: Settings, recording: Recording, path: Path | None, progress: Progress | None = None
) -> None:
    """Add to `recording`, which may hold a run to be resumed. With a `path`, it is saved as it grows."""
    planned = sweeps.by_scenario(job.items, job.contenders)

    def report(sweep: sweeps.Sweep, done: float) -> None:
        if progress:
            before = sum(len(other.cases) for other in planned[: planned.index(sweep)])
            progress((before + done * len(sweep.cases)) / len(job.items), sweep.scenario)

    with Bench(settings, planned) as bench:
        bench.preflight(planned)
        footer = recording.footer
        if resumed := bool(path and footer.machines):
            places.check_same_machine(path or Path(), footer, bench.key, bench.machine)
        bench.carry_on(footer.machines)
        writer = path and store.Writer(recording, path, spare_old=path.exists() and not resumed)
        complete = False
        try:
            for sweep in planned:
                earlier = [visit for visit in recording.visits if visit.scenario == sweep.scenario]
                save = writer.add if writer else recording.visits.extend
                Schedule(bench, sweep, earlier, save, functools.partial(report, sweep)).run()
            complete = True
        finally:
            if writer:
                writer.close(complete)
                if writer.started and not complete:
                    log.warning("What was measured is saved in %s. Finish it with --resume -o %s", path, path)


def _output(job: Job, output: PathLike | None, resume: bool, force: bool) -> Path:
    if resume and force:
        raise BenchbenchError("--resume keeps a file's samples and --force replaces them. Choose one.")
    if output is not None:
        if os.path.isfile(output) and not (resume or force):
            raise BenchbenchError(
                f"-o {output}: the file exists. Add --resume to finish it, or --force to replace it."
            )
        return Path(output)
    if resume:
        for path, footer in places.earlier(list(job.records), None):
            if footer.partial:
                return path
        raise BenchbenchError(
            f"--resume: {places.FOLDER}/ has no unfinished run of this scenario. Name its file with -o."
        )
    return places.default_output(list(job.records))


def _yardstick(job: Job, against: PathLike, output: Path) -> Results | None:
    """The earlier results, read before anything is measured or replaced."""
    planned = {(item.case.scenario, point(item.case.axes)) for item in job.items}
    last = against == "last"
    for path in (path for path, _ in places.earlier(list(job.records), output)) if last else [against]:
        results = reading.load(path)
        if any((visit.scenario, visit.point) in planned for visit in results.recording.visits):
            return results
    if not last:
        raise BenchbenchError(
            f"--against: {against} has no case in common with this run. Name a run of the same cases."
        )
    log.warning(
        "--against last: there is no earlier run of these cases. The next run will be compared with this one."
    )
    return None


def run(
    scenarios: PathLike | Iterable[PathLike],
    *,
    runtimes: str | Iterable[str] | None = None,
    quick: bool = False,
    big: bool | None = None,
    select: Selection = None,
    threads: int | str | Iterable[int | str] | None = None,
    cpus: str | Iterable[int] | None = None,
    pin: bool = True,
    warmup: int | None = None,
    repeat: int | None = None,
    max_repeat_time: float | None = None,
    precision: str | float | None = None,
    budget: float | None = None,
    timeout: float | None = None,
    check: str = "error",
    latency: bool = False,
    profile: bool = False,
    tag: str | None = None,
    against: PathLike | None = None,
    threshold: str | float = "5%",
    output: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    plots: bool = True,
    shard: str | None = None,
    scheduler: str | None = None,
    each_host: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Check and time scenarios. The arguments are the options of `benchbench run`.

    Bad input raises BenchbenchError before anything is timed. A runtime that fails is a row of the results.
    """
    effort = make_effort(warmup, repeat, max_repeat_time, precision, budget, latency)
    settings = make_settings(cpus, pin, timeout, check, effort, profile)
    units.parse_fraction("--threshold", threshold)
    part, tier = options.shard(shard), options.tier(quick, big)
    if each_host and not scheduler:
        raise BenchbenchError("--each-host runs on the hosts of a cluster. Add --scheduler ADDRESS.")
    names, specs = options.listed(scenarios), options.listed(runtimes)
    job = prepare(names, specs, tier, select, threads, local=not scheduler)
    settings = replace(settings, effort=replace(effort, pairs=job.pairs()))
    flags: dict[str, Any] = {
        "runtime": specs,
        "quick": tier == "quick",
        "big": tier == "big",
        "select": select,
        "threads": threads,
    }
    flags |= {
        "cpus": settings.cpus,
        "no-pin": not pin,
        "warmup": warmup,
        "repeat": repeat,
        "max-repeat-time": max_repeat_time,
    }
    flags |= {
        "precision": precision,
        "budget": budget,
        "timeout": timeout,
        "check": check == "warn" and check,
    }
    command = command_line("run", names, flags | {"latency": latency, "profile": profile})
    recording = Recording(new_footer(job, settings, command=command, tag=tag and plain(tag)))
    for record in job.records.values():
        record.settings["cluster"] = scheduler and ("each-host" if each_host else "spread")
    if part:
        job.items = sweeps.shard(job.items, job.contenders, *part)
        recording.footer.shards, recording.footer.shard_count = [part[0]], part[1]
    path = _output(job, output, resume, force)
    earlier = None if against is None else _yardstick(job, against, path)
    store.check_writable(path)

    def start() -> Recording:
        if not (resume and path.exists()):
            return recording
        begun = store.read(path)
        places.check_same_sweep(path, begun.footer, recording.footer)
        return begun

    if scheduler:
        from ..measure import cluster

        recording = start()
        if recording.footer.partial or not recording.visits:
            cluster.measure(
                job.items,
                job.contenders,
                job.files,
                settings,
                recording,
                path,
                scheduler,
                each_host,
                progress,
            )
    else:
        with machine_lock(f"running {listing(job.records)}"):
            path = _output(job, output, resume, force)  # another run may have taken it meanwhile
            recording = start()
            if recording.footer.partial or not recording.visits:
                measure_here(job, settings, recording, path, progress)
    results = Results(path, recording)
    if earlier:
        results.comparison = reading.compare(earlier, results, threshold=threshold, only_new=True)
    if plots:
        from .reporting import save_beside

        save_beside(results)
    return results
