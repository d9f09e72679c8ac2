"""Defines the errors that a user is meant to read."""

import difflib
from collections.abc import Iterable

from .exit_status import BAD_INPUT, INCOMPLETE

_MOST_CHOICES = 24  # in a message


class BenchbenchError(Exception):
    """Bad usage or bad input. The message names what is wrong and how to put it right."""

    exit_status = BAD_INPUT


class Incomplete(BenchbenchError):
    """The work began and could not go on, as on a full disk or with a lost cluster."""

    exit_status = INCOMPLETE


class Changed(Incomplete):
    """Something is not what the earlier samples of a run were taken with."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what

    def __str__(self) -> str:
        return f"{self.what} during the run, which has stopped so as not to mix the two. Run it again."


class BuildChanged(Changed):
    """A runtime's code changed during a run. `names` are those of its files that differ."""

    def __init__(self, label: str, names: list[str]) -> None:
        files = f" ({', '.join(names[:4])})" if names else ""
        super().__init__(f"the build of '{label}' changed{files}")
        self.args = label, names  # by which it is pickled


class ToolFailed(BenchbenchError):
    """A compiler or a build command failed. Its own output follows the message."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message, output)
        self.message, self.output = message, output.rstrip()

    def __str__(self) -> str:
        return f"{self.message}\n{self.output}"


class CannotStart(BenchbenchError):
    """A runtime that the user named cannot be installed or imported, or refuses its options."""

    def __init__(self, label: str, reason: str, full_reason: str) -> None:
        super().__init__(label, reason, full_reason)
        self.label, self.reason, self.full_reason = label, reason, full_reason

    def __str__(self) -> str:
        return f"runtime '{self.label}' cannot start: {self.full_reason}"


def reason_of(error: OSError) -> str:
    """Return the system's words, without the number and the path."""
    return error.strerror or str(error)


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of `known`, or all the choices when none is near."""
    choices = {name.lower(): str(name) for name in known}
    if near := difflib.get_close_matches(word.lower()[:200], choices, n=1):
        return f"Did you mean '{choices[near[0]]}'?"
    if not choices:
        return "There are none to choose from."
    names = list(choices.values())
    if len(names) > _MOST_CHOICES:
        names = [*names[:_MOST_CHOICES], "..."]
    return f"Choose from: {', '.join(names)}."


def choose(option: str, word: str, known: Iterable[str]) -> str:
    """Return `word` if it is one of `known`, and otherwise refuse it as a value of `option`."""
    names = list(known)
    if word not in names:
        raise BenchbenchError(f"{option}: unknown value '{word}'. {suggest(word, names)}")
    return word
