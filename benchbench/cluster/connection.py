"""Opens a connection to a Dask scheduler, which never waits without end."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from ..common.errors import BenchbenchError, Incomplete
from ..common.text import without_home

try:
    import distributed
except ImportError:
    raise BenchbenchError(
        "--scheduler needs Dask. Install benchbench with its 'cluster' extra, or run: "
        "pip install 'dask[distributed]'"
    ) from None

__all__ = ["connected", "distributed", "within"]

T = TypeVar("T")

_CONNECT_S = 5
_CLOSE_S = 3


def within(seconds: float, call: Callable[[], T]) -> T:
    """Return the result of a call, or raise TimeoutError after so many seconds.

    Dask's own timeouts do not cover a peer that connects and then says nothing. The thread is a daemon, so
    that a call that hangs lets the command end.
    """
    answer: Future[T] = Future()

    def ask() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(seconds)


@contextlib.contextmanager
def connected(address: str) -> Iterator[distributed.Client]:
    for name in ("distributed", "distributed.client"):  # Dask gives each a level of its own
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = within(
            _CONNECT_S, lambda: distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        )
    except Exception:  # whatever listens there may answer with anything
        raise BenchbenchError(
            f"--scheduler: no Dask scheduler answered at {without_home(address)} within {_CONNECT_S} s. "
            "Check the address (tcp://HOST:PORT), and that 'dask scheduler' is running."
        ) from None
    try:
        yield client
    except BenchbenchError:
        raise
    except Exception as error:  # Dask raises many kinds once its scheduler is gone
        if client.status == "running" and not isinstance(error, OSError | distributed.CancelledError):
            raise
        raise Incomplete(
            f"the scheduler at {without_home(address)} was lost. Start it again, then add --resume."
        ) from None
    finally:
        with contextlib.suppress(Exception):  # the scheduler may be gone
            within(_CLOSE_S, client.close)
