"""Progress and warnings, on standard error."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator

from ..common.text import plain, shorten
from ..options.commands import Progress

_BAR_EVERY_S = 0.2
_LINE_EVERY_S = 15.0  # where there is no terminal


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):
            print(plain(record.getMessage()), file=sys.stderr)


def show_messages() -> None:
    log = logging.getLogger("benchbench")
    log.addHandler(_Messages())
    log.setLevel(logging.INFO)
    log.propagate = False


def _left(done: float, elapsed: float) -> str:
    minutes, seconds = divmod(round(elapsed * (1 - done) / max(done, 1e-3)), 60)
    return f"about {minutes}:{seconds:02} left"


@contextlib.contextmanager
def progress() -> Iterator[Progress]:
    """Yield a function that shows progress.

    It draws only when called, between rounds, since a thread would disturb them.
    """
    bar = None
    if sys.stderr.isatty():
        import rich.progress
        from rich.console import Console
        from rich.progress import BarColumn, TaskProgressColumn, TextColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}"),
        )
        bar = rich.progress.Progress(
            *columns, console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        task = bar.add_task("starting", total=1, left="")
    start: float | None = None
    shown, furthest = time.monotonic(), 0.0

    def advance(done: float, scenario: str) -> None:
        nonlocal start, shown, furthest
        done = furthest = max(furthest, done)
        now, name = time.monotonic(), shorten(plain(scenario), 30)
        if start is None:  # what came before, such as installing a release, says nothing of the pace
            start = now
            return
        if now - shown < (_BAR_EVERY_S if bar else _LINE_EVERY_S):
            return
        shown = now
        if bar:
            bar.update(task, completed=done, description=name, left=_left(done, now - start), refresh=True)
        else:
            logging.getLogger("benchbench").info("%s: %.0f%%, %s", name, 100 * done, _left(done, now - start))

    with bar or contextlib.nullcontext():
        yield advance
