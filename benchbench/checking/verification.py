"""The one path by which a worker's outputs are checked."""

import re
from dataclasses import dataclass

from ..enums import OutputVerdict, Status
from ..runtimes.process import Failure, Worker
from ..runtimes.workload import Workload
from ..worker.protocol import Difference, Verify
from .staging import Staged

_OUT_OF_RANGE = re.compile(r"out of (\w+ )?(bounds|range)|must be within", re.IGNORECASE)
_ALL_NAN = "the expected output is all NaN. Give inputs in the operator's domain"


@dataclass(frozen=True)
class CheckedOutput:
    name: str
    verdict: OutputVerdict
    reason: str  # why it did not pass
    source: str | None  # of the expected values
    difference: Difference


@dataclass(frozen=True)
class Verification:
    outputs: list[CheckedOutput]
    problem: str | None  # the first fault
    changed_input: bool

    @property
    def max_error(self) -> float | None:
        errors = [one.difference["max_error"] for one in self.outputs if "max_error" in one.difference]
        return max(errors, default=None)

    @property
    def why_unchecked(self) -> str | None:
        return next((one.reason for one in self.outputs if one.verdict == OutputVerdict.UNCHECKED), None)

    @property
    def checked_against(self) -> str | None:
        """None unless every output was checked."""
        sources = {one.source for one in self.outputs}
        if self.why_unchecked is not None or None in sources:
            return None
        if len(sources) == 1:
            return sources.pop()
        return ", ".join(f"{one.name}: {one.source}" for one in self.outputs)


def verify(
    worker: Worker, staged: Staged, label: str, checks_inputs: bool, position: float | None = None
) -> Verification:
    """The first time, this looks at the first call's outputs. After that it makes new calls."""
    expected = staged.expected[label]
    limit_s = (2 + len(expected.sets)) * worker.timeout_s
    reply = worker.ask(Verify(expected.sets, checks_inputs, position), limit_s)
    # A changed input, or a wrong number of outputs, is a fault of every output.
    is_general = reply["changed_input"] or not any(one["problem"] for one in reply["outputs"].values())
    sources = {one["name"]: one["source"] for one in expected.sets[0]}
    outputs = []
    for name in sources if sources else staged.workload.plan.outputs:
        difference, source = reply["outputs"].get(name, Difference(problem=None)), sources.get(name)
        if problem := reply["problem"] if is_general else difference["problem"]:
            verdict, reason = OutputVerdict.REVIEW, problem
        elif difference.get("is_all_nan"):
            verdict, reason = OutputVerdict.UNCHECKED, _ALL_NAN
        elif source is None:
            verdict, reason = OutputVerdict.UNCHECKED, expected.why_unchecked
        else:
            verdict, reason = OutputVerdict.PASS, ""
        outputs.append(CheckedOutput(name, verdict, reason, source, difference))
    return Verification(outputs, reply["problem"], reply["changed_input"])


def explain(failure: Failure, workload: Workload) -> str:
    """An index that is out of range is the input's fault, so point at the inputs."""
    indices = [tensor for tensor in workload.plan.inputs if "int" in tensor.dtype]
    if failure.status != Status.ERROR or not indices or not _OUT_OF_RANGE.search(failure.reason):
        return failure.reason
    keys = " and ".join(f"[inputs.{tensor.name}]" for tensor in indices[:4])
    return f"an index is out of range: check the range of {keys}, such as integers = [0, 5]. {failure.reason}"
