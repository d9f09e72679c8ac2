"""The order of the turns in a round, and the turns that wait for a quiet spell."""

import contextlib
import itertools
import math
import random
from collections import Counter
from types import SimpleNamespace

import pytest

from benchbench.measure import rounds
from benchbench.measure.control import Reading
from benchbench.measure.effort import Effort
from benchbench.measure.rounds import Rounds
from benchbench.options.settings import Settings

TURNS = 30


class FakeVisitor:
    worker, wants_trace, settle_s, turn_s = True, False, 0.004, 0.005

    def __init__(self, case, most_turns=TURNS):
        self.visit = SimpleNamespace(case=case, runtime="a", is_large=False)
        self.turns, self.quiet_turns, self.most_turns = [], 0, most_turns

    @property
    def has_turns_left(self):
        return len(self.turns) < self.most_turns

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
        survey=lambda most_s: None,
        read=lambda: Reading(next(loads), {0: 1.0}, 1.0),
        is_quiet=lambda reading: reading.load == 1,
    )
    visitors = [FakeVisitor(str(case)) for case in range(60)]
    workspace = SimpleNamespace(folder=None, suspensions=lambda: 0)
    block = [[visitor] for visitor in visitors]
    Rounds(block, control, Effort(Settings(repeat=TURNS)), workspace, lambda: None, Counter()).run()
    assert all([number for number, _ in one.turns] == list(range(TURNS)) for one in visitors)
    counts = [sum(is_quiet for _, is_quiet in one.turns) for one in visitors]
    assert min(counts) >= 2 and max(counts) <= 4  # by chance alone, they would run from 0 to 8


class FakeHost:
    """A control with a clock of its own. A reading takes 10 ms, and is quiet within the spells."""

    def __init__(self, spells):
        self.spells, self.now = spells, 0.0

    def reading(self, folder):
        return contextlib.nullcontext()

    def read(self):
        self.now += 0.01
        return Reading(
            1 if any(start <= self.now < end for start, end in self.spells) else 1.7, {0: 1.0}, 1.0
        )

    def is_quiet(self, reading):
        return reading.load == 1

    def survey(self, most_s):
        pass

    def wait_for_quiet(self, end):
        while self.now < end:
            if self.is_quiet(self.read()):
                return True
        return False


def run_block(monkeypatch, spells, turn_s=0.005, most_turns=math.inf, **settings):
    """Twenty cases, whose six rounds take 1.26 s. Their default budget is 17 s."""
    host, visitors = FakeHost(spells), [FakeVisitor(str(case), most_turns) for case in range(20)]
    for visitor in visitors:
        visitor.turn_s = turn_s
    monkeypatch.setattr(rounds, "time", SimpleNamespace(monotonic=lambda: host.now))
    workspace = SimpleNamespace(folder=None, suspensions=lambda: 0)
    block = [[visitor] for visitor in visitors]
    Rounds(block, host, Effort(Settings(**settings)), workspace, lambda: None, Counter()).run()
    return visitors, host.now


def test_a_quiet_machine_is_not_waited_for(monkeypatch):
    visitors, seconds = run_block(monkeypatch, [(0, math.inf)])
    assert {len(one.turns) for one in visitors} == {6} and seconds == pytest.approx(1.26)


def test_a_busy_block_goes_on_until_every_process_has_two_quiet_turns(monkeypatch):
    visitors, seconds = run_block(monkeypatch, [(2, 2.15), (3, 3.15), (4, math.inf)])
    assert {one.quiet_turns for one in visitors} == {2} and 4 < seconds < 4.3
    assert sum(len(one.turns) for one in visitors) == 20 * 8 + 2  # a spell's end spoils one turn
    assert all(len({number for number, _ in one.turns}) == len(one.turns) for one in visitors)


def test_a_short_spell_gives_no_process_a_second_turn_before_all_have_one(monkeypatch):
    visitors, _ = run_block(monkeypatch, [(2, 2.15), (3, 3.15)])
    assert {one.quiet_turns for one in visitors} == {1, 2}


@pytest.mark.parametrize(("settings", "waited_s"), [({}, 3.4), ({"budget": 5.0}, 20.0)])
def test_the_wait_ends_after_a_fifth_of_the_budget(monkeypatch, settings, waited_s):
    visitors, seconds = run_block(monkeypatch, [], **settings)
    assert {len(one.turns) for one in visitors} == {6}
    assert seconds == pytest.approx(1.26 + waited_s, abs=0.02)


@pytest.mark.parametrize("options", [{"latency": True}, {"repeat": 30, "most_turns": 6}, {"turn_s": 0.3}])
def test_a_latency_a_given_count_and_a_long_call_do_not_wait(monkeypatch, options):
    monkeypatch.setattr(FakeHost, "wait_for_quiet", lambda *_: pytest.fail("it waited"))
    visitors, _ = run_block(monkeypatch, [], **options)
    assert all(one.turns and not one.quiet_turns for one in visitors)
