"""A case that is ready to be loaded, with the outputs that each runtime must give."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import models
from ..errors import Incomplete
from ..runtimes.process import Failure
from ..runtimes.spec import Contender
from ..runtimes.workload import Workload
from ..scenario.cases import Case
from .oracle import Expectation, Oracle

_OUT_OF_RANGE = re.compile(r"out of (\w+ )?(bounds|range)|must be within", re.IGNORECASE)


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


def explain(failure: Failure, workload: Workload) -> str:
    """An index that is out of range is the input's fault, so point at the inputs."""
    indices = [t for t in workload.plan.inputs if "int" in t.dtype]
    if failure.status != "error" or not indices or not _OUT_OF_RANGE.search(failure.reason):
        return failure.reason
    keys = " and ".join(f"[inputs.{tensor.name}]" for tensor in indices[:4])
    return f"an index is out of range: check the range of {keys}, such as integers = [0, 5]. {failure.reason}"


def checked_against(expected: Expectation, findings: dict[str, dict[str, Any]]) -> tuple[str | None, str]:
    """What the outputs were checked against, or None and why not."""
    sources = expected.sources
    if not sources or None in sources.values():
        return None, expected.why_not or "it has no output to check"
    if any(found.get("vacuous") for found in findings.values()):
        return (
            None,
            "an expected output is all NaN, which proves nothing. Give inputs in the operator's domain",
        )
    distinct = set(sources.values())
    return distinct.pop() if len(distinct) == 1 else ", ".join(f"{k}: {v}" for k, v in sources.items()), ""
