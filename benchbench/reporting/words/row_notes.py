"""Writes the notes that a reader needs before trusting a row's figures."""

from typing import NamedTuple

from ...analysis import noise
from ...analysis.caveats import FLAG_MEANINGS
from ...analysis.estimates import Estimate
from ...analysis.verdicts import Change
from ...common.enums import Status
from ...stats.intervals import is_noisy
from . import phrases

UNSTEADY, WRONG, FLAGGED = "*", "†", "‡"
_MOSTLY_PYTHON = 0.4  # of a call's CPU time, once that of all the running callers is added
_ONE_CPU_WITHIN = 0.25
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Note(NamedTuple):
    words: str  # on the row
    meaning: str = ""  # said once, under the table
    sign: str = ""  # that stands for it in a plot


NOISY = Note(
    "noisy",
    "its interval is wider than ±25%, or its CPUs were seldom free. Run again when they are.",
    UNSTEADY,
)


def _is_held_by_a_lock(row: Estimate) -> bool:
    """Tell whether a row's callers had several CPUs but could use only one, as under Python's lock."""
    running = min(row.conditions.callers or 1, row.measurement.head.setup.cpus or 1)
    if running < 2 or not row.throughput.cpu_s or not row.throughput.calls_per_s:
        return False
    if row.conditions.empty_call_s is not None:
        return row.conditions.empty_call_s * running > _MOSTLY_PYTHON * row.throughput.cpu_s
    return abs(row.throughput.cpu_s * row.throughput.calls_per_s - 1) < _ONE_CPU_WITHIN


def on_estimate(row: Estimate, of_its_time: bool = False) -> list[Note]:
    """Return the notes on one row. With `of_its_time`, those that bear only on its speedup are left out."""
    if row.median_s is None:
        return []
    found = [Note(str(flag), sign=FLAGGED) for flag in row.flags]  # a caveat says what each means
    if row.measurement.head.timing.includes_collect:
        found.append(Note("lazy", "it works only when its outputs are read, so that was timed too."))
    if row.status == Status.MISMATCH:
        found.append(Note(phrases.wrongness(row), sign=WRONG))
    if row.accuracy.disputed_by:
        found.append(Note("disputed"))
    shows_error = (
        row.status == Status.MISMATCH
        or row.accuracy.disputed_by
        or (row.measurement.head.work.variant and row.accuracy.checked_against != row.runtime)
    )
    if shows_error and (scale := phrases.scale_of_error(row)):
        found.append(Note(scale))
    if row.is_unchecked:
        found.append(Note("UNCHECKED"))
    if row.overhead.mostly_call_overhead and not of_its_time:
        found.append(Note("mostly call overhead", sign=FLAGGED))
    if row.overhead.speedup_without_call and phrases.is_moved_by_call(row) and not of_its_time:
        found.append(Note(f"{phrases.without_call([row])} without the call from Python"))
    if row.sampling.disturbed if of_its_time else row.is_noisy:
        found.append(NOISY)
    if row.sampling.settled is False:
        found.append(Note("keeps changing", "its time depends on how many calls came before.", UNSTEADY))
    if _is_held_by_a_lock(row):
        found.append(Note("Python's lock", "that lock, and not the runtime, limits what its callers finish."))
    if noise.is_uneven(row.measurement) and not row.conditions.callers:
        found.append(
            Note("uneven", "some calls are much slower than the rest. --latency shows them.", UNSTEADY)
        )
    return found


def on_change(change: Change) -> list[Note]:
    flags = dict.fromkeys(change.flags + change.old_flags)
    found = [Note(str(flag), FLAG_MEANINGS[flag], FLAGGED) for flag in flags]
    if change.mostly_call_overhead:
        meaning = "one side pays for a call from Python, so the ratio is no kernel's gain."
        found.append(Note("mostly call overhead", meaning, FLAGGED))
    if is_noisy(change.ratio, change.low, change.high):
        found.append(NOISY)
    return [Note("wrong output", sign=WRONG), *found] if change.has_wrong_output else found


def signs(notes: list[Note]) -> str:
    return "".join(sign for sign in (WRONG, UNSTEADY, FLAGGED) if any(note.sign == sign for note in notes))


def in_words(notes: list[Note]) -> str:
    return ", ".join(note.words for note in notes)


def legend(notes: list[Note]) -> list[str]:
    """Return a line that explains each note which is printed on a row."""
    return [f"{note.words}: {note.meaning}" for note in dict.fromkeys(notes) if note.meaning]


class Footnotes:
    """Numbers the notes that have no room on their rows, and lists them under the table."""

    def __init__(self) -> None:
        self._signs: dict[Note, str] = {}

    def signs(self, notes: list[Note]) -> str:
        for note in notes:
            self._signs.setdefault(note, str(len(self._signs) + 1).translate(_SUPERSCRIPTS))
        return ",".join(self._signs[note] for note in notes)

    def legend(self) -> list[str]:
        return [
            f"{sign} {note.words}: {note.meaning}" if note.meaning else f"{sign} {note.words}"
            for note, sign in self._signs.items()
        ]
