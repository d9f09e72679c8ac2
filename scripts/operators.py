"""Run `new` and then `check` for every standard operator that onnxruntime implements.

Prints the share that passes as generated, and a Markdown table of the rest.
"""

import sys
import tempfile
from pathlib import Path

import onnx

import benchbench
from benchbench.common.text import shorten
from benchbench.options.settings import SweepOptions
from benchbench.planning.job import plan_job
from benchbench.reporting.tables.document import Table


def implemented() -> list[str]:
    """Those with a CPU kernel, and those that it expands from the standard's function body."""
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema, get_all_opkernel_def

    kernels = {(k.op_name, k.domain) for k in get_all_opkernel_def() if k.provider == "CPUExecutionProvider"}
    known = {(schema.name, schema.domain) for schema in get_all_operator_schema()} | {("Constant", "")}
    return sorted(
        schema.name
        for schema in onnx.defs.get_all_schemas()
        if (key := (schema.name, schema.domain)) in kernels
        or (key in known and (schema.has_function or schema.has_context_dependent_function))  # type: ignore[attr-defined]
    )


def main(operators: list[str]) -> None:
    rest: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for op in operators:
            try:
                path = benchbench.new(op, Path(folder, f"{op}.toml"))
                plan_job([path], [], SweepOptions())
                files.append(path)
            except benchbench.BenchbenchError as error:
                rest[op] = ["not generated", str(error)]
        for finding in benchbench.check(files, runtimes="onnxruntime").findings:
            if finding.verdict != "PASS":
                rest.setdefault(finding.scenario, [finding.verdict, shorten(finding.reason, 200)])
    passed = len(operators) - len(rest)
    print(f"{passed} of {len(operators)} operators pass as generated ({passed / len(operators):.1%}).\n")
    print(Table(["operator", "verdict", "reason"], [[op, *rest[op]] for op in sorted(rest)]).markdown())


if __name__ == "__main__":
    main(sys.argv[1:] if len(sys.argv) > 1 else implemented())
