"""Runs a model once with every tensor as an output, so that it can be cut into pieces."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx
import onnx.inliner

from ..common import limits
from ..common.text import sentence
from ..models.building import ONNX_ERRORS
from ..models.plan import Arrays, Plan
from ..models.subgraphs import Subgraphs, name_nodes
from ..runtimes.factory import WorkerFactory
from ..runtimes.process import Failure
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..runtimes.workspace import Workspace
from ..worker import tensors
from ..worker.protocol import Save

_PLAIN = RuntimeSpec("onnxruntime, unoptimized", "onnxruntime", options={"optimize": "off"})
_LEAST_TIMEOUT_S = 60.0


class CannotCut(Exception):
    """The model cannot be cut into pieces. The message says why, and what to do."""


class Captured(NamedTuple):
    subgraphs: Subgraphs
    fingerprint: str  # of the whole model and its inputs, as is the next
    text_fingerprint: str | None


def _model(plan: Plan, runtimes: Sequence[RuntimeSpec]) -> onnx.ModelProto:
    if any(runtime.model for runtime in runtimes):
        raise CannotCut(
            "With model= or --original, the runtimes run different graphs. "
            "'run --profile' shows each one's nodes."
        )
    if plan.source and plan.source.is_ort:
        raise CannotCut("An .ort file cannot be cut. Name the .onnx file that it was made from.")
    if plan.model_bytes > limits.MODEL_BYTES:
        raise CannotCut(
            "A model above 2 GB cannot be cut. Export it with fewer blocks, "
            "or see its nodes with 'run --profile'."
        )
    if plan.build:
        model = plan.build({tensor.name: tensor.values() for tensor in plan.inputs if tensor.constant})
    else:
        assert plan.source
        model = plan.source.whole()
    if model.functions:
        with contextlib.suppress(*ONNX_ERRORS):  # a call of a function is then a node like any other
            model = onnx.inliner.inline_local_functions(model)
    name_nodes(model.graph)
    return model


def _outputs(workload: Workload, runtimes: Sequence[RuntimeSpec], factory: WorkerFactory) -> Arrays:
    """Return a workload's outputs from the first runtime that can give them."""
    reasons = []
    for runtime in runtimes:
        try:
            worker = factory.get(runtime)
            workload.load(worker, runtime, factory.threads)
            (handles,) = worker.ask(Save(str(workload.folder / "inside"), sets=1))
        except Failure as failure:
            reasons.append(f"{runtime.label}: {sentence(failure.reason)}")
        else:
            factory.close()
            wanted = workload.plan.outputs
            return {name: tensors.read(handle) for name, handle in handles.items() if name in wanted}
    raise CannotCut(
        f"No runtime could give the tensors inside the model, so it cannot be cut. {reasons[0]} "
        "'run --profile' shows its nodes."
    )


def capture(plan: Plan, runtimes: Sequence[RuntimeSpec], timeout_s: float) -> Captured:
    """Get every tensor of a model from onnxruntime with no optimizations, or else from one of `runtimes`."""
    model = _model(plan, runtimes)
    inner = [name for node in model.graph.node for name in node.output if name and name not in plan.outputs]
    any_output = next(iter(plan.outputs.values()))  # only their names are used
    probing = dataclasses.replace(
        plan, build=lambda _: model, outputs=plan.outputs | dict.fromkeys(inner, any_output)
    )
    fed = {tensor.name: tensor.feed(0) for tensor in plan.inputs if not tensor.constant}
    found = {name: value for name, value in fed.items() if isinstance(value, np.ndarray)}
    others = [dataclasses.replace(runtime, required=False) for runtime in runtimes if not runtime.is_native]
    with contextlib.closing(Workspace(2 * plan.size)) as workspace:
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
        workload = Workload(probing, workspace.folder / "probe")
        del model.graph.output[len(plan.outputs) :]
        with contextlib.closing(WorkerFactory(1, [], workspace, max(timeout_s, _LEAST_TIMEOUT_S))) as factory:
            found |= _outputs(workload, [_PLAIN, *others], factory)
    return Captured(Subgraphs(model, found), workload.fingerprint(_PLAIN), workload.text_fingerprint)
