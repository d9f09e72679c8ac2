"""The command, with the real runtimes."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import run, runtime, said, saved

import benchbench
from benchbench.scenario import catalog

KEYS = "scenario case axes runtime status reason median_s low_s high_s speedup speedup_low speedup_high"

pytestmark = pytest.mark.slow


def test_check_saves_outputs_and_pictures(cli):
    done = cli(
        "check", "srcnn", "--select", "side=8", "--runtime", "onnxruntime", "-o", "out", "--format", "json"
    )
    assert [row["verdict"] for row in json.loads(done.stdout)] == ["PASS"]
    (array,), (picture,) = Path("out").glob("*.npy"), Path("out").glob("*.png")
    assert np.load(array).shape == (1, 3, 16, 16) and picture.read_bytes().startswith(b"\x89PNG")


def test_abs_from_the_command_to_every_format(cli, real_cli):
    done = real_cli("run", "abs", "--quick", "-r", 3)
    (path,) = Path("results").glob("abs-*.parquet")
    assert done.stdout.count("onnx-light-cpu is unavailable") == 1 and "gate" not in done.stdout
    assert str(path) in done.stderr and sorted(os.listdir("results")) == [path.stem, path.name]

    rows = json.loads(cli("show", path, "--format", "json").stdout)
    assert len(rows) == 42 and all(set(KEYS.split()) <= row.keys() for row in rows)
    by_name = {(row["case"], row["runtime"]): row for row in rows}
    timed = by_name["dtype=float32,size=100", "openvino"]
    assert timed["axes"] == {"dtype": "float32", "size": 100}
    assert 0 < timed["low_s"] <= timed["median_s"] <= timed["high_s"]
    assert timed["speedup_low"] <= timed["speedup"] <= timed["speedup_high"] and timed["roof_share"] > 0
    assert by_name["dtype=bfloat16,size=100", "onnxruntime"]["status"] == "unsupported"
    alone = by_name["dtype=bfloat16,size=100", "numpy"]
    assert alone["median_s"] and alone["speedup"] is None

    samples = pd.read_parquet(path)
    ok = samples[samples.status == "ok"].groupby(["case", "runtime"])
    assert set(ok.size()) == {3} and set(ok.process.nunique()) == {3}
    assert set(samples[samples.status != "ok"].groupby(["case", "runtime"]).size()) == {1}
    assert set(samples["size"]) == {100, 1000}

    table = list(csv.DictReader(io.StringIO(cli("show", path, "--format", "csv").stdout)))
    assert [row["median_s"] and float(row["median_s"]) for row in table] == [
        r["median_s"] or "" for r in rows
    ]
    Path("p.json").write_text(cli("show", path, "--format", "pyperf").stdout)
    for arguments in (["stats", "p.json"], ["compare_to", "-v", "p.json", "p.json"]):
        assert b"size=100/numpy" in subprocess.check_output([sys.executable, "-m", "pyperf", *arguments])

    cli("report", path, "-o", "again")
    assert Path("again/abs.lines.png").read_bytes() == (path.with_suffix("") / "abs.lines.png").read_bytes()
    cli("run", "abs", "--quick", "-r", 1, "--no-plots", "--strict", "--select", "dtype=float32", status=3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run ab", "Did you mean 'abs'?"),
        ("run abs --runtime onnxruntme", "Did you mean 'onnxruntime'?"),
        ("run abs --runtime onnx-light", "cannot start"),
        ("run abs --select dtype=flaot16", "Did you mean 'float16'?"),
        ("run abs --select sizes=1", "Did you mean 'size'?"),
        ("run abs -r 0", "--repeat"),
        ("run abs --threads 0", "--threads"),
        ("run abs --cpus 9999", "--cpus"),
        ("run abs --shard 3/2", "--shard"),
        ("run abs -o taken", "--resume"),
        ("run abs -o taken/x.parquet", "cannot be written"),
        ("run abs --against taken", "taken is empty"),
        ("show missing.parquet", "missing.parquet"),
        ("compare taken taken --threshold 5", "ambiguous"),
        ("new Sofmax", "Did you mean 'Softmax'?"),
        ("bisect abs --good 1.30.0 --bad 1.30.0", "Name two releases"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, words):
    Path("taken").touch()
    done = cli(*arguments.split(), status=2)
    assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
    assert not list(Path().rglob("*.parquet"))


def test_the_edit_loop_answers_briefly_and_of_the_changed_build_alone(cli, exact_clock):
    runtimes = ["numpy", f"mine={runtime('time.sleep(0.001)')}"]
    assert run(saved(), runtimes, against="last").comparison is None
    runtime("time.sleep(0.01)")
    arguments = ["--runtime", runtimes[0], "--runtime", runtimes[1], "--no-plots", "--against", "last"]
    done = cli("run", "small.toml", *arguments, "-r", 3, "--select", "size=4", status=1)
    assert "Regression: 1 slower" in done.stdout and "size=8" not in done.stdout
    assert done.stdout.count("numpy") == 1 and "Unchanged: numpy." in said(done.stdout)
    assert "--profile --against results/" in said(done.stdout)


def test_latency_times_single_calls_and_its_gate_fails_the_run(cli):
    saved(Path(saved()).read_text() + '[[gates]]\nruntime = "mine.py"\nmax_p95 = "1us"')
    arguments = [
        "--runtime",
        runtime("time.sleep(1e-4)"),
        "--latency",
        "-r",
        200,
        "-w",
        0,
        "--no-plots",
        "-o",
        "r.parquet",
    ]
    assert "gate failed" in cli("run", "small.toml", *arguments, status=1).stdout
    results = benchbench.load("r.parquet")
    first = results.estimates[0]
    assert set(results.samples().calls) == {1} and first.p50_s <= first.p95_s and first.p99_s is None


def test_doctor_measures_and_advises(cli):
    found = json.loads(cli("doctor", "--format", "json").stdout)
    assert found["smallest_change_between_runs"] >= found["smallest_paired_change"] > 0
    assert found["self_speedup"] == pytest.approx(1, abs=found["smallest_paired_change"])


def test_list(cli):
    text = cli("list").stdout
    assert all(name in text for name in catalog.bundled()) and "installed, onnxruntime" in text
