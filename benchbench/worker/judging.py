"""Judges the outputs of one call against the expected ones, and sums up several calls."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import accuracy, tensors
from .protocol import Difference, Verified, Verify

_LEAVE_INPUTS = "Have the runtime write to a copy, since every call must get the same values"


class JudgedCall(NamedTuple):
    input_set: int
    differences: dict[str, Difference]  # by output
    wrong_count: str | None  # what is wrong with the number of its outputs
    wrong_outputs: dict[str, np.ndarray] | None  # a copy of them all, if any is wrong, for a review


def judge(input_set: int, outputs: dict[str, np.ndarray], request: Verify) -> JudgedCall:
    expected, differences, wrong_count = request.expected[input_set], {}, None
    known = [
        (output["name"], output["tensor"], output["tolerances"]) for output in expected if output["tensor"]
    ]
    if known and list(outputs) != [output["name"] for output in expected]:
        wrong_count = f"it returned {len(outputs)} outputs, expected {len(expected)}"
    for name, tensor, tolerances in known:
        found = Difference(problem="it is missing")
        if name in outputs:
            handle = request.reach[input_set].get(name) if request.reach else None
            reach = tensors.view(handle) if handle else None
            found = accuracy.compare(outputs[name], tensors.view(tensor), tolerances, reach, request.position)
        found["input_set"] = input_set
        differences[name] = found
    is_wrong = any(found["problem"] for found in differences.values())
    copies = {name: np.array(array) for name, array in outputs.items()} if is_wrong else None
    return JudgedCall(input_set, differences, wrong_count, copies)


def review(call: JudgedCall, request: Verify) -> JudgedCall:
    return call if call.wrong_outputs is None else judge(call.input_set, call.wrong_outputs, request)


def _severity(found: Difference) -> tuple[bool, float]:
    return bool(found["problem"]), found.get("max_error", np.inf)


def summary(calls: list[JudgedCall], request: Verify, changed_input: str | None) -> Verified:
    """Give the worst difference in each output, and the first fault of any kind."""
    worst: dict[str, Difference] = {}
    for call in calls:
        for name, found in call.differences.items():
            worst[name] = max(worst.get(name, found), found, key=_severity)
    sources = {output["name"]: output["source"] for output in request.expected[0]}
    problems: list[tuple[str, str | None]] = []  # each with the output that has it
    if changed_input is not None:  # that would explain any wrong output
        problems.append((f"it changed its input '{changed_input}'. {_LEAVE_INPUTS}", None))
    problems += [(call.wrong_count, None) for call in calls if call.wrong_count]
    problems += [
        (f"output '{name}' against {sources.get(name)}: {found['problem']}", name)
        for name, found in worst.items()
        if found["problem"]
    ]
    problem, output = problems[0] if problems else (None, None)
    return Verified(
        problem=problem, faulty_output=output, misuses_memory=changed_input is not None, outputs=worst
    )
