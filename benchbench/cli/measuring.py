"""The commands that start runtimes."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from ..errors import choose
from . import console
from . import options as o
from .options import option

log = logging.getLogger("benchbench")


def run(
    scenarios: o.Scenarios,
    runtime: o.Runtimes = None,
    quick: o.Quick = False,
    big: o.Big = None,
    select: o.Select = None,
    threads: o.Threads = None,
    cpus: o.Cpus = None,
    no_pin: o.NoPin = False,
    warmup: o.Warmup = None,
    repeat: o.Repeat = None,
    max_repeat_time: o.MaxTime = None,
    precision: o.Precision = None,
    budget: o.Budget = None,
    timeout: o.Timeout = None,
    check: o.Check = "error",
    strict: o.Strict = False,
    latency: Annotated[
        bool, option("--latency", help="Time single calls, filter none out, and give p50, p95 and p99.")
    ] = False,
    profile: Annotated[
        bool, option("--profile", help="Also record the graph that ran, and the time of each node.")
    ] = False,
    against: Annotated[
        str | None, option("--against", metavar="FILE|last", help="Afterwards, compare with these results.")
    ] = None,
    threshold: o.Threshold = "5%",
    tag: Annotated[
        str | None, option("--tag", metavar="TEXT", help="A name for this run in a history.")
    ] = None,
    output: Annotated[
        Path | None,
        option("-o", "--output", metavar="FILE", help="Default: results/SCENARIO-TIMESTAMP.parquet."),
    ] = None,
    resume: Annotated[bool, option("--resume", help="Keep the file's samples and finish its sweep.")] = False,
    force: o.Force = False,
    no_plots: Annotated[bool, option("--no-plots", help="Draw nothing.")] = False,
    format: Annotated[
        str, option("--format", metavar="FORMAT", help="As for 'show'. Default: table.")
    ] = "table",
    shard: Annotated[
        str | None, option("--shard", metavar="K/N", help="Only part K of N, for 'merge' to join.")
    ] = None,
    scheduler: Annotated[
        str | None, option("--scheduler", metavar="ADDRESS", help="Measure on this Dask cluster.")
    ] = None,
    each_host: Annotated[
        bool, option("--each-host", help="With --scheduler: every case on every host.")
    ] = False,
) -> None:
    """Check and time scenarios; write results and plots."""
    from ..api import places, running
    from ..api.results import FORMATS
    from ..reporting import changes

    choose("--format", format, FORMATS)
    with console.progress() as progress:
        results = running.run(
            scenarios,
            runtimes=runtime,
            quick=quick,
            big=big,
            select=select,
            threads=threads,
            cpus=cpus,
            pin=not no_pin,
            warmup=warmup,
            repeat=repeat,
            max_repeat_time=max_repeat_time,
            precision=precision,
            budget=budget,
            timeout=timeout,
            check=check,
            latency=latency,
            profile=profile,
            tag=tag,
            against=against,
            threshold=threshold,
            output=output,
            resume=resume,
            force=force,
            plots=False,
            shard=shard,
            scheduler=scheduler,
            each_host=each_host,
            progress=progress,
        )
    print(results.render(format), end="", flush=True)
    if results.comparison and format in ("table", "markdown"):
        print("\n" + changes.render(results.comparison, format), end="", flush=True)
    elif results.comparison:
        log.info("%s.", changes.verdict(results.comparison))
    log.info("Results: %s", results.path)
    if not no_plots:
        from ..api.reporting import save_beside

        if save_beside(results):
            log.info("Plots: %s", places.plot_folder(results.path))
    raise typer.Exit(results.exit_status(strict))


def check(
    scenarios: o.Scenarios,
    runtime: o.Runtimes = None,
    quick: o.Quick = False,
    big: o.Big = None,
    select: o.Select = None,
    threads: o.Threads = None,
    cpus: o.Cpus = None,
    no_pin: o.NoPin = False,
    timeout: o.Timeout = None,
    strict: o.Strict = False,
    format: o.Format = "table",
    output: Annotated[
        Path | None,
        option(
            "-o", "--output", metavar="DIR", help="Save the outputs, and pictures of those that are images."
        ),
    ] = None,
) -> None:
    """Check each runtime's outputs, with no timing."""
    from ..api import checking

    choose("--format", format, checking.FORMATS)
    with console.progress() as progress:
        checked = checking.check(
            scenarios,
            runtimes=runtime,
            quick=quick,
            big=big,
            select=select,
            threads=threads,
            cpus=cpus,
            pin=not no_pin,
            timeout=timeout,
            output=output,
            progress=progress,
        )
    print(checked.render(format), end="")
    raise typer.Exit(checked.exit_status(strict))


def bisect(
    scenario: Annotated[
        str, typer.Argument(metavar="SCENARIO", help="A bundled name, a .toml file or an .onnx file.")
    ],
    good: Annotated[str, option("--good", metavar="VERSION", help="A release that is fast.")],
    bad: Annotated[str, option("--bad", metavar="VERSION", help="A later release that is slow.")],
    package: Annotated[
        str, option("--package", metavar="NAME", help="Default: onnxruntime.")
    ] = "onnxruntime",
    runtime: Annotated[
        str | None,
        option(
            "--runtime",
            metavar="SPEC",
            help="How to run each release: a runtime with options, or a runtime file.",
        ),
    ] = None,
    metric: o.Metric = "time",
    threshold: o.Threshold = "5%",
    quick: o.Quick = False,
    big: o.Big = None,
    select: o.Select = None,
    threads: o.Threads = None,
    cpus: o.Cpus = None,
    no_pin: o.NoPin = False,
    warmup: o.Warmup = None,
    repeat: o.Repeat = None,
    max_repeat_time: o.MaxTime = None,
    precision: o.Precision = None,
    budget: o.Budget = None,
    timeout: o.Timeout = None,
    check: o.Check = "error",
    format: Annotated[
        str, option("--format", metavar="markdown|table|json", help="Default: markdown.")
    ] = "markdown",
    output: Annotated[
        Path | None, option("-o", "--output", metavar="FILE", help="Also write the Markdown report here.")
    ] = None,
) -> None:
    """Find the first release of a runtime that is slower."""
    from ..api import bisection
    from ..reporting.changes import FORMATS
    from ..results.store import check_writable

    choose("--format", format, FORMATS)
    if output:
        check_writable(output)
    found = bisection.bisect(
        scenario,
        package=package,
        good=good,
        bad=bad,
        runtime=runtime,
        metric=metric,
        threshold=threshold,
        quick=quick,
        big=big,
        select=select,
        threads=threads,
        cpus=cpus,
        pin=not no_pin,
        warmup=warmup,
        repeat=repeat,
        max_repeat_time=max_repeat_time,
        precision=precision,
        budget=budget,
        timeout=timeout,
        check=check,
    )
    print(found.render(format), end="")
    if output:
        output.write_text(found.render("markdown"), "utf-8")
    raise typer.Exit(found.exit_status())
