"""Writes a working scenario file for a standard operator."""

from pathlib import Path

from onnx import defs

from ...common.errors import BenchbenchError, suggest
from ...scenario import examples
from ..operator import default_opset, standard_operators
from . import node_cases, of_model, tables

_HEAD = """runtimes = ["onnxruntime", "openvino"]  # the first is the baseline
threads = 1

"""
_ENDING = """
# Tolerances follow the dtype and the rounding that reaches an element. To set your own:
# [check]
# rtol = 1e-5
# atol = 1e-6
"""


def model_text(model: Path, folder: Path) -> str:
    """Write a scenario for a model file, to be saved in `folder`."""
    return _HEAD + of_model.text(model, folder) + _ENDING


def layers_text(name: str, layer_tables: str) -> str:
    """Write a scenario around the tables of a model's layers."""
    description = tables.to_toml(f"The layers of {name}, with made-up weights")
    advice = "# If the model does not fit the CPU's cache, run this with --cache cold.\n"
    return f"{advice}description = {description}\n{_HEAD}{layer_tables}"


def is_operator(op: str) -> bool:
    return op.lower() in map(str.lower, standard_operators())


def operator_name(op: str) -> str:
    """Return an operator's name as the standard spells it."""
    known = {name.lower(): name for name in standard_operators()}
    if op.lower() not in known:
        raise BenchbenchError(f"new: unknown operator '{op}'. {suggest(op, known.values())}")
    return known[op.lower()]


def scenario_text(op: str) -> str:
    """Write a scenario for an operator, from benchbench's own example or else the first of onnx's test cases
    that works.
    """
    op = operator_name(op)
    domain = standard_operators()[op]
    head = f'description = "{op}"\n{_HEAD}'
    opset = default_opset(op, domain)
    schema = defs.get_schema(op, opset, domain)
    if about := tables.first_sentence(schema.doc):
        head = f"# {op}: {about}.\n{head}"
    if op in examples.everything():
        return head + tables.example_tables(examples.everything()[op], schema, opset) + _ENDING
    for body in node_cases.bodies(op, domain):
        if node_cases.works(head + body):
            return head + body + _ENDING
    raise BenchbenchError(
        f"new: this onnx has no usable example of {op}. Start from 'benchbench new Add', "
        "and change its [model] and [inputs]."
    )
