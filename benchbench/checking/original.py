"""Compares an export with the model that it came from, whose outputs are the truth.

Two kinds of row may differ in a right export. In one, a value lies so near a forest's threshold that float32
takes the other branch, although the export hands it on unchanged. In the other, two classes tie, and rounding
chooses between them.
"""

import dataclasses
import time
from typing import NamedTuple

import numpy as np

from ..common.text import count, listing
from ..models.plan import Plan
from ..models.thresholds import has_a_forest
from ..results.process_run import WrongRows
from ..runtimes.runtime_spec import RuntimeSpec
from ..worker import accuracy, feeds, tensors
from ..worker.adapters.forests import OPERATORS
from .expected import Consensus, ExpectedOutputs
from .references import ComputedOutputs

Arrays = dict[str, np.ndarray]

_NUDGE = 4 * float(
    np.finfo(np.float32).eps
)  # of a value, or of its column's largest: a scaler rounds as much
_FEW = 0.1  # of the rows. If more sit on thresholds, the export is of no use on such data
_TIED_WITHIN = 1e-5
_MOST_NAMED = 5
_ARITHMETIC = {"Scaler", "Normalizer", "Add", "Sub", "Mul", "Div", "MatMul", "Gemm"}


class ExplainedExport(NamedTuple):
    consensuses: dict[str, Consensus]  # if the export is right
    words: str  # the rows that may differ, or else the first that should not
    wrong_rows: WrongRows | None = None


def _arrays(computed: ComputedOutputs, number: int) -> Arrays:
    return {name: tensors.view(handle) for name, handle in computed.outputs[number].items()}


def _differing(expected: ExpectedOutputs, number: int, got: Arrays, want: Arrays, rows: int) -> np.ndarray:
    """Tell for each row whether any output differs in it, for the set of inputs with this `number`."""
    differs = np.zeros(rows, bool)
    for name in got:
        reach = expected.reach_of(number, name)
        places = accuracy.wrong_elements(got[name], want[name], expected.tolerances(name), reach)
        differs[places // (want[name].size // rows)] = True
    return differs


def _nudged(array: np.ndarray, direction: int) -> np.ndarray:
    """Move each value by a few units in its last place. A whole number stays, since it may be a category."""
    if not tensors.is_inexact(array.dtype.name) or not array.ndim:
        return array
    finite = np.where(np.isfinite(array), array, 0)
    step = _NUDGE * np.maximum(np.abs(finite), np.median(np.abs(finite), axis=0))
    return np.where(finite == np.rint(finite), array, array + direction * step).astype(array.dtype)


def _on_a_threshold(expected: ExpectedOutputs, number: int, want: Arrays, rows: int) -> np.ndarray:
    """Return the rows whose outputs the original itself changes when their values move in the last digits."""
    workload, found = expected.workload, np.zeros(rows, bool)
    assert expected.original
    for direction in (1, -1):
        stem = workload.folder / f"nudged-{time.monotonic_ns()}"
        moved = {
            name: feeds.write(_nudged(tensors.view(feed["parts"][0]), direction), f"{stem}-{at}")
            for at, (name, feed) in enumerate(workload.feeds[number].items())
        }
        if (computed := expected.references.ask(expected.original, workload.with_feeds(moved))).outputs:
            found |= _differing(expected, number, _arrays(computed, 0), want, rows)
    return found


def _tied(expected: ExpectedOutputs, number: int, got: Arrays, want: Arrays, rows: int) -> np.ndarray:
    """Return the rows in which the scores agree, and the two highest are equal."""
    scores = {name: got[name] for name in got if name != expected.workload.plan.label and got[name].ndim == 2}
    if len(scores) != 1 or len(got) != 2 or next(iter(scores.values())).shape[1] < 2:
        return np.zeros(rows, bool)
    ranked = np.sort(want[next(iter(scores))], axis=1)
    return (ranked[:, -1] - ranked[:, -2] <= _TIED_WITHIN) & ~_differing(expected, number, scores, want, rows)


def _arithmetic_before_a_forest(plan: Plan) -> list[str]:
    """List the operators that round a value on its way to a threshold.

    Another export might round otherwise.
    """
    assert plan.flow
    rounding = (node for node in plan.flow.nodes if node.op_type in _ARITHMETIC)
    found = (node for node in rounding if any(use.op in OPERATORS for use in plan.flow.uses(node.output[0])))
    return list(dict.fromkeys(node.op_type for node in found))


def _blame(operators: list[str], rows: int) -> str:
    cause = (
        f". In {rows:,}, the export's {' and '.join(operators)} rounds a value to the other side of a "
        "threshold"
    )
    if "Scaler" not in operators:
        return cause
    return (
        f"{cause}: it multiplies by a reciprocal. "
        f"skl2onnx divides with options={{StandardScaler: {{'div': 'div'}}}}"
    )


def explain(expected: ExpectedOutputs, runtime: RuntimeSpec, answer: ComputedOutputs) -> ExplainedExport:
    """Find out why a runtime's outputs are not the original's, and whether that is the export's fault."""
    truth, plan = expected.first_outputs(runtime), expected.workload.plan
    excused, on_thresholds, ties, total = [], 0, 0, 0
    for number in range(len(truth.outputs)):
        got, want = _arrays(answer, number), _arrays(truth, number)
        lengths = {array.shape[:1] for array in want.values()}
        if [(name, array.shape) for name, array in got.items()] != [
            (name, array.shape) for name, array in want.items()
        ]:
            return ExplainedExport({}, "")
        if len(lengths) > 1 or lengths & {(), (0,)}:
            return ExplainedExport({}, "")
        ((rows,),) = lengths
        differs = _differing(expected, number, got, want, rows)
        tied = differs & _tied(expected, number, got, want, rows)
        wrong = near = differs & ~tied
        cause = ""
        if wrong.any() and has_a_forest(plan.flow) and wrong.sum() <= max(1, _FEW * rows):
            is_near = wrong & _on_a_threshold(expected, number, want, rows)
            if is_near.any() and (scalers := _arithmetic_before_a_forest(plan)):
                cause = _blame(scalers, int(is_near.sum()))
            else:
                wrong = wrong & ~is_near
        if wrong.any():
            found = WrongRows(
                count=int(wrong.sum()), total=rows, first=np.flatnonzero(wrong)[:_MOST_NAMED].tolist()
            )
            first = listing(np.flatnonzero(wrong), _MOST_NAMED).replace(";", ",")
            return ExplainedExport(
                {}, f"{found['count']:,} of {count(rows, 'row')}, counted from 0: {first}{cause}", found
            )
        on_thresholds, ties, total = on_thresholds + int(near.sum()), ties + int(tied.sum()), total + rows
        mixed = {
            name: np.where(differs.reshape(-1, *[1] * (array.ndim - 1)), got[name], array)
            for name, array in want.items()
        }
        stem = f"excused-{time.monotonic_ns()}"
        excused.append(
            {
                name: expected.workload.store(array, f"{stem}-{at}")
                for at, (name, array) in enumerate(mixed.items())
            }
        )
    causes = [
        *(
            [f"in {on_thresholds:,}, a value sits on a threshold, where float32 takes the other branch"]
            if on_thresholds
            else []
        ),
        *([f"in {ties:,}, two classes tie"] if ties else []),
    ]
    words = f"of {count(total, 'row')}, {' and '.join(causes)}. That is no fault of the export"
    consensus = Consensus(dataclasses.replace(truth, outputs=excused))
    return (
        ExplainedExport(dict.fromkeys(plan.outputs, consensus), words) if causes else ExplainedExport({}, "")
    )
