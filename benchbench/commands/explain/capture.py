"""Runs a model once with every tensor as an output."""

import dataclasses

import numpy as np
import onnx

from ...common import limits
from ...machine.placement import Placement
from ...measure.session import Session
from ...models.plan import Plan
from ...options.settings import Settings
from ...racing.pairs import Pair
from ...runtimes.runtime_spec import RuntimeSpec
from ...runtimes.workload import Workload
from ...worker import tensors
from .subgraphs import Subgraphs, name_nodes

_PLAIN = RuntimeSpec("onnxruntime, unoptimized", "onnxruntime", options={"optimize": "off"})


class CannotCut(Exception):
    """The model cannot be cut into pieces. The message says why, and what to do."""


def _model(plan: Plan, pair: Pair) -> onnx.ModelProto:
    if pair.old.model or pair.new.model:
        raise CannotCut("With model=, the two run different graphs. 'run --profile' shows each one's nodes.")
    if plan.source and plan.source.is_ort:
        raise CannotCut("An .ort file cannot be cut. Explain the .onnx file that it was made from.")
    if plan.model_bytes > limits.MODEL_BYTES:
        raise CannotCut(
            "A model above 2 GB cannot be cut. Export a few of its layers and explain those, "
            "or see its nodes with 'run --profile'."
        )
    if plan.build:
        return plan.build({tensor.name: tensor.values() for tensor in plan.inputs if tensor.constant})
    assert plan.source
    return plan.source.whole()


def split(plan: Plan, pair: Pair, settings: Settings) -> Subgraphs:
    """Get every tensor of a model from the first runtime that can give them.

    The caller holds the machine's lock.
    """
    model, probe = _model(plan, pair), onnx.ModelProto()
    name_nodes(model.graph)
    probe.CopyFrom(model)
    inner = [name for node in model.graph.node for name in node.output if name and name not in plan.outputs]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    any_output = next(iter(plan.outputs.values()))  # only their names are used
    probing = dataclasses.replace(
        plan, build=lambda _: probe, outputs=plan.outputs | dict.fromkeys(inner, any_output)
    )
    fed = {tensor.name: tensor.feed(0) for tensor in plan.inputs if not tensor.constant}
    found = {name: value for name, value in fed.items() if isinstance(value, np.ndarray)}
    with Session(Placement.find(settings.cpu_list, settings.pin), settings.timeout_s, []) as session:
        workload, references = Workload(probing, session.workspace.folder / "probe"), session.references(1, 0)
        runtimes = [_PLAIN, *(dataclasses.replace(runtime, required=False) for runtime in pair)]
        for computed in (references.ask(runtime, workload) for runtime in runtimes):
            if computed.outputs:
                handles = computed.outputs[0].items()
                found |= {name: tensors.read(handle) for name, handle in handles if name in probing.outputs}
                return Subgraphs(model, found)
    raise CannotCut(
        "No runtime could give the tensors inside the model, so it cannot be cut. "
        "'run --profile' shows its nodes."
    )
