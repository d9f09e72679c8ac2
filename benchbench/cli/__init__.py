"""The command line. Each command has a file, which calls the Python function of its name and prints.

Those functions are imported when they are first called, so that --help stays fast.
"""

import gc
import io
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from .. import __version__, exit_status
from ..errors import BenchbenchError, reason_of
from ..text import plain
from . import bisect, cache, check, compare, doctor, keep, list_, merge, new, report, run, schema, show
from .console import Messages

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("list")(list_.list_)
app.command()(run.run)
app.command()(check.check)
app.command()(show.show)
app.command()(report.report)
app.command()(compare.compare)
app.command()(new.new)
app.command()(bisect.bisect)
app.command()(doctor.doctor)
app.command()(merge.merge)
app.command()(schema.schema)
app.command()(keep.keep)
app.command()(cache.cache)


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


def main() -> None:
    # Imports make many objects and no garbage. Searching them again and again costs a tenth of a short run.
    gc.set_threshold(100_000)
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
            f"error: {plain(place)}{reason_of(error)}. Check the path, and the room on its disk.",
            file=sys.stderr,
        )
        sys.exit(exit_status.INCOMPLETE)
    except KeyboardInterrupt:
        sys.exit(exit_status.INTERRUPTED)
    finally:
        gc.freeze()  # nor need they be searched when Python ends
