"""A binary search over releases, some of which cannot be judged."""

from collections.abc import Callable

from ..analysis.verdicts import Change
from ..common.enums import ReleaseVerdict
from ..results.findings import Step

_NEWEST_TRIED = 3


def search(versions: list[str], try_release: Callable[[str], ReleaseVerdict]) -> tuple[int, int]:
    """The places of the last good and the first bad of `versions`, whose ends are known to be those."""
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


def first_good(later: list[str], try_release: Callable[[str], ReleaseVerdict]) -> str | None:
    """Of the releases after a bad one. None if the newest that can be judged is still bad."""
    for newest in list(reversed(range(len(later))))[:_NEWEST_TRIED]:
        verdict = try_release(later[newest])
        if verdict == ReleaseVerdict.BAD:
            break
        if verdict == ReleaseVerdict.GOOD:
            backwards = [*later[newest::-1], "the bad one"]
            return backwards[search(backwards, try_release)[0]]
    return None


def classify(version: str, change: Change, cutoff: float) -> Step:
    """A release is bad if its whole interval is above `cutoff`, and good if it is below."""
    if change.ratio is None:
        return Step(version, ReleaseVerdict.SKIPPED, reason=change.reason)
    if change.low is not None and change.low > cutoff:
        verdict = ReleaseVerdict.BAD
    elif change.high is not None and change.high < cutoff:
        verdict = ReleaseVerdict.GOOD
    else:
        verdict = ReleaseVerdict.INCONCLUSIVE
    reason = change.reason if change.reason.startswith("mismatch") else ""
    return Step(version, verdict, change.ratio, change.low, change.high, reason)
