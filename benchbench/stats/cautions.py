"""What a reader should know before trusting a comparison. `reporting.cautions` puts it into words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..enums import Metric
from ..results.records import MachineRecord
from . import steadiness
from .measurements import Measurement


@dataclass(frozen=True)
class Partial:
    file: str


@dataclass(frozen=True)
class CpusDiffer:
    old: str
    new: str


@dataclass(frozen=True)
class PythonsDiffer:
    """So the control's readings cannot be compared."""


@dataclass(frozen=True)
class SettingChanged:
    runtime: str | None  # None: it is the machine's
    name: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class MethodsDiffer:
    old_is_format_1: bool  # if not, the new file is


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
    """The build changed, and the two were not measured in one run."""

    runtime: str
    reason: str | None  # None: that was not tried


Caution = (
    SameBuild | NotRaced | Partial | CpusDiffer | PythonsDiffer | SettingChanged | MethodsDiffer | Unsteady
)


def of_machines(old: MachineRecord, new: MachineRecord) -> Iterator[Caution]:
    if old.cpu != new.cpu:
        yield CpusDiffer(old.cpu, new.cpu)
    elif old.control != new.control:
        yield PythonsDiffer()


def _changed(runtime: str | None, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[Caution]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            was, now = (str(side[name]) if name in side else None for side in (old, new))
            yield SettingChanged(runtime, name, was, now)


def of_settings(old: Measurement, new: Measurement, machines: list[MachineRecord]) -> Iterator[Caution]:
    """`machines` are the old one and the new one."""
    of_runtime, of_machine = [], []
    for head, machine in zip((old.head, new.head), machines, strict=True):
        facts = machine.facts(head.scenario, head.runtime)
        settings = {name: facts.get(name) for name in ("version", "file_sha256")} | head.settings
        of_runtime.append(
            {name: value for name, value in settings.items() if name not in ("cpus", "no_effect")}
        )
        of_runtime[-1].setdefault("prebuilt", False)  # as it was before a runtime had that option
        of_machine.append({"pinned": machine.details.get("pinned"), **machine.environment})
    yield from _changed(new.head.runtime, *of_runtime)
    yield from _changed(None, *of_machine)


def of_steadiness(measurements: list[Measurement], metric: Metric) -> list[Caution]:
    cases: dict[tuple[str, bool], dict[str, None]] = defaultdict(dict)
    for one in measurements:
        if metric != Metric.TIME or not one.is_timed:
            continue
        if (unevenness := steadiness.mean_over_median(one)) and unevenness > steadiness.UNEVEN:
            cases[one.head.runtime, True][one.head.case] = None
        if steadiness.has_settled(one) is False:
            cases[one.head.runtime, False][one.head.case] = None
    return [Unsteady(runtime, tuple(names), is_uneven) for (runtime, is_uneven), names in cases.items()]
