import gc
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from benchbench.checking.references import ONNX_REFERENCE  # benchbench turns the runtimes' telemetry off
from benchbench.runtimes.factory import WorkerFactory
from benchbench.runtimes.workspace import Workspace

pytest_plugins = ["commands", "local_index"]

# As the command sets up its own process.
gc.set_threshold(100_000)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would pass on "ignore"

# These use Linux's signals, forks, affinity masks, links or shared libraries.
LINUX_ONLY = [
    "api/test_interruptions.py",
    "api/test_nothing_lost.py",
    "checking/test_edges.py",
    "checking/test_work_check.py",
    "cli/test_endings.py",
    "measure/test_build_watch.py",
    "measure/test_cold.py",
    "measure/test_schedule.py",
    "models/test_sources.py",
    "profiling/test_profiler.py",
    "runtimes/test_builds.py",
    "runtimes/test_faults.py",
    "runtimes/test_kernel_setup.py",
    "runtimes/test_native.py",
    "racing/test_against.py",
    "racing/test_commits.py",
    "test_action.py",
    "test_manual.py",
]
collect_ignore = [] if sys.platform == "linux" else LINUX_ONLY

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 150)),
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_lock_and_cache(tmp_path_factory):
    """Tests neither wait for a real run nor fill the user's cache."""
    folder = tmp_path_factory.mktemp("machine")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHBENCH_LOCK", str(folder / "lock"))
        patch.setenv("BENCHBENCH_CACHE", str(folder / "cache"))
        patch.setenv("COLUMNS", "80")
        patch.delenv("UNITTEST_GOING", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_onnx_reference(_own_lock_and_cache):
    """Nearly every run starts onnx.reference to check its outputs, so the runs in this process share one.

    Those of the real command start their own.
    """
    workspace, launch, get = Workspace(), WorkerFactory.launch, WorkerFactory.get
    shared = WorkerFactory(1, [], workspace, timeout_s=60)

    def launch_others(factory, runtimes):
        launch(factory, [one for one in runtimes if one is not ONNX_REFERENCE or factory is shared])

    def get_shared(factory, runtime):
        return get(shared if runtime is ONNX_REFERENCE else factory, runtime)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WorkerFactory, "launch", launch_others)
        patch.setattr(WorkerFactory, "get", get_shared)
        yield
    shared.close()
    workspace.close()


@pytest.fixture(autouse=True)
def _short_profiles(monkeypatch):
    monkeypatch.setattr("benchbench.profiling.profiler.COUNTING_S", 0.02)
    monkeypatch.setattr("benchbench.profiling.profiler.SAMPLING_S", 0.15)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text), "utf-8")
        return name

    return write


@pytest.fixture(scope="session")
def _clock_library(tmp_path_factory):
    source, library = Path(__file__).with_name("exact_clock.c"), tmp_path_factory.mktemp("clock") / "clock.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return library


@pytest.fixture
def exact_clock(request, monkeypatch):
    """A call takes just as long as it sleeps, however busy the machine is. Elsewhere than Linux, about so."""
    if sys.platform == "linux":
        monkeypatch.setenv("LD_PRELOAD", str(request.getfixturevalue("_clock_library")))
