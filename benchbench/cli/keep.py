from typing import Annotated

import benchbench

from ..options.declaration import Flag
from .flags import command


@command()
def keep(
    name: Annotated[str, Flag("", "What to call it: --runtime kept:NAME runs it.", "NAME")],
    spec: Annotated[str, Flag("", "A runtime, as for --runtime.", "SPEC")],
) -> None:
    """Keep the build that a runtime loads now, until you remove it."""
    print(benchbench.keep(name, spec).render(), end="")
