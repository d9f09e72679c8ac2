"""Run real models with no scenario file, on onnxruntime and OpenVINO.

    python scripts/real_models.py FOLDER    # which export_models.py has filled

It fails unless every run ends with exit 0 and gives onnxruntime a time. It also shows how soon after the
command's start MiniLM's first sample is taken.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import benchbench
from benchbench.common import units
from benchbench.common.text import joined
from benchbench.reporting.tables.document import Table
from benchbench.reporting.words import phrases

SIZES = {
    "minilm.onnx": ["batch_size=1", "sequence_length=128"],
    "minilm_quantized.onnx": ["batch_size=1", "sequence_length=128"],
    "piper.onnx": ["batch_size=1", "phonemes=100"],
    "distilgpt2.onnx": ["batch_size=1", "sequence_length=1", "past_sequence_length=128"],
    "resnet50.onnx": ["batch_size=1", "height=224", "width=224"],
    "pipeline.onnx": ["batch=100"],
}
# The command, with a clock on the first sample that is kept.
STOPWATCH = """
import os, time
from benchbench.cli import main
from benchbench.measure.case_runner import CaseRunner

def keep(*arguments):
    print(time.time(), flush=True)
    os._exit(0)

CaseRunner.keep = keep
main()
"""


def arguments(model: Path, output: Path) -> list[str]:
    return ["run", str(model), *(f"--select={size}" for size in SIZES[model.name]), "-o", str(output)]


def first_sample_s(model: Path, scratch: Path) -> float:
    start = time.time()
    command = [sys.executable, "-c", STOPWATCH, *arguments(model, scratch / "first.parquet")]
    return float(subprocess.check_output(command)) - start


def main(folder: Path) -> int:
    rows, has_failed = [], False
    with tempfile.TemporaryDirectory() as scratch:
        for name, sizes in SIZES.items():
            output = Path(scratch, f"{name}.parquet")
            done = subprocess.run([sys.executable, "-m", "benchbench", *arguments(folder / name, output)])
            estimates = benchbench.load(output).estimates
            has_failed |= done.returncode != 0 or estimates[0].median_s is None
            times = [units.seconds(row.median_s) if row.median_s else row.status for row in estimates]
            first = estimates[0]
            check = joined(": ", first.accuracy.checked_against, phrases.scale_of_error(first))
            rows.append(
                [name, " ".join(sizes), *times, check or first.reason, ", ".join(first.conditions.guessed)]
            )
        waited_s = first_sample_s(folder / "minilm.onnx", Path(scratch))
    print(Table(["model", "sizes", ">onnxruntime", ">OpenVINO", "check", "guessed"], rows).markdown())
    print(f"\nMiniLM's first sample came {waited_s:.1f} s after the command's start.")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
