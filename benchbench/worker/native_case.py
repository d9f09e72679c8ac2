"""Holds one case that is loaded for a native kernel."""

from __future__ import annotations

import itertools
from typing import Any, Callable

import numpy as np

from . import feeds, host, protocol
from .adapter import Adapter
from .loaded_case import LoadedCase
from .native import LoadedKernel, NativeTimer
from .timing import Timer


class NativeCase(LoadedCase):
    run: LoadedKernel
    prepared: list[Any]

    def _load(self, adapter: Adapter, request: protocol.Load) -> None:
        """Set up the kernel and its buffers. There is no model to load, and so no load time."""
        work = request.work
        assert work["kernel"]
        self.run = LoadedKernel(adapter.module.library, work["kernel"], work["alignment"])
        self.feeds = [self._read(written) for written in work["feeds"]]
        self.memory_before, self.load_s, self.libraries = host.reset_peak_memory(), None, []

    def _read(self, written: dict[str, feeds.Feed]) -> dict[str, feeds.Value]:
        return {name: self.run.read(name, feed["parts"][0]) for name, feed in written.items()}

    def _timer(self, run: Callable[[object], object]) -> Timer:
        return NativeTimer(self.run, self.prepared)

    def copy_of(self, values: dict[str, feeds.Value]) -> dict[str, feeds.Value]:
        """Copy the inputs into new buffers. The constants stay where they are, as a kernel may expect."""
        constants = self.work["constants"]
        return {
            name: array if name in constants else self.run.copy_of(name, np.asarray(array))
            for name, array in values.items()
        }

    def time_one_call(self, prepared: Any) -> tuple[float, float]:
        return self.run.seconds(prepared, 1, 0, 1), 0.0

    def verify(self, request: protocol.Verify) -> protocol.Verified:
        """Check the kernel's margins and outputs.

        Only the first process looks for unwritten elements, since filling a large output takes time.
        """
        is_thorough = request.position is None and not request.is_review
        rows = self.prepared[: len(request.expected)] if is_thorough else []
        self._unseen = []
        faults = itertools.chain(self.run.overruns(), *map(self.run.unwritten, rows))
        if fault := next(faults, None):
            return {"problem": fault, "faulty_output": None, "misuses_memory": True, "outputs": {}}
        request.checks_inputs = True
        return super().verify(request)
