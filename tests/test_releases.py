"""==VERSION and bisect: on a package index that is a local folder, and, if marked, on the real one."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, run, runtime, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.api.bisection import Step, search
from benchbench.runtimes import environments, index, spec

KERNEL = {"top": "import kernel", "body": "kernel.work()"}
FAST, SLOW = "import time\nwork = lambda: time.sleep(1e-4)", "import time\nwork = lambda: time.sleep(1e-2)"
LRN = ROOT / "docs/examples/lrn.toml"


def wheel(name, version, files, tag="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(f"index/{name}-{version}-{tag}.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        archive.writestr(f"{info}/RECORD", "")


@pytest.fixture
def local_index(monkeypatch, tmp_path, write):
    """Releases of `kernel`, which is slow from 1.4. Its numpy is a pointer to the installed one."""
    Path("index").mkdir()
    wheel("numpy", "2.0", {"numpy.pth": str(Path(np.__file__).parent.parent)})
    wheel("ml_dtypes", "0.5", {})
    sources = {
        "1.0": FAST,
        "1.1": FAST,
        "1.2": "raise OSError('broken')",
        "1.3": FAST,
        "1.4": SLOW,
        "1.6": SLOW,
    }
    for version, source in sources.items():
        wheel("kernel", version, {"kernel.py": source})
    wheel("kernel", "1.5", {"kernel.py": SLOW}, tag="cp27-cp27m-win32")
    write(
        "uv.toml", f"no-index = true\nfind-links = ['{tmp_path / 'index'}']\ncache-dir = '{tmp_path / 'uv'}'"
    )
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("BENCHBENCH_CACHE", str(tmp_path / "cache"))
    saved(), runtime(**KERNEL)


def test_a_release_is_installed_once_recorded_listed_and_cleared(local_index, cli):
    contenders = spec.parse(["mine.py==1.1,package=kernel"], Path.cwd(), "--runtime") * 3
    with ThreadPoolExecutor() as pool:
        assert len({provided.python for provided in pool.map(environments.provide, contenders)}) == 1
    results = run("small.toml", "old=mine.py==1.1,package=kernel")
    assert "old 1.1" in results.render() and "index" not in results.footer.model_dump_json()
    assert "kernel   1.1" in cli("cache", "list").stdout
    assert "Removed 1 environment" in cli("cache", "clear").stdout and environments.cached() == []


def test_a_release_that_cannot_be_had_says_why(local_index):
    with pytest.raises(BenchbenchError, match=r"kernel has no version 9\.9"):
        run("small.toml", "mine.py==9.9,package=kernel")
    with pytest.raises(BenchbenchError, match="no wheel for this Python"):
        run("small.toml", "mine.py==1.5,package=kernel")


def test_the_version_that_is_imported_must_be_the_one_asked_for(local_index):
    run("small.toml", "mine.py==1.1,package=kernel")
    (metadata,) = Path("cache").rglob("kernel-1.1.dist-info/METADATA")
    text = metadata.read_text()
    metadata.unlink()
    metadata.write_text(text.replace("Version: 1.1", "Version: 1.0"))
    with pytest.raises(BenchbenchError, match=r"1\.1 was asked for, and 1\.0 was imported"):
        run("small.toml", "mine.py==1.1,package=kernel")


def test_bisect_names_the_release_and_skips_one_that_is_broken(local_index, cli):
    options = ["--package", "kernel", "--runtime", "mine.py", "--good", "1.0", "-r", 15, "--select", "size=4"]
    done = cli("bisect", "small.toml", *options, "--bad", "1.6", "--format", "json", "-o", "r.md", status=1)
    found, report = json.loads(done.stdout), Path("r.md").read_text()
    assert (found["last_good"], found["first_bad"]) == ("1.3", "1.4")
    assert {step["version"]: step["verdict"] for step in found["steps"]}["1.2"] == "skipped"
    assert report.startswith("### kernel 1.4 is slower than 1.3") and 'op = "Abs"' in report
    assert "benchbench bisect small.toml --package kernel --good 1.3 --bad 1.4" in report
    assert (
        "Nothing to bisect"
        in cli("bisect", "small.toml", *options, "--bad", "1.1", "--threshold", "900%").stdout
    )


def test_the_search_never_rests_on_a_step_that_could_not_tell():
    verdicts = dict(zip("abcdef", ["good", "good", "inconclusive", "skipped", "bad", "bad"], strict=True))
    assert search(list(verdicts), lambda version: Step(version, verdicts[version])) == (1, 4)


def test_pip_s_index_settings_reach_uv(monkeypatch, write):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_CONFIG_FILE", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(
        "PIP_CONFIG_FILE", write("pip.conf", "[global]\nindex-url = https://example.invalid/s")
    )
    assert index.uv_environment()["UV_DEFAULT_INDEX"] == "https://example.invalid/s"


@pytest.mark.releases
def test_an_old_release_gets_its_own_numpy_and_is_paired_with_this_one():
    results = run(LRN, ["old=onnxruntime==1.17.3", "onnxruntime"], repeat=6)
    facts = next(iter(results.footer.machines.values())).runtimes["lrn"]
    assert facts["old"]["version"] == "1.17.3" and facts["old"]["numpy"].startswith("1.")
    assert results.exit_status() == 0 and results.estimates[1].speedup_low


@pytest.mark.releases
def test_bisect_finds_the_real_lrn_regression():
    assert benchbench.bisect(LRN, good="1.19.2", bad="1.22.1").first_bad == "1.21.0"
