"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


Scenarios = Annotated[
    list[str], typer.Argument(metavar="SCENARIO...", help="A bundled name, a .toml file or an .onnx file.")
]
Runtimes = Annotated[
    list[str] | None,
    option(
        "--runtime",
        metavar="SPEC",
        help="[LABEL=]WHAT[==VERSION][,OPTION=VALUE...][@PYTHON]. Repeat it; the first is the baseline.",
    ),
]
Quick = Annotated[bool, option("--quick", help="The scenario's quick tier.")]
Big = Annotated[
    bool | None, option("--big/--no-big", help="The scenario's big tier. On by itself above 64 cores.")
]
Select = Annotated[
    list[str] | None,
    option("--select", metavar="AXIS=V[,V...]", help="These values for that axis. Repeatable."),
]
Threads = Annotated[
    str | None, option("--threads", metavar="N[,N...]", help="A count, or 'all'. Several add a threads axis.")
]
Cpus = Annotated[str | None, option("--cpus", metavar="LIST", help="The CPUs to pin to, such as 0-3,8.")]
NoPin = Annotated[bool, option("--no-pin", help="Leave the placement of threads to the system.")]
Warmup = Annotated[int | None, option("-w", "--warmup", metavar="N", help="Warm-up calls after each load.")]
Repeat = Annotated[
    int | None,
    option(
        "-r",
        "--repeat",
        metavar="N",
        help="Timed samples per case and runtime, in place of the adaptive count.",
    ),
]
MaxTime = Annotated[
    float | None,
    option(
        "-t",
        "--max-repeat-time",
        metavar="S",
        help="A cap on the timed seconds per case and runtime, and on its warm-up.",
    ),
]
Precision = Annotated[
    str | None,
    option("--precision", metavar="P", help="Stop a case once its intervals are this tight. Default: 1.5%."),
]
Budget = Annotated[
    float | None,
    option(
        "--budget",
        metavar="S",
        help="Seconds to spend per case and runtime, on average. Default: 0.4 to 4, by the sweep.",
    ),
]
Timeout = Annotated[
    float | None,
    option("--timeout", metavar="S", help="A load or call that takes longer ends as timeout. Default: 60."),
]
Check = Annotated[
    str,
    option(
        "--check", metavar="error|warn", help="With warn, a wrong output is timed all the same, and marked."
    ),
]
Strict = Annotated[
    bool, option("--strict", help="End with exit 3 if anything is undecided, skipped or unchecked.")
]
Threshold = Annotated[
    str, option("--threshold", metavar="P", help="The smallest change that counts. Default: 5%.")
]
Metric = Annotated[
    str, option("--metric", metavar="time|load|first-call|memory", help="What to compare. Default: time.")
]
Format = Annotated[str, option("--format", metavar="table|markdown|json", help="Default: table.")]
Force = Annotated[bool, option("--force", help="Replace the file if it exists.")]
PlotFormats = Annotated[
    list[str] | None, option("--plot-format", metavar="png|svg|pdf", help="Repeatable. Default: png.")
]
ResultsFiles = Annotated[
    list[Path], typer.Argument(metavar="RESULTS...", help="Results files from 'run'.", readable=False)
]
