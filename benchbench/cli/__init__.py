"""Defines the command line. Each command has a file, which calls the Python function of its name and prints.

Nothing slow is imported before `main` can catch Ctrl-C, and those functions only when they are called.
"""

import gc
import os
import signal
import sys

from ..common import exit_status
from ..common.errors import BenchbenchError, Incomplete, ToolFailed, reason_of
from ..common.text import plain, plain_lines, shorten
from . import streams

_TRACEBACK = "BENCHBENCH_TRACEBACK"
_LEAST_ADDRESS_MIB = 640  # with less, numpy's and pyarrow's libraries hang or exit as they load


def _address_limit() -> int | None:
    """Return the bytes of address space that `ulimit -v` allows, or None if there is no limit."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def _in_words(error: Exception) -> str:
    if isinstance(error, BenchbenchError):
        return str(error)
    what = shorten(" ".join(f"{type(error).__name__}: {error}".split()).rstrip(".:"), 300)
    if _address_limit():
        return f"{what}. This process's memory is limited: raise 'ulimit -v'."
    if isinstance(error, MemoryError):
        return "out of memory. Choose smaller sizes, with --select or --quick."
    if isinstance(error, OSError) and error.errno:
        place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        return f"{place}{reason_of(error)}. Check the path, and the room on its disk."
    return f"unexpected {what}. Set {_TRACEBACK}=1 to see where, and please report it."


def _set_up_process() -> None:
    # Imports make many objects and no garbage. Searching them again and again costs a tenth of a short run.
    gc.set_threshold(500_000)
    streams.make_safe()
    if (limit := _address_limit()) and limit < _LEAST_ADDRESS_MIB << 20:
        raise Incomplete(
            f"'ulimit -v' allows {limit >> 20} MiB, and benchbench needs {_LEAST_ADDRESS_MIB}. Raise it."
        )
    # Each thread takes memory, and only workers need them. They set their own count.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for name in ("SIGTERM", "SIGHUP"):  # end as Ctrl-C does, with the results saved
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)


def _run() -> None:
    _set_up_process()
    from . import commands, console

    console.show_messages()
    commands.app(prog_name="benchbench")


def main() -> None:
    """Run the command line. An error is one line, and never exit 1, which is kept for verdicts."""
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(exit_status.INTERRUPTED)
    except Exception as error:
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            sys.exit(exit_status.INTERRUPTED)  # a library that is being imported turns it into an error
        if os.environ.get(_TRACEBACK):
            sys.excepthook(type(error), error, error.__traceback__)
        printable = plain_lines if isinstance(error, ToolFailed) else plain
        print(f"error: {printable(_in_words(error).expandtabs())}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, BenchbenchError) else exit_status.INCOMPLETE)
    finally:
        gc.freeze()  # nor need they be searched when Python ends
