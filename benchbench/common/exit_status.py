"""The one rule by which every command chooses its exit status."""

from collections.abc import Iterable

from .enums import GateOutcome, Outcome, OutputVerdict, ReleaseVerdict, RowFlag, Status, Verdict, Word

SUCCESS = 0
NEGATIVE_VERDICT = 1
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130

_NEGATIVE = {
    Status.MISMATCH,
    Verdict.BROKEN,
    Verdict.REMOVED,
    Verdict.INCOMPARABLE,
    Verdict.SLOWER,
    GateOutcome.FAILED,
    OutputVerdict.REVIEW,
    ReleaseVerdict.BAD,
}
_FAILURES = {Status.ERROR, Status.TIMEOUT}
_UNDECIDED = {
    *Outcome,
    Verdict.INCONCLUSIVE,
    GateOutcome.UNDECIDED,
    GateOutcome.SKIPPED,
    OutputVerdict.UNCHECKED,
    OutputVerdict.DISPUTED,
    ReleaseVerdict.INCONCLUSIVE,
    RowFlag.STORED_ANSWER,
    RowFlag.UNTIMED_WORK,
}


def undecided(outcomes: Iterable[Word]) -> list[Word]:
    """Those that only `strict` minds."""
    return [outcome for outcome in dict.fromkeys(outcomes) if outcome in _UNDECIDED]


def status_for(outcomes: Iterable[Word], *, strict: bool = False, partial: bool = False) -> int:
    """`outcomes` are the statuses and verdicts that a command found. `partial`: some cases are missing."""
    found = set(outcomes)
    if found & _NEGATIVE:
        return NEGATIVE_VERDICT
    if partial or found & _FAILURES or (strict and found & _UNDECIDED):
        return INCOMPLETE
    return SUCCESS
