"""Another form of a scenario's model, such as one in half precision, which a runtime runs in its place."""

from dataclasses import dataclass
from pathlib import Path

from ..common.errors import BenchbenchError, suggest
from . import containers, files, sources
from .declarations import dtype_and_shape
from .plan import Plan
from .sources import Source


@dataclass(frozen=True)
class Variant:
    source: Source
    inputs: dict[str, str]  # the dtype in which it takes each
    outputs: dict[str, str | None]  # the dtype in which it gives each, by the scenario's name for it


def read_variant(plan: Plan, path: Path) -> Variant:
    """Raises BenchbenchError if the scenario's inputs cannot be fed to it."""
    source = sources.from_file(path)
    fed = {tensor.name: tensor.dtype for tensor in plan.inputs if not tensor.constant}
    inputs = {value.name: str(containers.element_type(value.type)) for value in source.inputs}
    for name, dtype in inputs.items():
        if name not in fed:
            raise BenchbenchError(
                f"'{path.name}' takes an input '{name}', which {plan.case.source} does not feed. "
                + suggest(name, fed)
            )
        if not files.convertible(fed[name], dtype):
            raise BenchbenchError(
                f"'{path.name}' takes '{name}' as {dtype}, which {fed[name]} values cannot stand for. "
                "Export it with the same kind of input, or run it as a scenario of its own."
            )
    dtypes = [dtype_and_shape(output.type)[0] for output in source.outline.graph.output]
    return Variant(source, inputs, dict(zip(plan.outputs, dtypes, strict=False)))
