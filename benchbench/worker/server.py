"""The worker's side of the protocol: one JSON request a line, one reply a line."""

from __future__ import annotations

import gc
import json
import os
import sys
import traceback
from typing import IO, Any

from . import REPLY_MARK, forking, host
from .adapter import Adapter, Unavailable
from .adapters.common import BadOption
from .session import Session


class Server:
    """Each public method is a request. A worker has one runtime, and one case loaded at a time."""

    adapter: Adapter
    session: Session

    def start(
        self, what: str, options: dict[str, str], package: str | None, cpus: list[int], primer: str
    ) -> dict[str, Any]:
        # Most libraries size their pools from the mask that they see at import. onnxruntime does not,
        # so its import may use any free CPU.
        host.pin([] if what == "onnxruntime" else cpus)
        self.adapter = Adapter(what, options)
        host.pin(cpus)
        self.cpus, self.primer = cpus, bytes.fromhex(primer)
        self.adapter.prime_before_forking(self.primer)
        identity = self.adapter.identity(package)
        gc.freeze()
        gc.disable()
        return {"identity": identity, "pid": os.getpid()}

    def fork(self, channels: list[int], logs: list[str]) -> dict[str, Any]:
        """A worker for each log, on the first of the inherited sockets. None, if forking is not safe."""
        if not forking.is_safe():
            return {"pids": []}
        pids = []
        for channel, log in zip(channels, logs):
            others = [other for other in channels if other != channel]
            pids.append(forking.fork(channel, log, others, self._serve_socket))
        return {"pids": pids}

    def prime(self) -> dict[str, Any]:
        self.adapter.prime(self.primer)
        return {}

    def load(self, work: dict[str, Any], threads: int) -> dict[str, Any]:
        host.pin(self.cpus)  # the last case's runtime may have narrowed this thread's mask
        self.session = Session(self.adapter, work, threads)
        return {"load_s": self.session.load_s}

    def first_call(self, keep_outputs: bool = True) -> dict[str, Any]:
        return self.session.first_call(keep_outputs)

    def verify(self, **arguments: Any) -> dict[str, Any]:
        return self.session.verify(**arguments)

    def save(self, stem: str, variants: int) -> dict[str, Any]:
        return {"outputs": self.session.save(stem, variants)}

    def warm(self, calls: int | None, limit_s: float) -> dict[str, Any]:
        return {"call_s": self.session.timer.warm(calls, limit_s)}

    def trace(self, ends_s: list[float], batch: int) -> dict[str, Any]:
        return {"seconds": self.session.timer.trace(ends_s, batch)}

    def turn(self, settle_s: float, batch: int, calls: int, samples: int) -> dict[str, Any]:
        timer = self.session.timer
        return {"seconds": timer.turn(settle_s, batch, calls, samples), "total_s": timer.total_s}

    def profile(self) -> dict[str, Any]:
        return {"nodes": self.session.profile()}

    def unload(self) -> dict[str, Any]:
        vars(self).pop("session", None)
        gc.collect()
        host.release_memory()
        return {}

    def roof(self, sizes: list[int], dtypes: list[str], threads: int) -> dict[str, Any]:
        from . import roof

        return {
            "copy": [roof.copy_bandwidth(size, threads, self.cpus) for size in sizes],
            "matmul": [roof.matmul_peak(dtype) for dtype in dtypes],
        }

    def _serve_socket(self, channel: int) -> None:
        self._serve(os.fdopen(channel, "rb"), os.fdopen(os.dup(channel), "wb"))

    def _serve(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        for line in requests:
            name, arguments = json.loads(line)
            try:
                reply = json.dumps(getattr(self, name)(**arguments), default=str)
            except BaseException as error:  # a runtime may raise anything, SystemExit included
                reply = json.dumps(_failure(error))
            replies.write(b"\n" + REPLY_MARK + reply.encode() + b"\n")
            replies.flush()


def _failure(error: BaseException) -> dict[str, str]:
    text = str(error).strip()
    if isinstance(error, NotImplementedError):
        return {"failure": "unsupported", "reason": text or "the runtime does not implement this model"}
    if isinstance(error, Unavailable):
        return {"failure": "unavailable", "reason": text}
    if isinstance(error, BadOption):
        return {"failure": "usage", "reason": text}
    if isinstance(error, MemoryError):
        return {"failure": "error", "reason": f"out of memory (MemoryError) {text}".strip()}
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename.startswith((os.path.dirname(__file__), "<", sys.prefix))
    place = "" if ours else f" ({os.path.basename(frame.filename)}, line {frame.lineno})"
    return {"failure": "error", "reason": f"{type(error).__name__}: {text[:1500]}{place}"}


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    host.volunteer_for_oom_kill()
    Server()._serve(requests, replies)
