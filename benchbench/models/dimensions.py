"""Finds the symbolic dimensions of a model's inputs, and their sizes in one case."""

import ast
import contextlib
import math
import operator
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

import onnx

from ..common.errors import BenchbenchError
from ..common.tables import whole_number
from ..results.columns import RESERVED
from ..scenario.cases import Case
from .declarations import dtype_and_shape, without_optional
from .sources import Source

Dims = list[str | int]

_UNNAMED = r"|unk__\d+|\?|None|-1"  # what exporters write for a dimension that has no name
_SEQUENCE_LENGTH = 4  # of a sequence input, unless the user gives one
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Div: operator.floordiv,
}
_LONGEST_FORMULA = 200
# Exporters' names for the length of a decoder's mask. The first is right only for one new token.
_PAST_AND_NEW = ("past_sequence_length + 1", "total_sequence_length")
_OF_AN_IMAGE = {"channels": 3, "num_channels": 3, "height": 224, "width": 224}


def _evaluate(node: ast.expr, sizes: Mapping[str, int]) -> int:
    """Compute a dimension's formula.

    Raises ValueError for anything but arithmetic on whole numbers and names.
    """
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.Name(name):
            return sizes[name]
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left, sizes), _evaluate(right, sizes))
        case ast.Call(ast.Name("floor"), [inner]):
            return _evaluate(inner, sizes)
    raise ValueError


@dataclass(frozen=True)
class Formula:
    tree: ast.expr

    @property
    def names(self) -> list[str]:
        return [node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name) and node.id != "floor"]


def _formula(name: str, others: list[str]) -> Formula | None:
    """Read a dimension's name as arithmetic on other dimensions, if it is that.

    `batch-size` is just a name.
    """
    if name in _PAST_AND_NEW and {"past_sequence_length", "sequence_length"} <= set(others):
        name = "past_sequence_length + sequence_length"
    if name.isidentifier() or len(name) > _LONGEST_FORMULA:
        return None
    if re.fullmatch(r"[\w-]+", name) and not set(name.split("-")) & set(others):
        return None
    try:
        formula = Formula(ast.parse(name.strip(), mode="eval").body)
        _evaluate(formula.tree, dict.fromkeys(formula.names, 1000))
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None
    return formula


def _of_input(value: onnx.ValueInfoProto) -> Dims | None:
    """Return an input's dimensions.

    A sequence counts as a tensor whose first dimension runs over its elements.
    """
    kind, dims = without_optional(value.type), Dims()
    if kind.HasField("sequence_type"):
        kind, dims = kind.sequence_type.elem_type, [f"{value.name}_length"]
    shape = dtype_and_shape(kind)[1]
    if shape is None:
        return None
    for size, dim in zip(shape, kind.tensor_type.shape.dim, strict=True):
        if size is not None:
            dims.append(size)
        elif not re.fullmatch(_UNNAMED, dim.dim_param):
            dims.append(dim.dim_param)
        else:
            dims.append(f"{value.name}_{len(dims)}" if dims else "batch")
    return dims


def usual_size(name: str) -> int | None:
    """Return a size to start from, for a dimension whose name suggests one."""
    return 1 if "batch" in name.lower() or name == "N" else _OF_AN_IMAGE.get(name.lower())


class Dimensions:
    def __init__(self, source: Source) -> None:
        self.of_inputs = {value.name: _of_input(value) for value in source.inputs}
        written = [dim for dims in self.of_inputs.values() if dims for dim in dims if isinstance(dim, str)]
        self.formulas = {name: formula for name in written if (formula := _formula(name, written))}
        within = [name for formula in self.formulas.values() for name in formula.names]
        self.names = list(dict.fromkeys(written + within))
        self.defaults = {
            f"{value.name}_length": _SEQUENCE_LENGTH
            for value in source.inputs
            if without_optional(value.type).HasField("sequence_type")
        }

    @property
    def free(self) -> list[str]:
        """Name the symbolic dimensions that do not follow from others."""
        return [name for name in self.names if name not in self.formulas]

    def _of_values(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, int]:
        """Find the sizes that the inputs' given values imply.

        A flat list for a matrix fills its last symbolic dimension, and leaves the others at 1.
        """
        exact: dict[str, int] = {}
        flat: dict[str, int] = {}
        for name, shape in shapes.items():
            dims = self.of_inputs[name]
            symbols = [dim for dim in dims if isinstance(dim, str)] if dims else []
            if dims and len(dims) == len(shape):
                exact |= {dim: size for dim, size in zip(dims, shape, strict=True) if isinstance(dim, str)}
            elif dims and symbols and len(shape) == 1:
                fixed = math.prod(dim for dim in dims if isinstance(dim, int))
                flat |= dict.fromkeys(symbols, 1) | {symbols[-1]: shape[0] // max(1, fixed)}
        return flat | exact

    def sizes(self, case: Case, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, int]:
        """Return each symbolic dimension's size: from an axis, [model.dims], the given `shapes` or a formula,
        in that order.
        """
        case.require_known("model.dims", "dimension", case.recipe.model.dims, self.names)
        sizes = self.defaults | self._of_values(shapes) | case.recipe.model.dims
        for name in case.axes.keys() & set(self.names):
            try:
                if (size := whole_number(case.axes[name])) < 0:
                    raise ValueError(f"{size} is negative. A dimension is zero or more")
            except ValueError as error:
                raise case.error(f"axis '{name}'", f"{error}.") from None
            sizes[name] = size
        formulas = {name: formula for name, formula in self.formulas.items() if name not in sizes}
        needed = {dim for dims in self.of_inputs.values() if dims for dim in dims}
        needed.update(name for formula in formulas.values() for name in formula.names)
        if missing := [name for name in self.free if name in needed and name not in sizes]:
            raise _sizes_needed(case, missing)
        return sizes | {name: _worked_out(case, name, formula, sizes) for name, formula in formulas.items()}


def _worked_out(case: Case, name: str, formula: Formula, sizes: Mapping[str, int]) -> int:
    with contextlib.suppress(ZeroDivisionError):
        if (size := _evaluate(formula.tree, sizes)) >= 0:
            return size
    raise case.error(f"dimension '{name}'", f"it has no size. Choose larger {' and '.join(formula.names)}.")


def _sizes_needed(case: Case, names: list[str]) -> BenchbenchError:
    """Make the error for dimensions that have no size. It ends with the flags, so that they can be pasted."""
    message = (
        f"{case.source}: model.dims: the model's symbolic dimensions need sizes: {', '.join(names)}. "
        "Give them under [model.dims] in a scenario file"
    )
    if any(name in RESERVED or re.search("[=,]", name) for name in names):
        return BenchbenchError(f"{message}, such as the one that 'benchbench new' writes for the model.")
    sizes = {name: usual_size(name) for name in names}
    flags = [word for name, size in sizes.items() for word in ("--select", f"{name}={size or 1}")]
    return BenchbenchError(f"{message}, or add: {shlex.join(flags)}")
