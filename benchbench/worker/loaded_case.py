"""Holds one case that is loaded in one runtime, and times and checks its calls."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from time import perf_counter
from typing import Any, Callable

import numpy as np

from . import accuracy, feeds, host, judging, protocol, tensors
from .adapter import Adapter
from .adapters.common import DENORMALS
from .callers import Caller, CallerGroup
from .cold import ColdTimer
from .timing import MixedTimer, Timer
from .usage import Usage


class LoadedCase:
    def __init__(self, adapter: Adapter, request: protocol.Load) -> None:
        self.work = work = request.work
        self._adapter, self._request = adapter, request
        self._times_collect = False
        self.cold_timer: ColdTimer | None = None
        self.threads = request.threads
        callers = request.callers or 1
        self._load(adapter, request)
        self._held: list[dict[str, feeds.Value]] = []
        self._others = [self.prepare(self._hold(written)) for written in work["others"]]
        self.usage = Usage()
        self.prepare_feeds()
        self.caller_group = (
            CallerGroup([self._caller(at, callers) for at in range(callers)]) if request.callers else None
        )
        self._unseen: list[object] = []  # the first call's outputs, until they have been looked at
        self._judged: list[judging.JudgedCall] = []  # by the last `Verify`

    def _load(self, adapter: Adapter, request: protocol.Load) -> None:
        work, threads, callers = request.work, request.threads, request.callers or 1
        if callers > 1:
            adapter.require_concurrency()
        self.feeds = [self._read(written) for written in work["feeds"]]
        adapter.require_support(work["is_ort"], {feed["kind"] for feed in work["feeds"][0].values()})
        keywords, self.libraries = adapter.arguments(work, callers, request.cpus or threads)
        with open(work["model"], "rb") as file:
            model = file.read()
        keywords.update(adapter.converted(model, work["scratch"], work["cache"]))
        self.memory_before = host.reset_peak_memory()
        start = perf_counter()
        self.run = adapter.function(model, threads, **keywords)
        self.load_s: float | None = perf_counter() - start
        if not callable(self.run):
            raise TypeError(f"load() returned {type(self.run).__name__}; it must return run(feeds)")

    def _read(self, written: dict[str, feeds.Feed]) -> dict[str, feeds.Value]:
        return {name: feeds.read(feed, self.work["alignment"]) for name, feed in written.items()}

    def _hold(self, written: dict[str, feeds.Feed]) -> dict[str, feeds.Value]:
        """Read a set of inputs and keep them alive, since a runtime's `prepare` may keep only their
        addresses.
        """
        self._held.append(self._read(written))
        return self._held[-1]

    def prepare_feeds(self) -> None:
        """Prepare the case's inputs for timing.

        This must follow any trial with other inputs, since a runtime may hold on to what it was last given.
        """
        self.prepared = [self.prepare(values) for values in self.feeds]
        self.plain_timer = self._timer(self.run)

    @property
    def timer(self) -> Timer:
        return self.cold_timer or self.plain_timer

    def loaded_again(self) -> LoadedCase:
        """Load another copy of this case, with its own weights, state and inputs."""
        copy = type(self)(self._adapter, self._request)
        if self._times_collect:
            copy.time_collect()
        return copy

    def input_bytes(self) -> int:
        """Return the size of the inputs that change from call to call, in all their sets."""
        return sum(
            part.nbytes
            for values in self.feeds
            for name, value in values.items()
            if name not in self.work["constants"]
            for part in feeds.parts(value)
        )

    def require_own_weights(self, copies: list[LoadedCase]) -> None:
        """Raise NotImplementedError if the copies share this case's weights. Only a kernel can be tried."""

    def close(self) -> None:
        """Let go of the copies that were loaded for cold calls."""
        timer, self.cold_timer = self.cold_timer, None
        for copy in filter(None, [*timer.copies[1:], timer.spare]) if timer else ():
            copy.close()

    def _timer(self, run: Callable[[object], object]) -> Timer:
        return MixedTimer(run, self.prepared, self._others) if self._others else Timer(run, self.prepared)

    def _caller(self, at: int, callers: int) -> Caller:
        """Set up the caller numbered `at`.

        The sets of inputs are shared out, and each caller has its own copy of those that it gets.
        """
        run, sets = self.run.caller() if hasattr(self.run, "caller") else self.run, self.work["feeds"]
        numbers = range(at % len(sets), len(sets), callers)
        return Caller(run, {number: _prepare(run, self._hold(sets[number])) for number in numbers})

    def prepare(self, values: dict[str, feeds.Value]) -> object:
        return _prepare(self.run, values)

    def copy_of(self, values: dict[str, feeds.Value]) -> dict[str, feeds.Value]:
        """Return the same inputs in arrays that the runtime has not seen."""
        return {name: feeds.copy(value) for name, value in values.items()}

    def time_one_call(self, prepared: object) -> tuple[float, float]:
        """Return the seconds of a call, and the seconds of getting arrays from what it returned."""
        start = perf_counter()
        native = self.call(prepared)
        returned = perf_counter()
        self.materialize(native)
        return returned - start, perf_counter() - returned

    def call(self, prepared: object) -> object:
        """Make one call, and return its outputs in the runtime's own form."""
        return _left_by(self.run, prepared, self.run(prepared))

    def materialize(self, native: object) -> object:
        return _materialize(self.run, native)

    def collect(self, native: object) -> dict[str, np.ndarray]:
        return tensors.flatten(self.materialize(native), self.work["outputs"])

    def time_collect(self) -> None:
        self.plain_timer, self._times_collect = self._timer(_with_collect(self.run)), True
        if self.caller_group:
            self.caller_group.callers = [
                caller._replace(run=_with_collect(caller.run)) for caller in self.caller_group.callers
            ]

    def first_call(self, keep_outputs: bool) -> protocol.FirstCallDone:
        start = perf_counter()
        outputs = self.run(self.prepared[0])
        seconds = perf_counter() - start
        memory = None if self.memory_before is None else max(0, host.peak_memory() - self.memory_before)
        self._unseen = [_left_by(self.run, self.prepared[0], outputs)] if keep_outputs else []
        settings = dict(self.run.describe()) if hasattr(self.run, "describe") else {}
        if cpus := host.cpus_in_use():
            settings["cpus"] = cpus
        if self.libraries:
            settings["custom_ops"] = self.libraries
        shortcuts = self.run.shortcuts() if hasattr(self.run, "shortcuts") else []
        if sys.float_info.min / 2 == 0:  # this thread has been told to flush denormals
            shortcuts = [*shortcuts, *DENORMALS]
        return {"seconds": seconds, "memory_bytes": memory, "settings": settings, "shortcuts": shortcuts}

    def _outputs(self, number: int) -> dict[str, np.ndarray]:
        """Return the outputs for the set of inputs with that number."""
        native = self._unseen.pop() if self._unseen and number == 0 else self.call(self.prepared[number])
        return self.collect(native)

    def _answers(self, sets: int) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        """Yield the outputs for the first `sets` of inputs, each with its set's number.

        With callers, they are also taken under the full load.
        """

        def copied(run: Any, prepared: object) -> dict[str, np.ndarray]:
            outputs = _materialize(run, _left_by(run, prepared, run(prepared)))
            return {
                name: np.array(array)
                for name, array in tensors.flatten(outputs, self.work["outputs"]).items()
            }

        if self.caller_group and len(self.caller_group.callers) > 1 and not self._unseen:
            return self.caller_group.answers(copied, sets)
        return ((number, self._outputs(number)) for number in range(sets))

    def _changed_input(self, position: float | None) -> str | None:
        for values, written in zip(self.feeds, self.work["feeds"]):
            for name, feed in written.items():
                parts = feeds.parts(values.get(name))
                if len(parts) != len(feed["parts"]):
                    return name
                for part, handle in zip(parts, feed["parts"]):
                    before = accuracy.window(tensors.view(handle), position)
                    if not accuracy.identical(accuracy.window(part, position), before):
                        return name
        return None

    def verify(self, request: protocol.Verify) -> protocol.Verified:
        if request.is_review:
            self._judged = [judging.review(call, request) for call in self._judged]
        else:
            answers = self._answers(len(request.expected))
            self._judged = [judging.judge(number, outputs, request) for number, outputs in answers]
        is_wrong = any(call.wrong_outputs is not None or call.wrong_count for call in self._judged)
        changed = self._changed_input(request.position) if request.checks_inputs or is_wrong else None
        return judging.summary(self._judged, request, changed)

    def save(self, stem: str, sets: int) -> protocol.Outputs:
        os.makedirs(os.path.dirname(stem), exist_ok=True)
        return [_written(self._outputs(number), f"{stem}-{number}") for number in range(sets)]

    def apply(self, request: protocol.Apply) -> dict[str, tensors.Handle]:
        others = {name: tensors.view(handle) for name, handle in request.feeds.items()}
        values = self.copy_of({**self.feeds[0], **others})
        return _written(self.collect(self.call(self.prepare(values))), request.stem)

    def profile(self) -> list[protocol.Node] | None:
        if not hasattr(self.run, "profile"):
            return None
        return [_node(given) for given in self.run.profile(self.feeds[0])]


def _written(outputs: dict[str, np.ndarray], stem: str) -> dict[str, tensors.Handle]:
    return {name: tensors.write(array, f"{stem}-{at}") for at, (name, array) in enumerate(outputs.items())}


def _prepare(run: Any, values: dict[str, feeds.Value]) -> object:
    return run.prepare(values) if hasattr(run, "prepare") else values


def _left_by(run: Any, prepared: object, returned: object) -> object:
    """Return a call's outputs. A call on bound tensors returns nothing, and leaves them in `prepared`."""
    return run.outputs_of(prepared) if hasattr(run, "outputs_of") else returned


def _materialize(run: Any, native: object) -> object:
    """Return a call's outputs with each of the runtime's own tensors converted to an array."""
    outputs = run.collect(native) if hasattr(run, "collect") else native
    if not isinstance(outputs, (list, tuple)):
        return outputs
    return [output if isinstance(output, list) else np.asarray(output) for output in outputs]


def _with_collect(run: Any) -> Callable[[object], object]:
    return lambda prepared: _materialize(run, _left_by(run, prepared, run(prepared)))


def _node(given: dict[str, Any]) -> protocol.Node:
    node = protocol.Node(
        name=str(given.get("name", "")), op=str(given["op"]), seconds=float(given["seconds"])
    )
    if given.get("kernel"):
        node["kernel"] = str(given["kernel"])
    if given.get("shapes"):
        node["shapes"] = str(given["shapes"])
    if given.get("share"):
        node["share"] = float(given["share"])
    return node
