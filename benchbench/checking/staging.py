"""A case that is ready to be loaded, with the outputs that each runtime must give."""

import time
from dataclasses import dataclass
from pathlib import Path

from .. import models
from ..errors import Incomplete
from ..runtimes.contender import Contender
from ..runtimes.workload import Workload
from ..scenario.cases import Case
from .oracle import Expectation, Oracle


@dataclass(frozen=True)
class Staged:
    workload: Workload
    expected: dict[str, Expectation]  # by label


def stage(case: Case, contenders: list[Contender], oracle: Oracle, folder: Path) -> Staged:
    """Build the model, the inputs and the expected outputs, as files under `folder`."""
    plan = models.plan(case)
    try:
        workload = Workload(plan, folder / f"case-{time.monotonic_ns()}")
        return Staged(workload, oracle.expect(workload, contenders))
    except OSError as error:
        raise Incomplete(
            f"case {case.name} cannot be stored ({error.strerror}). Set TMPDIR to a folder with room."
        ) from None
