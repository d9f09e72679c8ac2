"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import subprocess
import sys

import pytest
from support import ROOT, saved

from benchbench.worker.adapters import BUILT_IN

PACKAGE = ROOT / "benchbench"
USED_BY = {
    "forests": ["extended", "gtil"],
    "treelite_models": ["gtil", "compiled_trees"],
    **{name: ["ort"] for name in ("ort_options", "ort_providers")},
}


def imported_packages(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


@pytest.mark.parametrize("path", sorted((PACKAGE / "worker").rglob("*.py")), ids=lambda path: path.name)
def test_the_worker_and_its_adapters_need_only_python_3_9_numpy_and_their_runtime(path):
    tree = ast.parse(path.read_text("utf-8"), feature_version=(3, 9))
    users = [one for one in BUILT_IN.values() if one.module in USED_BY.get(path.stem, [path.stem])]
    needed = set.intersection(*(set(one.needs) for one in users)) if users else set()
    needed |= {"onnx_light_cpu"} if path.stem == "light" else set()  # imported only for its own kernels
    needed |= {"pandas"} if path.stem == "matching" else set()  # only for a model that was fitted with it
    assert set(imported_packages(tree)) - sys.stdlib_module_names <= {"numpy", "ml_dtypes", *needed}


def loaded_by(code):
    done = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True
    )
    return set(done.split())


@pytest.mark.slow
def test_the_command_line_starts_light():
    assert not loaded_by("import benchbench.cli") & {"numpy", "pandas", "onnx", "pydantic", "pyarrow"}


@pytest.mark.slow
def test_the_parent_imports_no_runtime():
    loaded = loaded_by(f"import benchbench; benchbench.run({saved()!r}, repeat=1, plots=False)")
    assert "onnx" in loaded and not loaded & {"onnxruntime", "openvino", "treelite", "matplotlib", "pandas"}
