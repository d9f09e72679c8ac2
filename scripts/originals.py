"""Four models against their exports: the answer, a broken export, and the time against a hand-written loop.

    python scripts/originals.py [--torch PYTHON]    # about three minutes

PYTHON has torch and onnxscript. The hand-written loop runs between benchbench's rounds, on the same CPU.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import pandas as pd

import benchbench

ROWS = 200
TAGGER = """
import torch

class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.words = torch.nn.Embedding(500, 64)
        self.layer = torch.nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)
        self.tags = torch.nn.Linear(64, 5)

    def forward(self, ids):
        states = self.layer(self.words(ids))
        return {"logits": self.tags(states), "pooled": states.mean(1)}

torch.manual_seed(0)
net, ids = Tagger().eval(), torch.randint(500, (2, 32))
torch.export.save(torch.export.export(net, (ids,)), "tagger.pt2")
torch.jit.trace(net, (ids,), check_trace=False, strict=False).save("tagger.pt")
for name in ("tagger.onnx", "broken-tagger.onnx"):
    torch.onnx.export(net, (ids,), name, input_names=["ids"], dynamo=True, external_data=False, verbose=False)
    net.tags.bias.data += 0.05
"""
BY_HAND = """
import os, sys, time
os.sched_setaffinity(0, [{cpu}])
import numpy as np, pandas as pd
{setup}
for _ in sys.stdin:
    for length in (0.01, 0.005):
        calls, start = 0, time.perf_counter()
        while time.perf_counter() - start < length:
            {call}
            calls += 1
    print((time.perf_counter() - start) / calls, flush=True)
"""
MATRIX = "x = np.ascontiguousarray(pd.read_csv('matrix.csv'), 'f')"


class Export(NamedTuple):
    model: str
    original: str
    inputs: str | None
    setup: str  # of the hand-written loop
    call: str


def _save_with_a_broken_copy(model: onnx.ModelProto, name: str) -> None:
    """In the copy, every threshold has moved."""
    onnx.save(model, name)
    for attribute in (
        attribute
        for node in model.graph.node
        for attribute in node.attribute
        if attribute.name == "nodes_values"
    ):
        attribute.floats[:] = [value + 0.25 for value in attribute.floats]
    onnx.save(model, f"broken-{name}")


def forest(trees: int = 50) -> Export:
    import joblib
    from skl2onnx import to_onnx
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    random = np.random.default_rng(0)
    numbers = {name: random.normal(40, 9, 1000).astype("f") for name in ("age", "net income")}
    table = pd.DataFrame(numbers | {"city": random.choice(["Oslo", "Lima", "Pune"], 1000).astype(object)})
    labels = np.where(
        table["age"] + random.normal(0, 5, 1000) > 40 + 5 * (table["city"] == "Lima"), "yes", "no"
    )
    columns = make_column_transformer((StandardScaler(), list(numbers)), (OneHotEncoder(), ["city"]))
    pipeline = make_pipeline(columns, RandomForestClassifier(trees, random_state=0)).fit(
        table[ROWS:], labels[ROWS:]
    )
    joblib.dump(pipeline, "forest.joblib")
    table[:ROWS].to_csv("table.csv", index=False)
    _save_with_a_broken_copy(to_onnx(pipeline, table[:1]), "forest.onnx")
    setup = "import joblib; m = joblib.load('forest.joblib'); x = pd.read_csv('table.csv')\n"
    setup += "x = x.astype({'age': 'f', 'net income': 'f'})"
    return Export("forest.onnx", "forest.joblib", "table.csv", setup, "m.predict_proba(x)")


def _booster(estimator: Any, convert: Callable[..., onnx.ModelProto], classes: list[int], name: str) -> None:
    from onnxmltools.convert.common.data_types import FloatTensorType

    random = np.random.default_rng(0)
    matrix = random.normal(size=(2000, 10)).astype("f")
    estimator.fit(matrix[ROWS:], np.array(classes)[matrix[ROWS:, : len(classes)].argmax(axis=1)])
    pd.DataFrame(matrix[:ROWS]).add_prefix("f").to_csv("matrix.csv", index=False)
    _save_with_a_broken_copy(convert(estimator, initial_types=[("x", FloatTensorType([None, 10]))]), name)


def lightgbm(trees: int = 50) -> Export:
    import lightgbm
    from onnxmltools import convert_lightgbm

    estimator = lightgbm.LGBMClassifier(n_estimators=trees, verbose=-1, n_jobs=1)
    _booster(estimator, convert_lightgbm, [3, 7, 9], "lgb.onnx")
    estimator.booster_.save_model("lgb.txt")
    setup = f"import lightgbm; m = lightgbm.Booster(model_file='lgb.txt'); {MATRIX}"
    return Export("lgb.onnx", "lgb.txt", "matrix.csv", setup, "m.predict(x, num_threads=1)")


def xgboost(trees: int = 100) -> Export:
    import xgboost
    from onnxmltools import convert_xgboost

    estimator = xgboost.XGBClassifier(n_estimators=trees, n_jobs=1)
    _booster(estimator, convert_xgboost, [0, 1], "xgb.onnx")
    estimator.save_model("xgb.json")
    setup = f"import xgboost; m = xgboost.Booster({{'nthread': 1}}, model_file='xgb.json'); {MATRIX}"
    return Export("xgb.onnx", "xgb.json", "matrix.csv", setup, "m.inplace_predict(x)")


def transformers(python: str) -> list[Export]:
    subprocess.run([python, "-c", TAGGER], check=True, capture_output=True)
    setup = "import torch; torch.set_num_threads(1); torch.set_grad_enabled(False)\n"
    setup += "x = torch.randint(500, (2, 32))\n"
    loads = {
        "tagger.pt2": "torch.export.load('tagger.pt2').module()",
        "tagger.pt": "torch.jit.load('tagger.pt')",
    }
    return [
        Export("tagger.onnx", f"{file}@{python}", None, f"{setup}m = {load}", "m(x)")
        for file, load in loads.items()
    ]


def show(export: Export, cpu: int) -> None:
    source, by_hand, last = BY_HAND.format(cpu=cpu, setup=export.setup, call=export.call), [], 0.0
    python, one_thread = (
        export.original.partition("@")[2] or sys.executable,
        os.environ | {"OMP_NUM_THREADS": "1"},
    )
    options: dict[str, Any] = {
        "original": export.original,
        "inputs": export.inputs,
        "runtimes": "onnxruntime",
    }
    pipes: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
    }
    with subprocess.Popen([python, "-c", source], text=True, env=one_thread, **pipes) as loop:

        def run_by_hand(*_: object) -> None:
            nonlocal last
            if time.monotonic() - last > 0.05 and loop.stdin and loop.stdout:
                print(file=loop.stdin, flush=True)
                by_hand.append(float(loop.stdout.readline()))
                last = time.monotonic()

        results = benchbench.run(
            export.model,
            cpus=str(cpu),
            budget=8,
            precision="0.1%",
            plots=False,
            progress=run_by_hand,
            **options,
        )
    ratio = (results.estimates[0].median_s or 0) / np.quantile(np.array(by_hand), 0.1)
    broken = benchbench.run(f"broken-{export.model}", repeat=1, plots=False, **options)
    print(f"\n{export.original.partition('@')[0]}: {ratio:.3f}× the hand-written loop's time")
    print(
        *results.document().answer,
        f"Broken, exit {broken.exit_status()}:",
        *broken.document().answer,
        sep="\n",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--torch", metavar="PYTHON", type=os.path.abspath)
    python = parser.parse_args().torch
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        for export in [forest(), lightgbm(), xgboost(), *(transformers(python) if python else [])]:
            show(export, max(os.sched_getaffinity(0)))


if __name__ == "__main__":
    main()
