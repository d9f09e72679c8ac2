"""Estimates for other programs: JSON, CSV, pandas and pyperf."""

import io
import json
from typing import TYPE_CHECKING, Any

from ..axes import label
from ..errors import BenchbenchError
from ..results.records import Footer
from ..stats.estimates import Estimate
from ..text import plain
from . import phrases

if TYPE_CHECKING:
    import pandas as pd


def to_json(estimates: list[Estimate]) -> str:
    return json.dumps([estimate.to_dict() for estimate in estimates], indent=1) + "\n"


def frame(estimates: list[Estimate]) -> "pd.DataFrame":
    """An axis that has the name of a figure gets `axis_` before it."""
    import pandas as pd

    own = [name for name in Estimate("", "", {}, "", "", "").to_dict() if name != "axes"]
    axes = {
        name: f"axis_{name}" if name in own and name != "threads" else name
        for e in estimates
        for name in e.axes
    }
    rows = [
        e.to_dict() | {axes[k]: label(v) if isinstance(v, list | dict) else v for k, v in e.axes.items()}
        for e in estimates
    ]
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*own[:2], *axes.values(), *own[2:]])))


def _no_formula(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + plain(cell)


def to_csv(estimates: list[Estimate]) -> str:
    table = frame(estimates).convert_dtypes().astype(object).map(_no_formula).rename(columns=_no_formula)
    return table.to_csv(index=False, lineterminator="\n")


def to_pyperf(estimates: list[Estimate], footer: Footer) -> str:
    """A run for each process, with the samples that the median rests on."""
    import pyperf

    benchmarks: dict[str, Any] = {}
    for e in (e for e in estimates if e.median_s):
        name = plain(
            "/".join(filter(None, (e.scenario, e.case, e.runtime, phrases.machine_name(footer, e.machine))))
        )
        name += f" (mismatch: {phrases.wrongness(e)})" * (e.status == "mismatch")
        name += f" #{len(benchmarks)}" * (name in benchmarks)
        measurement, runs = e.measurement, []
        for visit, kept in zip(measurement.visits, measurement.kept, strict=True):
            if values := visit.samples["seconds"][kept].tolist():
                facts = {
                    "name": name,
                    "unit": "second",
                    "loops": visit.calls,
                    "cpu_model_name": footer.machines[e.machine].cpu,
                }
                runs.append(pyperf.Run(values, metadata=facts, collect_metadata=False))
        benchmarks[name] = pyperf.Benchmark(runs)
    if not benchmarks:
        raise BenchbenchError(
            "--format pyperf: these results hold no time, and a pyperf file needs one. Use another format."
        )
    buffer = io.StringIO()
    pyperf.BenchmarkSuite(list(benchmarks.values())).dump(buffer)
    return buffer.getvalue()
