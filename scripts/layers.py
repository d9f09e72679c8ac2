"""Show how well --layers holds on real models: its coverage, its cost, its estimate and its check.

    python scripts/layers.py FOLDER [cost|estimates|faults ...]    # which export_models.py has filled

Each estimate is set against the same runtime's time for the whole model, measured in the same run. It takes
about half an hour, and installs one earlier release of onnxruntime.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx
import psutil

import benchbench
from benchbench.analysis.estimates import Estimate
from benchbench.common import units
from benchbench.common.enums import OutputVerdict
from benchbench.reporting.tables.document import Table

SIZES = {
    "minilm.onnx": ["batch_size=1", "sequence_length=128"],
    "resnet18.onnx": ["batch_size=1", "height=224", "width=224"],
    "distilgpt2.onnx": ["batch_size=1", "sequence_length=1", "past_sequence_length=128"],
}
INT8 = """
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime.quantization import quantize_dynamic


def load(model, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        quantize_dynamic(onnx.load_from_string(model), path, op_types_to_quantize=["MatMul"])
        session = onnxruntime.InferenceSession(path.read_bytes(), options)
    return lambda feeds: session.run(None, feeds)
"""
# It is onnxruntime, but it runs one operator in place of another.
FAULTY = """
import onnx
import onnxruntime


def load(model, threads, right, wrong):
    parsed, options = onnx.load_from_string(model), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    for node in parsed.graph.node:
        if node.op_type == right:
            node.op_type = wrong
    session = onnxruntime.InferenceSession(parsed.SerializeToString(), options)
    return lambda feeds: session.run(None, feeds)
"""
CAPPED = "new=openvino,env.ONEDNN_MAX_CPU_ISA="
# The model, the change, its two runtimes, and the layers that it touches.
CHANGES = [
    # Under a cap of SSE4.1, OpenVINO 2026.5 gives MiniLM an empty output.
    ("minilm.onnx", "OpenVINO capped at AVX", ["openvino", f"{CAPPED}AVX"], []),
    ("resnet18.onnx", "OpenVINO capped at SSE4.1", ["openvino", f"{CAPPED}SSE41"], []),
    ("minilm.onnx", "int8 weights in the MatMuls", ["onnxruntime", "new=int8.py"], ["op=MatMul"]),
    ("distilgpt2.onnx", "int8 weights in the products", ["onnxruntime", "new=int8.py"], ["op=Gemm,MatMul"]),
    ("resnet18.onnx", "onnxruntime 1.20.1", ["onnxruntime", "new=onnxruntime==1.20.1"], []),
    (
        "distilgpt2.onnx",
        "weights not packed",
        ["onnxruntime", "new=onnxruntime,session.disable_prepacking=1"],
        ["op=Gemm,MatMul"],
    ),
]
FAULTS = {
    "minilm.onnx": ("Erf", "Tanh"),
    "resnet18.onnx": ("GlobalAveragePool", "GlobalMaxPool"),
    "distilgpt2.onnx": ("Tanh", "Erf"),
}


def whole_rows(path: Path) -> list[Estimate]:
    return [row for row in benchbench.load(path).estimates if row.layered_model]


def run(model: Path, scratch: Path, *arguments: str) -> tuple[list[Estimate], float, int]:
    """Run a model's layers. Returns the whole model's rows, the seconds taken, and the peak of memory."""
    output, sizes = scratch / "layers.parquet", (f"--select={size}" for size in SIZES[model.name])
    command = [sys.executable, "-m", "benchbench", "run", str(model), "--layers", *sizes, *arguments]
    began, free = time.monotonic(), [psutil.virtual_memory().available]
    with subprocess.Popen(
        [*command, "--force", "-o", str(output)], cwd=scratch, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            free.append(psutil.virtual_memory().available)
            time.sleep(0.2)
    seconds = time.monotonic() - began
    return whole_rows(output), seconds, free[0] - min(free)


def cost(folder: Path, scratch: Path) -> Table:
    rows = []
    for name in SIZES:
        wholes, seconds, memory = run(folder / name, scratch)
        allowed = 4 * (folder / name).stat().st_size + 2**31
        shares = [f"{row.layer.covered_share or 0:.0%}" for row in wholes]
        rows.append([name, *shares, f"{seconds:.0f} s", units.size(memory), units.size(allowed)])
    headers = [">layers over model, onnxruntime", ">OpenVINO", ">wall time", ">memory", ">4 × model + 2 GiB"]
    return Table(["model", *headers], rows)


def estimates(folder: Path, scratch: Path) -> Table:
    (scratch / "int8.py").write_text(INT8)
    rows = []
    for name, change, runtimes, layers in CHANGES:
        arguments = [*(f"--runtime={spec}" for spec in runtimes), *(f"--select={layer}" for layer in layers)]
        old, new = run(folder / name, scratch, "--check=warn", *arguments)[0]
        assert old.median_s and new.median_s and new.layer.estimated_s, new.reason
        times = map(units.seconds, (old.median_s, new.layer.estimated_s, new.median_s))
        ends = " to ".join(
            map(units.seconds, filter(None, (new.layer.estimated_low_s, new.layer.estimated_high_s)))
        )
        rows.append([name, change, *times, ends, f"{new.layer.estimated_s / new.median_s:.2f}"])
    return Table(
        ["model", "change", ">before", ">estimated", ">measured", ">interval", ">estimated over measured"],
        rows,
    )


def faults(folder: Path, scratch: Path) -> Table:
    (scratch / "faulty.py").write_text(FAULTY)
    rows = []
    for name, (right, wrong) in FAULTS.items():
        runtime, began = f"{scratch / 'faulty.py'},right={right},wrong={wrong}", time.monotonic()
        findings = benchbench.check(folder / name, runtimes=runtime, select=SIZES[name], layers=True).findings
        found = [
            finding.node for finding in findings if finding.node and finding.verdict != OutputVerdict.PASS
        ]
        planted = [node.name for node in onnx.load(folder / name).graph.node if node.op_type == right]
        checked = len({finding.node for finding in findings if finding.node})
        figures = [
            f"{len({*found} & {*planted})} of {len(planted)}",
            f"{len({*found} - {*planted})} of {checked - len(planted)}",
        ]
        rows.append([name, f"{wrong} for {right}", *figures, f"{time.monotonic() - began:.0f} s"])
    return Table(["model", "fault", ">faulty nodes named", ">other nodes named", ">wall time"], rows)


def main(folder: Path, chosen: list[str]) -> None:
    parts = {part.__name__: part for part in (cost, estimates, faults)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen or parts:
            print(parts[name](folder.absolute(), Path(scratch)).markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
