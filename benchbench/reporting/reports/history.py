"""Describes the steps and the drift of a history, in words."""

from collections.abc import Sequence

from ...analysis.history import Series, Step
from ...common.axes import case_name
from ...common.enums import Metric
from ...common.text import count
from ...results.metadata import Metadata
from ..tables.document import Table
from ..words import ratios


def run_name(metadata: Metadata) -> str:
    """Name a run by its tag, its commit, or its date."""
    commit, dash, state = str(metadata.commit["commit"] if metadata.commit else "").partition("-")
    return metadata.tag or f"{commit[:8]}{dash}{state}" or metadata.created[:16].replace("T", " ")


def _size(step: Step) -> str:
    if step.ratio is None:
        return "other work"
    low, high = step.ratio.bounds()
    return " ".join(ratios.change_with_margin(step.ratio.value, low, high, Metric.TIME).split())


def _subject(series: Series) -> str:
    return series.runtime if series.case == case_name({}) else f"{series.runtime} in {series.case}"


def steps(series: list[Series], names: Sequence[str], noun: str) -> Table:
    """Make a table of the steps and drifts.

    `names` are those of the runs or commits, and `noun` says which they are.
    """
    has_scenarios = len({line.scenario for line in series}) > 1
    found = [(step.place, names[step.place], line, step) for line in series for step in line.steps]
    found += [
        (step.place, f"slowly, from {names[step.before]} to {names[step.place]}", line, step)
        for line in series
        for step in line.drifts
    ]
    rows = [
        [where, line.scenario if has_scenarios else "", line.case, line.runtime, _size(step)]
        for _, where, line, step in sorted(found, key=lambda item: item[0])
    ]
    return Table([noun, "scenario", "case", "runtime", ">change"], rows, group=1, keys=3)


def undecided(series: list[Series], names: Sequence[str]) -> list[str]:
    """Describe each step that is neither confirmed nor ruled out."""
    return [
        f"{_subject(line)} may step at {names[step.place]}: {_size(step)}. Run again to measure it afresh"
        for line in series
        for step in line.undecided
    ]


def findings(series: list[Series], names: Sequence[str], noun: str) -> list[str]:
    found = [(step, line) for line in series for step in line.steps]
    lines = [f"No {noun} makes a lasting step."]
    if found:
        step, stepping = max(found, key=lambda item: abs(item[0].ratio.center) if item[0].ratio else 0.0)
        places = count(len({step.place for step, _ in found}), noun)
        which = "The largest is" if len(found) > 1 else "It is"
        lines = [
            f"The time steps at {places} of {len(names):,}. "
            f"{which} {_size(step)}, for {_subject(stepping)}, at {names[step.place]}."
        ]
    return (
        lines
        + [
            f"{_subject(line)} drifts: {_size(step)}, with no one {noun} to blame."
            for line in series
            for step in line.drifts
        ][:3]
    )
