"""`check`: outputs only, with no timing."""

import contextlib
import dataclasses
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..axes import Selection
from ..checking.staging import Staged, explain, stage
from ..errors import choose
from ..machine.lock import machine_lock
from ..measure import sweeps
from ..measure.bench import Bench
from ..reporting.document import Document, Table
from ..runtimes.pool import Pool
from ..runtimes.process import Failure, Worker
from ..runtimes.spec import Contender
from ..text import count, file_name, listing
from ..worker import tensors
from . import options, places
from .options import PathLike
from .planning import prepare
from .running import Progress, make_settings

FORMATS = ("table", "markdown", "json")
_REFERENCE_PATIENCE_S = 20.0


@dataclass(frozen=True)
class Finding:
    """The verdict is PASS, REVIEW or UNCHECKED, or the status of a runtime that gave no output."""

    scenario: str
    case: str
    runtime: str
    output: str | None
    verdict: str
    reason: str = ""
    checked_against: str | None = None
    max_error: float | None = None
    mean_error: float | None = None
    rtol: float | None = None
    atol: float | None = None


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]

    def exit_status(self, strict: bool = False) -> int:
        verdicts = {finding.verdict for finding in self.findings}
        return (
            1 if "REVIEW" in verdicts else 3 if verdicts & {"error", "timeout", strict and "UNCHECKED"} else 0
        )

    def render(self, format: str = "table") -> str:
        if choose("--format", format, FORMATS) == "json":
            rows = [
                {k: None if v == math.inf else v for k, v in dataclasses.asdict(f).items()}
                for f in self.findings
            ]
            return json.dumps(rows, indent=1) + "\n"
        several = len({finding.scenario for finding in self.findings}) > 1
        present = {finding.runtime for finding in self.findings if finding.verdict != "unavailable"}
        cells = []
        reasons: dict[str, None] = {}
        for f in self.findings:
            figures = [
                "" if value is None else f"{value:.2g}"
                for value in (f.max_error, f.mean_error, f.rtol, f.atol)
            ]
            cells += [
                [
                    f.scenario * several,
                    f.case,
                    f.runtime,
                    f.output or "",
                    *figures,
                    f.checked_against or "",
                    f.verdict,
                ]
            ] * (f.runtime in present)
            if f.reason:
                reasons[
                    f"{f.runtime}{f', {f.case}' * (f.verdict in ('REVIEW', 'error', 'timeout'))}: "
                    f"{f.verdict}: {f.reason}"
                ] = None
        document = Document()
        headers = [
            "scenario",
            "case",
            "runtime",
            "output",
            ">max error",
            ">mean error",
            ">rtol",
            ">atol",
            "checked against",
            "verdict",
        ]
        document.table(Table(headers, cells, group=2))
        document.say(*reasons)
        verdicts = [finding.verdict for finding in self.findings]
        document.say(
            f"{count(len(verdicts), 'result')}: "
            + ", ".join(f"{verdicts.count(v)} {v}" for v in dict.fromkeys(verdicts))
            + "."
        )
        return document.render(format)


def _save(worker: Worker, staged: Staged, contender: Contender, folder: Path) -> None:
    case = staged.workload.plan.case
    wanted = {want["name"]: want for want in staged.expected[contender.label].turns[0]}
    for name, handle in worker.ask(
        "save", stem=str(staged.workload.folder / f"actual-{worker.id}"), variants=1
    )["outputs"][0]:
        stem, array = file_name(case.scenario, case.name, contender.label, name), tensors.view(handle)
        if array.dtype.isbuiltin == 2:  # .npy would lose bfloat16 and the like
            onnx.save_tensor(onnx.numpy_helper.from_array(array, name), str(folder / f"{stem}.pb"))
        else:
            np.save(folder / f"{stem}.npy", array.astype(str) if array.dtype == object else array)
        if array.ndim > 2:
            from ..reporting.plots import pictures
            from .reporting import encode

            want = wanted.get(name, {})
            expected = pictures.as_image(tensors.view(want["tensor"])) if want.get("tensor") else None
            if (actual := pictures.as_image(array)) is not None:
                figure = pictures.draw(
                    f"{case.scenario} · {case.name} · {contender.label} · {name}",
                    want.get("source", ""),
                    expected,
                    actual,
                )
                (folder / f"{stem}.png").write_bytes(encode(figure, "png"))


def _inspect(
    pool: Pool, staged: Staged, contender: Contender, folder: Path | None
) -> Iterator[dict[str, Any]]:
    """The first call is checked, and then a later one."""
    worker, expected = pool.get(contender), staged.expected[contender.label]
    worker.forget_output()
    try:
        worker.ask("load", work=staged.workload.request(contender), threads=pool.threads)
        worker.ask("first_call")
        replies = [
            worker.ask("verify", 2 + len(expected.turns), expected=expected.turns, inputs=True)
            for _ in range(2)
        ]
        if folder:
            _save(worker, staged, contender, folder)
    finally:
        with contextlib.suppress(Failure):
            if worker.alive:
                worker.ask("unload")
    reply = next((reply for reply in replies if reply["problem"]), replies[0])
    later = "on a later call, " * (reply is not replies[0])
    of_all = reply["changed"] or (
        not any(found["problem"] for found in reply["outputs"].values()) and reply["problem"]
    )
    for name, source in (expected.sources or dict.fromkeys(staged.workload.plan.outputs)).items():
        found = reply["outputs"].get(name, {})
        figures = {key: found.get(key) for key in ("max_error", "mean_error", "rtol", "atol")}
        if problem := of_all or found.get("problem"):
            verdict, reason = "REVIEW", later + problem
        elif found.get("vacuous"):
            verdict, reason = (
                "UNCHECKED",
                "the expected output is all NaN. Give inputs in the operator's domain",
            )
        else:
            verdict, reason = ("PASS", "") if source else ("UNCHECKED", expected.why_not)
        yield {"output": name, "verdict": verdict, "reason": reason, "checked_against": source, **figures}


def _check_case(
    bench: Bench, sweep: sweeps.Sweep, planned: sweeps.PlannedCase, folder: Path | None
) -> list[Finding]:
    case, threads = planned.case, bench.placement.threads(planned.threads)
    if obstacle := bench.obstacle(case):
        return [
            Finding(case.scenario, case.name, c.label, None, "unavailable", obstacle)
            for c in sweep.contenders
        ]
    pool = bench.pool(sweep, threads)
    pool.launch(sweep.contenders)
    pool.settle()
    running = [contender for contender in sweep.contenders if pool.can_start(contender)]
    staged = stage(case, running, bench.oracle(threads, _REFERENCE_PATIENCE_S), bench.space.folder)
    findings = []
    for contender in sweep.contenders:
        names = case.scenario, case.name, contender.label
        try:
            findings += [Finding(*names, **found) for found in _inspect(pool, staged, contender, folder)]
        except Failure as failure:
            findings.append(Finding(*names, None, failure.status, explain(failure, staged.workload)))
    staged.workload.remove()
    return findings


def check(
    scenarios: PathLike | Iterable[PathLike],
    *,
    runtimes: str | Iterable[str] | None = None,
    quick: bool = False,
    big: bool | None = None,
    select: Selection = None,
    threads: int | str | Iterable[int | str] | None = None,
    cpus: str | Iterable[int] | None = None,
    pin: bool = True,
    timeout: float | None = None,
    output: PathLike | None = None,
    progress: Progress | None = None,
) -> Checked:
    """Check each runtime's outputs. With `output`, they are saved in that folder."""
    settings = make_settings(cpus, pin, timeout)
    job = prepare(
        options.listed(scenarios), options.listed(runtimes), options.tier(quick, big), select, threads
    )
    folder = None if output is None else Path(output)
    if folder:
        places.make_folder(folder)
    planned, findings, done = sweeps.by_scenario(job.items, job.contenders), [], 0
    with machine_lock(f"checking {listing(job.records)}"), Bench(settings, planned, forks=False) as bench:
        bench.preflight(planned)
        for sweep in planned:
            for one in sweep.cases:
                findings += _check_case(bench, sweep, one, folder)
                done += 1
                if progress:
                    progress(done / len(job.items), sweep.scenario)
            bench.close_pools(sweep.scenario)
    return Checked(findings)
