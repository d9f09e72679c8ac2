"""The command line: parse options, call the library, print, choose the exit status.

Commands import the library when they run, so that --help stays fast.
"""

import io
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from .. import __version__
from ..errors import BenchbenchError
from ..text import plain
from . import helping, measuring, reading
from .console import Messages

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("list")(helping.list_)
for command in (
    *(measuring.run, measuring.check, reading.show, reading.report, reading.compare, helping.new),
    *(measuring.bisect, helping.doctor, reading.merge, helping.schema, helping.cache),
):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"benchbench {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_version)] = False,
) -> None:
    """A CPU microbenchmark harness for ONNX runtimes. Try: benchbench run abs --quick

    Exit status: 0 nothing against, 1 a verdict against, 2 bad input, 3 incomplete, 130 interrupted.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for name in ("SIGTERM", "SIGHUP"):  # end as Ctrl-C does, with the results saved
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    log = logging.getLogger("benchbench")
    log.addHandler(Messages())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="benchbench")
    except BenchbenchError as error:
        print(f"error: {plain(error)}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        print(
            f"error: {plain(place)}{error.strerror or error}. Check the path, and the room on its disk.",
            file=sys.stderr,
        )
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
