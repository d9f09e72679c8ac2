"""Run onnx's own node test cases through `check`: as zoo folders, and again without their golden outputs.

    python scripts/node_cases.py [PART OF A NAME...]    # all of them take about three minutes

It fails if anything raises, or if a runtime that matches the golden outputs is called wrong without them.
"""

import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

import benchbench
from benchbench.common.text import shorten
from benchbench.options.settings import SweepOptions
from benchbench.planning.job import plan_job
from benchbench.reporting.tables.document import Table
from benchbench.results.findings import Finding

RUNTIMES = ["onnxruntime", "openvino"]
ORDER = ["REVIEW", "error", "timeout", "unsupported", "DISPUTED", "UNCHECKED", "PASS"]  # the worst first


def serialized(value: object, declared: onnx.ValueInfoProto) -> bytes:
    if isinstance(value, onnx.TensorProto):
        return value.SerializeToString()
    writers = {
        "sequence_type": numpy_helper.from_list,
        "optional_type": numpy_helper.from_optional,
        "map_type": numpy_helper.from_dict,
    }
    write = writers.get(str(declared.type.WhichOneof("value")), numpy_helper.from_array)
    return write(value, declared.name).SerializeToString()  # type: ignore[operator]


def write_folder(case: TestCase, folder: Path) -> None:
    assert case.model and case.data_sets
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    graph = case.model.graph
    for side, values, declared in zip(
        ("input", "output"), case.data_sets[0], (graph.input, graph.output), strict=True
    ):
        for number, value in enumerate(values):
            (data / f"{side}_{number}.pb").write_bytes(serialized(value, declared[number]))


def joined(folders: list[Path], scenario: Path) -> Path:
    """One scenario for them all, so that the runtimes start once."""
    names = ", ".join(
        f'{{ name = "{path.name}", model = "{path.name}/model.onnx", data = "{path.name}/test_data_set_0" }}'
        for path in folders
    )
    scenario.write_text(f'cases = [{names}]\n[model]\nfile = "$model"\ntest_data = "$data"\n')
    return scenario


def outcomes(folders: list[Path], runtimes: list[str]) -> dict[tuple[str, str], Finding]:
    """The worst finding of each case and runtime."""
    found = defaultdict(list)
    for finding in benchbench.check(
        joined(folders, folders[0].parent / "all.toml"), runtimes=runtimes
    ).findings:
        found[finding.case.split(",")[0].removeprefix("name="), finding.runtime].append(finding)
    return {key: min(group, key=lambda finding: ORDER.index(finding.verdict)) for key, group in found.items()}


def main(parts: list[str]) -> int:
    with warnings.catch_warnings(action="ignore"):
        cases = [
            case for case in collect_testcases(None) if not parts or any(part in case.name for part in parts)
        ]
    with tempfile.TemporaryDirectory() as scratch:
        folders, refused = [], []
        for case in cases:
            folder = Path(scratch, case.name)
            write_folder(case, folder)
            try:
                plan_job([folder], [], SweepOptions())
                folders.append(folder)
            except benchbench.BenchbenchError as error:
                refused.append(str(error).replace(f"{scratch}/", ""))
        golden = outcomes(folders, RUNTIMES)
        supported = [path for path in folders if golden[path.name, RUNTIMES[0]].verdict != "unsupported"]
        for folder in supported:
            for path in folder.glob("*/output_*.pb"):
                path.unlink()
        alone = outcomes(supported, RUNTIMES)
    print(f"{len(cases)} cases: {len(refused)} refused, {len(supported)} supported by {RUNTIMES[0]}.\n")
    print(*refused, sep="\n", end="\n\n")
    counts = Counter(
        (runtime, golden[name, runtime].verdict, finding.verdict)
        for (name, runtime), finding in alone.items()
    )
    rows = [[*key, str(number)] for key, number in sorted(counts.items())]
    print(Table(["runtime", "with golden outputs", "without", ">cases"], rows).markdown(), end="\n\n")
    unusual = {
        key: finding
        for key, finding in alone.items()
        if finding.verdict != "PASS" and golden[key].verdict == "PASS"
    }
    for (name, runtime), other in unusual.items():
        print(f"{name}, {runtime}: {other.verdict}: {shorten(other.reason, 200)}")
    return int(any(finding.verdict == "REVIEW" for finding in unusual.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
