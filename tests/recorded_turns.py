"""The turns of real runs, as results. All the runs of a set did equal work, and so did runtimes a and b."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchbench.api.results import Results
from benchbench.results.records import SAMPLE, Footer, MachineRecord, Recording, ScenarioRecord, Visit


def results(turns):
    """Each turn becomes one sample."""
    cases = list(turns.case.unique())
    labels = {label: label for label in sorted(turns.runtime.unique())}
    record = ScenarioRecord(text="", runtimes=labels, axes={"case": cases}, cases=len(cases), digest="d")
    machine = MachineRecord(name="m", cpu="Xeon", python="3", numpy="2")
    footer = Footer(
        benchbench="0", created="2026-01-01T00:00:00", scenarios={"s": record}, machines={"m": machine}
    )
    recording = Recording(footer)
    for (number, case, label), own in turns.groupby(["pass", "case", "runtime"], observed=True):
        visit = Visit(
            "s", case, label, "m", json.dumps({"case": case}), pass_=int(number), fingerprint="work"
        )
        columns = own[["round", "seconds", "clock", "contention", "clock", "contention"]]
        visit.samples = np.array(list(columns.itertuples(index=False, name=None)), SAMPLE)
        recording.visits.append(visit)
    return Results(Path("recorded.parquet"), recording)


def sets(path):
    """The runs of each set."""
    return {
        name: [results(run) for _, run in own.groupby("run")]
        for name, own in pd.read_parquet(path).groupby("set", observed=True)
    }
