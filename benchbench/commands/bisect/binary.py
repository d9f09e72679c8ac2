"""Runs a binary search over releases or commits, some of which cannot be judged."""

import math
from collections.abc import Callable

from ...analysis.verdicts import Change
from ...common.enums import ReleaseVerdict, Status
from ...results.findings import TriedVersion

_MOST_LATER = 8  # that are tried for a fix, spread evenly


def search(versions: list[str], try_release: Callable[[str], ReleaseVerdict]) -> tuple[int, int]:
    """Return the places of the last good and the first bad of `versions`, whose
    ends are known to be those.
    """
    good, bad, tried = 0, len(versions) - 1, set()
    while between := [at for at in range(good + 1, bad) if at not in tried]:
        middle = between[(len(between) - 1) // 2]
        verdict = try_release(versions[middle])
        if verdict == ReleaseVerdict.GOOD:
            good = middle
        elif verdict == ReleaseVerdict.BAD:
            bad = middle
        tried.add(middle)
    return good, bad


def narrowed(versions: list[str], try_release: Callable[[str], ReleaseVerdict]) -> list[str]:
    """Return the versions from the last good one to the first bad one.

    Any between those two could not be judged.
    """
    good, bad = search(versions, try_release)
    return versions[good : bad + 1]


def first_good(later: list[str], try_release: Callable[[str], ReleaseVerdict]) -> str | None:
    """Find the first good version after a bad one.

    Trying the newest is not enough, since a fault may have come back.
    """
    stride, last_bad = math.ceil(len(later) / _MOST_LATER), -1
    for at in range(len(later) - 1, -1, -max(1, stride))[::-1]:
        verdict = try_release(later[at])
        if verdict == ReleaseVerdict.GOOD:
            try_release(later[-1])
            return later[
                at - search([*reversed(later[last_bad + 1 : at + 1]), "the bad one"], try_release)[0]
            ]
        if verdict == ReleaseVerdict.BAD:
            last_bad = at
    return None


def classify(version: str, change: Change, cutoff: float) -> TriedVersion:
    """Judge a version by its time.

    It is bad if its whole interval is above `cutoff`, and good if that is below.
    """
    if change.ratio is None:
        return TriedVersion(version, ReleaseVerdict.SKIPPED, reason=change.reason)
    if change.low is not None and change.low > cutoff:
        verdict = ReleaseVerdict.BAD
    elif change.high is not None and change.high < cutoff:
        verdict = ReleaseVerdict.GOOD
    else:
        verdict = ReleaseVerdict.INCONCLUSIVE
    reason = change.reason if change.status == Status.MISMATCH else ""
    return TriedVersion(version, verdict, change.ratio, change.low, change.high, reason)
