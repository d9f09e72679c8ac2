"""Writes pyperf's JSON: a run for each process, with the values of its turns."""

import io

import pyperf

from ...analysis.estimates import Estimate
from ...common.enums import Status
from ...common.errors import BenchbenchError
from ...common.text import joined, plain
from ...results.metadata import Metadata
from ..words import phrases


def _benchmark(name: str, estimate: Estimate, metadata: Metadata) -> pyperf.Benchmark:
    measurement, cpu, runs = estimate.measurement, metadata.machines[estimate.machine].cpu, []
    for process_run, turns in zip(measurement.process_runs, measurement.turns, strict=True):
        facts = {"name": name, "unit": "second", "loops": process_run.timing.calls, "cpu_model_name": cpu}
        values = process_run.samples["seconds"] if measurement.is_latency else turns
        runs.append(pyperf.Run(values.tolist(), metadata=facts, collect_metadata=False))
    return pyperf.Benchmark(runs)


def export(estimates: list[Estimate], metadata: Metadata) -> str:
    benchmarks: dict[str, pyperf.Benchmark] = {}
    for row in estimates:
        if not row.median_s:
            continue
        name = plain(
            joined("/", row.scenario, row.case, row.runtime, phrases.machine_name(metadata, row.machine))
        )
        if row.status == Status.MISMATCH:
            name += f" (mismatch: {phrases.wrongness(row)})"
        if row.flags:
            name += f" ({', '.join(row.flags)})"
        if name in benchmarks:
            name += f" #{len(benchmarks)}"
        benchmarks[name] = _benchmark(name, row, metadata)
    if not benchmarks:
        raise BenchbenchError(
            "--format pyperf: these results hold no time, and a pyperf file needs one. Use another format."
        )
    buffer = io.StringIO()
    pyperf.BenchmarkSuite(list(benchmarks.values())).dump(buffer)
    return buffer.getvalue()
