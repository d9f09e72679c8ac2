"""Finds each element's reach, from which `worker/tolerance.py` works out its room for rounding."""

from collections.abc import Mapping

import numpy as np

from ..common import limits
from ..models import elementwise, nudging
from ..models.inputs import Tensor
from ..models.thresholds import reaches_a_forest
from ..runtimes.process import Failure
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..worker import feeds, tensors, tolerance
from ..worker.feeds import Feed
from ..worker.protocol import Apply, Outputs
from .references import ONNX_REFERENCE, ONNXRUNTIME, References

Arrays = dict[str, np.ndarray]

_TRIALS = 8
_MARGIN = 8  # random nudges partly cancel, and a few trials may all happen to be small


def _can_be_nudged(tensor: Tensor, feed: Feed, workload: Workload) -> bool:
    """Tell whether an input holds measurements. In a graph, whole numbers may be categories or a mask."""
    flow = workload.plan.flow
    if not flow or feed["kind"] != "tensor" or tensor.dtype not in elementwise.FLOATS or tensor.decides:
        return False
    uses = flow.direct_uses(tensor.name)
    if reaches_a_forest(tensor, flow) or any(
        use.position and use.op in ("Resize", "Upsample") for use in uses
    ):
        return False
    sample = tensors.widened(tensors.view(feed["parts"][0]).reshape(-1)[:4096])
    return len(flow.nodes) == 1 or not np.array_equal(sample, np.rint(sample))


@np.errstate(all="ignore")
def _movements(workload: Workload, size: float, runtime: RuntimeSpec, references: References) -> Arrays:
    """Run a nudged model, and return how far each element moves for a nudge of size 1.

    The second largest movement counts, since the largest may be a jump, as when a comparison turns.
    """
    stem = str(workload.folder / "nudged")
    with references.loaded(runtime, workload) as (worker, limit_s):

        def outputs(nudge: float) -> Arrays:
            fed = {nudging.NUDGE: workload.store(np.array(nudge, np.float32), "nudge")}
            handles = worker.ask(Apply(fed, stem), limit_s)
            floats = {name: handle for name, handle in handles.items() if handle["dtype"] in tolerance.RTOL}
            return {name: tensors.widened(tensors.view(handle)) for name, handle in floats.items()}

        centre = outputs(0.0)
        largest = {name: np.zeros(array.shape) for name, array in centre.items()}
        second = dict(largest)
        for _ in range(_TRIALS):
            for name, array in outputs(size).items():
                if name in centre and array.shape == centre[name].shape:
                    moved = np.nan_to_num(np.abs(array - centre[name]), posinf=0.0)
                    second[name] = np.maximum(second[name], np.minimum(largest[name], moved))
                    largest[name] = np.maximum(largest[name], moved)
    return {name: np.asarray(_MARGIN / size * moved) for name, moved in second.items()}


def _by_nudging(workload: Workload, fed: Mapping[str, Feed], references: References) -> Arrays:
    """Return the reach of those outputs for which some reference can find it."""
    plan = workload.plan
    if not plan.flow or plan.model_bytes > 0.9 * limits.MODEL_BYTES or (plan.source and plan.source.is_ort):
        return {}
    inputs = [t.name for t in plan.inputs if t.name in fed and _can_be_nudged(t, fed[t.name], workload)]
    for runtime in (ONNXRUNTIME, ONNX_REFERENCE):
        # With a seed, onnx.reference would draw the same numbers in every call.
        nudged = nudging.nudged(workload.model(), plan, inputs, is_seeded=runtime is ONNXRUNTIME)
        if nudged is None:
            break
        renamed = {nudged.input_names.get(name, name): feed for name, feed in fed.items()}
        renamed[nudging.NUDGE] = feeds.write(np.array(0, np.float32), str(workload.folder / "no-nudge"))
        try:
            with workload.with_model(nudged.model, renamed) as of_nudged:
                found = _movements(of_nudged, nudged.size, runtime, references)
        except Failure:
            continue
        return {
            name: array for name, array in found.items() if array.any() and name not in plan.flow.selections
        }
    return {}


def measure(workload: Workload, expected: Outputs, references: References) -> Outputs:
    """Return the reach of each float output in `expected`, for each set of inputs.

    Where it cannot be measured, as in a generated forest, every element has the reach of a typical large one.
    """
    operator, found = elementwise.of(workload.plan), Outputs()
    for number, handles in enumerate(expected):
        if operator:
            reach = {
                operator.output: operator.reach(
                    operator.operands(workload.plan, workload.fed_tensors(number))
                )
            }
        else:
            reach = _by_nudging(workload, workload.feeds[number], references)
        found.append({})
        for at, (name, handle) in enumerate(handles.items()):
            if handle["dtype"] in tolerance.RTOL:
                is_known = name in reach and list(reach[name].shape) == handle["shape"]
                array = reach[name] if is_known else np.array(tolerance.scale(tensors.view(handle)))
                found[-1][name] = workload.store(array, f"reach-{number}-{at}")
    return found
