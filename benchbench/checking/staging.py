"""A case that is ready to be loaded, with the outputs that each runtime must give."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import models
from ..errors import Incomplete
from ..runtimes.contender import Contender
from ..runtimes.workload import Workload
from ..scenario.cases import Case
from .judges import Judges
from .panel import Expectation, Panel


@dataclass(frozen=True)
class Staged:
    workload: Workload
    panel: Panel
    expected: dict[str, Expectation]  # by label
    checked: set[str] = field(default_factory=set)  # the labels that have been, at least once


def stage(
    case: Case, contenders: list[Contender], judges: Judges, folder: Path, others: Sequence[Case] = ()
) -> Staged:
    """Build the model, the inputs and the expected outputs, as files under `folder`."""
    plan = models.plan(case)
    try:
        workload = Workload(
            plan, folder / f"case-{time.monotonic_ns()}", [models.plan(one) for one in others]
        )
        panel = Panel(workload, contenders, judges)
        return Staged(workload, panel, {one.label: panel.expect(one, {}) for one in contenders})
    except OSError as error:
        raise Incomplete(
            f"case {case.name} cannot be stored ({error.strerror}). Set TMPDIR to a folder with room."
        ) from None
