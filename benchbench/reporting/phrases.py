"""Figures and facts in words, the same in tables, plots and the page."""

from collections.abc import Callable
from typing import TypeVar

from .. import units
from ..enums import Status
from ..results.records import Footer, MachineRecord
from ..stats.estimates import Estimate
from ..stats.headline import Headline
from ..text import count, joined, listing

T = TypeVar("T")

_UNCLEAR = "~"
_QUIETER = "Close other programs, or run again later or with a larger --budget."
_ROOF_NOTE = (
    "The roof is this machine's measured copy or matrix-multiply rate: a reference, "
    "which a good kernel can pass."
)


def optional(show: Callable[[T], str], value: T | None) -> str:
    return "" if value is None else show(value)


def span(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    return "–".join(units.factor(end).removesuffix("×") for end in (low, high))


def margin(estimate: Estimate) -> str:
    if not (estimate.median_s and estimate.low_s and estimate.high_s):
        return ""
    below, above = 1 - estimate.low_s / estimate.median_s, estimate.high_s / estimate.median_s - 1
    if max(below, above) < 0.095:
        return f"±{max(below, above):.1%}"
    return f"±{above:.0%}" if abs(above - below) < 0.03 else f"-{below:.0%} +{above:.0%}"


def factor(value: float, is_unclear: bool) -> str:
    return _UNCLEAR + units.factor(value) if is_unclear else units.factor(value)


def speedup(estimate: Estimate) -> str:
    if estimate.speedup is None:
        return ""
    return "baseline" if estimate.is_baseline else factor(estimate.speedup, estimate.is_unclear)


def wrongness(estimate: Estimate) -> str:
    return "wrong" if estimate.max_error is None else f"wrong by {estimate.max_error:.2g}"


def share(value: float) -> str:
    if 0 < value < 1e-5:
        return "<0.001%"
    return f"{100 * value:.2g}%" if value < 0.995 else f"{100 * value:,.0f}%"


def scale_of_error(estimate: Estimate) -> str:
    """Against the whole output."""
    if estimate.relative_error is None:
        return ""
    return joined(
        ", ", f"error {share(estimate.relative_error)}", optional("cosine {:.6g}".format, estimate.cosine)
    )


def remark(estimate: Estimate) -> str:
    if estimate.median_s is None:
        return estimate.status
    marks = []
    if estimate.status == Status.MISMATCH:
        marks.append(f"mismatch: {wrongness(estimate)}")
    if estimate.disputed_by:
        marks.append("disputed")
    if (marks or estimate.measurement.head.variant) and (scale := scale_of_error(estimate)):
        marks.append(scale)
    if estimate.is_unchecked:
        marks.append("UNCHECKED")
    if estimate.is_busier_than_its_sweep:
        marks.append("busy")
    if estimate.settled is False:
        marks.append("never settles")
    if estimate.is_uneven:
        marks.append(f"uneven: mean {optional(units.seconds, estimate.mean_s)}")
    return ", ".join(marks)


def headline(line: Headline, several_cpus: bool = False) -> str:
    worst, best, interval = line.cases[0], line.cases[-1], span(*line.mean.bounds())
    text = f"{line.runtime} has {units.factor(line.mean.value)} the speed of {worst.baseline}"
    if several_cpus:
        text += f" on {line.cpu}"
    bounds = f"95% interval {interval}" if interval else "no interval"
    if len(line.cases) > 1:
        text += f" (geometric mean of {len(line.cases):,} cases, {bounds})"
        text += f"; best {speedup(best)} at {best.case}, worst {speedup(worst)} at {worst.case}"
    else:
        text += f" ({bounds})"
    wrong = [case for case in line.cases if case.status == Status.MISMATCH]
    return text + (f". Its output is wrong in {count(len(wrong), 'case')}." if wrong else ".")


def versions(footer: Footer, scenario: str) -> list[str]:
    if scenario not in footer.scenarios:
        return []
    found = {}
    for label in footer.scenarios[scenario].runtimes:
        numbers = [machine.facts(scenario, label).get("version") for machine in footer.machines.values()]
        if any(numbers):
            found[label] = "/".join(dict.fromkeys(str(number) for number in numbers if number))
    return [label if number in label else f"{label} {number}" for label, number in found.items()]


def machine_name(footer: Footer, key: str) -> str:
    """Empty where the file has only one."""
    return footer.machines[key].name if len(footer.machines) > 1 else ""


def _threads(estimates: list[Estimate], asked: list[int | str]) -> str:
    counts = sorted({e.threads for e in estimates if e.threads and e.median_s})
    if not counts:
        return "no threads"
    text = count(counts[0], "thread") if len(counts) == 1 else f"{', '.join(map(str, counts))} threads"
    if len(asked) == 1 and isinstance(asked[0], int) and asked[0] > counts[-1]:
        text += f" ({asked[0]} asked for, more than the CPUs allowed)"
    return text


def setting(estimates: list[Estimate], footer: Footer) -> str:
    """The CPU, threads and versions behind some estimates of one scenario."""
    scenario = estimates[0].scenario
    machines: list[MachineRecord] = [
        footer.machines[key] for key in dict.fromkeys(e.machine for e in estimates)
    ]
    cpus = list(dict.fromkeys(machine.cpu for machine in machines))
    threads = _threads(estimates, footer.scenarios[scenario].settings.get("threads", []))
    pinned = "pinned" if all(machine.details.get("pinned") for machine in machines) else "not pinned"
    where = cpus[0] if len(cpus) == 1 else f"Mixes {len(cpus)} CPU models: {listing(cpus)}"
    return " · ".join([where, f"{threads}, {pinned}", *versions(footer, scenario)])


def cautions(footer: Footer) -> list[str]:
    lines = []
    if footer.partial:
        lines.append("These results are partial: the sweep is not complete.")
    if footer.missing_shards:
        lines.append(f"They hold shard {', '.join(map(str, footer.shards))} of {footer.shard_count}.")
    for machine in footer.machines.values():
        if machine.throttled_s > 0.01:
            lines.append(
                f"A CPU quota throttled the run for {units.seconds(machine.throttled_s)}, "
                "so times may be too high. Use fewer threads, or raise the quota."
            )
    return lines


def legend(estimates: list[Estimate]) -> list[str]:
    lines = []
    if any(e.is_unclear for e in estimates):
        lines.append(f"{_UNCLEAR} marks a speedup whose interval includes 1, or that has no interval.")
    if any(e.settled is False for e in estimates):
        lines.append("never settles: its time keeps changing, so it depends on how many calls came before.")
    if any(e.is_uneven for e in estimates):
        lines.append("uneven: some calls are much slower than the median. --latency shows them.")
    if any(e.is_busier_than_its_sweep for e in estimates):
        lines.append(f"busy: this case met no quiet moment, so its time may be too high. {_QUIETER}")
    lines += busy_machine(estimates)
    if any(e.roof for e in estimates):
        lines.append(_ROOF_NOTE)
    return lines


def busy_machine(estimates: list[Estimate]) -> list[str]:
    """One sentence, if any of these times stand for a busy machine."""
    busy = dict.fromkeys(e.scenario for e in estimates if e.measurement.state.is_busy)
    if not busy:
        return []
    if all(e.measurement.state.is_busy for e in estimates if e.median_s):
        which = "these times and speedups are"
    elif len({e.machine for e in estimates}) == 1:
        which = f"the times and speedups of {listing(busy)} are"
    else:
        which = "some machines' times and speedups are"
    return [
        f"The machine was seldom quiet, so {which} those of a busy one, and the times are too high. "
        + _QUIETER
    ]
