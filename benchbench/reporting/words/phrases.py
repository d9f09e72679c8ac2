"""Puts figures and facts into the words that tables, plots and the page all use."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from ...analysis.estimates import Estimate
from ...common.text import count, joined, listing
from ...results.metadata import Metadata, ScenarioRecord
from ...stats.intervals import is_noisy
from . import ratios
from .findings import CaseSpeedup

T = TypeVar("T")
_NOTABLE_CALL = 1.1  # A speedup that the call from Python moves by this factor is given without it too.


def optional(show: Callable[[T], str], value: T | None) -> str:
    return "" if value is None else show(value)


def name_of_time(estimates: Iterable[Estimate]) -> str:
    """Name the figure `median_s`. It is a median only where single calls were timed, as with --latency."""
    return "median time" if all(row.measurement.is_latency for row in estimates) else "time"


def speedup(estimate: Estimate) -> str:
    if estimate.speedup is None or estimate.is_baseline:
        return ""
    if estimate.overhead.call_could_undo:
        return ratios.hedged(estimate.speedup, None, None)
    return ratios.hedged(estimate.speedup, estimate.speedup_low, estimate.speedup_high)


def case_speedup(row: Estimate) -> CaseSpeedup:
    assert row.speedup
    is_clear = not row.is_unclear and ratios.speedup_words(row.speedup) != "same"
    return CaseSpeedup(
        row.axes, row.speedup, is_clear, is_noisy(row.speedup, row.speedup_low, row.speedup_high)
    )


def is_moved_by_call(estimate: Estimate) -> bool:
    """Tell whether the cost of a call from Python changes a speedup enough to be worth saying."""
    net, speedup = estimate.overhead.speedup_without_call, estimate.speedup
    is_notable = bool(net and speedup and not 1 / _NOTABLE_CALL < net / speedup < _NOTABLE_CALL)
    return is_notable or estimate.overhead.call_could_undo


def without_call(rows: list[Estimate]) -> str:
    """Give the speedups that are left without the call from Python, as in "1.2× slower to 1.1× faster"."""
    speedups = sorted(row.overhead.speedup_without_call for row in rows if row.overhead.speedup_without_call)
    return " to ".join(dict.fromkeys(map(ratios.speedup_words, speedups[:1] + speedups[-1:])))


def wrongness(estimate: Estimate) -> str:
    return "wrong" if estimate.accuracy.max_error is None else f"wrong by {estimate.accuracy.max_error:.2g}"


def share(value: float) -> str:
    if 0 < value < 1e-5:
        return "<0.001%"
    return f"{100 * value:.2g}%" if value < 0.995 else f"{100 * value:,.0f}%"


def scale_of_error(estimate: Estimate) -> str:
    """Describe a runtime's error as a share of the whole output, with its cosine similarity."""
    if estimate.accuracy.relative_error is None:
        return ""
    return joined(
        ", ",
        f"error {share(estimate.accuracy.relative_error)}",
        optional("cosine {:.6g}".format, estimate.accuracy.cosine),
    )


def model(record: ScenarioRecord) -> str:
    """Say which model a scenario runs, such as "the operator Abs"."""
    if not (table := record.model_table):
        return "the scenario's [[layers]]" if "layer" in record.axes else "not recorded"
    kinds = {"op": "the operator {}", "generator": "a generated {}", "file": "{}"}
    named = (form.format(table[key]) for key, form in kinds.items() if key in table)
    return next(named, "a graph written out in the scenario")


def for_a_tracker(estimates: list[Estimate], metadata: Metadata) -> str:
    """Describe the machine and versions of a run as a bug report needs them, with the platform and Python's
    version.
    """
    (machine,) = metadata.machines.values()
    return f"{setting(estimates, metadata)} · {machine.details.get('platform')} · Python {machine.python}"


def versions(metadata: Metadata, scenario: str) -> list[str]:
    if scenario not in metadata.scenarios:
        return []
    found = {}
    for label in metadata.scenarios[scenario].runtimes:
        numbers = [machine.facts(scenario, label).get("version") for machine in metadata.machines.values()]
        if any(numbers):
            found[label] = "/".join(dict.fromkeys(str(number) for number in numbers if number))
    if "treelite" in found:
        found["treelite"] += " (its reference predictor)"
    return [label if number in label else f"{label} {number}" for label, number in found.items()]


def machine_name(metadata: Metadata, key: str) -> str:
    """Return a machine's name, or "" if the results have only one machine."""
    return metadata.machines[key].name if len(metadata.machines) > 1 else ""


def setting(estimates: list[Estimate], metadata: Metadata) -> str:
    """Describe the CPU, threads and versions behind some estimates of one scenario."""
    machines = [metadata.machines[key] for key in dict.fromkeys(row.machine for row in estimates)]
    cpus = list(dict.fromkeys(machine.cpu for machine in machines))
    where = cpus[0] if len(cpus) == 1 else f"Mixes {len(cpus)} CPU models: {listing(cpus)}"
    threads = ""
    if counts := sorted(
        {row.conditions.threads for row in estimates if row.conditions.threads and row.median_s}
    ):
        threads = count(counts[0], "thread") if len(counts) == 1 else f"{', '.join(map(str, counts))} threads"
        threads += (
            ", pinned" if all(machine.details.get("pinned") for machine in machines) else ", not pinned"
        )
    counts = sorted({row.conditions.callers for row in estimates if row.conditions.callers})
    callers = count(counts[0], "caller") if len(counts) == 1 else ""
    return joined(" · ", where, threads, callers, *versions(metadata, estimates[0].scenario))
