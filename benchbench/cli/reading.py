"""The commands that work from results files."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import choose
from ..text import count, plain
from . import options as o
from .options import option


def show(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="A results file from 'run'.", readable=False)
    ],
    format: Annotated[
        str, option("--format", metavar="table|markdown|csv|json|pyperf", help="Default: table.")
    ] = "table",
    details: Annotated[
        bool,
        option(
            "--details",
            help="Add load time, first call, memory, rates and what outputs were checked against.",
        ),
    ] = False,
) -> None:
    """Print a results file."""
    from ..api.reading import load

    print(load(results).render(format, details), end="")


def report(
    results: o.ResultsFiles,
    output: Annotated[
        Path | None,
        option(
            "-o", "--output", metavar="DIR", help="Default: a folder beside the latest file, with its name."
        ),
    ] = None,
    plot_format: o.PlotFormats = None,
) -> None:
    """Draw the plots and an HTML page. Several files give a history."""
    from ..api import reporting

    for path in reporting.report(results, output, formats=plot_format or ["png"]).files:
        print(plain(path))


def compare(
    first: Annotated[
        Path, typer.Argument(metavar="OLD", help="The earlier results, or one paired run.", readable=False)
    ],
    second: Annotated[
        Path | None, typer.Argument(metavar="[NEW]", help="The later results.", readable=False)
    ] = None,
    old: Annotated[
        str | None, option("--old", metavar="LABEL", help="With one file: the runtime to compare against.")
    ] = None,
    new: Annotated[
        str | None, option("--new", metavar="LABEL", help="With one file: the runtime under test.")
    ] = None,
    threshold: o.Threshold = "5%",
    relative_to: Annotated[
        str | None,
        option(
            "--relative-to",
            metavar="LABEL",
            help="Compare speedups over this runtime, for files from different machines.",
        ),
    ] = None,
    metric: o.Metric = "time",
    select: o.Select = None,
    strict: Annotated[bool, option("--strict", help="End with exit 3 if a case is inconclusive.")] = False,
    format: o.Format = "table",
    output: Annotated[
        Path | None, option("-o", "--output", metavar="DIR", help="Draw the changes here.")
    ] = None,
    plot_format: o.PlotFormats = None,
) -> None:
    """Compare two results files, or two runtimes of one."""
    from ..api import reading
    from ..reporting import changes

    choose("--format", format, changes.FORMATS)
    comparison = reading.compare(
        first,
        second,
        old=old,
        new=new,
        threshold=threshold,
        relative_to=relative_to,
        metric=metric,
        select=select,
    )
    if output:
        from ..api.reporting import save
        from ..reporting import plots

        save(plots.of_comparison(comparison), output, plot_format or ["png"])
    print(comparison.render(format), end="")
    raise typer.Exit(comparison.exit_status(strict))


def merge(
    results: o.ResultsFiles,
    output: Annotated[Path, option("-o", "--output", metavar="FILE", help="The joined file.")],
    force: o.Force = False,
) -> None:
    """Join the shards of one sweep into one file."""
    from ..api import reading
    from ..reporting.summary import gate_line

    merged = reading.merge(results, output, force=force)
    cases = {(estimate.scenario, estimate.case) for estimate in merged.estimates}
    print(
        plain(f"{output}: {count(len(cases), 'case')} from {count(len(merged.footer.machines), 'machine')}")
    )
    for gate in merged.gates:
        print(plain(gate_line(gate)))
    raise typer.Exit(
        1 if any(gate.verdict == "failed" for gate in merged.gates) else 3 if merged.partial else 0
    )
