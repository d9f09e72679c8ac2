"""What `check`, `bisect` and `explain` find. None writes a results file."""

from dataclasses import dataclass, field

import numpy as np

from ..common.enums import OutputVerdict, ReleaseVerdict, Status
from .code_profile import CodeProfile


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
    label_agreement: float | None = None
    is_edge: bool = False  # its case is one of --edges
    full_reason: str = field(default="", repr=False)  # it may quote the user's data: for the terminal alone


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


@dataclass(frozen=True)
class Culprit:
    """A piece of a model that is slower or faster when it is raced alone."""

    op: str  # its operators, joined by +
    nodes: list[str]  # in all its places
    ratio: float  # new over old
    low: float | None
    high: float | None
    share: float  # of the whole model's change
    folder: str  # of its reproducer. Empty if it has none
    places: int  # in which the model has it
    inputs: list[str]  # their types and shapes
    old_s: float | None
    new_s: float | None
    old_ran: list[str] = field(
        default_factory=list
    )  # the operators that each side made of it, where it tells
    new_ran: list[str] = field(default_factory=list)
    depends_on_values: bool = False  # the difference goes with random weights and inputs
    traits: list[str] = field(default_factory=list)  # what is unusual about its real values
    old_profile: CodeProfile | None = None
    new_profile: CodeProfile | None = None
