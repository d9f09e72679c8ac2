"""The search for the pieces of a model that make the difference between two runtimes."""

import functools
import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...analysis.verdicts import Change
from ...enums import Verdict
from ...results.records import Node
from ...text import count
from ..pairs import SECOND_TRY
from . import suspects, values
from .dissection import Cut, Dissection, Piece
from .suspects import Group
from .track import Lap, Track

log = logging.getLogger("benchbench")

_MOST_HINTED = 14
_MOST_SINGLE = 48
_MOST_CULPRITS = 8
_LEAST_SHARE = 0.03
_ENOUGH = 0.7  # of the change. Once so much is explained, the search ends
_NARROWINGS = 2
_PROFILE_MARGIN = 3
_DENSITY_KEPT = 0.7  # a part must have this much of its whole's change for each node


class Suspect(NamedTuple):
    group: Group
    lap: Lap
    share: float


class Conviction(NamedTuple):
    suspect: Suspect
    real: Cut
    disguised: Cut  # with random weights and inputs
    needs_its_values: bool


class Outcome(NamedTuple):
    convictions: list[Conviction]
    unconfirmed: list[Piece]  # suspects that even the longer race could neither convict nor clear


def _disguised(cut: Cut) -> Cut:
    random = np.random.default_rng(1)
    inputs = {name: draw.array(random) for name, draw in values.draws(cut.model, cut.inputs).items()}
    return Cut(values.disguised(cut.model), inputs, {})


@dataclass(frozen=True)
class Inquiry:
    dissection: Dissection
    track: Track
    whole: Change  # slower or faster
    call_gap_s: float  # what an empty call takes more on the new side. Every piece has that too

    @property
    def change_s(self) -> float:
        assert self.whole.old_s and self.whole.ratio
        return self.whole.old_s * (self.whole.ratio - 1)

    def _share(self, lap: Lap | None) -> float:
        """Of the whole change, for one piece. Zero unless it is a change of the same direction."""
        if lap is None or not lap.change.old_s or not lap.change.ratio:
            return 0.0
        old_s, new_s = lap.change.old_s, lap.change.old_s * lap.change.ratio
        own_s = new_s - old_s - self.call_gap_s
        least_s = max(self.track.criteria.threshold * min(old_s, new_s), abs(self.call_gap_s) / 2)
        return max(0.0, own_s / self.change_s) if abs(own_s) > least_s else 0.0

    def _screen(self, groups: list[Group]) -> list[Suspect]:
        if groups:
            log.info("Racing %s.", count(len(groups), "piece"))
        laps = self.track.glance([self.dissection.cut(group[0]) for group in groups])
        return [
            Suspect(group, lap, share)
            for group, lap in zip(groups, laps, strict=True)
            if lap and (share := len(group) * self._share(lap))
        ]

    @functools.cached_property
    def _profiles(self) -> tuple[list[Node], list[Node]]:
        """Of the whole model, on the old side and the new. One that a runtime does not offer is empty."""
        model, tensors = self.dissection.model, self.dissection.tensors
        fed = {value.name: tensors[value.name] for value in model.graph.input if value.name in tensors}
        results = {value.name: tensors[value.name] for value in model.graph.output if value.name in tensors}
        (lap,) = self.track.race([Cut(model, fed, results)], repeat=1, profile=True)
        return (lap.old.profile, lap.new.profile) if lap else ([], [])

    @functools.cached_property
    def _slow_times(self) -> dict[int, float]:
        """Of the nodes in the whole model, on the slower side."""
        old, new = self._profiles
        return suspects.times(self.dissection, new if self.change_s > 0 else old)

    def _where_it_can_be(self, suspect: Suspect) -> Suspect:
        """A runtime may choose another kernel for a piece alone. A profiler only adds time, so a place that
        took far less under it than the piece has changed by is not to blame."""
        each, times = suspect.share / len(suspect.group), self._slow_times
        places = [
            piece
            for piece in suspect.group
            if not times.keys() >= set(piece)
            or _PROFILE_MARGIN * sum(times[at] for at in piece) > each * abs(self.change_s)
        ]
        return Suspect(places, suspect.lap, each * len(places))

    def _pared(self, found: list[Suspect]) -> list[Suspect]:
        """Where the slowest node of a piece makes its change alone, that node is the suspect."""

        def core(group: Group) -> Group:
            slowest = max(range(len(group[0])), key=lambda at: self._slow_times.get(group[0][at], 0))
            return [(piece[slowest],) for piece in group]

        cores = self._screen([core(one.group) for one in found if len(one.group[0]) > 1])
        enough = {one.group[0]: one for one in cores}
        return [
            alone if (alone := enough.get(core(one.group)[0])) and alone.share > _ENOUGH * one.share else one
            for one in found
        ]

    def _narrow(self, nodes: list[int], share: float) -> Suspect | None:
        """The shortest run of `nodes` that shows the change, which may need several nodes together."""
        piece: Piece = tuple(nodes)
        lap = None
        while len(piece) > 1:
            parts = self._screen([group[:1] for group in self.dissection.grouped(suspects.parts(piece))])
            best = max(parts, key=lambda part: part.share / len(part.group[0]), default=None)
            if best is None or best.share / len(best.group[0]) < _DENSITY_KEPT * share / len(piece):
                break
            (piece,), lap, share = best
        if lap is None:
            return next(iter(self._screen(self.dissection.grouped([piece]))), None)
        group = suspects.repeats(self.dissection, piece, nodes)
        return Suspect(group, lap, len(group) * share)

    def _suspects(self) -> list[Suspect]:
        found: list[Suspect] = []

        def add(more: list[Suspect]) -> None:
            found.extend(one for one in map(self._where_it_can_be, more) if one.share >= _LEAST_SHARE)

        def cleared() -> list[int]:
            accused = {at for one in found for piece in one.group for at in piece}
            return [at for at in self.dissection.live if at not in accused]

        def explained() -> float:
            return sum(one.share for one in found) + max(0.0, self.call_gap_s / self.change_s)

        hinted = suspects.hinted(self.dissection, *self._profiles)[:_MOST_HINTED]
        add(self._screen(hinted))
        found[:] = self._pared(found)
        if explained() < _ENOUGH:
            raced = {piece for group in hinted for piece in group}
            alone = suspects.single(self.dissection, [at for at in cleared() if (at,) not in raced])
            add(self._screen(alone[:_MOST_SINGLE]))
        for _ in range(_NARROWINGS):
            if explained() >= _ENOUGH or len(cleared()) < 2:
                break
            narrowed = self._narrow(cleared(), 1 - explained())
            if narrowed is None or narrowed.share < _LEAST_SHARE:
                break
            add([narrowed])
        return sorted(found, key=lambda one: -one.share)[:_MOST_CULPRITS]

    def _survives(self, real: Lap, disguised: Lap | None) -> bool:
        """At least half of the change, on a log scale, is there with random values."""
        if disguised is None or disguised.change.verdict in (Verdict.SAME, Verdict.BROKEN):
            return False
        assert real.change.ratio and disguised.change.ratio
        return math.log(disguised.change.ratio) / math.log(real.change.ratio) >= 0.5

    def _is_open(self, suspect: Suspect, lap: Lap | None) -> bool:
        """It still seems to matter, and the noise hides whether it does."""
        if lap is None or lap.change.verdict != Verdict.INCONCLUSIVE:
            return False
        return len(suspect.group) * self._share(lap) >= _LEAST_SHARE

    def run(self) -> Outcome:
        """The suspects are raced afresh, so that no figure is the luck by which it was chosen."""
        found = self._suspects()
        real = [self.dissection.cut(one.group[0]) for one in found]
        disguised = [_disguised(cut) for cut in real]
        if found:
            log.info("Confirming %s, with real and with random values.", count(len(found), "suspect"))
        laps = self.track.race([*real, *disguised], profile=True)
        if any(map(self._is_open, found, laps)):
            log.info("That race could not tell, so a longer one follows.")
            laps = self.track.race([*real, *disguised], SECOND_TRY, profile=True)
        convictions, direction = [], Verdict.SLOWER if self.change_s > 0 else Verdict.FASTER
        for at, (one, lap) in enumerate(zip(found, laps, strict=False)):
            share = len(one.group) * self._share(lap)
            if lap and lap.change.verdict == direction and share >= _LEAST_SHARE:
                needs_its_values = not self._survives(lap, laps[len(found) + at])
                convictions.append(
                    Conviction(Suspect(one.group, lap, share), real[at], disguised[at], needs_its_values)
                )
        unconfirmed = [one.group[0] for one, lap in zip(found, laps, strict=False) if self._is_open(one, lap)]
        return Outcome(sorted(convictions, key=lambda one: -one.suspect.share), unconfirmed)
