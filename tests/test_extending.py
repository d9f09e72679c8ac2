"""A runtime, a generator, an export and an option are each added as docs/architecture.md says, to a copy."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support import DATA, ROOT, saved

import benchbench

pytestmark = pytest.mark.slow

GUIDE = (ROOT / "docs/architecture.md").read_text("utf-8")


@pytest.fixture
def extended(monkeypatch):
    """Writes the file that the guide gives, and makes its one change elsewhere."""
    shutil.copytree(ROOT / "benchbench", "copy/benchbench")
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("copy"))

    def extend(new_file, other_file, old, new):
        if new_file:
            (text,) = re.findall(rf"```python\n(# {new_file}\n.*?)```", GUIDE, re.DOTALL)
            Path("copy/benchbench", new_file).write_text(text)
        other = Path("copy/benchbench", other_file)
        assert other.read_text().count(old) == 1
        other.write_text(other.read_text().replace(old, new))

    return extend


def test_a_runtime(extended, real_cli):
    entry = '"absolute": BuiltIn("absolute", package="numpy", family="absolute"),'
    assert entry in GUIDE
    extended(
        "worker/adapters/absolute.py", "worker/adapters/__init__.py", "BUILT_IN = {", f"BUILT_IN = {{{entry}"
    )
    assert "absolute" in real_cli("list").stdout
    assert "2 results: 2 PASS" in real_cli("check", saved(), "--runtime", "absolute").stdout


def test_a_generator(extended, real_cli):
    extended("generators/chain.py", "generators/__init__.py", "NAMES = (", 'NAMES = ("chain", ')
    text = 'model = { generator = "chain", links = "$links" }\naxes.links = [1, "3"]'
    assert "4 results: 4 PASS" in real_cli("check", saved(text)).stdout
    assert "links" in json.loads(real_cli("schema").stdout)["$defs"]["Model"]["properties"]
    assert (
        "Did you mean 'links'"
        in real_cli("check", saved(text.replace("links =", "link =", 1)), status=2).stderr
    )


def test_an_export(extended, real_cli):
    extended(
        "reporting/exports/to_times.py", "reporting/exports/__init__.py", '"pyperf"', '"pyperf", "times"'
    )
    assert "pyperf|times" in real_cli("show", "--help").stdout
    assert real_cli("show", DATA / "latency.parquet", "--format", "times").stdout.startswith("size=1 base ")


def test_an_option_of_run(extended, real_cli):
    field = 'colour: Annotated[str | None, Flag("--colour", "Any.", "NAME")] = None'
    extended(None, "options/settings.py", "    latency: Annotated", f"    {field}\n    latency: Annotated")
    real_cli("run", saved(), "--colour", "red", "-r", 1, "--no-plots", "-o", "r.parquet")
    metadata = benchbench.load("r.parquet").footer
    assert metadata.scenarios["small"].settings.colour == "red" and "--colour red" in metadata.command
