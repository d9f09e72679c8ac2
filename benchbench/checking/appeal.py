"""A runtime that differs from one judge is not yet wrong: the judge may be."""

import dataclasses
import itertools

from ..runtimes.contender import Contender
from ..worker import accuracy, tensors
from ..worker.protocol import Difference, Tolerances
from .judges import Opinion
from .panel import Dispute, Panel, Ruling


def difference(given: Opinion, judge: Opinion, output: str, tolerances: Tolerances) -> Difference | None:
    """None if the two agree on that output."""
    for got, want in zip(given.of(output), judge.of(output), strict=True):
        if got.keys() != want.keys():
            return Difference(problem=f"{len(got)} tensors, expected {len(want)}")
        for name in want:
            found = accuracy.compare(tensors.view(got[name]), tensors.view(want[name]), tolerances)
            if found["problem"]:
                return found
    return None


def _rule(panel: Panel, contender: Contender, own: Opinion, output: str) -> Ruling | None:
    """None if it agrees with the first judge."""
    tolerances, first = panel.tolerances(output, contender), panel.first_opinion(contender)
    gap = difference(own, first, output, tolerances)
    if gap is None:
        return None
    allies: list[Opinion] = []
    rivals: list[Opinion] = []
    for vote in panel.votes():
        if vote is first or difference(own, vote, output, tolerances):
            rivals.append(vote)
        elif vote.family != contender.family:  # its own family may testify against it, but not for it
            allies.append(vote)
    agreeing = (
        (one, other)
        for one, other in itertools.combinations(rivals, 2)
        if not difference(other, one, output, panel.tolerances(output))
    )
    pair = next(agreeing, None)
    # A runtime file may well be calling the judge that agrees with it, so those two are one voice.
    if pair and not (allies and contender.family):
        return Ruling(dataclasses.replace(pair[0], source=f"{pair[0].source} and {pair[1].source}"), True)
    if allies and not pair:
        return Ruling(allies[0])
    is_malformed = not contender.model and not panel.conforms(own, output) and panel.conforms(first, output)
    return Ruling(first, True) if is_malformed else Ruling(own, dispute=Dispute(first.source, gap))


def hear(panel: Panel, contender: Contender, own: Opinion) -> dict[str, Ruling]:
    """A ruling on each output in which it differs from its first judge. Golden files are beyond appeal."""
    if not panel.first_opinion(contender).outputs:
        return {}
    outputs = [output for output in panel.workload.plan.outputs if not all(panel.golden.of(output))]
    return {output: ruling for output in outputs if (ruling := _rule(panel, contender, own, output))}
