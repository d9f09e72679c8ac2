"""What a reader should know before trusting a comparison. `reporting.cautions` puts it into words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..enums import Method, Metric
from ..results.records import MachineRecord
from . import noise
from .evidence import Side, why_not_raced
from .measurements import Measurement


@dataclass(frozen=True)
class Partial:
    file: str


@dataclass(frozen=True)
class CpusDiffer:
    old: str
    new: str


@dataclass(frozen=True)
class SettingChanged:
    runtime: str | None  # None: it is the machine's
    name: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class NoWarmUp:
    in_old: bool  # if not, in the new file


@dataclass(frozen=True)
class Unsteady:
    """A median hides something in these cases."""

    runtime: str
    cases: tuple[str, ...]
    is_uneven: bool  # if not, its time never settles


@dataclass(frozen=True)
class SameBuild:
    runtime: str


@dataclass(frozen=True)
class NotRaced:
    """The build or its options changed, and the two were not measured in one run."""

    runtime: str
    reason: str | None  # None: that was not tried


Caution = SameBuild | NotRaced | Partial | CpusDiffer | SettingChanged | NoWarmUp | Unsteady


def _changed(runtime: str | None, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[Caution]:
    for name in sorted((old.keys() | new.keys()) - {"cpus", "no_effect"}):
        if old.get(name) != new.get(name):
            was, now = (str(side[name]) if name in side else None for side in (old, new))
            yield SettingChanged(runtime, name, was, now)


def _of_runtime(side: Side) -> dict[str, object]:
    facts = side.machine.facts(side.head.scenario, side.label)
    return {
        "prebuilt": False,
        **{name: facts.get(name) for name in ("version", "file_sha256")},
    } | side.head.settings


def _of_machine(machine: MachineRecord) -> dict[str, object]:
    return {"pinned": machine.details.get("pinned"), "Python": machine.python, **machine.environment}


def of_runs(old: Side, new: Side, method: Method | None, why_no_rerun: str | None) -> Iterator[Caution]:
    """For a row that has a time in both. `method` is None if it has no ratio."""
    if old.footer.warmed_up != new.footer.warmed_up and method != Method.PAIRED:
        yield NoWarmUp(in_old=new.footer.warmed_up)
    if method == Method.SEPARATE and old.machine.cpu != new.machine.cpu:
        yield CpusDiffer(old.machine.cpu, new.machine.cpu)
    yield from _changed(new.label, _of_runtime(old), _of_runtime(new))
    yield from _changed(None, _of_machine(old.machine), _of_machine(new.machine))
    is_hashed = old.build is not None and new.build is not None
    if is_hashed and old.build == new.build and old.options == new.options:
        yield SameBuild(new.label)
    elif method not in (Method.PAIRED, None) and (is_hashed or why_no_rerun or old.spec != new.spec):
        yield NotRaced(new.label, why_no_rerun or why_not_raced(new))


def of_steadiness(measurements: list[Measurement], metric: Metric) -> list[Caution]:
    cases: dict[tuple[str, bool], dict[str, None]] = defaultdict(dict)
    for one in (one for one in measurements if metric == Metric.TIME and one.is_timed):
        if noise.is_uneven(one):
            cases[one.head.runtime, True][one.head.case] = None
        if noise.has_settled(one) is False:
            cases[one.head.runtime, False][one.head.case] = None
    return [Unsteady(runtime, tuple(names), is_uneven) for (runtime, is_uneven), names in cases.items()]
