"""`list`: what there is to run."""

from dataclasses import dataclass

from ..reporting.tables.document import Document, Table
from ..runtimes import registry
from ..scenario import catalog


@dataclass(frozen=True)
class Catalog:
    scenarios: dict[str, str]  # the description of each bundled one
    runtimes: dict[str, str]  # whether each is installed, or how to get it

    def render(self) -> str:
        document = Document()
        document.table(Table(["scenario", "description"], [*self.scenarios.items()]))
        document.table(Table(["runtime", "state"], [*self.runtimes.items()]))
        return document.render("table")


def list() -> Catalog:
    """List the bundled scenarios and the runtimes."""
    return Catalog(catalog.descriptions(), {name: registry.state(name) for name in registry.packages()})
