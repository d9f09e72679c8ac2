"""`new`: a working scenario for a standard operator, from its schema and onnx's own node cases."""

import functools
import itertools
import json
import os
import re
import textwrap
import tomllib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import defs

from .. import models
from ..errors import BenchbenchError, suggest
from ..models.operator import default_opset, standard_operators
from ..results.store import check_writable
from ..worker import tensors
from . import scenario
from .cases import expand

_FEW = 64  # elements that are written out
_COMMON = ("float32", "int64", "int32", "bool", "uint8", "int8", "string", "float16", "float64")
_HEAD = """runtimes = ["onnxruntime", "openvino"]  # the first is the baseline
threads = 1

"""
_AXES = '# Each axis is swept. "$name" stands for its value, in a shape or anywhere else.'
_ENDING = """
# Tolerances follow the dtype and the outputs' scale. To set your own:
# [check]
# rtol = 1e-5
# atol = 1e-6
"""


def _toml(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, onnx.TensorProto):
        array = onnx.numpy_helper.to_array(value)
        table = {"dtype": tensors.name_of(array.dtype), "shape": array.shape, "values": _items(array)}
        return f"{{ {', '.join(f'{key} = {_toml(item)}' for key, item in table.items())} }}"
    if isinstance(value, onnx.GraphProto):
        return f"'''\n{onnx.printer.to_text(value)}\n'''"
    if isinstance(value, str):
        return json.dumps("$" * value.startswith("$") + value, ensure_ascii=False)
    return str(np.float32(value)) if isinstance(value, float) else str(value).lower()


def _items(array: np.ndarray) -> list[Any]:
    name = tensors.name_of(array.dtype)
    if name == "string":
        return tensors.strings(array)
    return list(
        array.astype(float if tensors.is_inexact(name) else bool if name == "bool" else np.int64)
        .reshape(-1)
        .tolist()
    )


def _remark(description: str) -> str:
    """The first sentence of a piece of the operator's documentation."""
    return textwrap.shorten(
        re.split(r"(?<=\w\w)\.\s", " ".join(description.split()))[0], 100, placeholder="..."
    ).rstrip(".")


@functools.cache
def _node_cases() -> list[Any]:
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [case for case in collect_testcases() if case.model and len(case.model.graph.node) == 1]


def _examples(op: str) -> list[tuple[onnx.ModelProto, list[np.ndarray], list[Any]]]:
    """Those whose inputs are all tensors, the most ordinary first."""
    ranked = []
    for case in (case for case in _node_cases() if case.model.graph.node[0].op_type == op):
        inputs, outputs = (
            [onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in side]
            for side in case.data_sets[0]
        )
        if inputs and all(isinstance(value, np.ndarray | np.generic) for value in inputs):
            arrays = [np.asarray(v) for v in (*inputs, *outputs) if isinstance(v, np.ndarray | np.generic)]
            odd = sum(
                tensors.name_of(a.dtype) not in _COMMON
                or not a.size
                or (a.dtype.kind == "f" and not np.isfinite(a).all())
                for a in arrays
            )
            rank = odd, arrays[0].dtype != np.float32, len(case.model.graph.node[0].attribute), len(case.name)
            ranked.append((rank, (case.model, arrays[: len(inputs)], outputs)))
    return [example for _, example in sorted(ranked, key=lambda entry: entry[0])]


def _input(array: np.ndarray, shape: list[Any] | None, first: bool) -> list[str]:
    """With a `shape` to sweep, its values are drawn from the range of the example's."""
    dtype, items = tensors.name_of(array.dtype), _items(array)
    lines = [f'dtype = "{dtype}"', f"shape = {json.dumps(list(array.shape) if shape is None else shape)}"]
    if dtype == "string" or (shape is None and array.size <= _FEW):
        lines.append(f"values = {_toml(items)}")
        return lines + ["constant = true"] * (not first and dtype == "int64" and array.ndim < 2)
    if not tensors.is_inexact(dtype):
        return [*lines, f"integers = [{int(min(items))}, {int(max(items)) + 1}]"]
    finite = [item for item in items if np.isfinite(item)] or [0.0, 1.0]
    return [*lines, f"uniform = [{min(finite):.3g}, {max(finite):.3g}]"]


def _sweeps(
    inputs: list[np.ndarray], outputs: list[Any], has_axis: bool
) -> Iterator[tuple[dict[int, list[Any]], str]]:
    """Shapes for some inputs, with the axis that they use: the most useful first."""
    first = inputs[0]
    if first.ndim and first.dtype.kind not in "OUS":
        alike = [at for at, array in enumerate(inputs) if array.shape == first.shape]
        if not has_axis and all(
            np.shape(output) == first.shape for output in outputs if not isinstance(output, list)
        ):
            yield {at: ["$size"] for at in alike}, "size = [100, 10_000, 1_000_000]"
        yield (
            {at: ["$batch", *first.shape[1:]] for at in alike},
            f"batch = {[len(first) * times for times in (1, 8, 64)]}",
        )
    yield {}, ""


def _body(
    model: onnx.ModelProto, inputs: list[np.ndarray], shapes: dict[int, list[Any]], axis: str, opset: int
) -> str:
    node = model.graph.node[0]
    schema = defs.get_schema(node.op_type, opset, node.domain)
    lines = [
        "[model]",
        f'op = "{node.op_type}"',
        *[f'domain = "{node.domain}"'] * bool(node.domain),
        f"opset = {opset}",
    ]
    given = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    if given.keys() - schema.attributes.keys():
        raise BenchbenchError("the example is too new for this opset")
    lines += ["", "[model.attributes]"] * bool(schema.attributes)
    for name, attribute in schema.attributes.items():
        default = attribute.default_value
        value = (
            _toml(given[name])
            if name in given
            else _toml(onnx.helper.get_attribute_value(default))
            if default.type
            else "..."
        )
        lines += [f"# {_remark(attribute.description)}.", f"{'# ' * (name not in given)}{name} = {value}"]
    fed = iter(enumerate(inputs))
    for position, name in enumerate(node.input):
        formal = schema.inputs[min(position, len(schema.inputs) - 1)]
        variadic = formal.option == defs.OpSchema.FormalParameterOption.Variadic
        lines += [
            "",
            f"# {_remark(formal.description) or formal.name}.",
            f"[inputs.{formal.name}{f'_{position}' * variadic}]",
        ]
        at, array = next(fed) if name else (0, None)
        lines += ["omit = true"] if array is None else _input(array, shapes.get(at), not at)
    if len(node.output) > 1 or schema.outputs[0].option == defs.OpSchema.FormalParameterOption.Variadic:
        lines += [
            line
            for output in model.graph.output
            for line in ("", f"[outputs.{json.dumps('out_' + output.name)}]")
        ]
    sweep = ["[axes]", axis] if axis else ["# [axes]", "# size = [100, 10_000]"]
    return "\n".join(
        [
            *lines,
            "",
            _AXES,
            *sweep,
            "",
        ]
    )


def _works(text: str) -> bool:
    """It can be built, and onnx.reference runs its two smallest cases, or lacks the operator."""
    from onnx.reference import ReferenceEvaluator

    try:
        for plan in [models.plan(case) for case in expand(scenario.parse(text, "new", "new", Path()))][:2]:
            assert plan.build
            model = plan.build({tensor.name: tensor.values() for tensor in plan.inputs if tensor.constant})
            with warnings.catch_warnings(action="ignore"):
                outputs: Any = ReferenceEvaluator(model).run(
                    None, {t.name: t.values() for t in plan.inputs if not t.constant}
                )
            if any(
                getattr(output, "dtype", None) == np.float32 and np.isnan(output).any() for output in outputs
            ):
                return False
    except Exception as error:  # the evaluator raises whatever numpy does
        return isinstance(error, NotImplementedError)
    return True


def _bodies(op: str, domain: str) -> Iterator[str]:
    for model, inputs, outputs in _examples(op):
        has_axis = bool({"axis", "axes"} & defs.get_schema(op, domain=domain).attributes.keys())
        own = next(opset.version for opset in model.opset_import if opset.domain == domain)
        for opset, (shapes, axis) in itertools.product(
            dict.fromkeys((default_opset(op, domain), own)), _sweeps(inputs, outputs, has_axis)
        ):
            try:
                yield _body(model, inputs, shapes, axis, opset)
            except (BenchbenchError, defs.SchemaError):
                continue


def _from_example(op: str, example: dict[str, str]) -> str:
    if "graph" in example:
        opsets = '"" : 18' + ', "ai.onnx.ml" : 3' * ("ai.onnx.ml" in example["graph"])
        graph = re.sub(r" \{ (.*) \}$", r"\n{\n    \1\n}", example["graph"], flags=re.DOTALL)
        body = "# Only tensors can be fed, so the operator sits in a small graph, which is timed whole.\n"
        body += f"[model]\ntext = '''\n<opset_import: [{opsets}]>\nexample {graph}\n'''\n"
    else:
        attributes = (
            f"\n[model.attributes]\n{example['attributes'].strip()}\n" if "attributes" in example else ""
        )
        inputs = example.get("inputs", '[inputs.X]\ndtype = "float32"\nshape = ["$batch", 4]\n')
        body = f'[model]\nop = "{op}"\n{attributes}\n{inputs}'
    return body + f"\n{_AXES}\n[axes]\nbatch = [1, 8, 64]\n" * ("batch" in body)


def _name(op: str) -> str:
    known = {name.lower(): name for name in standard_operators()}
    if op.lower() not in known:
        raise BenchbenchError(f"new: unknown operator '{op}'. {suggest(op, known.values())}")
    return known[op.lower()]


def text(op: str) -> str:
    op = _name(op)
    domain = standard_operators()[op]
    about = _remark(defs.get_schema(op, default_opset(op, domain), domain).doc or "")
    head = f"# {op}: {about}.\n" * bool(about) + f'description = "{op}"\n' + _HEAD
    written = tomllib.loads(Path(__file__).with_name("examples.toml").read_text("utf-8"))
    if op in written:
        return head + _from_example(op, written[op]) + _ENDING
    for body in _bodies(op, domain):
        if _works(head + body):
            return head + body + _ENDING
    raise BenchbenchError(
        f"new: this onnx has no usable example of {op}. Start from 'benchbench new Add', "
        "and change its [model] and [inputs]."
    )


def new(op: str, output: str | os.PathLike[str] | None = None, *, force: bool = False) -> Path:
    """Write a scenario file for an operator, and return its path."""
    path = Path(f"{_name(op)}.toml" if output is None else output)
    if os.path.isfile(path) and not force:
        raise BenchbenchError(f"{path} exists. Add --force to replace it, or choose another name with -o.")
    content = text(op)
    check_writable(path)
    path.write_text(content, "utf-8")
    return path
