"""Cautions about a comparison, in words."""

from typing import assert_never

from ..enums import Metric
from ..stats.cautions import (
    Caution,
    CpusDiffer,
    MethodsDiffer,
    NotRaced,
    Partial,
    PythonsDiffer,
    SameBuild,
    SettingChanged,
    Unsteady,
)
from ..text import count, sentence, shorten


def _methods_differ(caution: MethodsDiffer, metric: Metric) -> str:
    if metric == Metric.TIME:
        effect = "took its samples before a woken runtime had settled, so its times may be too high"
    else:
        effect = f"did not give each case a process of its own, which changes {metric}"
    earlier = "old" if caution.old_is_format_1 else "new"
    return (
        f"The files were measured by different methods. The {earlier} one (format 1) {effect}. "
        "The intervals allow for that."
    )


def _sentence(caution: Caution, metric: Metric) -> str:
    match caution:
        case SameBuild(runtime):
            return f"{runtime}: the build is the same on both sides."
        case NotRaced(runtime, None):
            return (
                f"{runtime}: the build changed. 'compare --rerun' races the two builds, which is more exact."
            )
        case NotRaced(runtime, reason):
            why = sentence(shorten(str(reason), 300))
            return f"{runtime}: the builds could not be raced, so the two runs are compared: {why}"
        case Partial(file):
            return f"{file} is partial: its sweep is not complete."
        case CpusDiffer(old, new):
            return f"The CPUs differ: {old}, then {new}. Ratios are of raw times; use --relative-to."
        case PythonsDiffer():
            return "The harness's Python differs, so ratios are not corrected for the machine's speed."
        case SettingChanged(runtime, name):
            was, now = ("unset" if value is None else value for value in (caution.old, caution.new))
            subject = name if runtime is None else f"{runtime}: {name}"
            return f"{subject} was {was}, and is {now}."
        case MethodsDiffer():
            return _methods_differ(caution, metric)
        case Unsteady(runtime, cases, is_uneven):
            what = "some calls are much slower than the median" if is_uneven else "its time never settles"
            return f"{runtime}: in {cases[0] if len(cases) == 1 else count(len(cases), 'case')}, {what}."
        case _:
            assert_never(caution)


def in_words(cautions: list[Caution], metric: Metric) -> list[str]:
    """The runtimes whose builds are the same share a sentence."""
    same = [caution.runtime for caution in cautions if isinstance(caution, SameBuild)]
    others = [caution for caution in cautions if not isinstance(caution, SameBuild)]
    return [_sentence(one, metric) for one in ([SameBuild(", ".join(same)), *others] if same else others)]
