"""Scores the files that calibrate.py left in the current folder, as Markdown tables."""

import itertools
import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyperf
from scipy import stats

import benchbench
from benchbench.reporting.document import Table
from benchbench.reporting.phrases import setting

THRESHOLD = 1.05
APART_S = 60


@dataclass(frozen=True)
class Condition:
    name: str
    scenario: str = "tree_ensemble"
    select: tuple[str, ...] = ()
    threads: int = 1
    loaded: bool = False


CONDITIONS = (
    Condition("forests"),
    Condition("two-threads", threads=2),
    Condition("memory-bound", "abs", ("dtype=float32", "size=1e7")),
    Condition("under-load", loaded=True),
)


@dataclass(frozen=True)
class Run:
    times: int
    wall: float
    at: float
    found: Any  # benchbench's results, or a list of each case's values


def _found(stem: Path, tool: str) -> Any:
    parquet, other = Path(f"{stem}.parquet"), Path(f"{stem}.json")
    if parquet.exists():
        return benchbench.load(parquet)
    if tool == "pyperf":
        return [one.get_values() for one in pyperf.BenchmarkSuite.load(str(other))]
    found: Any = json.loads(other.read_text()) if other.exists() else []
    return [one["stats"]["median"] for one in found["benchmarks"]] if tool == "pytest-benchmark" else found


def runs(condition: str, tool: str) -> list[Run]:
    return [
        Run(
            int(path.name.split(".")[2]),
            found=_found(path.with_suffix(""), tool),
            **json.loads(path.read_text()),
        )
        for path in sorted(Path().glob(f"{condition}.{tool}.*.wall"))
    ]


def changes(tool: str, old: Run, new: Run) -> list[tuple[float, bool]]:
    """Each case's ratio, and whether the tool calls it slower by more than 5%."""
    if tool == "benchbench":
        return [
            (c.ratio or 0, c.verdict == "slower") for c in benchbench.compare(old.found, new.found).changes
        ]
    pairs = list(zip(old.found, new.found, strict=True))
    if tool != "pyperf":
        return [(after / before, after / before > THRESHOLD) for before, after in pairs]
    # As compare_to --min-speed 5 decides: by the means, and Student's test at 95%.
    tested = [(float(np.mean(b) / np.mean(a)), stats.ttest_ind(a, b).pvalue < 0.05) for a, b in pairs]
    return [(ratio, ratio > THRESHOLD and significant) for ratio, significant in tested]


def share(flags: list[bool]) -> str:
    return f"{np.mean(flags):.0%} of {len(flags)}" if flags else ""


def error(ratios: list[float]) -> str:
    return f"{np.quantile(np.abs(np.array(ratios) - 1), 0.95):.1%}" if ratios else ""


def within(condition: str) -> list[str]:
    paired = [
        (run.times, e) for run in runs(condition, "paired") for e in run.found.estimates if not e.is_baseline
    ]
    same, slower = ([e for times, e in paired if times == wanted] for wanted in (20, 21))
    covered = [bool(e.speedup_low) and e.is_unclear for e in same]
    return [
        error([e.speedup for e in same]),
        share(covered),
        share([(e.speedup_high or 1) < 1 for e in slower]),
    ]


def between(condition: str, tool: str) -> list[str]:
    done = runs(condition, tool)
    pairs = [(old, new) for old, new in itertools.permutations(done, 2) if abs(new.at - old.at) > APART_S]
    same = [changes(tool, old, new) for old, new in pairs if old.times == new.times]
    slower = [change for old, new in pairs if old.times < new.times for change in changes(tool, old, new)]
    return [
        share([any(alarm for _, alarm in pair) for pair in same]),
        error([ratio for pair in same for ratio, _ in pair]),
        share([called for _, called in slower]),
        f"{wall(condition, tool):.1f} s",
    ]


def wall(condition: str, tool: str) -> float:
    return statistics.median(run.wall for run in runs(condition, tool))


def costs() -> list[list[str]]:
    def ratio(top: list[float], bottom: list[float]) -> str:
        return f"{statistics.median(a / b for a, b in zip(top, bottom, strict=False)):.2f}×"

    def walls(tool: str) -> list[float]:
        return [run.wall for run in runs("small", tool)]

    reported = [run.found.estimates[0].median_s for run in runs("small", "benchbench")]
    rows = [
        [
            "time of a 100-element Abs, over timeit's",
            ratio(reported, [r.found[0] for r in runs("small", "timeit")]),
        ],
        ["the edit loop, over importing pandas and onnxruntime", ratio(walls("edit"), walls("imports"))],
        ["benchbench --help, over importing pandas", ratio(walls("help"), walls("pandas"))],
    ]
    if runs("forests", "pyperf"):
        faster = wall("forests", "pyperf") / wall("forests", "benchbench")
        rows.append(["pyperf's wall time, over benchbench's", f"{faster:.1f}×"])
    for condition in (c.name for c in CONDITIONS if runs(c.name, "paired")):
        shares = [
            sum(v.timed_s for v in r.found.recording.visits) / r.wall for r in runs(condition, "paired")
        ]
        rows.append(
            [f"share of the wall time in timed calls, {condition}", f"{statistics.median(shares):.0%}"]
        )
    return rows


def tables() -> str:
    names = [condition.name for condition in CONDITIONS if runs(condition.name, "paired")]
    tools = ("benchbench", "pyperf", "pytest-benchmark", "loop")
    first = runs(names[0], "paired")
    estimates = [e for run in first for e in run.found.estimates]
    quiet = sum(e.quiet_samples for e in estimates) / sum(e.samples for e in estimates)
    parts = (
        Table(
            ["one run", ">p95 error", ">intervals that hold 1", ">a true 5% found"],
            [[name, *within(name)] for name in names],
        ),
        Table(
            ["separate runs", "tool", ">false alarms", ">p95 error", ">a true 10% found", ">wall time"],
            [[name, tool, *between(name, tool)] for name in names for tool in tools if runs(name, tool)],
        ),
        Table(["cost", ">measured"], costs()),
    )
    heading = (
        f"{setting(first[0].found.estimates, first[0].found.footer)}. {quiet:.0%} of samples were quiet."
    )
    return "\n\n".join([heading, *(table.markdown() for table in parts)])
