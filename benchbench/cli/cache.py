from typing import Annotated

import benchbench

from ..options.declaration import Flag
from .flags import command


@command()
def cache(action: Annotated[str, Flag("", None, "[list|clear]")] = "list") -> None:
    """List or clear the cached releases of runtimes."""
    print(benchbench.cache(action).render(), end="")
