"""Recordings of a simulated machine, whose true times are known.

It has bursts that slow the work and the contention probe alike, a clock that differs between runs and
drifts within one, an offset for each process, and noise on every sample and reading.
"""

import itertools
import json
from pathlib import Path

import numpy as np

from benchbench.api.results import Results
from benchbench.axes import case_name
from benchbench.results import store
from benchbench.results.records import Footer, MachineRecord, Recording, ScenarioRecord, Visit

LEVEL = 0.3


class Machine:
    def __init__(self, seed=0, busy=0.4, clock=1.0, drift=0.02, luck=0.01, noise=0.01):
        self.random = np.random.default_rng(seed)
        self.busy, self.clock, self.drift, self.luck, self.noise = busy, clock, drift, luck, noise
        self.burst = self.random.random() < busy
        self.steps = 0

    def _jitter(self, size):
        return float(np.exp(self.random.normal(0, size)))

    def _state(self):
        self.steps += 1
        if self.random.random() < 0.03:
            self.burst = self.random.random() < self.busy
        return self.clock * (1 + self.drift * np.sin(self.steps / 300)), 1.65 if self.burst else 1.0

    def _read(self):
        clock, load = self._state()
        return 24e-6 * clock * self._jitter(0.003), 24e-6 * LEVEL * clock * load * self._jitter(0.015)

    def visit(self, axes, truths, number, rounds=24, scenario="s", key="m"):
        """One pass over one case. `truths` are quiet seconds at clock 1, by label, or a status."""
        timed = {
            label: truth * self._jitter(self.luck)
            for label, truth in truths.items()
            if not isinstance(truth, str)
        }
        rows, before = {label: [] for label in timed}, self._read()
        for turn in range(rounds):
            for label in list(timed)[:: -1 if turn % 2 else 1]:
                clock, load = self._state()
                after = self._read()
                rows[label].append(
                    (turn, timed[label] * clock * load * self._jitter(self.noise), *before, *after)
                )
                before = after
        visits = []
        for at, (label, truth) in enumerate(truths.items()):
            visit = Visit(
                scenario, case_name(axes), label, key, json.dumps(axes), pass_=number, thread_count=1
            )
            visit.process, visit.fingerprint, visit.visit_s = 100 * number + at, "work", 0.03
            if label in timed:
                visit.samples, visit.calls, visit.checked_against = (
                    np.array(rows[label]),
                    10,
                    "onnx.reference",
                )
                visit.load_s, visit.first_call_s = 100 * timed[label], 3 * timed[label]
                visit.memory_bytes, visit.working_set_bytes = round(1e12 * timed[label]), 1000
            else:
                visit.status, visit.reason = truth, f"it is {truth}"
            visits += [visit] * (label in timed or not number)
        return visits


def grid(**axes):
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def results(
    truths, points=None, machine=None, passes=8, rounds=24, cpu="Simulated", key="m", path=None, **more
):
    """`truths` is what `Machine.visit` takes, or a function from a case's axes to that."""
    machine, points = machine or Machine(), points or grid(size=[1, 2])
    of = truths if callable(truths) else lambda axes: truths
    values = {}
    for axes in points:
        for name, value in axes.items():
            values.setdefault(name, {})[str(value)] = value
    name = more.pop("scenario", "s")
    record = ScenarioRecord(
        text="",
        runtimes={label: label for label in of(points[0])},
        axes={axis: list(found.values()) for axis, found in values.items()},
        cases=len(points),
        digest="d",
        **{field: more.pop(field) for field in ("plot", "gates", "settings", "description") if field in more},
    )
    host = MachineRecord(
        name=key, cpu=cpu, python="3", numpy="2", quiet_levels={1: LEVEL}, details={"pinned": True}
    )
    fields = {"benchbench": "0", "created": "2026-01-01T00:00:00"} | more
    recording = Recording(Footer(scenarios={name: record}, machines={key: host}, **fields))
    for number, axes in itertools.product(range(passes), points):
        recording.visits += machine.visit(axes, of(axes), number, rounds, name, key)
    if path:
        store.write(recording, Path(path))
    return Results(Path(path or "simulated.parquet"), recording)


def calm(truths, points=None, seed=0, **options):
    """For tests of what is done with figures, not of how they are found."""
    machine = Machine(seed, busy=0, drift=0, luck=0.002, noise=0.002)
    return results(truths, points, machine, **({"passes": 6, "rounds": 4} | options))
