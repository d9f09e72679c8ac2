from typing import Annotated, Any

import typer

import benchbench

from ..options.commands import BisectOptions
from ..options.declaration import Flag
from ..output_paths import check_writable, file_meant
from ..reporting.formats import DOCUMENT_FORMATS
from .flags import command


@command(BisectOptions)
def bisect(
    format: Annotated[
        str, Flag("--format", "Default: markdown.", "markdown|table|json", choices=DOCUMENT_FORMATS)
    ] = "markdown",
    output: Annotated[str | None, Flag("-o --output", "Also write the Markdown report here.", "FILE")] = None,
    **options: Any,
) -> None:
    """Find the release in which a runtime became slower, or faster."""
    path = file_meant(output, "bisect.md") if output else None
    if path:
        check_writable(path)
    found = benchbench.bisect(**options)
    print(found.render(format), end="")
    if path:
        path.write_text(found.render("markdown"), "utf-8")
    raise typer.Exit(found.exit_status())
