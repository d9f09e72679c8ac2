"""What the control makes of its probes' answers."""

import itertools
import math
import time

import pytest

from benchbench.machine.placement import Placement
from benchbench.measure import control


def load_read(monkeypatch, loads, cpus):
    """`loads` are what the probes answer, one after another, on a machine whose level is 1."""
    monkeypatch.setattr(control, "_RECOVERY_S", 60)
    reader, answers = control.Control(Placement.find(), cpus, known_level=1.0), iter(loads)
    reader._probes = dict.fromkeys(range(cpus))
    reader._ask = lambda name, *_: [[1.0, next(answers)]] * cpus if name == b"core" else [[2e-7]]
    return reader.read().load


@pytest.mark.parametrize(
    ("loads", "cpus", "load"),
    [
        ([1.32, 1.3, 1.05, 1.0], 2, 1.05),
        ([1.7, 1.0], 2, 1.7),
        ([1.3, 1.8, 1.0], 2, 1.8),
        ([1.3, 1.0], 1, 1.3),
    ],
    ids=["a pool's after-effect passes", "a shared core", "a shared core that shows late", "one thread"],
)
def test_a_reading_between_quiet_and_shared_is_taken_again(monkeypatch, loads, cpus, load):
    assert load_read(monkeypatch, loads, cpus) == load


@pytest.mark.parametrize(("cpu", "clock"), [(3, 2.0), (5, 3.0), (9, 2.0), (None, 2.0)])
def test_a_sample_gets_the_clock_of_the_cpu_that_called_and_the_load_of_all(cpu, clock):
    reader = control.Control(Placement.find(), 2, known_level=1.0)
    reader._probes = dict.fromkeys([3, 5])
    reader._ask = lambda name, *_: [[2.0, 2.0], [3.0, 4.0]]
    assert reader.read().on(cpu) == (clock, 2 * clock)


def test_a_handover_is_read_on_quiet_cores_and_a_rise_must_show_twice(monkeypatch):
    monkeypatch.setattr(control, "_HANDOVER_EVERY_S", 0)
    loads, handovers = iter([1, 1, 1.7, 1, 1]), iter([2.0, 2.1, 9.0, 2.2, 4.0, 4.1, 2.0])
    reader = control.Control(Placement.find(), 2, known_level=1.0)
    reader._probes = dict.fromkeys([0, 1])
    reader._ask = lambda name, *_: [[1.0, next(loads)]] * 2 if name == b"core" else [[next(handovers)]]
    assert [reader.read().handover_s for _ in range(5)] == [2.0, 2.2, 2.2, 4.0, 2.0]


def test_handovers_are_spread_over_many_pages(tmp_path):
    reader = control.Control(Placement.find(), 1)
    with reader.reading(tmp_path):
        for _ in range(60):
            reader._ask(b"handover", [0])  # with nobody to take it, the token stays where it was put
    assert sum(token.read_bytes() == b"\1" for token in (tmp_path / "tokens").iterdir()) > 20


@pytest.mark.parametrize(("alone", "is_quiet"), [(1.0, False), (2.0, True)], ids=["one core", "a slow clock"])
def test_two_cpus_on_one_core_are_not_taken_for_a_slow_clock(alone, is_quiet):
    answers = iter([[[1.0, 1.0]] * 2, [[2.0, 2.0]] * 2, [[alone, alone]]])
    reader = control.Control(Placement.find(), 2, known_level=1.0)
    reader._probes = dict.fromkeys([0, 1])
    reader._ask = lambda name, *_: next(answers) if name == b"core" else [[2e-7]]
    first, second = reader.read(), reader.read()
    assert reader.is_quiet(first) and reader.is_quiet(second) == is_quiet
    assert second.on(0) == (alone, 2.0)


def test_one_pair_on_one_core_makes_a_larger_pool_busy():
    reader = control.Control(Placement.find(), 3, known_level=1.0)
    reader._probes = dict.fromkeys([0, 1, 2])
    reader._ask = lambda name, *_: [[1.0, 1.0], [2.0, 2.0], [2.0, 2.0]]
    assert not reader.is_quiet(reader.read())


def test_a_wait_passes_over_a_short_lull_and_leaves_the_level_alone():
    loads = iter([1.0] * 50 + [1.7] * 5000 + [1.0, 1.0, 1.0, 1.7] + [1.0] * 4 + [9.0])
    reader = control.Control(Placement.find(), 1)
    reader._probes = {0: None}
    reader._ask = lambda name, *_: [[1.0, next(loads)]]
    for _ in range(51):
        reader.read()
    assert not reader.wait_for_quiet(time.monotonic())
    assert reader.wait_for_quiet(math.inf)
    assert next(loads) == 9.0 and reader.level() == 1.0


@pytest.mark.parametrize(
    ("lull", "level"), [([1.0] * 4, 1.0), ([1.0, 1.0, 1.7, 1.0], 1.7)], ids=["a spell", "stray readings"]
)
def test_a_first_run_learns_the_level_from_one_short_quiet_spell(lull, level):
    loads = iter([1.7] * 200 + lull + [1.7] * 300)
    reader = control.Control(Placement.find(), 1)
    reader._probes = {0: None}
    reader._ask = lambda name, *_: [[1.0, next(loads)]]
    readings = [reader.read() for _ in range(400)]
    assert reader.own_level() == reader.lowest_level == level
    assert reader.is_quiet(readings[-1]) == (level == 1.7)


@pytest.mark.parametrize(("known", "level"), [(None, 1.0), (1.6, 1.6)])
def test_only_a_machine_that_is_not_remembered_is_surveyed(monkeypatch, known, level):
    loads = itertools.chain([1.7] * 20, [1.0] * 4, itertools.repeat(1.7))
    monkeypatch.setattr(control.time, "monotonic", itertools.count(step=0.001).__next__)
    reader = control.Control(Placement.find(), 1, known)
    reader._probes = {0: None}
    reader._ask = lambda name, *_: [[1.0, next(loads)]]
    reader.survey(most_s=1.0)
    assert reader.level() == level


@pytest.mark.parametrize(
    ("loads", "equals", "level"),
    [
        ([1.0, 1.7], [0, 1], 1.0),
        ([1.7, 1.0, 1.7, 1.0], [0, 1, 2, 3], 1.0),
        ([1.0, 0.85, 1.0, 1.0], [0, 1, 2, 3], 1.0),
        ([1.0, 1.7], [0], 1.7),
    ],
    ids=["one of two is busy", "two of four are busy", "one lucky probe", "a weaker kind of core"],
)
def test_a_pool_that_is_never_quiet_at_once_learns_the_level_from_cpus_of_its_kind(loads, equals, level):
    cpus = list(range(len(loads)))
    reader = control.Control(Placement(cpus, len(cpus), len(cpus), pinned=True, equals=equals), len(cpus))
    reader._probes = dict.fromkeys(cpus)
    reader._ask = lambda name, *_: [[1.0, load] for load in loads] if name == b"core" else [[2e-7]]
    readings = [reader.read() for _ in range(100)]
    assert reader.own_level() == reader.lowest_level == level
    assert reader.is_quiet(readings[-1]) == (max(loads) == level)
