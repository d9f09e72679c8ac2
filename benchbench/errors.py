"""The errors that a user is meant to read."""

import difflib
from collections.abc import Iterable


class BenchbenchError(Exception):
    """Bad usage or bad input. The message names what is wrong and how to put it right."""

    exit_status = 2


class Incomplete(BenchbenchError):
    """The work began and could not go on: a full disk, a lost cluster."""

    exit_status = 3


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest of `known`, or the choices when none is near."""
    choices = {name.lower(): name for name in known}
    if near := difflib.get_close_matches(word.lower()[:200], choices, n=1):
        return f"Did you mean '{choices[near[0]]}'?"
    if not choices:
        return "There are none to choose from."
    names = list(choices.values())
    return f"Choose from: {', '.join(names[:24])}{', ...' if len(names) > 24 else ''}."


def choose(option: str, word: str, known: Iterable[str]) -> str:
    """`word`, if it is one of `known`."""
    names = list(known)
    if word not in names:
        raise BenchbenchError(f"{option}: unknown value '{word}'. {suggest(word, names)}")
    return word
