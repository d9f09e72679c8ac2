"""The commands that tell about benchbench and the machine, or get a user started."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .. import units
from ..errors import choose
from ..text import count, plain
from . import options as o
from .options import option


def list_() -> None:
    """The bundled scenarios, and the runtimes."""
    from importlib import metadata

    from ..reporting.document import Table
    from ..runtimes.spec import Contender, plugins
    from ..scenario import catalog
    from ..worker.adapters import BUILT_IN

    def state(name: str, package: str | None) -> str:
        try:
            return (
                Contender(name, name).missing() or f"installed, {package} {metadata.version(package or name)}"
            )
        except metadata.PackageNotFoundError:
            return "installed"

    packages = {name: plugin[1] for name, plugin in plugins().items()}
    packages = {name: runtime.package for name, runtime in BUILT_IN.items()} | packages
    print(Table(["scenario", "description"], [list(row) for row in catalog.descriptions().items()]).text())
    print(
        "\n"
        + Table(
            ["runtime", "state"], [[name, state(name, package)] for name, package in packages.items()]
        ).text()
    )


def new(
    op: Annotated[str, typer.Argument(metavar="OP", help="A standard operator, such as Softmax.")],
    output: Annotated[
        Path | None,
        option(
            "-o", "--output", metavar="FILE", help="Default: the operator's name, with .toml. '-' prints it."
        ),
    ] = None,
    force: o.Force = False,
) -> None:
    """Write a working scenario file for an operator."""
    from ..scenario import template

    if str(output) == "-":
        print(template.text(op), end="")
    else:
        print(plain(template.new(op, output, force=force)))


def doctor(format: o.Format = "table") -> None:
    """Measure how noisy this machine is, and say what would quiet it."""
    from ..api import diagnosis
    from ..reporting.changes import FORMATS

    choose("--format", format, FORMATS)
    print(diagnosis.doctor().render(format), end="")


def schema() -> None:
    """Print the JSON Schema of scenario files."""
    from ..scenario.schema import json_schema

    print(json.dumps(json_schema(), indent=1))


def cache(
    action: Annotated[str, typer.Argument(metavar="[list|clear]", show_default=False)] = "list",
) -> None:
    """List or clear the cached releases of runtimes."""
    from ..machine.lock import machine_lock
    from ..reporting.document import Table
    from ..runtimes import environments

    found = environments.cached()
    if choose("cache", action, ("list", "clear")) == "clear":
        with machine_lock("clearing the cache"):
            for _, _, folder in found:
                environments.remove(folder)
        print(f"Removed {count(len(found), 'environment')}.")
        return
    sizes = [sum(path.lstat().st_size for path in folder.rglob("*")) for _, _, folder in found]
    rows = [
        [package, version, units.size(size), str(folder)]
        for (package, version, folder), size in zip(found, sizes, strict=True)
    ]
    print(Table(["package", "version", ">size", "folder"], rows).text() or "The cache holds no environment.")
