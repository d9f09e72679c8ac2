"""Scores the recording in the current folder, as a Markdown table. Every run counts, however busy."""

import copy
import functools
import itertools
import json
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyperf
from scipy import stats

import benchbench
from benchbench.reporting.tables.document import Table
from benchbench.reporting.words.phrases import setting

from . import steps
from .recording import KINDS, LOOP

THRESHOLD = 1.05
SLOWDOWNS = (1.06, 1.08, 1.1, 1.15, 1.2, 1.3, 1.4, 1.5, 1.75, 2, 3)


def stems(name: str) -> list[str]:
    """The runs of that name, in the order in which they were made."""
    turns = sorted(int(path.suffixes[-2][1:]) for path in Path().glob(f"{name}.*.wall"))
    return [f"{name}.{turn}" for turn in turns]


def walls(name: str) -> list[float]:
    return [json.loads(Path(f"{stem}.wall").read_text()) for stem in stems(name)]


@functools.cache
def runs(name: str) -> list[benchbench.Results]:
    return [benchbench.load(f"{stem}.parquet") for stem in stems(name)]


def separate_error(done: list[benchbench.Results]) -> str:
    return error(
        c.ratio for pair in itertools.combinations(done, 2) for c in benchbench.compare(*pair).changes
    )


def quiet_share(done: list[benchbench.Results]) -> str:
    estimates = [e for results in done for e in results.estimates]
    return (
        f"{sum(e.sampling.quiet_samples for e in estimates) / sum(e.sampling.samples for e in estimates):.0%}"
    )


def slowed(results: benchbench.Results, factor: float) -> benchbench.Results:
    """The same run, had every call taken `factor` times as long."""
    recording = copy.deepcopy(results.recording)
    for process_run in recording.process_runs:
        process_run.samples["seconds"] *= factor
    return benchbench.Results(results.path, recording)


def false_alarms(done: list[benchbench.Results]) -> str:
    return share(benchbench.compare(*pair).exit_status() == 1 for pair in itertools.combinations(done, 2))


def share(flags: Iterable[bool]) -> str:
    found = list(flags)
    return f"{np.mean(found):.0%} of {len(found):,}" if found else ""


def error(ratios: Iterable[float | None]) -> str:
    """The 95th percentile of how far they are from 1, in either direction."""
    gaps = np.abs(np.log(np.array(list(ratios), float)))
    return f"{np.expm1(np.quantile(gaps, 0.95)):.1%}" if len(gaps) else ""


def twin_ratios(results: benchbench.Results) -> list[float]:
    times = {(e.case, e.runtime): e.median_s for e in results.estimates if e.median_s}
    return [
        time / times[case.replace("twin=1", "twin=2"), runtime]
        for (case, runtime), time in times.items()
        if "twin=1" in case
    ]


def loop_ratios(results: benchbench.Results) -> list[float]:
    times = {(e.scenario, e.case, e.runtime): e.median_s for e in results.estimates if e.median_s}
    return [
        time / (times[scenario, case, f"loop-{runtime}"] / LOOP)
        for (scenario, case, runtime), time in times.items()
        if not runtime.startswith("loop-")
    ]


def found_share(done: list[benchbench.Results], factor: float) -> float:
    later = [slowed(results, factor) for results in done]
    pairs = itertools.combinations(range(len(done)), 2)
    changes = [change for old, new in pairs for change in benchbench.compare(done[old], later[new]).changes]
    return float(np.mean([change.verdict == "slower" for change in changes]))


def accuracy(kind: str) -> dict[str, str]:
    done = runs(f"twins.{kind}")
    equal = [e for results in done for e in results.estimates if not e.is_baseline]
    compared = [benchbench.compare(old, new) for old, new in itertools.combinations(done, 2)]
    changes = [change for comparison in compared for change in comparison.changes]
    found = next((factor for factor in SLOWDOWNS if compared and found_share(done, factor) >= 0.9), None)
    return {
        f"a call's time against the same call in a loop of {LOOP}": error(
            ratio for results in runs(f"loops.{kind}") for ratio in loop_ratios(results)
        ),
        "twin cases in one run": error(ratio for results in done for ratio in twin_ratios(results)),
        "the speedup of equal work in one run": error(e.speedup for e in equal),
        "its intervals that hold 1": share(bool(e.speedup_low) and e.is_unclear for e in equal),
        "the ratio between separate runs": error(change.ratio for change in changes),
        "its intervals that hold 1 ": share(bool(c.low and c.high and c.low <= 1 <= c.high) for c in changes),
        "its verdicts that are 'same'": share(change.verdict == "same" for change in changes),
        "the slowdown that separate runs find in 90% of cases": f"{found - 1:.0%}" if found else "none",
        "pairs of equal files for which compare exits 1": false_alarms(done),
        "pairs for which it exits 3, on a large doubt": share(item.exit_status() == 3 for item in compared),
        "quiet samples": quiet_share(done),
        "wall time of a run": f"{statistics.median(walls(f'twins.{kind}')):.0f} s",
    }


@dataclass(frozen=True)
class Summary:
    """What a peer found for one case."""

    figure: float  # by which it is judged
    mean: float
    deviation: float
    count: int

    @classmethod
    def of(cls, figure: float, values: list[float]) -> "Summary":
        return cls(figure, statistics.fmean(values), statistics.stdev(values), len(values))


def summaries(stem: str, tool: str, figure: str) -> list[Summary]:
    if tool == "pyperf":
        return [
            Summary.of(item.mean(), item.get_values()) for item in pyperf.BenchmarkSuite.load(f"{stem}.json")
        ]
    found: Any = json.loads(Path(f"{stem}.json").read_text())
    return [
        Summary(*(item["stats"][key] for key in (figure, "mean", "stddev", "rounds")))
        for item in found["benchmarks"]
    ]


def called_slower(old: list[Summary], new: list[Summary], factor: float) -> list[bool]:
    """Past the threshold, and significant after the allowance for several cases that benchbench takes."""
    ratios = np.array([factor * after.figure / before.figure for before, after in zip(old, new, strict=True)])
    chances = np.array(
        [
            stats.ttest_ind_from_stats(
                a.mean, a.deviation, a.count, factor * b.mean, factor * b.deviation, b.count, equal_var=False
            ).pvalue
            for a, b in zip(old, new, strict=True)
        ]
    )
    significant = stats.false_discovery_control(chances) <= 0.05  # Benjamini and Hochberg's method
    return list(significant & (ratios > THRESHOLD))


def peer_cells(tool: str, figure: str) -> list[str]:
    done = [summaries(stem, tool, figure) for stem in stems(f"peers.{tool}")]
    pairs = list(itertools.combinations(done, 2))
    return [
        error(b.figure / a.figure for old, new in pairs for a, b in zip(old, new, strict=True)),
        share(any(called_slower(old, new, 1)) for old, new in pairs),
        share(called for old, new in pairs for called in called_slower(old, new, 1.1)),
        f"{statistics.median(walls(f'peers.{tool}')):.1f} s",
    ]


def against_peers() -> list[list[str]]:
    done = runs("peers.benchbench")
    if len(done) < 2 or not stems("peers.pyperf")[1:]:
        return []
    cells = [separate_error(done), false_alarms(done), f"{found_share(done, 1.1):.0%}"]
    cells.append(f"{statistics.median(walls('peers.benchbench')):.1f} s")
    names = ("the ratio between separate runs", "pairs with a false alarm", "a true 10% found", "wall time")
    columns = (names, cells, peer_cells("pyperf", "mean"), peer_cells("pytest-benchmark", "min"))
    return [
        ["Eight forests:", "benchbench", "pyperf", "pytest-benchmark"],
        *map(list, zip(*columns, strict=True)),
    ]


def calling_share(results: benchbench.Results, wall_s: float) -> float:
    """Of the wall time, in the runtimes' calls: timed, or in a warm-up."""
    return (
        sum(
            process_run.timing.calling_s
            for process_run in results.recording.process_runs
            if process_run.timing.calling_s
        )
        / wall_s
    )


def costs() -> dict[str, str]:
    found = {}
    if stems("costs.imports"):
        bare = [min(json.loads(Path(f"{stem}.json").read_text())[0]) for stem in stems("costs.timeit")]
        reported = [
            e.median_s for results in runs("costs.benchbench") for e in results.estimates if e.median_s
        ]
        for name, top, bottom in (
            ("a 100-element Abs, over timeit's best of five", reported, bare),
            (
                "the edit loop, over importing pandas and onnxruntime",
                walls("costs.edit"),
                walls("costs.imports"),
            ),
        ):
            found[name] = f"{statistics.median(a / b for a, b in zip(top, bottom, strict=False)):.2f}×"
    if stems("peers.pyperf"):
        ratio = statistics.median(walls("peers.pyperf")) / statistics.median(walls("peers.benchbench"))
        found["pyperf's wall time, over benchbench's"] = f"{ratio:.1f}×"
    for name in ("peers.benchbench", *(f"twins.{kind}" for kind in KINDS), "forests.default"):
        if shares := list(map(calling_share, runs(name), walls(name))):
            found[f"share of the wall time in the runtimes' calls, {name}"] = (
                f"{statistics.median(shares):.0%}"
            )
    return found


def large_sweeps() -> dict[str, str]:
    found = {
        "twins at the two ends of a large sweep": error(
            r for item in runs("wide.twins") for r in twin_ratios(item)
        )
    }
    if runs("forests.slowed"):
        default = runs("forests.default")
        changes = [change for change in benchbench.compare(*default).changes if change.ratio]
        found["two default runs of tree_ensemble: the ratio"] = error(change.ratio for change in changes)
        for verdict in ("same", "inconclusive", "slower", "faster"):
            found[f"two default runs: {verdict}"] = share(change.verdict == verdict for change in changes)
        found["two default runs: quiet samples"] = " and ".join(quiet_share([item]) for item in default)
        first, second = (steps.changes(item, "features") for item in default)
        shown = [*steps.repeated(first, second).values(), *steps.repeated(second, first).values()]
        found["two default runs: steps that are repeated"] = f"{sum(shown)} of {len(shown)}"
        changes = [
            c
            for old in default
            for c in benchbench.compare(old, runs("forests.slowed")[0]).changes
            if c.ratio
        ]
        for name, is_slowed in (("the runtime made a third slower", True), ("the other runtimes", False)):
            cells = [change for change in changes if (change.runtime == "onnxruntime") == is_slowed]
            found[f"{name}: slower"] = share(change.verdict == "slower" for change in cells)
        found["wall time of tree_ensemble, without plots"] = f"{max(walls('forests.default')):.0f} s"
    return found


def table() -> str:
    columns = {kind: accuracy(kind) for kind in KINDS if runs(f"twins.{kind}")}
    names = next(iter(columns.values()), ())
    rows = [[name, *(column[name] for column in columns.values())] for name in names]
    rows += against_peers()
    rows += [[name, figure] for name, figure in (large_sweeps() | costs()).items() if figure]
    padded = [row + [""] * (1 + len(KINDS) - len(row)) for row in rows]
    headings = [setting(first.estimates, first.footer) for first in runs("twins.one-thread")[:1]]
    return "\n\n".join([*headings, Table(["", *(f">{kind}" for kind in KINDS)], padded).markdown()])
