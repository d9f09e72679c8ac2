"""pyperf's JSON: a run for each process, with the values of its turns."""

import io

import pyperf

from ...analysis.estimates import Estimate
from ...enums import Status
from ...errors import BenchbenchError
from ...results.records import Footer
from ...text import joined, plain
from .. import phrases


def _benchmark(name: str, estimate: Estimate, footer: Footer) -> pyperf.Benchmark:
    measurement, cpu, runs = estimate.measurement, footer.machines[estimate.machine].cpu, []
    for visit, turns in zip(measurement.visits, measurement.turns, strict=True):
        facts = {"name": name, "unit": "second", "loops": visit.calls, "cpu_model_name": cpu}
        values = visit.samples["seconds"] if measurement.is_latency else turns
        runs.append(pyperf.Run(values.tolist(), metadata=facts, collect_metadata=False))
    return pyperf.Benchmark(runs)


def export(estimates: list[Estimate], footer: Footer) -> str:
    benchmarks: dict[str, pyperf.Benchmark] = {}
    for e in estimates:
        if not e.median_s:
            continue
        name = plain(joined("/", e.scenario, e.case, e.runtime, phrases.machine_name(footer, e.machine)))
        if e.status == Status.MISMATCH:
            name += f" (mismatch: {phrases.wrongness(e)})"
        if e.flags:
            name += f" ({', '.join(e.flags)})"
        if name in benchmarks:
            name += f" #{len(benchmarks)}"
        benchmarks[name] = _benchmark(name, e, footer)
    if not benchmarks:
        raise BenchbenchError(
            "--format pyperf: these results hold no time, and a pyperf file needs one. Use another format."
        )
    buffer = io.StringIO()
    pyperf.BenchmarkSuite(list(benchmarks.values())).dump(buffer)
    return buffer.getvalue()
