"""Reads a folder of test data, as the ONNX model zoo and onnx's own tests lay it out."""

import dataclasses
import os

import onnx
from google.protobuf.message import DecodeError

from ..scenario.cases import Case
from ..scenario.schema import SOURCES, Input
from .sources import Source


def _files(case: Case, folder: str, side: str, values: list[onnx.ValueInfoProto]) -> dict[str, str]:
    """Find the files of a model's inputs or outputs, by name.

    Their numbers give the order, unless the files hold names.
    """
    paths = [f"{folder}/{side}_{number}.pb" for number in range(len(values))]
    found = {
        value.name: path for value, path in zip(values, paths, strict=True) if os.path.isfile(case.path(path))
    }
    if not all(value.type.HasField("tensor_type") for value in values):
        return found
    try:
        named = {onnx.load_tensor(case.path(path), "protobuf").name: path for path in found.values()}
    except (DecodeError, OSError):  # that is reported when the file is read for its values
        return found
    return named if named.keys() == found.keys() else found


def with_test_data(case: Case, source: Source) -> Case:
    """Fill in a case from its folder of test data.

    That folder's outputs hold only if its inputs are used too.
    """
    recipe, folder = case.recipe, case.recipe.model.test_data
    if folder is None:
        return case
    inputs = _files(case, folder, "input", source.inputs)
    if not inputs:
        raise case.error("model.test_data", f"'{folder}' has no input_0.pb. Name the folder that holds it.")
    tables, is_own = dict(recipe.inputs), len(inputs) == len(source.inputs)
    for value in (value for value in source.inputs if value.name in inputs):
        table = tables.get(value.name, Input())
        if table.given(SOURCES) or table.omit:
            is_own = False
            continue
        tables[value.name] = table.model_copy(update={"file": inputs[value.name]})
    golden = _files(case, folder, "output", list(source.outline.graph.output)) if is_own else {}
    check = recipe.check.model_copy(update={"expected": golden | recipe.check.expected})
    return dataclasses.replace(case, recipe=recipe.model_copy(update={"inputs": tables, "check": check}))
