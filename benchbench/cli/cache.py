from typing import Annotated

import benchbench

from ..options.declaration import Flag
from .flags import command


@command()
def cache(
    action: Annotated[str, Flag("", None, "[list|clear|remove]")] = "list",
    name: Annotated[str | None, Flag("", "For remove: a name that 'keep' gave.", "[NAME]")] = None,
) -> None:
    """List or clear the cached releases and builds of runtimes."""
    print(benchbench.cache(action, name).render(), end="")
