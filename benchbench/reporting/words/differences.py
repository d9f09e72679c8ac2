"""Writes the notes above a comparison, on what differs between its sides
besides the code that is compared.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ...analysis import noise
from ...analysis.comparison import Compared, TimedTwice
from ...analysis.evidence import ComparedSide
from ...analysis.measurements import Measurement
from ...common import hiding, variables
from ...common.enums import Method, Metric
from ...common.text import count, sentence, shorten
from ...results.metadata import MachineRecord


def _changed(prefix: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for name in sorted((old.keys() | new.keys()) - {"cpus", "no_effect", "outputs"}):
        if not hiding.may_be_equal(old.get(name), new.get(name)):
            yield f"{prefix}{name} was {old.get(name, 'unset')}, and is {new.get(name, 'unset')}."


def _runtime_settings(side: ComparedSide) -> dict[str, object]:
    facts = side.machine.facts(side.head.scenario, side.label)
    return {
        "prebuilt": False,
        "version": facts.get("version"),
        **side.head.setup.settings,
        **variables.set_by(side.options),
    }


def _machine_settings(machine: MachineRecord) -> dict[str, object]:
    return {"pinned": machine.details.get("pinned"), "Python": machine.python, **machine.environment}


def _between_runs(row: TimedTwice) -> Iterator[str]:
    old, new = row.old, row.new
    if old.metadata.warmed_up != new.metadata.warmed_up and row.method != Method.PAIRED:
        which, verdicts = ("old", "faster") if new.metadata.warmed_up else ("new", "faster or slower")
        yield (
            f"The {which} file was timed without warm-up, so its times may be too high. "
            f"Nothing is called {verdicts}."
        )
    if not hiding.can_be_compared(old.head.work.text_fingerprint, new.head.work.text_fingerprint):
        yield (
            "The runs did not share a cache, so the text of their inputs could be compared only by its "
            "lengths."
        )
    if row.method == Method.SEPARATE and old.machine.cpu != new.machine.cpu:
        yield f"The CPUs differ: {old.machine.cpu}, then {new.machine.cpu}. Use --relative-to."
    yield from _changed(f"{new.label}: ", _runtime_settings(old), _runtime_settings(new))
    yield from _changed("", _machine_settings(old.machine), _machine_settings(new.machine))
    if row.lacks_a_race and row.why_not_raced:
        why = sentence(shorten(row.why_not_raced, 300))
        yield f"{new.label}: the builds could not be raced, so the two runs are compared: {why}"
    elif row.lacks_a_race:
        advice = "'compare --rerun' races the two, which is more exact."
        yield f"{new.label}: the build or its options changed. {advice}"


def _unsteady(measurements: list[Measurement]) -> Iterator[str]:
    cases: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in measurements:
        if noise.is_uneven(row):
            cases[row.head.runtime, "some calls are much slower than the rest"].add(row.head.case)
        if noise.has_settled(row) is False:
            cases[row.head.runtime, "its time keeps changing"].add(row.head.case)
    for (runtime, what), names in cases.items():
        yield f"{runtime}: in {min(names) if len(names) == 1 else count(len(names), 'case')}, {what}."


def notes(compared: Compared, metric: Metric) -> list[str]:
    lines = dict.fromkeys(line for row in compared.timed_twice for line in _between_runs(row))
    return [*lines, *_unsteady(compared.timed if metric == Metric.TIME else [])]
