"""Holds the records of what `check`, `bisect` and `explain` find. These are not stored in a results file."""

from dataclasses import dataclass, field

import numpy as np

from ..common.enums import FaultKind, OutputVerdict, ReleaseVerdict, Status
from .code_profile import CodeProfile

DOMAIN = "domain"  # the case of a finding of `check --accuracy`


@dataclass(frozen=True)
class Fault:
    """A range of inputs of one sign for which an elementwise function's answers are all wrong in the same
    way.
    """

    kind: FaultKind
    count: int  # among those that were tried
    low: float  # the least such input
    high: float
    is_absent: bool = field(default=False, repr=False)  # the NaN or the infinity should be there, and is not


@dataclass(frozen=True)
class ErrorCurve:
    """An elementwise function's largest error in each narrow range of inputs, with the input that has it."""

    inputs: np.ndarray
    ulp: np.ndarray


@dataclass(frozen=True)
class Finding:
    """The verdict of `check` on one output of a runtime.

    A runtime that gave no output has one finding, with its status.
    """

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
    allowed_share: float | None = (
        None  # the `relative_error` that coarse arithmetic allows, if it needed that
    )
    max_ulp: float | None = None  # for an elementwise operator
    # The next five are for a function's domain.
    worst_input: float | list[float] | None = None  # a list, for a function of several
    faults: list[Fault] = field(default_factory=list)
    function: str | None = None
    dtype: str | None = None
    inputs_tried: int | None = None
    curve: ErrorCurve | None = field(default=None, repr=False, compare=False)
    node: str | None = None  # with --layers: the name of the node that was checked alone
    op: str | None = None  # of that node
    is_edge: bool = False  # its case is one of --edges
    full_reason: str = field(default="", repr=False)  # it may quote the user's data: for the terminal alone

    @property
    def is_of_domain(self) -> bool:
        return self.function is not None


@dataclass(frozen=True)
class SavedOutput:
    """An output that the user asked to save, with the values that were expected of it."""

    names: tuple[str, str, str, str]  # of its scenario, its case, its runtime and itself
    actual: np.ndarray
    expected: np.ndarray | None
    source: str | None  # of the expected one


@dataclass(frozen=True)
class TriedVersion:
    """The outcome of racing one release against the good one."""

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
