"""The turns of real runs, as results. All the runs of a set did equal work, and so did runtimes a and b."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchbench.commands.results import Results
from benchbench.results.metadata import MachineRecord, Metadata, ScenarioRecord
from benchbench.results.process_run import SAMPLE, ProcessRun
from benchbench.results.recording import Recording


def results(turns):
    """Each turn becomes one sample."""
    cases = list(turns.case.unique())
    labels = {label: label for label in sorted(turns.runtime.unique())}
    record = ScenarioRecord(text="", runtimes=labels, axes={"case": cases}, cases=len(cases), digest="d")
    machine = MachineRecord(name="m", cpu="Xeon", python="3", numpy="2")
    metadata = Metadata(
        benchbench="0", created="2026-01-01T00:00:00", scenarios={"s": record}, machines={"m": machine}
    )
    recording = Recording(metadata)
    for (number, case, label), own in turns.groupby(["pass", "case", "runtime"], observed=True):
        process_run = ProcessRun("s", case, label, "m", {"case": case}, pass_=int(number))
        columns = own[["round", "seconds", "clock", "contention", "clock", "contention"]]
        process_run.samples = np.array(list(columns.itertuples(index=False, name=None)), SAMPLE)
        recording.process_runs.append(process_run)
    return Results(Path("recorded.parquet"), recording)


def sets(path):
    """The runs of each set."""
    return {
        name: [results(run) for _, run in own.groupby("run")]
        for name, own in pd.read_parquet(path).groupby("set", observed=True)
    }
