from typing import Annotated

import typer

import benchbench

from ..common.text import count, plain
from ..options.commands import Force
from ..options.declaration import Flag
from .flags import ResultsFiles, command


@command()
def merge(
    results: ResultsFiles,
    output: Annotated[str, Flag("-o --output", "The joined file.", "FILE")],
    force: Force = False,
) -> None:
    """Join the shards of one sweep into one file."""
    merged = benchbench.merge(results, output, force=force)
    cases = {(estimate.scenario, estimate.case) for estimate in merged.estimates}
    machines = merged.footer.machines
    print(plain(f"{merged.path}: {count(len(cases), 'case')} from {count(len(machines), 'machine')}"))
    for gate in merged.gates:
        if not gate.is_moot:
            print(plain(gate.line()))
    print(merged.document().render_answer("table"), end="")
    raise typer.Exit(merged.exit_status())
