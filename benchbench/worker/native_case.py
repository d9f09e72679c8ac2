"""Holds one case that is loaded for a native kernel."""

from __future__ import annotations

import itertools
from typing import Any, Callable

import numpy as np

from . import accuracy, feeds, host, protocol, tensors
from .adapter import Adapter
from .loaded_case import LoadedCase
from .native import LoadedKernel, NativeTimer
from .timing import Timer

_FEWEST_WEIGHTS = 16  # Fewer may have no effect on the outputs, and fit in one line of the cache.


class NativeCase(LoadedCase):
    run: LoadedKernel
    prepared: list[Any]

    def _load(self, adapter: Adapter, request: protocol.Load) -> None:
        """Fill the kernel's buffers, and call its set-up. Without one, there is no load time."""
        work = request.work
        assert work["kernel"]
        self.run = LoadedKernel(adapter.module.library, work["kernel"], work["alignment"])
        self.feeds = [self._read(written) for written in work["feeds"]]
        self.memory_before, self.libraries = host.reset_peak_memory(), []
        self.load_s = self.run.set_up(self.feeds[0])

    def close(self) -> None:
        super().close()
        self.run.tear_down()

    def _reads_its_weights(self) -> bool:
        """Tell whether other weights, in a new load of their own, give other outputs."""
        assert self.work["kernel"]
        other = LoadedKernel(self._adapter.module.library, self.work["kernel"], self.work["alignment"])
        values = {name: other.copy_of(name, np.asarray(array)) for name, array in self.feeds[0].items()}
        weights = [
            values[name] for name in self.work["constants"] if tensors.is_inexact(values[name].dtype.name)
        ]
        if sum(array.size for array in weights) < _FEWEST_WEIGHTS:
            return True
        for array in weights:
            array[...] = array * 0.5 + 0.25
        other.set_up(values)
        differs = not all(map(accuracy.identical, other(other.prepare(values)), self.run(self.prepared[0])))
        other.tear_down()
        return differs

    def require_own_weights(self, copies: list[LoadedCase]) -> None:
        shares_state = bool(self.run.state) and any(copy.run.state == self.run.state for copy in copies)
        if shares_state or not self._reads_its_weights():
            raise NotImplementedError(
                "it keeps its weights in one place for all loads, where they stay warm. "
                "Have a setup= function allocate them"
            )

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
        return self.run.timed.seconds(prepared), 0.0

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
