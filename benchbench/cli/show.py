from pathlib import Path
from typing import Annotated

import benchbench

from ..options.declaration import Flag
from ..reporting.tables.formats import RESULTS_FORMATS
from .flags import All, Details, command


@command()
def show(
    results: Annotated[Path, Flag("", "A results file from 'run'.", "RESULTS")],
    format: Annotated[str, Flag("--format", "Default: table.", choices=RESULTS_FORMATS)] = "table",
    details: Details = False,
    all: All = False,
) -> None:
    """Print a results file."""
    print(benchbench.show(results, format=format, details=details, all=all), end="")
