"""Ratios between two runtimes of one run, from the rounds in which both took a turn."""

import numpy as np

from .intervals import FEWEST, Interval, across, medians
from .series import Series

_MOSTLY = 0.6
_NEGLIGIBLE, _STRIKING = 0.03, 0.12


def _turns(series: Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each round: a key, the median time, and whether it was quiet."""
    keys, first, groups = np.unique(
        series.passes << 32 | series.rounds, return_index=True, return_inverse=True
    )
    return keys, medians(groups, series.times)[1], series.quiet[first]


def _figures(top: Series, bottom: Series) -> tuple[np.ndarray, np.ndarray, float | None]:
    """The passes, the log of top over bottom in each, and a center that the interval must allow for.

    Two runtimes need not suffer alike from a neighbour, so quiet rounds decide where they are the
    majority, or clearly say something else than the rest. Otherwise all rounds do, being many more.
    """
    (keys, times, quiet), (other_keys, other_times, other_quiet) = _turns(top), _turns(bottom)
    shared, ours, theirs = np.intersect1d(keys, other_keys, assume_unique=True, return_indices=True)
    passes, gaps, calm = shared >> 32, times[ours] - other_times[theirs], quiet[ours] & other_quiet[theirs]
    every = medians(passes, gaps)
    if top.unfiltered or bottom.unfiltered or len(every[0]) < FEWEST:
        return *every, None
    still = medians(passes[calm], gaps[calm], 2)
    if len(still[0]) < FEWEST:  # too little to decide, but a few quiet turns can still raise a doubt
        if min(quiet.sum(), other_quiet.sum()) < FEWEST:
            return *every, None
        hint = float(np.median(times[quiet]) - np.median(other_times[other_quiet]))
        return *every, hint if abs(hint - np.median(every[1])) > _STRIKING else None
    whole, quietly = across(every[1]), across(still[1])
    gap = abs(quietly.center - whole.center)
    if calm.mean() > _MOSTLY or gap > quietly.reach(0.99) + _NEGLIGIBLE:
        return *still, None
    return *every, quietly.center if gap > quietly.reach(0.8) + _NEGLIGIBLE else None


def by_pass(top: Series, bottom: Series) -> tuple[np.ndarray, np.ndarray, Interval | None]:
    """The passes, the log of top's time over bottom's in each, and what they come to."""
    passes, figures, rival = _figures(top, bottom)
    if not len(figures):
        return passes, figures, None
    return passes, figures, across(figures) if rival is None else across(figures).covering(rival)


def ratio(top: Series, bottom: Series) -> Interval | None:
    return by_pass(top, bottom)[2]
