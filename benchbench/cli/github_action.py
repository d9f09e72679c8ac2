from typing import Annotated

import typer

from ..options.declaration import Flag
from .flags import command


@command()
def github_action(step: Annotated[str, Flag("", None, "race|comment", choices=("race", "comment"))]) -> None:
    """A step of action.yml, which gives it its inputs in the environment."""
    from ..github import action

    raise typer.Exit(action.race() if step == "race" else action.comment())
