"""Writes a case's files, and finds the outputs that each runtime must give for it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import models
from ..common.errors import Incomplete
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..scenario.cases import Case
from .expected import Expectation, ExpectedOutputs
from .references import References
from .ulp import UlpAccuracy


@dataclass(frozen=True)
class Staged:
    workload: Workload
    expected_outputs: ExpectedOutputs
    expected: dict[str, Expectation]  # by label
    checked: set[str] = field(default_factory=set)  # the labels that have been, at least once
    accuracy: dict[str, UlpAccuracy] = field(default_factory=dict)  # by label, for an elementwise operator


def stage(
    case: Case, runtimes: list[RuntimeSpec], references: References, folder: Path, others: Sequence[Case] = ()
) -> Staged:
    """Build the model, the inputs and the expected outputs, as files under `folder`."""
    plan = models.plan(case)
    try:
        workload = Workload(
            plan, folder / f"case-{time.monotonic_ns()}", [models.plan(other) for other in others]
        )
        expected_outputs = ExpectedOutputs(workload, runtimes, references)
        return Staged(
            workload,
            expected_outputs,
            {runtime.label: expected_outputs.expect(runtime, {}) for runtime in runtimes},
        )
    except OSError as error:
        raise Incomplete(
            f"case {case.name} cannot be stored ({error.strerror}). Set TMPDIR to a folder with room."
        ) from None
