"""Races with earlier builds: when one joins a case, and how far it is from an answer."""

import math
from collections.abc import Mapping
from enum import IntEnum

from ..planning.sweeps import EarlierBuild
from ..runtimes.contender import Contender
from ..stats.measurements import ByRuntime, Measurement


class RaceState(IntEnum):
    """From the one that needs least measuring to the one that needs most."""

    DECIDED = 1  # its interval is clear of the threshold
    OPEN = 2
    CLOSE = 3  # it is open, and its ratio is over half way to the threshold


def joining(builds: list[EarlierBuild], case: str, loaded: Mapping[str, str | None]) -> list[Contender]:
    """The earlier builds of those runtimes that have loaded another. `loaded` has their hashes, by label."""
    return [
        build.contender
        for build in builds
        if case in build.cases and build.of in loaded and loaded[build.of] != build.contender.build
    ]


def state(old: Measurement, new: Measurement, threshold: float) -> RaceState:
    """As for precision, the interval is taken at 99%."""
    ratio = new.time.minus(old.time)
    low, high = ratio.ends(0.99)
    if not any(low <= limit <= high for limit in (1 + threshold, 1 / (1 + threshold))):
        return RaceState.DECIDED
    return RaceState.CLOSE if abs(ratio.center) > math.log1p(threshold) / 2 else RaceState.OPEN


def state_of_case(builds: list[EarlierBuild], case: ByRuntime) -> RaceState:
    """That of the race that needs most. A runtime that is in none leaves the case open."""
    timed = {label: one for label, one in case.items() if one.is_timed}
    states = [
        state(timed[build.contender.label], timed[build.of], build.threshold)
        for build in builds
        if build.contender.label in timed and build.of in timed
    ]
    if not states or len(timed) > 2 * len(states):
        states.append(RaceState.OPEN)
    return max(states)
