"""Runs the search for the pieces of a model that make the difference between two runtimes."""

import functools
import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...analysis.verdicts import Change
from ...common.enums import Metric, Verdict
from ...common.text import count
from ...models import stand_ins
from ...models.subgraphs import Piece, Subgraph, Subgraphs
from ...results.process_run import ProfiledNode
from . import candidates
from .candidates import Group
from .racer import SubgraphRace, SubgraphRacer

log = logging.getLogger("benchbench")

_MOST_HINTED = 14
_MOST_SINGLE = 48
_MOST_CULPRITS = 8
_LEAST_SHARE = 0.03
_ENOUGH = 0.7  # of the change. Once so much is explained, the search ends
_NARROWINGS = 2
_PROFILE_MARGIN = 3
_DENSITY_KEPT = 0.7  # a part must have this much of its whole's change for each node


class Candidate(NamedTuple):
    group: Group
    race: SubgraphRace
    share: float


class PieceFinding(NamedTuple):
    candidate: Candidate
    real: Subgraph
    randomized: Subgraph  # with random weights and inputs
    needs_its_values: bool


class Searched(NamedTuple):
    findings: list[PieceFinding]
    unconfirmed: list[Piece]  # candidates that the race could neither confirm nor rule out


def _randomized(cut: Subgraph) -> Subgraph:
    random = np.random.default_rng(1)
    inputs = {name: draw.array(random) for name, draw in stand_ins.draws(cut.model, cut.inputs).items()}
    return Subgraph(stand_ins.randomized(cut.model), inputs, {})


@dataclass(frozen=True)
class SubgraphSearch:
    subgraphs: Subgraphs
    racer: SubgraphRacer
    whole: Change  # slower or faster
    call_gap_s: float  # what an empty call takes more on the new side. Every piece has that too
    ideal: float = (
        1.0  # new over old. With more threads on the new side, the change is what it takes beyond that
    )

    @property
    def change_s(self) -> float:
        assert self.whole.old_s and self.whole.ratio
        return self.whole.old_s * (self.whole.ratio - self.ideal) or 1e-12

    def _share(self, race: SubgraphRace | None) -> float:
        """Return the share of the whole change that one piece makes.

        It is 0 if the piece changes in the other direction.
        """
        if race is None or not race.change.old_s or not race.change.ratio:
            return 0.0
        old_s, new_s = race.change.old_s * self.ideal, race.change.old_s * race.change.ratio
        own_s = new_s - old_s - self.call_gap_s
        least_s = max(self.racer.criteria.threshold * min(old_s, new_s), abs(self.call_gap_s) / 2)
        return max(0.0, own_s / self.change_s) if abs(own_s) > least_s else 0.0

    def _screen(self, groups: list[Group]) -> list[Candidate]:
        if groups:
            log.info("Racing %s.", count(len(groups), "piece"))
        races = self.racer.quick_race([self.subgraphs.cut(group[0]) for group in groups])
        return [
            Candidate(group, race, share)
            for group, race in zip(groups, races, strict=True)
            if race and (share := len(group) * self._share(race))
        ]

    @functools.cached_property
    def _profiles(self) -> tuple[list[ProfiledNode], list[ProfiledNode]]:
        """Return the whole model's node profiles on the old side and the new.

        One is empty if its runtime has none.
        """
        if self.ideal != 1 or self.racer.criteria.metric != Metric.TIME:  # they would hint at something else
            return [], []
        model, tensors = self.subgraphs.model, self.subgraphs.tensors
        fed = {value.name: tensors[value.name] for value in model.graph.input if value.name in tensors}
        results = {value.name: tensors[value.name] for value in model.graph.output if value.name in tensors}
        (race,) = self.racer.race([Subgraph(model, fed, results)], repeat=1, profile=True)
        return (race.old.profile, race.new.profile) if race else ([], [])

    @functools.cached_property
    def _slow_times(self) -> dict[int, float]:
        """Return the time of each node within the whole model, on the slower side."""
        old, new = self._profiles
        return candidates.times(self.subgraphs, new if self.change_s > 0 else old)

    def _where_it_can_be(self, candidate: Candidate) -> Candidate:
        """Keep those places of a piece in which it can be the cause.

        A runtime may choose another kernel for a piece alone, so a place that took far less under the
        profiler than the piece changed by is left out.
        """
        each, times = candidate.share / len(candidate.group), self._slow_times
        places = [
            piece
            for piece in candidate.group
            if not times.keys() >= set(piece)
            or _PROFILE_MARGIN * sum(times[at] for at in piece) > each * abs(self.change_s)
        ]
        return Candidate(places, candidate.race, each * len(places))

    def _reduced(self, found: list[Candidate]) -> list[Candidate]:
        """Replace each piece by its slowest node, where that node alone makes its change."""

        def core(group: Group) -> Group:
            slowest = max(range(len(group[0])), key=lambda at: self._slow_times.get(group[0][at], 0))
            return [(piece[slowest],) for piece in group]

        cores = self._screen([core(candidate.group) for candidate in found if len(candidate.group[0]) > 1])
        enough = {candidate.group[0]: candidate for candidate in cores}
        return [
            alone
            if (alone := enough.get(core(candidate.group)[0])) and alone.share > _ENOUGH * candidate.share
            else candidate
            for candidate in found
        ]

    def _narrow(self, nodes: list[int], share: float) -> Candidate | None:
        """Return the shortest run of `nodes` that shows the change, which may need several nodes together."""
        piece: Piece = tuple(nodes)
        race = None
        while len(piece) > 1:
            parts = self._screen([group[:1] for group in self.subgraphs.grouped(candidates.parts(piece))])
            best = max(parts, key=lambda part: part.share / len(part.group[0]), default=None)
            if best is None or best.share / len(best.group[0]) < _DENSITY_KEPT * share / len(piece):
                break
            (piece,), race, share = best
        if race is None:
            return next(iter(self._screen(self.subgraphs.grouped([piece]))), None)
        group = candidates.repeats(self.subgraphs, piece, nodes)
        return Candidate(group, race, len(group) * share)

    def _candidates(self) -> list[Candidate]:
        found: list[Candidate] = []

        def add(more: list[Candidate]) -> None:
            found.extend(
                candidate for candidate in map(self._where_it_can_be, more) if candidate.share >= _LEAST_SHARE
            )

        def remaining() -> list[int]:
            taken = {at for candidate in found for piece in candidate.group for at in piece}
            return [at for at in self.subgraphs.live if at not in taken]

        def explained() -> float:
            return sum(candidate.share for candidate in found) + max(0.0, self.call_gap_s / self.change_s)

        hinted = candidates.hinted(self.subgraphs, *self._profiles)[:_MOST_HINTED]
        add(self._screen(hinted))
        found[:] = self._reduced(found)
        if explained() < _ENOUGH:
            raced = {piece for group in hinted for piece in group}
            alone = candidates.single(self.subgraphs, [at for at in remaining() if (at,) not in raced])
            add(self._screen(alone[:_MOST_SINGLE]))
        for _ in range(_NARROWINGS if self.ideal == 1 else 0):
            if explained() >= _ENOUGH or len(remaining()) < 2:
                break
            narrowed = self._narrow(remaining(), 1 - explained())
            if narrowed is None or narrowed.share < _LEAST_SHARE:
                break
            add([narrowed])
        return sorted(found, key=lambda candidate: -candidate.share)[:_MOST_CULPRITS]

    def _survives(self, real: SubgraphRace, randomized: SubgraphRace | None) -> bool:
        """Tell whether at least half of a change, on a log scale, is still there with random values."""
        if randomized is None or randomized.change.verdict in (Verdict.SAME, Verdict.BROKEN):
            return False
        assert real.change.ratio and randomized.change.ratio
        return math.log(randomized.change.ratio) / math.log(real.change.ratio) >= 0.5

    def _shows_it(self, change: Change) -> bool:
        """Tell whether a piece shows the change that is being explained.

        With more threads, it must gain under half of the ideal.
        """
        if self.ideal != 1:
            return (change.low or 0) > self.ideal and (change.ratio or 0) > math.sqrt(self.ideal)
        return change.verdict == (Verdict.SLOWER if self.change_s > 0 else Verdict.FASTER)

    def _is_open(self, group: Group, race: SubgraphRace | None) -> bool:
        """Tell whether a piece still seems to matter, while the noise hides whether it does."""
        if race is None or race.change.verdict != Verdict.INCONCLUSIVE or self._shows_it(race.change):
            return False
        return len(group) * self._share(race) >= _LEAST_SHARE

    def run(self) -> Searched:
        """Find the candidates, and race them afresh, so that no figure is the luck by which its piece was
        chosen.
        """
        live = self.subgraphs.live
        found: list[Group] = (
            [[tuple(live)]] if len(live) == 1 else [candidate.group for candidate in self._candidates()]
        )
        real = [self.subgraphs.cut(group[0]) for group in found]
        randomized = [_randomized(cut) for cut in real]
        if found:
            log.info("Confirming %s, with real and with random values.", count(len(found), "candidate"))
        is_of_time = self.racer.criteria.metric == Metric.TIME
        races = self.racer.race([*real, *randomized], code_profiles=len(real), profile=is_of_time)
        findings = []
        for at, (group, race) in enumerate(zip(found, races, strict=False)):
            share = len(group) * self._share(race)
            if race and self._shows_it(race.change) and share >= _LEAST_SHARE:
                needs_its_values = self.ideal == 1 and not self._survives(race, races[len(found) + at])
                findings.append(
                    PieceFinding(Candidate(group, race, share), real[at], randomized[at], needs_its_values)
                )
        unconfirmed = [
            group[0] for group, race in zip(found, races, strict=False) if self._is_open(group, race)
        ]
        return Searched(sorted(findings, key=lambda finding: -finding.candidate.share), unconfirmed)
