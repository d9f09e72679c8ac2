from typing import Annotated, Any

import typer

import benchbench

from ..common.output_paths import file_meant
from ..common.writing import Folder
from ..options.commands import BisectOptions, ForceFiles
from ..options.declaration import Flag
from ..reporting.tables.formats import DOCUMENT_FORMATS
from .flags import command


@command(BisectOptions)
def bisect(
    format: Annotated[
        str, Flag("--format", "Default: markdown.", "markdown|table|json", choices=DOCUMENT_FORMATS)
    ] = "markdown",
    output: Annotated[str | None, Flag("-o --output", "Also write the Markdown report here.", "FILE")] = None,
    force: ForceFiles = False,
    **options: Any,
) -> None:
    """Find the release or the commit in which a runtime became slower, or faster."""
    path = file_meant(output, "bisect.md") if output else None
    if path:
        Folder(path.parent, force).require_free([path.name])
    found = benchbench.bisect(**options)
    print(found.render(format), end="")
    if path:
        Folder(path.parent, force).write(path.name, found.render("markdown").encode())
    raise typer.Exit(found.exit_status())
