"""Finds out whether a runtime does its work inside the call that is timed.

The calls made here are not part of the results.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import accuracy, feeds, tensors
from .protocol import WorkCheck

if TYPE_CHECKING:
    from .loaded_case import LoadedCase

Arrays = dict[str, np.ndarray]

_SURELY_WORKS_S = 0.25  # a repeated call that takes this long is no look-up
_SLACK_S, _SLACK_OF_A_KERNEL_S = 2e-5, 2e-6  # by which a lone call may be slower than one among many
_WRAPPING_S = 3e-6  # to make an array of one output without touching its data
_SLOW_COLLECT = 5  # times the call. A copy of the outputs costs less, since the call had to write them
_QUICK_REPEAT = 10  # times quicker than with new values. A branch predictor gains less
_FEWEST_TO_SHUFFLE = 9  # elements. A shorter list of integers is a shape, or the axes


def _same(left: Arrays, right: Arrays) -> bool:
    return left.keys() == right.keys() and all(accuracy.identical(left[name], right[name]) for name in left)


class _Trial:
    def __init__(self, case: LoadedCase) -> None:
        self.case, self.run = case, case.call
        self.values, self.prepared = case.feeds[0], case.prepared[0]
        self.inputs = [
            part
            for name, value in self.values.items()
            if name not in case.work["constants"]
            for part in feeds.parts(value)
        ]
        self.takes_arrays_in_place = self.prepared is self.values or case.work["kernel"] is not None

    def outputs(self, native: object) -> Arrays:
        """Return a call's outputs, without those that are views of an input and so take no work."""
        return {
            name: array
            for name, array in self.case.collect(native).items()
            if not any(np.may_share_memory(array, given) for given in self.inputs)
        }

    def copies(self, native: object) -> Arrays:
        return {name: array.copy() for name, array in self.outputs(native).items()}

    @contextlib.contextmanager
    def other_values(self, number: int = 1, part: slice = slice(None)) -> Iterator[None]:
        """Put other valid values into that part of the very same arrays, and the old ones back afterwards."""
        originals = [array.copy() for array in self.inputs]
        for array in self.inputs:
            elements = array.reshape(-1)[part]
            if tensors.is_inexact(array.dtype.name):
                elements[...] = elements * (1 - number / 8)
            elif array.size >= _FEWEST_TO_SHUFFLE:
                elements[...] = np.roll(elements, number)
        try:
            yield
        finally:
            for array, original in zip(self.inputs, originals):
                array[...] = original

    def overlooks_a_change(self) -> bool:
        """Tell whether new values in the middle of the inputs give another answer after the usual call.

        A runtime that knows its inputs by their address, or by their first or last values, does that.
        """
        self.run(self.prepared)
        with self.other_values(part=slice(1, -1)):
            after_the_usual = self.copies(self.run(self.prepared))
        with self.other_values(5):
            self.run(self.fresh())
        with self.other_values(part=slice(1, -1)):
            return not _same(self.copies(self.run(self.prepared)), after_the_usual)

    def reads_inputs_late(self, answer: Arrays) -> bool:
        native = self.run(self.prepared)
        with self.other_values():
            return not _same(self.copies(native), answer)

    def leaves_outputs_unwritten(self) -> bool:
        """Tell whether a call leaves its reused output buffers as they were.

        A runtime that does its work writes over whatever they hold.
        """
        held = [a for a in self.outputs(self.run(self.prepared)).values() if a.size and a.dtype != object]
        if not held or not all(array.flags.writeable and array.flags.c_contiguous for array in held):
            return False
        originals = [array.copy() for array in held]
        for array in held:
            np.invert(tensors.raw(array), out=tensors.raw(array))
        spoiled = [array.copy() for array in held]
        again = [a for a in self.outputs(self.run(self.prepared)).values() if a.size and a.dtype != object]
        if not all(map(accuracy.identical, again, spoiled)):
            return False
        for array, original in zip(held, originals):
            array[...] = original
        return True

    def fresh(self) -> Any:
        """Prepare the current inputs again, in arrays that the runtime has not seen."""
        self._fresh = self.case.copy_of(self.values)  # kept while in use
        return self.case.prepare(self._fresh)

    def is_quick_only_to_repeat(self, repeat_s: float) -> bool:
        slack_s = _SLACK_OF_A_KERNEL_S if self.case.work["kernel"] else _SLACK_S
        for number in (2, 3, 4):
            with self.other_values(number):
                prepared = self.fresh()
            if sum(self.case.time_one_call(prepared)) < _QUICK_REPEAT * repeat_s + slack_s:
                return False
        return True


def _look_for_stored_answer(trial: _Trial, answer: Arrays, repeat_s: float, stem: str) -> WorkCheck:
    if trial.leaves_outputs_unwritten() or (trial.takes_arrays_in_place and trial.overlooks_a_change()):
        return WorkCheck(stores_answer=True)
    with trial.other_values():
        ignores_new_values = trial.takes_arrays_in_place and _same(
            trial.copies(trial.run(trial.prepared)), answer
        )
        if _same(trial.copies(trial.run(trial.fresh())), answer):
            os.makedirs(os.path.dirname(stem), exist_ok=True)
            named = enumerate(
                item for item in trial.values.items() if item[0] not in trial.case.work["constants"]
            )
            return WorkCheck(
                unchanged_by={name: feeds.write(value, f"{stem}-{at}") for at, (name, value) in named}
            )
    return WorkCheck(stores_answer=ignores_new_values or trial.is_quick_only_to_repeat(repeat_s))


def check_work(case: LoadedCase, stem: str) -> WorkCheck:
    """Find whether the case's call does its work.

    Inputs that a reference should try are written to files whose paths start with `stem`.
    """
    trial = _Trial(case)
    call_s, collect_s = case.time_one_call(trial.prepared)
    if call_s > _SURELY_WORKS_S:
        return WorkCheck()
    later = [case.time_one_call(trial.prepared) for _ in range(2)]
    call_s, collect_s = np.min([(call_s, collect_s), *later], axis=0).tolist()
    answer = trial.copies(trial.run(trial.prepared))
    found = WorkCheck()
    if answer and _same(trial.copies(trial.run(trial.prepared)), answer):  # or else its outputs are random
        with contextlib.suppress(Exception):  # it need not accept values that the scenario does not give
            found["defers"] = trial.reads_inputs_late(answer)
            found.update(_look_for_stored_answer(trial, answer, call_s + collect_s, stem))
            trial.run(trial.fresh())  # so that a stored answer is that of the usual values again
        case.prepare_feeds()
    allowed_s = _SLOW_COLLECT * call_s + _WRAPPING_S * len(case.work["outputs"])
    found["collects_slowly"] = not found.get("defers") and collect_s > allowed_s
    return found
