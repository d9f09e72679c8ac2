"""Works out what a results file says of a scenario."""

import hashlib
from pathlib import Path

from ..common import sharing, units
from ..common.axes import AxisValues, Value, label
from ..common.errors import suggest
from ..common.text import without_home
from ..results.metadata import CaseThreshold, Claim, ScenarioRecord
from ..runtimes.model_files import digest
from ..runtimes.runtime_spec import RuntimeSpec
from ..scenario import document
from ..scenario.cases import Case, filters
from ..scenario.scenario import Scenario


def _claims(scenario: Scenario, runtimes: list[RuntimeSpec]) -> list[Claim]:
    """Read a scenario's gates.

    One may name a runtime that the command line left out, but not one that the file lacks.
    """
    labels = [runtime.label for runtime in runtimes]
    claims = []
    gates = scenario.sweep.gates
    for gate, where in zip(gates, filters(scenario, "gates", [gate.where for gate in gates]), strict=True):
        if gate.runtime not in labels and not runtimes[0].required:
            raise scenario.error(
                "gates.runtime", f"no runtime has the label '{gate.runtime}'. {suggest(gate.runtime, labels)}"
            )
        for kind, limit in gate.model_dump(exclude={"runtime", "where"}, exclude_none=True).items():
            number = units.parse_duration(limit) if isinstance(limit, str) else limit
            claims.append(Claim(runtime=gate.runtime, where=where, kind=kind, limit=number))
    return claims


def _thresholds(scenario: Scenario) -> list[CaseThreshold]:
    general, rules = scenario.sweep.threshold, scenario.sweep.thresholds
    places = filters(scenario, "thresholds", [rule.where for rule in rules])
    found = [
        CaseThreshold(where=where, threshold=float(rule.threshold))
        for rule, where in zip(rules, places, strict=True)
    ]
    return found if general is None else [CaseThreshold(threshold=float(general)), *found]


def axis_values(cases: list[Case]) -> AxisValues:
    axes: dict[str, dict[str, Value]] = {}
    for case in cases:
        for name, value in case.axes.items():
            axes.setdefault(name, {})[label(value)] = value
    return {name: list(values.values()) for name, values in axes.items()}


def _shared_text(scenario: Scenario) -> str:
    """Return a scenario's text for a results file: as it was written, unless it holds something private."""
    tables = document.parse(scenario.text, scenario.source)
    shared = sharing.scenario(tables)
    return scenario.text if repr(shared) == repr(tables) else document.write(shared)


def scenario_record(
    scenario: Scenario, cases: list[Case], runtimes: list[RuntimeSpec], files: set[Path]
) -> ScenarioRecord:
    summary = repr([[case.name for case in cases], sorted(map(digest, files))])
    return ScenarioRecord(
        text=without_home(_shared_text(scenario)),
        description=without_home(scenario.sweep.description),
        runtimes={runtime.label: runtime.spec for runtime in runtimes},
        axes=axis_values(cases),
        cases=len(cases),
        digest=hashlib.sha256(summary.encode()).hexdigest()[:16],
        plot=scenario.sweep.plot.model_dump(exclude_none=True),
        gates=_claims(scenario, runtimes),
        thresholds=_thresholds(scenario),
    )
