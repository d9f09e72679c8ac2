"""==VERSION: on a package index that is a local folder, and, if marked, on the real one."""

import http.server
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import ROOT, run

from benchbench import BenchbenchError
from benchbench.runtimes import environments, index, spec_syntax

LRN = ROOT / "docs/examples/lrn.toml"


@pytest.mark.slow
def test_a_release_is_installed_once_recorded_listed_and_cleared(local_index, cli):
    runtimes = spec_syntax.from_command_line(["mine.py==1.1,package=kernel"]) * 3
    with ThreadPoolExecutor() as factory:
        assert len({provided.python for provided in factory.map(environments.provide, runtimes)}) == 1
    results = run("small.toml", "old=mine.py==1.1,package=kernel")
    assert "old 1.1" in results.render() and "index" not in results.footer.model_dump_json()
    assert "kernel   1.1" in cli("cache", "list").stdout
    assert "Removed 1 environment" in cli("cache", "clear").stdout and environments.cached() == []


@pytest.mark.slow
def test_a_release_that_cannot_be_had_says_why(local_index):
    with pytest.raises(BenchbenchError, match=r"kernel has no version 9\.9"):
        run("small.toml", "mine.py==9.9,package=kernel")
    with pytest.raises(BenchbenchError, match="no wheel for this Python"):
        run("small.toml", "mine.py==1.5,package=kernel")


@pytest.mark.slow
def test_the_version_that_is_imported_must_be_the_one_asked_for(local_index):
    run("small.toml", "mine.py==1.1,package=kernel")
    (metadata,) = Path("cache").rglob("kernel-1.1.dist-info/METADATA")
    text = metadata.read_text()
    metadata.unlink()
    metadata.write_text(text.replace("Version: 1.1", "Version: 1.0"))
    with pytest.raises(BenchbenchError, match=r"1\.1 was asked for, and 1\.0 was imported"):
        run("small.toml", "mine.py==1.1,package=kernel")


def test_pip_s_index_settings_reach_uv(monkeypatch, write):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_CONFIG_FILE", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(
        "PIP_CONFIG_FILE", write("pip.conf", "[global]\nindex-url = https://example.invalid/s")
    )
    assert index.uv_environment()["UV_DEFAULT_INDEX"] == "https://example.invalid/s"


@pytest.mark.slow
@pytest.mark.releases
def test_an_old_release_gets_its_own_numpy_and_is_paired_with_this_one():
    results = run(LRN, ["old=onnxruntime==1.17.3", "onnxruntime"], repeat=6)
    facts = next(iter(results.footer.machines.values())).runtimes["lrn"]
    assert facts["old"]["version"] == "1.17.3" and facts["old"]["numpy"].startswith("1.")
    assert results.exit_status() == 0 and results.estimates[1].speedup_low


@pytest.fixture
def pip_settings_alone(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("UV_", "PIP_")) or name == "SSL_CERT_FILE":
            monkeypatch.delenv(name)


def test_a_certificate_s_path_and_no_index_reach_uv(pip_settings_alone, monkeypatch, write):
    certificate = os.path.abspath(write("my certificates/ca.pem", ""))
    monkeypatch.setenv(
        "PIP_CONFIG_FILE", write("pip.conf", f"[global]\ncert = {certificate}\nno-index = true")
    )
    assert index.uv_environment()["SSL_CERT_FILE"] == certificate
    assert index.uv_options() == ["--no-index"]


class Refusing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(401)


@pytest.mark.slow
def test_an_index_that_refuses_us_is_not_an_empty_one(pip_settings_alone, monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server, ThreadPoolExecutor() as factory:
        factory.submit(server.serve_forever)
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{server.server_port}/simple")
        try:
            with pytest.raises(BenchbenchError, match="Check its credentials"):
                environments.releases("kernel", "1.0", "1.6")
        finally:
            server.shutdown()


@pytest.mark.slow
def test_a_project_in_the_current_folder_hides_no_release(
    local_index, pip_settings_alone, monkeypatch, write
):
    Path("uv.toml").unlink()
    settings = f"[global]\nno-index = true\nfind-links = {Path('index').absolute()}"
    monkeypatch.setenv("PIP_CONFIG_FILE", os.path.abspath(write("pip.conf", settings)))
    write(
        "pyproject.toml",
        "[project]\nname = 'p'\nversion = '1'\n[tool.uv]\nconstraint-dependencies = ['kernel!=1.3']",
    )
    assert environments.releases("kernel", "1.0", "1.6") == ["1.1", "1.2", "1.3", "1.4"]


@pytest.mark.slow
@pytest.mark.releases
def test_a_release_of_opencv_whose_version_has_four_parts():
    assert run("abs", "opencv==5.0.0.93", select=["dtype=float32", "size=100"]).estimates[0].status == "ok"
