"""From what the user asked for to a job. Every refusal happens here, before anything is allocated."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import models, units
from ..axes import Selection, label, parse_selection
from ..errors import BenchbenchError, suggest
from ..machine import system
from ..machine.placement import Placement
from ..measure.sweeps import BASE_COST_S, PlannedCase
from ..models import graph
from ..results.columns import RESERVED
from ..results.records import Claim, ScenarioRecord
from ..runtimes import spec
from ..runtimes.spec import Contender
from ..runtimes.workload import digest
from ..scenario import scenario as scenarios
from ..scenario.cases import Case, expand, gate_filters
from ..scenario.scenario import Scenario
from ..text import without_home
from . import options
from .options import PathLike


@dataclass
class Job:
    items: list[PlannedCase] = field(default_factory=list)
    contenders: dict[str, list[Contender]] = field(default_factory=dict)  # by scenario, as are the records
    records: dict[str, ScenarioRecord] = field(default_factory=dict)
    files: set[Path] = field(default_factory=set)  # every file of the user's that it reads

    def pairs(self) -> int:
        """Cases times the runtimes that are not known to be missing."""
        present = {name: spec.present(own) for name, own in self.contenders.items()}
        return max(1, sum(present[item.case.scenario] for item in self.items))


def _selectable(scenario: Scenario, select: dict[str, list[Any]]) -> list[str]:
    """Its axes, and its model's symbolic dimensions if the selection may mean those."""
    names = [*scenario.axis_names(), "threads"]
    if select.keys() - set(names):
        case = expand(scenario, None, {axis: values for axis, values in select.items() if axis in names})[0]
        if case.recipe.model.file or case.recipe.model.text:
            names += [name for name in graph.source(case).symbols() if name not in RESERVED]
    return names


def _claims(scenario: Scenario, contenders: list[Contender]) -> list[Claim]:
    labels = [contender.label for contender in contenders]
    claims = []
    for gate, where in zip(scenario.sweep.gates, gate_filters(scenario), strict=True):
        if gate.runtime not in labels and not contenders[0].required:
            raise scenario.error(
                "gates.runtime", f"no runtime has the label '{gate.runtime}'. {suggest(gate.runtime, labels)}"
            )
        for kind, limit in gate.model_dump(exclude={"runtime", "where"}, exclude_none=True).items():
            number = units.parse_duration(limit) if isinstance(limit, str) else limit
            claims.append(Claim(runtime=gate.runtime, where=where, kind=kind, limit=number))
    return claims


def _item(case: Case, threads: int | str, files: set[Path], holders: int, free: int) -> PlannedCase:
    plan, recipe = models.plan(case), case.recipe
    if (needed := plan.size * (holders + 1)) > free:
        raise case.error(
            "inputs",
            f"its tensors take {units.size(plan.size)}, "
            f"so {units.size(needed)} with a copy for each runtime, "
            f"and {units.size(free)} of memory is free. Choose smaller sizes, with --select or --quick.",
        )
    written = [table.file for table in recipe.inputs.values() if table.file]
    written += [*recipe.check.expected.values(), *recipe.model.custom_ops]
    files.update(plan.files, filter(os.path.isfile, map(case.path, written)))
    cost = BASE_COST_S + plan.size / 2e8 + (plan.work.flops or 0) / 1e9
    return PlannedCase(case, case.axes.get("threads", threads), plan.size, cost)


def _contender_files(contender: Contender) -> Iterable[Path]:
    yield from (
        Path(name)
        for name in (contender.what, *(contender.custom_ops or ()))
        if os.path.isabs(name) and os.path.isfile(name)
    )
    if contender.model:
        try:
            yield from graph.read_file(Path(contender.model)).files
        except BenchbenchError as error:
            raise BenchbenchError(f"runtime '{contender.label}': {error}") from None


def _record(
    scenario: Scenario, cases: list[Case], contenders: list[Contender], files: set[Path]
) -> ScenarioRecord:
    axes: dict[str, dict[str, Any]] = {}
    for case in cases:
        for name, value in case.axes.items():
            axes.setdefault(name, {})[label(value)] = value
    summary = repr([[case.name for case in cases], sorted(map(digest, files))])
    return ScenarioRecord(
        text=without_home(scenario.text),
        description=without_home(scenario.sweep.description),
        runtimes={contender.label: contender.spec for contender in contenders},
        axes={name: list(values.values()) for name, values in axes.items()},
        cases=len(cases),
        digest=hashlib.sha256(summary.encode()).hexdigest()[:16],
        plot=scenario.sweep.plot.model_dump(exclude_none=True),
        gates=_claims(scenario, contenders),
    )


def prepare(
    names: Sequence[PathLike | Scenario],
    runtimes: Sequence[str] | Sequence[Contender],
    tier: str | None,
    select: Selection,
    threads: int | str | Iterable[int | str] | None,
    local: bool = True,
) -> Job:
    """Unless it is `local`, this machine's memory sets no limit."""
    if not names:
        raise BenchbenchError("no scenario was given. Name one: 'benchbench list' shows the bundled ones.")
    loaded = [name if isinstance(name, Scenario) else scenarios.load(name) for name in names]
    chosen, counts = parse_selection(select), options.thread_counts(threads)
    given = [runtime for runtime in runtimes if isinstance(runtime, Contender)]
    given = given or spec.parse(list(map(str, runtimes)), Path.cwd(), "--runtime", required=True)
    selectable = [_selectable(scenario, chosen) for scenario in loaded]
    known = dict.fromkeys(name for names in selectable for name in names)
    for axis in chosen.keys() - known.keys():
        raise BenchbenchError(f"--select: {loaded[0].source} has no axis '{axis}'. {suggest(axis, known)}")
    job, free = Job(), system.free_memory() if local else 2**62
    for scenario, axes in zip(loaded, selectable, strict=True):
        if scenario.name in job.records:
            raise BenchbenchError(
                f"two scenarios are called '{scenario.name}'. Rename one file, or name it once."
            )
        contenders = given or spec.parse(
            scenario.sweep.runtimes, scenario.folder, f"{scenario.source}: runtimes:"
        )
        selection = {axis: values for axis, values in chosen.items() if axis in axes}
        asked = counts or list(scenario.sweep.threads)
        if len(asked) > 1 or (counts and "threads" in scenario.axis_names()):
            selection.setdefault("threads", [Placement.find().threads(n) if n == "all" else n for n in asked])
        cases = expand(scenario, tier, selection)
        files = {path for contender in contenders for path in _contender_files(contender)}
        holders = spec.present(contenders)
        # Sweeps grow towards their end, so a case that is too large is met first from there.
        job.items += reversed([_item(case, asked[0], files, holders, free) for case in reversed(cases)])
        job.contenders[scenario.name] = contenders
        job.records[scenario.name] = _record(scenario, cases, contenders, files)
        job.records[scenario.name].settings = {"tier": tier, "threads": asked}
        job.files |= files
    return job
