from pathlib import Path
from typing import Annotated

import typer

import benchbench

from .. import exit_status
from ..options.commands import Force
from ..options.declaration import Flag
from ..text import count, plain
from .flags import ResultsFiles, command


@command()
def merge(
    results: ResultsFiles,
    output: Annotated[Path, Flag("-o --output", "The joined file.", "FILE")],
    force: Force = False,
) -> None:
    """Join the shards of one sweep into one file."""
    merged = benchbench.merge(results, output, force=force)
    cases = {(estimate.scenario, estimate.case) for estimate in merged.estimates}
    machines = merged.footer.machines
    print(plain(f"{output}: {count(len(cases), 'case')} from {count(len(machines), 'machine')}"))
    for gate in merged.gates:
        print(plain(gate.line()))
    raise typer.Exit(exit_status.of((gate.verdict for gate in merged.gates), partial=merged.partial))
