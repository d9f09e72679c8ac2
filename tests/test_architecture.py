"""The import rules that docs/architecture.md states."""

import ast
import subprocess
import sys

import pytest
from support import ROOT, saved

PACKAGE = ROOT / "benchbench"


def imports(path):
    """Each import of a file as a tuple of names, with relative ones resolved."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            yield from ((*base, *(node.module or "").split(), alias.name) for alias in node.names)


def uses(folder):
    found = (
        ".".join(parts).split(".") for path in (PACKAGE / folder).rglob("*.py") for parts in imports(path)
    )
    return {parts[1] for parts in found if parts[0] == "benchbench"}


@pytest.mark.parametrize(
    ("folder", "banned"),
    [
        ("results", {"stats", "measure", "reporting", "scenario", "models", "api", "cli"}),
        ("stats", {"measure", "reporting", "scenario", "models", "api", "cli"}),
        ("machine", {"runtimes", "checking", "measure", "stats", "reporting", "api", "cli"}),
        ("runtimes", {"checking", "measure", "stats", "reporting", "api", "cli"}),
        ("checking", {"measure", "stats", "reporting", "api", "cli"}),
        ("measure", {"reporting", "api", "cli"}),
        ("reporting", {"measure", "runtimes", "machine", "scenario", "models", "worker", "cli"}),
    ],
)
def test_layers(folder, banned):
    assert uses(folder) and not uses(folder) & banned


def test_the_worker_stands_alone_in_python_3_9():
    assert uses("worker") == {"worker"}
    for path in (PACKAGE / "worker").glob("*.py"):
        ast.parse(path.read_text("utf-8"), feature_version=(3, 9))
        outside = {parts[0].split(".")[0] for parts in imports(path)} - sys.stdlib_module_names
        assert outside <= {"benchbench", "numpy", "ml_dtypes"}, path


def loaded_by(code):
    done = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True
    )
    return set(done.split())


def test_the_command_line_starts_light():
    assert not loaded_by("import benchbench.cli") & {"numpy", "pandas", "onnx", "pydantic", "pyarrow"}


def test_the_parent_imports_no_runtime():
    loaded = loaded_by(f"import benchbench; benchbench.run({saved()!r}, repeat=1, plots=False)")
    assert "onnx" in loaded and not loaded & {"onnxruntime", "openvino", "treelite", "matplotlib", "pandas"}
