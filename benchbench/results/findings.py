"""What `check` and `bisect` find. Neither writes a results file."""

from dataclasses import dataclass

import numpy as np

from ..enums import OutputVerdict, ReleaseVerdict, Status


@dataclass(frozen=True)
class Finding:
    """On one output of a runtime. A runtime that gave no output has one finding, with its status."""

    scenario: str
    case: str
    runtime: str
    output: str | None
    verdict: OutputVerdict | Status
    reason: str = ""
    checked_against: str | None = None
    max_error: float | None = None
    mean_error: float | None = None
    rtol: float | None = None
    atol: float | None = None
    relative_error: float | None = None
    cosine: float | None = None


@dataclass(frozen=True)
class SavedOutput:
    """An output that the user asked to see."""

    names: tuple[str, str, str, str]  # of its scenario, its case, its runtime and itself
    actual: np.ndarray
    expected: np.ndarray | None
    source: str | None  # of the expected one


@dataclass(frozen=True)
class Step:
    """One release against the good one."""

    version: str
    verdict: ReleaseVerdict
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str = ""
