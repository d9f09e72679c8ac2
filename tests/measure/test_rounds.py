"""The order of the turns in a round."""

import contextlib
import itertools
import random
from collections import Counter
from types import SimpleNamespace

import pytest

from benchbench.measure.control import Reading
from benchbench.measure.effort import Effort
from benchbench.measure.rounds import Rounds
from benchbench.options.settings import Settings

TURNS = 30


class FakeVisitor:
    worker, wants_trace, settle_s, turn_s = True, False, 0.004, 0.005

    def __init__(self, case):
        self.visit = SimpleNamespace(case=case, runtime="a", is_large=False)
        self.turns = []

    @property
    def has_turns_left(self):
        return len(self.turns) < TURNS

    def plan_turns(self, least_s):
        pass

    def turn(self):
        return [1e-5]

    def keep(self, round_, seconds, before, after):
        self.turns.append((round_, before.load == after.load == 1))


@pytest.mark.parametrize("seed", range(3))
def test_scarce_quiet_moments_are_shared_evenly_and_every_case_has_a_turn_in_every_round(seed):
    random.seed(seed)
    loads = itertools.cycle([1] * 11 + [1.7] * 86)
    control = SimpleNamespace(
        reading=lambda folder: contextlib.nullcontext(),
        read=lambda: Reading(next(loads), {0: 1.0}),
        is_quiet=lambda reading: reading.load == 1,
    )
    visitors = [FakeVisitor(str(case)) for case in range(60)]
    workspace = SimpleNamespace(folder=None, suspensions=lambda: 0)
    block = [[visitor] for visitor in visitors]
    Rounds(block, control, Effort(Settings(repeat=TURNS)), workspace, lambda: None, Counter()).run()
    assert all([number for number, _ in one.turns] == list(range(TURNS)) for one in visitors)
    counts = [sum(is_quiet for _, is_quiet in one.turns) for one in visitors]
    assert min(counts) >= 2 and max(counts) <= 4  # by chance alone, they would run from 0 to 8
