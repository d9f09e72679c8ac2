"""Defines and validates the tables of a scenario file. A field of type `Any` holds what TOML gave.

The tables of a Recipe may hold "$axis" references, so they are validated once for each case, after the
references have been replaced.
"""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from .. import generators
from ..common.errors import BenchbenchError
from ..common.tables import (
    Amount,
    Count,
    DType,
    Duration,
    Name,
    Pair,
    PathText,
    Rotate,
    ScenarioTable,
    Shape,
    Size,
    Threads,
    Values,
    Whole,
    as_list,
    lower_case,
)
from ..common.units import parse_fraction
from ..generators.generator import Generator

SOURCES = ("uniform", "normal", "integers", "choice", "fill", "values", "file")
GENERATOR_FIELDS = {
    key: field
    for generator in generators.GENERATORS.values()
    for key, field in generator.model_fields.items()
}


class Model(ScenarioTable):
    """The model: exactly one of op, generator, text and file."""

    model_config = ConfigDict(extra="allow")  # the keys of its generator

    op: Name | None = None
    """A single operator, such as "Abs"."""
    domain: Name | None = None
    """The operator's domain. A standard operator's is found by its name."""
    opset: Count | None = None
    """The version of the operator's domain."""
    attributes: dict[str, Any] = {}
    """The operator's attributes. A tensor is a table of dtype, values and shape."""
    example: DType | None = None
    """Take the operator's attributes and inputs from benchbench's own example of it, in this type."""
    generator: Annotated[Literal[generators.NAMES], BeforeValidator(lower_case)] | None = None  # type: ignore[valid-type]
    """A generated model, with that generator's keys beside it."""
    text: str | None = None
    """A graph in ONNX's textual syntax."""
    file: PathText | None = None
    """An .onnx or .ort file, relative to the scenario file."""
    test_data: PathText | None = None
    """A folder of input_N.pb and output_N.pb, as in the ONNX model zoo."""
    dims: dict[str, Size] = {}
    """Sizes for the symbolic dimensions of text or file. An axis of the same name also sets one."""
    custom_ops: Annotated[list[PathText], BeforeValidator(as_list)] = []
    """Custom-op libraries: paths, or Python packages that have get_library_path()."""

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *GENERATOR_FIELDS]

    def generator_keys(self) -> Generator:
        return generators.GENERATORS[str(self.generator)].model_validate(self.model_extra)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = self.given(("op", "generator", "text", "file"))
        if len(kinds) != 1:
            raise ValueError(f"give exactly one of op, generator, text and file, not {kinds or 'none'}")
        owners = (
            (("op",), ("domain", "opset", "attributes", "example")),
            (("generator",), tuple(GENERATOR_FIELDS)),
            (("text", "file"), ("dims", "test_data")),
        )
        for owner, keys in owners:
            if kinds[0] not in owner and (stray := self.given(keys)):
                raise ValueError(
                    f"'{stray[0]}' goes with {' or '.join(owner)}, not with {kinds[0]}. Remove it"
                )
        if self.generator:
            self.generator_keys()
        return self


class Input(ScenarioTable):
    """One input. What the model already says need not be repeated."""

    dtype: DType | None = None
    shape: Shape | None = None
    uniform: Pair | None = None
    """[low, high]"""
    normal: Pair | None = None
    """[mean, standard deviation]"""
    integers: Annotated[list[Whole], Field(min_length=2, max_length=2)] | None = None
    """[low, high], high excluded."""
    choice: Values | None = None
    """Random draws from these values, or from these rows."""
    fill: Any = None
    """One value for every element."""
    values: Any = None
    """The elements themselves, nested or flat."""
    file: PathText | None = None
    """A .npy, .npz, .pb, .csv or .parquet file. Rows beyond the shape's are left for rotation."""
    distribution: Any = None
    """One of the keys above as a table, such as {normal = [0, 1]}, so that an axis can choose it."""
    constant: bool = False
    """Store it in the model as an initializer."""
    dynamic: bool | None = None
    """Declare its dimensions as symbolic."""
    omit: bool = False
    """Leave out this optional input."""
    rotate: Rotate | None = None
    """Cycle through this many different values while timing."""
    seed: Size = 0
    """Another seed gives other random values."""

    @model_validator(mode="before")
    @classmethod
    def _unfold_distribution(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "distribution" not in data:
            return data
        rest = dict(data)
        chosen = rest.pop("distribution")
        if lower_case(chosen) in ("normal", "uniform"):
            chosen = {lower_case(chosen): [0, 1]}
        if not isinstance(chosen, dict) or not chosen or chosen.keys() - set(SOURCES) or chosen.keys() & rest:
            raise ValueError(
                'distribution is "normal", "uniform" or a table such as {uniform = [0, 1]}, given once'
            )
        return rest | chosen

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(sources := self.given(SOURCES)) > 1:
            raise ValueError(f"{' and '.join(sources)} both give its values. Keep one")
        if self.constant and (self.rotate or 1) > 1:
            raise ValueError(
                "a constant is stored in the model once, so it cannot rotate. "
                "Remove rotate. For weights that are not in the cache, use --cache cold"
            )
        if self.uniform and not 0 <= self.uniform[1] - self.uniform[0] < math.inf:
            raise ValueError("uniform is [low, high], with low first and a finite width")
        if self.integers and self.integers[0] >= self.integers[1]:
            raise ValueError("integers is [low, high] with high excluded, so high must be above low")
        if self.normal and self.normal[1] < 0:
            raise ValueError("normal is [mean, standard deviation], and the deviation cannot be negative")
        return self


class Tolerance(ScenarioTable):
    rtol: Amount | None = None
    """Allowed error, relative to the expected element."""
    atol: Amount | None = None
    """Allowed absolute error, added to the relative one."""
    max_mean_error: Amount | None = None
    """The largest mean absolute error allowed."""
    max_ulp: Amount | None = None
    """The largest error allowed in an elementwise operator, in units in the last place."""


class Output(Tolerance):
    """One output: its type, for an operator with no schema, and its own tolerances."""

    dtype: DType | None = None
    shape: Shape | None = None


class Check(Tolerance):
    """How outputs are checked.

    Default tolerances follow the dtype and the rounding that reaches an element.
    """

    expected: dict[str, PathText] = {}
    """Golden files (.npy or .pb), by output name."""


class Recipe(ScenarioTable):
    """The tables that make the work of one case."""

    model: Model
    inputs: dict[str, Input] = {}
    outputs: dict[str, Output] = {}
    check: Check = Field(default_factory=Check)
    rotate: Rotate = 1
    """Cycle through this many different sets of inputs while timing."""


class Layer(Recipe):
    """One of a model's layers, as 'benchbench new MODEL --layers' writes them."""

    name: Name
    """Its value on the axis `layer`."""
    count: Count = 1
    """How often the model has it."""

    @model_validator(mode="after")
    def _is_one_operator(self) -> Self:
        if not self.model.op or self.model.example:
            raise ValueError("a layer is one operator with its inputs. Give model.op, and no example")
        return self


class Gate(ScenarioTable):
    """A claim that fails the run when the measurements contradict it."""

    runtime: Name
    """The label of the runtime that the claim is about."""
    where: dict[str, Values] = {}
    """Only the cases with these axis values."""
    min_speedup: Amount | None = None
    """Every case is at least this much faster than the baseline."""
    median_speedup: Amount | None = None
    """The median case is at least this much faster than the baseline."""
    max_p50: Duration | None = None
    max_p95: Duration | None = None
    """A latency such as "20ms", for runs with --latency or --callers."""
    max_p99: Duration | None = None
    min_calls_per_s: Amount | None = None
    """Every case finishes at least so many calls each second, by all its callers."""
    max_cpu: Duration | None = None
    """The CPU time of a call, over all threads."""

    @model_validator(mode="after")
    def _claims_something(self) -> Self:
        if not self.given(
            ("min_speedup", "median_speedup", "max_p50", "max_p95", "max_p99", "min_calls_per_s", "max_cpu")
        ):
            raise ValueError("it claims nothing. Add min_speedup, median_speedup or max_p95")
        return self


class Build(ScenarioTable):
    """How the runtimes' code is built."""

    command: str | None = None
    """Run by the shell, in the repository's root."""
    install: PathText | None = None
    """A Python package, as a path from that root. Each commit's goes into an environment of its own."""


def _threshold(value: Any) -> float:
    try:
        return parse_fraction("", value)
    except BenchbenchError as error:
        raise ValueError(str(error).removeprefix(": ")) from None


Threshold = Annotated[float | str, AfterValidator(_threshold)]


class CaseThreshold(ScenarioTable):
    where: dict[str, Values]
    """Only the cases with these axis values."""
    threshold: Threshold


class Plot(ScenarioTable):
    """The layout of the plots. What is left out follows from the axes."""

    kind: Annotated[Literal["lines", "heatmap", "dots", "ranking"], BeforeValidator(lower_case)] | None = None
    x: Name | None = None
    """The horizontal axis."""
    y: Name | None = None
    """A heatmap's vertical axis."""
    rows: Name | None = None
    """The axis that gets a row of panels for each value."""


class Tiers(ScenarioTable):
    """Other values for some axes."""

    quick: dict[str, Values] = {}
    big: dict[str, Values] = {}


class SweepKeys(ScenarioTable):
    """The tables that hold for a whole scenario."""

    description: str = ""
    runtimes: Annotated[list[str], Field(min_length=1), BeforeValidator(as_list)] = [
        "onnxruntime",
        "openvino",
    ]
    """Runtime specs. The first is the baseline."""
    threads: Annotated[list[Threads], Field(min_length=1), BeforeValidator(as_list)] = [1]
    """A count, or "all" for every physical core. Several add a threads axis."""
    axes: dict[str, Values] = {}
    """The values to sweep. "$name" stands for the value of an axis."""
    cases: Annotated[list[dict[str, Any]], BeforeValidator(as_list)] = []
    """Named points, crossed with the axes."""
    tiers: Tiers = Field(default_factory=Tiers)
    gates: Annotated[list[Gate], BeforeValidator(as_list)] = []
    threshold: Threshold | None = None
    """The smallest change that counts, such as "10%", unless --threshold is given."""
    thresholds: Annotated[list[CaseThreshold], BeforeValidator(as_list)] = []
    """Others, for some cases. The last that matches holds."""
    build: Build | None = None
    plot: Plot = Field(default_factory=Plot)


class ScenarioFile(SweepKeys, Recipe):
    """A benchbench scenario."""

    layers: list[Layer] = []
    """Several operators, in place of [model], [inputs] and [outputs]."""
