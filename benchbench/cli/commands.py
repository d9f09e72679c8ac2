"""Lists the commands, in the order in which --help lists them."""

from typing import Annotated

import typer

from .. import __version__
from . import (
    bisect,
    cache,
    check,
    compare,
    doctor,
    explain,
    github_action,
    history,
    keep,
    list_,
    merge,
    new,
    report,
    run,
    schema,
    show,
    tune,
)
from .flags import Unrepeated

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("list")(list_.list_)
app.command(cls=Unrepeated)(run.run)
app.command(cls=Unrepeated)(check.check)
app.command(cls=Unrepeated)(show.show)
app.command(cls=Unrepeated)(report.report)
app.command(cls=Unrepeated)(compare.compare)
app.command(cls=Unrepeated)(new.new)
app.command(cls=Unrepeated)(bisect.bisect)
app.command(cls=Unrepeated)(history.history)
app.command(cls=Unrepeated)(explain.explain)
app.command(cls=Unrepeated)(tune.tune)
app.command(cls=Unrepeated)(doctor.doctor)
app.command(cls=Unrepeated)(merge.merge)
app.command(cls=Unrepeated)(schema.schema)
app.command(cls=Unrepeated)(keep.keep)
app.command(cls=Unrepeated)(cache.cache)
app.command("github-action", hidden=True)(github_action.github_action)


def _version(asked: bool) -> None:
    if asked:
        print(f"benchbench {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_version)] = False,
) -> None:
    """A CPU microbenchmark harness for ONNX runtimes. Try: benchbench run abs --quick

    Exit status: 0 no regression and no failure, 1 a regression, a failed gate or a wrong output,
    2 bad input, 3 incomplete, 130 interrupted.
    """
