"""Progress and warnings, on standard error."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator

from ..text import plain, shorten

_LINE_EVERY_S = 15.0  # where there is no terminal


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):
            print(plain(record.getMessage()), file=sys.stderr)


def _left(done: float, elapsed: float) -> str:
    minutes, seconds = divmod(round(elapsed * (1 - done) / max(done, 1e-3)), 60)
    return f"about {minutes}:{seconds:02} left"


@contextlib.contextmanager
def progress() -> Iterator[Callable[[float, str], None]]:
    """Drawn only when it is told of progress, between visits: a thread of its own would disturb them."""
    bar = None
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}"),
        )
        bar = Progress(
            *columns, console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        task = bar.add_task("starting", total=1, left="")
    start, shown = 0.0, time.monotonic()

    def advance(done: float, scenario: str) -> None:
        nonlocal start, shown
        now, name = time.monotonic(), shorten(plain(scenario), 30)
        start = start or now
        if now - shown < (0.2 if bar else _LINE_EVERY_S) or now == start:
            return
        shown = now
        if bar:
            bar.update(task, completed=done, description=name, left=_left(done, now - start), refresh=True)
        else:
            logging.getLogger("benchbench").info("%s: %.0f%%, %s", name, 100 * done, _left(done, now - start))

    with bar or contextlib.nullcontext():
        yield advance
