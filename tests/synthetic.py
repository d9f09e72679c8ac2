"""Recordings of a simulated machine, whose true times are known.

Its bursts vary in strength, and slow the work by another factor than the contention probe. The work follows
the clock only in part. Each process has an offset, the probe sometimes reads busy for no reason, and a rare
sample is 100 times too long.
"""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchbench.commands.results import Results
from benchbench.common.axes import case_name
from benchbench.common.enums import Status
from benchbench.results import store
from benchbench.results.metadata import MachineRecord, Metadata, ScenarioRecord
from benchbench.results.process_run import SAMPLE, ProcessRun
from benchbench.results.recording import Recording


@dataclass
class Machine:
    seed: int = 0
    busy: float = 0.4  # the share of the time in bursts
    clock: float = 1.0  # this run's, against the true times
    drift: float = 0.02  # of the clock, from pass to pass
    follows: float = 0.85  # the work's slope on the clock
    suffers: float = 1.3  # and on a burst
    luck: float = 0.03  # of a process
    noise: float = 0.02  # of a sample
    wild: float = 0.003  # the share of samples that are 100 times too long
    false_busy: float = 0.1

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)

    def _jitter(self, size, shape=None):
        return np.exp(self.random.normal(0, size, shape))

    def _bursts(self, moments):
        """The slowdown of the probe at each moment. A state lasts about 150 moments."""
        spells = np.cumsum(self.random.random(moments) < 1 / 150)
        count = spells[-1] + 1
        return np.where(self.random.random(count) < self.busy, self.random.uniform(1.5, 2.1, count), 1.0)[
            spells
        ]

    def one_pass(self, cases, number, rounds=8, scenario="s", key="m"):
        """`cases` are pairs of axes and truths. A truth is a status, or quiet seconds at clock 1."""
        process_runs, timed = [], []
        for axes, truths in cases:
            for label, truth in truths.items():
                process_run = ProcessRun(scenario, case_name(axes), label, key, axes, pass_=number)
                process_run.process, process_run.work.fingerprint = (
                    10_000 * number + len(process_runs),
                    "work",
                )
                process_run.setup.threads, process_run.timing.wall_s = 1, 0.07
                if isinstance(truth, str):
                    process_run.status, process_run.reason = Status(truth), f"it is {truth}"
                else:
                    timed.append((process_run, truth))
                if not (isinstance(truth, str) and number):
                    process_runs.append(process_run)
        clock, moments = self.clock * self._jitter(self.drift), rounds * len(timed) + 1
        bursts = self._bursts(moments)
        clocks = 24e-6 * clock * self._jitter(self.noise / 5, moments)
        misread = np.where(self.random.random(moments) < self.false_busy, 1.6, 1.0)
        contentions = 7e-6 * clock * bursts * misread * self._jitter(self.noise, moments)
        turns = np.array([at * len(timed) + self.random.permutation(len(timed)) for at in range(rounds)])
        for (process_run, truth), at in zip(timed, turns.T, strict=True):
            own = truth * self._jitter(self.luck)
            seconds = (
                own * clock**self.follows * bursts[at] ** self.suffers * self._jitter(self.noise, rounds)
            )
            seconds[self.random.random(rounds) < self.wild] *= 100
            rows = range(rounds), seconds, clocks[at], contentions[at], clocks[at + 1], contentions[at + 1]
            process_run.samples = np.array(list(zip(*rows, strict=True)), SAMPLE)
            process_run.timing.calls, process_run.check.against = 10, "onnx.reference"
            process_run.load.seconds, process_run.load.first_call_s = 100 * own, 3 * own
            process_run.load.memory_bytes, process_run.work.working_set_bytes = round(1e12 * own), 1000
            process_run.timing.warm_up_s = 0.004
        return process_runs


def grid(**axes):
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def results(
    truths, points=None, machine=None, passes=8, rounds=8, cpu="Simulated", key="m", path=None, **more
):
    """`truths` is what `Machine.one_pass` takes for a case, or a function from a case's axes to that."""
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
    host = MachineRecord(name=key, cpu=cpu, python="3", numpy="2", details={"pinned": True})
    fields = {"benchbench": "0", "created": "2026-01-01T00:00:00"} | more
    recording = Recording(Metadata(scenarios={name: record}, machines={key: host}, **fields))
    for number in range(passes):
        recording.process_runs += machine.one_pass(
            [(axes, of(axes)) for axes in points], number, rounds, name, key
        )
    if path:
        store.write(recording, Path(path))
    return Results(Path(path or "simulated.parquet"), recording)


def still(seed=0, **changes):
    """A machine with next to no noise."""
    quiet = {"busy": 0, "drift": 0, "luck": 0.002, "noise": 0.002, "wild": 0, "false_busy": 0}
    return Machine(seed, **(quiet | changes))


def calm(truths, points=None, seed=0, **options):
    """For tests of what is done with figures, not of how they are found."""
    return results(truths, points, still(seed), **({"passes": 6, "rounds": 4} | options))
