"""Whether a step between two neighbours in a plot shows in a second run too."""

import itertools
import math
from collections import defaultdict

import benchbench

STEP = math.log(1.25)


def changes(results: benchbench.Results, axis: str) -> dict[str, float]:
    """The logarithm of each time over that of the case before it along the axis."""
    lines = defaultdict(list)
    for row in results.estimates:
        if row.median_s:
            others = [str(value) for name, value in row.axes.items() if name != axis]
            lines[row.runtime, *others].append((row.case, row.median_s))
    return {
        f"{runtime}, from {first} to {second}": math.log(after / before)
        for (runtime, *_), line in lines.items()
        for (first, before), (second, after) in itertools.pairwise(line)
    }


def repeated(steps: dict[str, float], other: dict[str, float]) -> dict[str, bool]:
    """For each step among a run's changes, whether the other run has at least half of it."""
    return {
        name: other.get(name, 0.0) / change >= 0.5 for name, change in steps.items() if abs(change) > STEP
    }
