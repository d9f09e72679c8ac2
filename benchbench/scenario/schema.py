"""The tables of a scenario file. These models validate it, and generate its JSON Schema.

The tables of a Recipe may hold "$axis" references, so they are validated once for each case,
after the references have been replaced.
"""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from .. import limits
from ..axes import DTYPES, dtype_name
from ..errors import suggest
from ..units import parse_duration

SOURCES = ("uniform", "normal", "integers", "fill", "values", "file")
_FOREST_KEYS = ("trees", "features", "batch", "depth", "targets", "dtype", "seed")


def whole_number(value: Any) -> int:
    """100, 1e2 or "100". A fraction or a truth value is refused, not rounded."""
    number = value
    if isinstance(value, str):
        if re.fullmatch(r"\s*\d+([.,]\d{3})+\s*", value):
            raise ValueError(f"{value!r} is ambiguous. Write the number without separators, or as 1_000")
        try:
            number = float(value)
        except ValueError:
            number = None
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    if isinstance(number, bool) or not isinstance(number, int):
        raise ValueError(f"{value!r} is not a whole number. Write one such as 100, 10_000 or 1e6")
    if abs(number) >= 2**63:
        raise ValueError("the number is too large for ONNX's 64-bit integers")
    return number


def element_type(value: Any) -> str:
    if isinstance(value, str) and (name := dtype_name(value)):
        return name
    raise ValueError(f"unknown dtype {value!r}. {suggest(str(value), dict.fromkeys(DTYPES.values()))}")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _number(value: Any) -> Any:
    if isinstance(value, str):
        try:
            return float(value)
        except ValueError:
            pass
    if isinstance(value, bool) or not isinstance(value, int | float) or 1e308 < abs(value) < math.inf:
        raise ValueError(f"{value!r} is not a number. Write one such as 0.5 or 1e-5")
    return value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _threads(value: Any) -> int | str:
    if _lower(value) == "all":
        return "all"
    try:
        if 1 <= (number := whole_number(value)) <= limits.THREADS:
            return number
    except ValueError:
        pass
    raise ValueError(f'{value!r} is not a thread count. Write "all", or a number from 1 to {limits.THREADS}')


def _pair(value: list[float]) -> list[float]:
    if len(value) != 2 or not all(math.isfinite(item) for item in value):
        raise ValueError(f"give two finite numbers, such as [0, 1], not {value}")
    return value


def _path(value: str) -> str:
    if "\0" in value or not value.strip():
        raise ValueError("this is not a path")
    return value.strip()


def _duration(value: Any) -> Any:
    parse_duration(value)
    return value


Whole = Annotated[int, BeforeValidator(whole_number)]
Size = Annotated[int, Field(ge=0), BeforeValidator(whole_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(whole_number)]
Rotate = Annotated[int, Field(ge=1, le=limits.ROTATE), BeforeValidator(whole_number)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Pair = Annotated[list[Annotated[float, BeforeValidator(_number)]], AfterValidator(_pair)]
DType = Annotated[
    str,
    BeforeValidator(element_type),
    Field(json_schema_extra={"examples": [*dict.fromkeys(DTYPES.values())]}),
]
Shape = Annotated[list[Size], Field(max_length=limits.RANK), BeforeValidator(as_list)]
Values = Annotated[list[Any], Field(min_length=1), BeforeValidator(as_list)]
PathText = Annotated[str, AfterValidator(_path)]
Word = Annotated[str, AfterValidator(str.strip)]
Threads = Annotated[int | Literal["all"], BeforeValidator(_threads)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return data

    def given(self, keys: tuple[str, ...]) -> list[str]:
        return [key for key in keys if key in self.model_fields_set]


class Model(Table):
    """The model: exactly one of op, generator, text and file."""

    op: Word | None = None
    """A single operator, such as "Abs"."""
    domain: Word | None = None
    """The operator's domain. A standard operator's is found by its name."""
    opset: Count | None = None
    """The version of the operator's domain."""
    attributes: dict[str, Any] = {}
    """The operator's attributes. A tensor is a table of dtype, values and shape."""
    generator: Annotated[Literal["tree_ensemble"], BeforeValidator(_lower)] | None = None
    """A generated model: one TreeEnsemble node."""
    trees: Count | None = None
    features: Count | None = None
    batch: Count | None = None
    depth: Annotated[int, Field(ge=1, le=limits.FOREST_DEPTH), BeforeValidator(whole_number)] = 4
    targets: Count = 1
    dtype: DType = "float32"
    """The forest's element type: float32 or float64."""
    seed: Size | None = None
    """Grow random, unbalanced trees from this seed, in place of the fixed formula."""
    text: str | None = None
    """A graph in ONNX's textual syntax."""
    file: PathText | None = None
    """An .onnx file, relative to the scenario file."""
    dims: dict[str, Size] = {}
    """Sizes for the symbolic dimensions of text or file. An axis of the same name also sets one."""
    custom_ops: Annotated[list[PathText], BeforeValidator(as_list)] = []
    """Custom-op libraries: paths, or Python packages that have get_library_path()."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = self.given(("op", "generator", "text", "file"))
        if len(kinds) != 1:
            raise ValueError(f"give exactly one of op, generator, text and file, not {kinds or 'none'}")
        owners = (
            (("op",), ("domain", "opset", "attributes")),
            (("generator",), _FOREST_KEYS),
            (("text", "file"), ("dims",)),
        )
        for owner, keys in owners:
            if kinds[0] not in owner and (stray := self.given(keys)):
                raise ValueError(
                    f"'{stray[0]}' goes with {' or '.join(owner)}, not with {kinds[0]}. Remove it"
                )
        for key in _FOREST_KEYS[:3] if self.generator else ():
            if getattr(self, key) is None:
                raise ValueError(
                    f'the generator needs {key}. Add {key} = 10, or {key} = "${key}" with an axis'
                )
        return self


class Input(Table):
    """One input. What the model already says need not be repeated."""

    dtype: DType | None = None
    shape: Shape | None = None
    uniform: Pair | None = None
    """[low, high]"""
    normal: Pair | None = None
    """[mean, standard deviation]"""
    integers: Annotated[list[Whole], Field(min_length=2, max_length=2)] | None = None
    """[low, high], high excluded."""
    fill: Any = None
    """One value for every element."""
    values: Any = None
    """The elements themselves, nested or flat."""
    file: PathText | None = None
    """A .npy or .pb file. Rows beyond the shape's first dimension are left for rotation."""
    distribution: Any = None
    """One of the keys above as a table, such as {normal = [0, 1]}, so that an axis can choose it."""
    constant: bool = False
    """Store it in the model as an initializer."""
    dynamic: bool | None = None
    """Declare its dimensions as symbolic."""
    omit: bool = False
    """Leave out this optional input of the operator."""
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
        if _lower(chosen) in ("normal", "uniform"):
            chosen = {_lower(chosen): [0, 1]}
        if not isinstance(chosen, dict) or not chosen or chosen.keys() - set(SOURCES) or chosen.keys() & rest:
            raise ValueError(
                'distribution is "normal", "uniform" or a table such as {uniform = [0, 1]}, given once'
            )
        return rest | chosen

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(sources := self.given(SOURCES)) > 1:
            raise ValueError(f"{' and '.join(sources)} both give its values. Keep one")
        if self.uniform and not 0 <= self.uniform[1] - self.uniform[0] < math.inf:
            raise ValueError("uniform is [low, high], with low first and a finite width")
        if self.integers and self.integers[0] >= self.integers[1]:
            raise ValueError("integers is [low, high] with high excluded, so high must be above low")
        if self.normal and self.normal[1] < 0:
            raise ValueError("normal is [mean, standard deviation], and the deviation cannot be negative")
        return self


class Tolerance(Table):
    rtol: Amount | None = None
    """Allowed error, relative to the expected element."""
    atol: Amount | None = None
    """Allowed absolute error, added to the relative one."""
    max_mean_error: Amount | None = None
    """The largest mean absolute error allowed."""


class Output(Tolerance):
    """One output: its type, for an operator with no schema, and its own tolerances."""

    dtype: DType | None = None
    shape: Shape | None = None


class Check(Tolerance):
    """How outputs are checked. Default tolerances follow the dtype and the outputs' scale."""

    expected: dict[str, PathText] = {}
    """Golden files (.npy or .pb), by output name."""


class Recipe(Table):
    """The tables that make the work of one case."""

    model: Model
    inputs: dict[str, Input] = {}
    outputs: dict[str, Output] = {}
    check: Check = Field(default_factory=Check)
    rotate: Rotate = 1
    """Cycle through this many different sets of inputs while timing."""


class Gate(Table):
    """A claim that fails the run when the measurements contradict it."""

    runtime: Word
    """The label of the runtime that the claim is about."""
    where: dict[str, Values] = {}
    """Only the cases with these axis values."""
    min_speedup: Amount | None = None
    """Every case is at least this much faster than the baseline."""
    median_speedup: Amount | None = None
    """The median case is at least this much faster than the baseline."""
    max_p50: Annotated[str, BeforeValidator(_duration)] | None = None
    max_p95: Annotated[str, BeforeValidator(_duration)] | None = None
    """A latency such as "20ms", for runs with --latency."""
    max_p99: Annotated[str, BeforeValidator(_duration)] | None = None

    @model_validator(mode="after")
    def _claims_something(self) -> Self:
        if not self.given(("min_speedup", "median_speedup", "max_p50", "max_p95", "max_p99")):
            raise ValueError("it claims nothing. Add min_speedup, median_speedup or max_p95")
        return self


class Plot(Table):
    """The layout of the plots. What is left out follows from the axes."""

    kind: Annotated[Literal["lines", "heatmap", "dots"], BeforeValidator(_lower)] | None = None
    x: Word | None = None
    """The horizontal axis."""
    y: Word | None = None
    """A heatmap's vertical axis."""
    rows: Word | None = None
    """The axis that gets a row of panels for each value."""


class Tiers(Table):
    """Other values for some axes."""

    quick: dict[str, Values] = {}
    big: dict[str, Values] = {}


class Sweep(Table):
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
    plot: Plot = Field(default_factory=Plot)


class ScenarioFile(Sweep, Recipe):
    """A benchbench scenario."""


def json_schema() -> dict[str, Any]:
    """The schema of a file as it is written: with references, and single values in place of lists."""
    schema = ScenarioFile.model_json_schema()
    reference = {"type": "string", "pattern": r"^\$"}

    def loosen(node: dict[str, Any], references: bool) -> dict[str, Any]:
        notes: dict[str, Any] = {
            key: node.pop(key) for key in ("description", "default", "title") if key in node
        }
        forms = []
        for form in node.get("anyOf", [node]):
            for key in ("items", "additionalProperties"):
                if isinstance(form.get(key), dict):
                    form[key] = loosen(form[key], references)
            if form.get("type") != "null":  # TOML has none
                forms += [form, form["items"]] if "items" in form else [form]
        kept = {key: value for key, value in notes.items() if key != "title" and value is not None}
        return {**kept, "anyOf": [*forms, reference] if references else forms}

    for table in (schema, *schema["$defs"].values()):
        per_case = table["title"] in ("Model", "Input", "Output", "Check")
        table["properties"] = {
            k: loosen(v, per_case or k == "rotate") for k, v in table["properties"].items()
        }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
