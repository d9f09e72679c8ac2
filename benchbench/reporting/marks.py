"""What a reader must know about a row before trusting its figures."""

from typing import NamedTuple

from ..analysis import noise
from ..analysis.estimates import Estimate
from ..enums import RowFlag, Status
from . import phrases

_MEANINGS = {
    RowFlag.STORED_ANSWER: "it returns an earlier call's outputs, so its time leaves out the work.",
    RowFlag.UNTIMED_WORK: "reading its outputs takes far longer than the call, and that is not timed.",
    RowFlag.NARROWER_TYPE: "it computes in a narrower type than the model's, so its work is not the same.",
    RowFlag.FLUSHES_DENORMALS: "it takes denormal numbers for zero, which can be far faster.",
    RowFlag.OTHER_CPUS: "it left the CPUs that it was given, so the race was not fair.",
    RowFlag.MORE_THREADS: "it used more than it was given, so the race was not fair.",
    RowFlag.FEWER_THREADS: "it did not use all the threads that it was given.",
    RowFlag.PLAIN_KERNELS: "a node fell back from the kernels or the provider that its name stands for.",
}
_MOSTLY_PYTHON = 0.4  # of a call's CPU time, once that of all the running callers is added
_ONE_CPU_WITHIN = 0.25
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Mark(NamedTuple):
    words: str  # on the row
    meaning: str = ""  # said once, under the table


NOISY = Mark(
    "noisy", "its interval is wider than ±25%, or its CPUs were seldom free. Run again when they are."
)


def _is_held_by_a_lock(e: Estimate) -> bool:
    """Its callers have several CPUs, but their calls are largely Python, or run one at a time."""
    running = min(e.callers or 1, e.measurement.head.cpu_count or 1)
    if running < 2 or not e.cpu_s or not e.calls_per_s:
        return False
    if e.empty_call_s is not None:
        return e.empty_call_s * running > _MOSTLY_PYTHON * e.cpu_s
    return abs(e.cpu_s * e.calls_per_s - 1) < _ONE_CPU_WITHIN


def of_flag(flag: RowFlag) -> Mark:
    return Mark(str(flag), _MEANINGS[flag])


def of_estimate(e: Estimate) -> list[Mark]:
    if e.median_s is None:
        return []
    found = [of_flag(flag) for flag in e.flags]
    if e.measurement.head.times_collect:
        found.append(Mark("lazy", "it works only when its outputs are read, so that was timed too."))
    if e.status == Status.MISMATCH:
        found.append(Mark(phrases.wrongness(e)))
    if e.disputed_by:
        found.append(Mark("disputed"))
    shows_error = e.status == Status.MISMATCH or e.disputed_by or e.measurement.head.variant
    if shows_error and (scale := phrases.scale_of_error(e)):
        found.append(Mark(scale))
    if e.is_unchecked:
        found.append(Mark("UNCHECKED"))
    if e.is_noisy:
        found.append(NOISY)
    if e.settled is False:
        found.append(Mark("never settles", "its time depends on how many calls came before."))
    if _is_held_by_a_lock(e):
        found.append(Mark("Python's lock", "that lock, and not the runtime, limits what its callers finish."))
    if noise.is_uneven(e.measurement) and not e.callers:
        found.append(Mark("uneven", "some calls are much slower than the median. --latency shows them."))
    return found


def in_words(marks: list[Mark]) -> str:
    return ", ".join(mark.words for mark in marks)


def legend(marks: list[Mark]) -> list[str]:
    """For marks that stand on their rows in words."""
    return [f"{mark.words}: {mark.meaning}" for mark in dict.fromkeys(marks) if mark.meaning]


class Footnotes:
    """For marks that have no room on their rows."""

    def __init__(self) -> None:
        self._signs: dict[Mark, str] = {}

    def signs(self, marks: list[Mark]) -> str:
        for mark in marks:
            self._signs.setdefault(mark, str(len(self._signs) + 1).translate(_SUPERSCRIPTS))
        return ",".join(self._signs[mark] for mark in marks)

    def legend(self) -> list[str]:
        return [
            f"{sign} {mark.words}: {mark.meaning}" if mark.meaning else f"{sign} {mark.words}"
            for mark, sign in self._signs.items()
        ]
