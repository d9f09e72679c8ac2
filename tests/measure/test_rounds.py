"""The order of the turns in a round, and the turns that wait for a quiet spell."""

import contextlib
import math
import random
from types import SimpleNamespace

import pytest

from benchbench.measure import rounds
from benchbench.measure.effort import Effort
from benchbench.measure.noise_probe import Reading
from benchbench.measure.rounds import Rounds
from benchbench.options.settings import Settings

TURNS = 30


class FakeRunner:
    worker, is_limited = True, False

    def __init__(self, case, most_turns, turn_s=0.005):
        self.process_run = SimpleNamespace(case=case, runtime="a")
        self.turns, self.quiet_turns, self.most_turns, self.turn_s = [], 0, most_turns, turn_s

    @property
    def turns_taken(self):
        return len(self.turns)

    @property
    def has_turns_left(self):
        return len(self.turns) < self.most_turns

    def turn(self):
        return [1e-5]

    def keep(self, round_, seconds, before, after):
        self.turns.append(round_)


class FakeProbe:
    """It has a clock of its own. A reading takes 10 ms, and is quiet within the spells."""

    running = contextlib.nullcontext

    def __init__(self, spells):
        self.spells, self.now = spells, 0.0

    def read(self):
        self.now += 0.01
        return Reading(1.0, 1 if any(start <= self.now < end for start, end in self.spells) else 1.7)

    def is_quiet(self, reading):
        return reading.contention == 1

    def wait_for_quiet(self, end):
        while self.now < end:
            if self.is_quiet(self.read()):
                return True
        return False

    def move_if_busy(self):
        pass


def run_block(monkeypatch, spells, cases=20, turn_s=0.005, most_turns=math.inf, blocks=1, **settings):
    """Six rounds of twenty cases take 1.26 s. All the blocks together may wait for 4 s."""
    probe = FakeProbe(spells)
    monkeypatch.setattr(rounds, "time", SimpleNamespace(monotonic=lambda: probe.now))
    sweep = Rounds(Effort(Settings(**settings)), SimpleNamespace(suspensions=lambda: 0), lambda: None)
    for _ in range(blocks):
        runners = [FakeRunner(str(case), most_turns, turn_s) for case in range(cases)]
        sweep.run([[runner] for runner in runners], probe, 4.0)
    return runners, probe.now


@pytest.mark.parametrize("seed", range(3))
def test_scarce_quiet_moments_are_shared_evenly_and_every_case_has_a_turn_in_every_round(monkeypatch, seed):
    random.seed(seed)
    spells = [(0.97 * at + 0.005, 0.97 * at + 0.115) for at in range(30)]
    runners, _ = run_block(monkeypatch, spells, cases=60, most_turns=TURNS, repeat=TURNS)
    assert all(one.turns == list(range(TURNS)) for one in runners)
    assert {one.quiet_turns for one in runners} <= {2, 3, 4}  # by chance alone, they would run from 0 to 8


def test_a_quiet_machine_is_not_waited_for(monkeypatch):
    runners, seconds = run_block(monkeypatch, [(0, math.inf)])
    assert {len(one.turns) for one in runners} == {6} and seconds == pytest.approx(1.26)


def test_a_busy_block_goes_on_until_every_process_has_two_quiet_turns(monkeypatch):
    runners, seconds = run_block(monkeypatch, [(2, 2.15), (3, 3.15), (4, math.inf)])
    assert {one.quiet_turns for one in runners} == {2} and 4 < seconds < 4.3
    assert sum(len(one.turns) for one in runners) == 20 * 8 + 2  # a spell's end spoils one turn
    assert all(len(set(one.turns)) == len(one.turns) for one in runners)


def test_a_short_spell_gives_no_process_a_second_turn_before_all_have_one(monkeypatch):
    runners, _ = run_block(monkeypatch, [(2, 2.15), (3, 3.15)])
    assert {one.quiet_turns for one in runners} == {1, 2}


@pytest.mark.parametrize("blocks", [1, 3])
def test_the_blocks_of_a_sweep_share_one_allowance_for_waiting(monkeypatch, blocks):
    runners, seconds = run_block(monkeypatch, [], blocks=blocks)
    assert {len(one.turns) for one in runners} == {6}
    assert seconds == pytest.approx(1.26 * blocks + 4, abs=0.02)


@pytest.mark.parametrize("options", [{"latency": True}, {"repeat": 30, "most_turns": 6}, {"turn_s": 0.3}])
def test_a_latency_a_given_count_and_a_long_call_do_not_wait(monkeypatch, options):
    monkeypatch.setattr(FakeProbe, "wait_for_quiet", lambda *_: pytest.fail("it waited"))
    runners, _ = run_block(monkeypatch, [], **options)
    assert all(one.turns and not one.quiet_turns for one in runners)
