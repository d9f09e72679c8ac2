"""Defines the conclusion of a command, which gives its last sentence, its exit
status and a part of its JSON.
"""

import dataclasses
from dataclasses import dataclass, field, replace

from . import exit_status
from .enums import Outcome
from .text import listing

_EXIT_STATUSES = {
    Outcome.PASSED: exit_status.SUCCESS,
    Outcome.FAILED: exit_status.NEGATIVE_VERDICT,
    Outcome.NO_VERDICT: exit_status.INCOMPLETE,
}
_MOST_REASONS = 4  # A sentence gives at most this many, and counts the rest.


@dataclass(frozen=True)
class Conclusion:
    """What a command was asked, what it decided, and what it did not.

    It passes only if something was confirmed, nothing failed, and nothing is undecided. Each reason is a
    clause with no full stop, such as "mine is slower in 2 cases", and is fit to be shared.
    """

    question: str
    confirmed: list[str] = field(default_factory=list)  # the evidence for a pass
    failures: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # work that was asked for, and never compared
    doubts: list[str] = field(default_factory=list)  # these pass, but not under --strict

    @property
    def outcome(self) -> Outcome:
        if self.failures:
            return Outcome.FAILED
        return Outcome.PASSED if self.confirmed and not self.undecided else Outcome.NO_VERDICT

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUSES[self.outcome]

    def judged(self, strict: bool) -> "Conclusion":
        """Return the conclusion with every doubt counted as undecided, if `strict` is set."""
        return replace(self, undecided=self.undecided + self.doubts, doubts=[]) if strict else self

    def including(self, other: "Conclusion") -> "Conclusion":
        """Add what speaks against a pass in `other`. Its evidence is for another question, so is left out."""
        return replace(
            self,
            failures=list(dict.fromkeys(self.failures + other.failures)),
            undecided=list(dict.fromkeys(self.undecided + other.undecided)),
            doubts=list(dict.fromkeys(self.doubts + other.doubts)),
        )

    def why_no_verdict(self) -> list[str]:
        """Return the sentence that a command ends with when it has no verdict, or else an empty list."""
        if self.outcome != Outcome.NO_VERDICT:
            return []
        return [f"No verdict: {listing(self.undecided, _MOST_REASONS) or 'nothing was compared'}."]

    def to_dict(self) -> dict[str, object]:
        return {"outcome": str(self.outcome), **dataclasses.asdict(self)}
