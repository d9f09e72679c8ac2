"""Expands a scenario into its cases."""

import itertools
import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..common import limits
from ..common.axes import Axes, AxisValues, Dotted, canonical, case_name, label, matches, point
from ..common.errors import BenchbenchError, suggest
from ..common.tables import element_type, whole_number
from ..common.text import sentence
from ..results.process_run import LayerTally
from ..worker.allocation import Alignment
from . import examples
from .scenario import Scenario, validate
from .schema import GENERATOR_FIELDS, Layer, Recipe

if TYPE_CHECKING:
    import numpy as np
    import onnx

# The keys that take whole numbers.
_COUNTS = {"shape", "dims", "opset", "rotate"}
_COUNTS |= {key for key, info in GENERATOR_FIELDS.items() if info.annotation is int}
_UNSET = object()


class Special(NamedTuple):
    """A value that takes the place of some elements of an input."""

    input: str
    value: float
    every: int | None = None  # it is in every nth element. None: in the first alone


@dataclass(frozen=True)
class Edge:
    """The way in which `check --edges` alters a case, apart from its sizes."""

    alignment: Alignment = Alignment.ALIGNED
    special: Special | None = None
    keeps_denormals: bool = False  # the model does no arithmetic, so it has no cause to flush them


@dataclass(frozen=True, eq=False)
class CutNode:
    """One node that was cut out of a model, with the values that really reach it. They stay in memory."""

    outline: "onnx.ModelProto"  # the node alone, with its constants declared as inputs
    inputs: "dict[str, np.ndarray]"
    constants: frozenset[str]  # among the inputs
    outputs: dict[str, tuple[str, tuple[int, ...]]]  # the dtype and the shape of each
    fingerprint: str  # of the whole model and its inputs, as is the next
    text_fingerprint: str | None

    @property
    def constant_bytes(self) -> int:
        return sum(self.inputs[name].nbytes for name in self.constants)


@dataclass(frozen=True)
class Case:
    scenario: str
    axes: Axes
    recipe: Recipe
    source: str  # the scenario file, for messages
    folder: Path
    mirror: Path | None = None  # on another host: the folder under which the user's files were copied
    flags: dict[str, str] = field(
        default_factory=dict
    )  # by table: the flag that gave its values, for messages
    skips_empty_rows: bool = False  # of its tables, since it takes integers from them
    callers: int | None = None  # that share the loaded model. None: one, timed as a plain loop
    written_shapes: Mapping[str, Any] = field(default_factory=dict)  # by input, with their "$axis" references
    edge: Edge = Edge()
    is_cold: bool = False  # its weights and inputs come from memory in every timed call
    layer_count: int | None = None  # of a layer: how often the model has it
    cut: CutNode | None = None  # of a layer that was cut out of a model: its work, in place of the recipe's
    layer_tally: LayerTally | None = None  # of a whole model, beside its layers

    @property
    def name(self) -> str:
        return case_name(self.axes)

    @property
    def threads(self) -> int | None:
        """Return the case's value on the threads axis, or None if it has none."""
        count = self.axes.get("threads")
        return count if isinstance(count, int) else None

    def path(self, written: str) -> Path:
        """Return the absolute path of a file that the scenario names."""
        return mirrored(Path(os.path.abspath(self.folder / os.path.expanduser(written))), self.mirror)

    def libraries(self) -> list[str]:
        """Return the case's libraries of custom operators, as paths or as names of Python packages."""
        written = self.recipe.model.custom_ops
        return [entry if entry.isidentifier() else str(self.path(entry)) for entry in written]

    def error(self, key: str, message: str) -> BenchbenchError:
        key = self.flags.get(key, self.flags.get(key.rpartition(".")[0], key))
        if self.axes:
            message += f" (case {self.name})"
        return BenchbenchError(f"{self.source}: {key}: {message}")

    def require_known(self, key: str, noun: str, names: Iterable[str], known: Collection[str]) -> None:
        """Refuse the first of `names` that the model does not have."""
        if unknown := [name for name in names if name not in known]:
            raise self.error(key, f"the model has no {noun} '{unknown[0]}'. {suggest(unknown[0], known)}")


def mirrored(path: Path, mirror: Path | None) -> Path:
    return mirror / path.relative_to(path.anchor) if mirror else path


def _substitute(value: Any, values: Mapping[str, Any]) -> Any:
    """Return `value` with each "$axis" replaced. A key whose axis this case does not set is left out."""
    if isinstance(value, dict):
        return {key: new for key, item in value.items() if (new := _substitute(item, values)) is not _UNSET}
    if isinstance(value, list):
        items = [_substitute(item, values) for item in value]
        for written, item in zip(value, items, strict=True):
            if item is _UNSET:
                raise KeyError(written)
        return items
    if isinstance(value, str) and value.startswith("$"):
        return value[1:] if value.startswith("$$") else values.get(value[1:].strip(), _UNSET)
    return value


class _Normalizer:
    """Gives each axis value one spelling, by what the recipe uses the axis for: fp32 is float32."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.roles: dict[str, Callable[[Any], object]] = {"threads": self._threads}
        for where, axis in scenario.references():
            if where[-1] == "dtype" or where == ("model", "example"):
                self.roles[axis] = element_type
            elif where[-1] in _COUNTS or where[:2] == ("model", "dims"):
                self.roles[axis] = self._counts

    @staticmethod
    def _counts(value: Any) -> Any:
        return [whole_number(item) for item in value] if isinstance(value, list) else whole_number(value)

    @staticmethod
    def _threads(value: Any) -> int:
        if not 1 <= (number := whole_number(value)) <= limits.THREADS:
            raise ValueError(f"{value} is not a thread count. Give one from 1 to {limits.THREADS}")
        return number

    def one(self, key: str, axis: str, value: Any) -> Any:
        try:
            return self.roles.get(axis, lambda same: same)(value)
        except ValueError as error:
            raise self.scenario.error(f"{key}{axis}", sentence(error)) from None

    def refuse_dotted(self, key: str, axis: str, values: list[Any]) -> None:
        """Refuse a value such as 10.000, which could mean ten or ten thousand, unless the file gives that
        axis fractions.
        """
        sweep = self.scenario.sweep
        listed = [*sweep.axes.get(axis, []), *(case.get(axis) for case in sweep.cases)]
        takes_fractions = axis not in self.roles and any(isinstance(value, float) for value in listed)
        for value in values:
            if isinstance(value, Dotted) and not takes_fractions:
                advice = f"Write {value:.0f} or {1000 * value:.0f}."
                raise self.scenario.error(key + axis, f"{value:.3f} is ambiguous. {advice}")

    def named_cases(self) -> list[Axes]:
        """Return the cases that the file lists. If it lists none, return one case that sets nothing."""
        cases = self.scenario.sweep.cases or [{}]
        return [{key: self.one("cases.", key, value) for key, value in case.items()} for case in cases]

    def all(self, key: str, axes: Mapping[str, list[Any]]) -> AxisValues:
        """Normalize every value of some axes, and drop the values that then repeat."""
        spelled = {axis: [self.one(key, axis, value) for value in values] for axis, values in axes.items()}
        return {
            axis: list({label(canonical(v)): v for v in values}.values()) for axis, values in spelled.items()
        }


def _points(scenario: Scenario, tier: str | None, select: AxisValues) -> Iterator[Axes]:
    sweep, normalizer = scenario.sweep, _Normalizer(scenario)
    named = normalizer.named_cases()
    axes = normalizer.all("axes.", sweep.axes)
    of_tier = getattr(sweep.tiers, tier) if tier else {}
    changes = {axis: (f"tiers.{tier}.", values) for axis, values in of_tier.items()}
    changes |= {axis: ("--select ", values) for axis, values in select.items()}
    narrowing: AxisValues = {}
    for axis, (key, values) in changes.items():
        normalizer.refuse_dotted(key, axis, values)
        spelled = normalizer.all(key, {axis: values})
        if not any(axis in case for case in named):
            axes |= spelled
            continue
        # A key of the named cases can only choose among them: a new value would lack the other keys.
        listed = [label(canonical(case[axis])) for case in named if axis in case]
        for value in map(label, canonical(spelled[axis])):
            if value not in listed:
                raise scenario.error(key + axis, f"no case has {axis}={value}. {suggest(value, listed)}")
        narrowing |= spelled
    if any(axis in select for axis in narrowing):  # the command line's choice replaces the tier's
        narrowing = {axis: values for axis, values in narrowing.items() if axis in select}
    chosen = [case for case in named if matches(canonical(case), narrowing)]
    total = len(chosen) * math.prod(map(len, axes.values()))
    if not 0 < total <= limits.CASES:
        advice = f"The limit is {limits.CASES:,}: list fewer values." if total else "Select less narrowly."
        raise scenario.error("axes", f"the sweep has {min(total, 10**30):,} cases. {advice}")
    for case, values in itertools.product(chosen, itertools.product(*axes.values())):
        yield case | dict(zip(axes, values, strict=True))


def _with_example(scenario: Scenario, recipe: Recipe) -> Recipe | None:
    """Return the recipe with the operator's example filled in, or None if there
    is no example in that dtype.
    """
    op, dtype, known = str(recipe.model.op), recipe.model.example, examples.everything
    if dtype is None:
        return recipe
    if op not in known():
        raise scenario.error("model.op", f"there is no example of '{op}'. {suggest(op, known())}")
    if recipe.inputs or recipe.outputs or recipe.model.given(("domain", "opset", "attributes")):
        raise scenario.error(
            "model.example", f"an example is used whole. To change it, run: benchbench new {op}"
        )
    if not examples.is_available(op, dtype):
        return None
    example = validate(Recipe, _substitute(known()[op].tables(dtype), known()[op].axes), scenario.source)
    return example.model_copy(update={"check": recipe.check, "rotate": recipe.rotate})


def _cases_at(scenario: Scenario, values: Axes) -> Iterator[Case]:
    """Yield the case that has these axis values, or that of each of the scenario's [[layers]]."""
    axes = canonical(values)
    try:
        filled = _substitute(scenario.recipe, values)
    except KeyError as missing:
        raise scenario.error(
            "cases", f"case {case_name(axes)} does not set {missing}. Add it there."
        ) from None
    place = scenario.source, scenario.folder
    for number, table in enumerate(filled.pop("layers", ()), 1):
        layer = validate(Layer, filled | table, f"{scenario.source}: layer {number}")
        of_layer = axes | {"op": str(layer.model.op), "layer": layer.name}
        yield Case(scenario.name, of_layer, layer, *place, layer_count=layer.count)
    if not scenario.has_layers and (
        recipe := _with_example(scenario, validate(Recipe, filled, scenario.source))
    ):
        inputs = scenario.recipe.get("inputs")
        tables = inputs.items() if isinstance(inputs, dict) else ()
        shapes = {name: table.get("shape") for name, table in tables if isinstance(table, dict)}
        yield Case(scenario.name, axes, recipe, *place, written_shapes=shapes)


def expand(scenario: Scenario, tier: str | None = None, select: AxisValues | None = None) -> list[Case]:
    """Return a scenario's cases, in the file's order.

    `select` replaces the values of an axis, or adds the axis.
    """
    cases: dict[str, Case] = {}
    for values in _points(scenario, tier, select or {}):
        for case in _cases_at(scenario, values):
            if cases.setdefault(point(case.axes), case) is not case:
                key = "layers" if scenario.has_layers else "cases"
                raise scenario.error(key, f"{case.name} is listed twice. Remove one.")
    if not cases:
        raise scenario.error("model.example", "no operator has an example in such a type. Choose another.")
    if len({case.name for case in cases.values()}) < len(cases):
        raise scenario.error(
            "axes", "two cases would have the same name. Remove the ',' or '=' from a value."
        )
    return list(cases.values())


def filters(scenario: Scenario, key: str, written: list[dict[str, Any]]) -> list[AxisValues]:
    """Return each `where` table under `key`, with its values normalized.

    One that matches no case of any tier is an error.
    """
    sweep, normalizer = scenario.sweep, _Normalizer(scenario)
    listed = [normalizer.all("axes.", axes) for axes in (sweep.axes, sweep.tiers.quick, sweep.tiers.big)]
    named = canonical(normalizer.named_cases())
    spelled = [canonical(normalizer.all(f"{key}.where.", where)) for where in written]
    for where in spelled:
        among_named = {axis: values for axis, values in where.items() if any(axis in case for case in named)}
        swept = {
            axis: [value for axes in listed for value in canonical(axes.get(axis, []))]
            for axis in where.keys() - among_named.keys() - {"threads", *scenario.layer_axes()}
        }
        has_swept_values = all(
            any(matches({axis: value}, {axis: where[axis]}) for value in values)
            for axis, values in swept.items()
        )
        if not has_swept_values or not any(matches(case, among_named) for case in named):
            shown = ", ".join(f"{axis}={'|'.join(map(label, values))}" for axis, values in where.items())
            raise scenario.error(f"{key}.where", f"no case has {shown}. Use values that the file lists.")
    return spelled
