"""What a reader must know about a row before trusting its figures."""

from typing import NamedTuple

from ..analysis import noise
from ..analysis.estimates import Estimate
from ..analysis.verdicts import Change
from ..common.enums import RowFlag, Status
from ..stats.intervals import is_noisy
from . import phrases

_MEANINGS = {
    RowFlag.STORED_ANSWER: "it returns an earlier call's outputs, so its time leaves out the work.",
    RowFlag.UNTIMED_WORK: "much of the model's work is done when its outputs are read, which is not timed.",
    RowFlag.NARROWER_TYPE: "it computes in a narrower type than the model's, so its work is not the same.",
    RowFlag.FLUSHES_DENORMALS: "it takes denormal numbers for zero, which can be far faster.",
    RowFlag.OTHER_CPUS: "it left the CPUs that it was given, so the race was not fair.",
    RowFlag.MORE_THREADS: "it used more than it was given, so the race was not fair.",
    RowFlag.FEWER_THREADS: "it did not use all the threads that it was given.",
    RowFlag.PLAIN_KERNELS: "a node fell back from the kernels or the provider that its name stands for.",
}
UNSTEADY, WRONG, FLAGGED = "*", "†", "‡"
_MOSTLY_PYTHON = 0.4  # of a call's CPU time, once that of all the running callers is added
_ONE_CPU_WITHIN = 0.25
_NOTABLE_CALL = 1.1  # A speedup that the call from Python moves by this factor is given without it too.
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
OVERHEAD = Note(
    "mostly call overhead", "one side pays for a call from Python, so the ratio is no kernel's gain.", FLAGGED
)


def _is_held_by_a_lock(e: Estimate) -> bool:
    """Its callers have several CPUs, but their calls are largely Python, or run one at a time."""
    running = min(e.callers or 1, e.measurement.head.setup.cpus or 1)
    if running < 2 or not e.cpu_s or not e.calls_per_s:
        return False
    if e.empty_call_s is not None:
        return e.empty_call_s * running > _MOSTLY_PYTHON * e.cpu_s
    return abs(e.cpu_s * e.calls_per_s - 1) < _ONE_CPU_WITHIN


def flag_note(flag: RowFlag) -> Note:
    return Note(str(flag), _MEANINGS[flag], FLAGGED)


def on_estimate(e: Estimate, of_its_time: bool = False) -> list[Note]:
    """With `of_its_time`, what bears on its speedup alone is left out."""
    if e.median_s is None:
        return []
    found = [flag_note(flag) for flag in e.flags]
    if e.measurement.head.timing.includes_collect:
        found.append(Note("lazy", "it works only when its outputs are read, so that was timed too."))
    if e.status == Status.MISMATCH:
        found.append(Note(phrases.wrongness(e), sign=WRONG))
    if e.disputed_by:
        found.append(Note("disputed"))
    shows_error = (
        e.status == Status.MISMATCH
        or e.disputed_by
        or (e.measurement.head.work.variant and e.checked_against != e.runtime)
    )
    if shows_error and (scale := phrases.scale_of_error(e)):
        found.append(Note(scale))
    if e.is_unchecked:
        found.append(Note("UNCHECKED"))
    if e.mostly_call_overhead and not of_its_time:
        found.append(OVERHEAD)
    if e.speedup and e.speedup_without_call and not of_its_time:
        is_notable = not 1 / _NOTABLE_CALL < e.speedup_without_call / e.speedup < _NOTABLE_CALL
        if is_notable or e.call_could_undo:
            found.append(Note(f"{phrases.without_call([e])} without the call from Python"))
    if e.disturbed if of_its_time else e.is_noisy:
        found.append(NOISY)
    if e.settled is False:
        found.append(Note("keeps changing", "its time depends on how many calls came before.", UNSTEADY))
    if _is_held_by_a_lock(e):
        found.append(Note("Python's lock", "that lock, and not the runtime, limits what its callers finish."))
    if noise.is_uneven(e.measurement) and not e.callers:
        found.append(
            Note("uneven", "some calls are much slower than the rest. --latency shows them.", UNSTEADY)
        )
    return found


def on_change(change: Change) -> list[Note]:
    found = [flag_note(flag) for flag in dict.fromkeys(change.flags + change.old_flags)]
    if change.mostly_call_overhead:
        found.append(OVERHEAD)
    if is_noisy(change.ratio, change.low, change.high):
        found.append(NOISY)
    return [Note("wrong output", sign=WRONG), *found] if change.has_wrong_output else found


def signs(notes: list[Note]) -> str:
    return "".join(sign for sign in (WRONG, UNSTEADY, FLAGGED) if any(note.sign == sign for note in notes))


def in_words(notes: list[Note]) -> str:
    return ", ".join(note.words for note in notes)


def legend(notes: list[Note]) -> list[str]:
    """For notes that stand on their rows in words."""
    return [f"{note.words}: {note.meaning}" for note in dict.fromkeys(notes) if note.meaning]


class Footnotes:
    """For notes that have no room on their rows."""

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
