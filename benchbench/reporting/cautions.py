"""Cautions about a comparison, in words."""

from typing import assert_never

from ..analysis.cautions import (
    Caution,
    CpusDiffer,
    NotRaced,
    NoWarmUp,
    Partial,
    SameBuild,
    SettingChanged,
    Unsteady,
)
from ..text import count, sentence, shorten


def _sentence(caution: Caution) -> str:
    match caution:
        case SameBuild(runtime):
            return f"{runtime}: the build is the same on both sides."
        case NotRaced(runtime, None):
            advice = "'compare --rerun' races the two, which is more exact."
            return f"{runtime}: the build or its options changed. {advice}"
        case NotRaced(runtime, reason):
            why = sentence(shorten(str(reason), 300))
            return f"{runtime}: the builds could not be raced, so the two runs are compared: {why}"
        case Partial(file):
            return f"{file} is partial: its sweep is not complete."
        case CpusDiffer(old, new):
            return f"The CPUs differ: {old}, then {new}. Ratios are of raw times; use --relative-to."
        case SettingChanged(runtime, name):
            was, now = ("unset" if value is None else value for value in (caution.old, caution.new))
            subject = name if runtime is None else f"{runtime}: {name}"
            return f"{subject} was {was}, and is {now}."
        case NoWarmUp(in_old):
            return (
                f"The {'old' if in_old else 'new'} file (format 1) was timed without warm-up, so its times "
                f"may be too high. Nothing is called faster{'' if in_old else ' or slower'}."
            )
        case Unsteady(runtime, cases, is_uneven):
            what = "some calls are much slower than the median" if is_uneven else "its time never settles"
            return f"{runtime}: in {cases[0] if len(cases) == 1 else count(len(cases), 'case')}, {what}."
        case _:
            assert_never(caution)


def in_words(cautions: list[Caution]) -> list[str]:
    """The runtimes whose builds are the same share a sentence."""
    same = [caution.runtime for caution in cautions if isinstance(caution, SameBuild)]
    others = [caution for caution in cautions if not isinstance(caution, SameBuild)]
    return [_sentence(one) for one in ([SameBuild(", ".join(same)), *others] if same else others)]
