"""A build is known by its content, is kept, and runs again."""

import json
import os
import py_compile
import shutil
import sysconfig
import time
import venv
from pathlib import Path

import numpy as np
import onnxruntime_extensions
import pytest
from kernels import build, one_case, runtime_file, tags
from support import run, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.runtimes import environments
from benchbench.runtimes.builds import store
from benchbench.runtimes.builds.digests import Digests

pytestmark = pytest.mark.slow

WITH_CFFI = "import cffi\nffi = cffi.FFI()\nffi.cdef('int tag(void);')\nlibrary = ffi.dlopen('./libk.so')"
FRONT = "int tag(void); int front(void) { return tag(); }"
THROUGH_FRONT = (
    "library = ctypes.CDLL(str(Path(__file__).with_name('libfront.so'))); library.tag = library.front"
)


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCHBENCH_CACHE", str(tmp_path / "cache"))


def assert_raced(results, old=1, new=2):
    assert tags(results) == ({new}, {old})
    assert [change.method for change in results.comparison.changes] == ["paired"]
    assert [e.runtime for e in results.estimates] == ["mine"]


def assert_fell_back(results, words):
    assert tags(results) == ({2}, set()) and results.exit_status() in (0, 3)  # 3: a large doubt
    assert [change.method for change in results.comparison.changes] == ["separate"]
    (note,) = [note for note in results.comparison.notes if "could not be raced" in note]
    assert words in note


def test_the_hash_follows_the_content_and_not_the_place():
    build(1, "a/libk.so"), build(1, "b/libk.so"), build(2, "c/libk.so")
    top = "library = ctypes.CDLL(str(Path(__file__).with_name('libk.so')))"
    results = run(saved(), [f"{name}={runtime_file(top, name=f'{name}/mine.py')}" for name in "abc"])
    a, b, c, *of_the_other_case = (row["build"] for row in json.loads(results.render("json")))
    assert a == b != c and of_the_other_case == [a, b, c]
    code = next(iter(results.footer.machines.values())).code["small"]["a"]
    assert {key.split("/")[0] for key in code.files} == {"mine.py", "libk.so"}
    assert code.releases == {"numpy": np.__version__}


@pytest.mark.parametrize(
    "file",
    [
        {},
        {"top": "library = ctypes.CDLL(str(Path(__file__).resolve().parent / 'libk.so'))"},
        {"top": "", "loading": "library = np.ctypeslib.load_library('libk', os.getcwd())"},
        {"top": WITH_CFFI},
    ],
    ids=["relative", "beside the file", "absolute, in load", "cffi"],
)
def test_a_library_that_is_rebuilt_in_place_is_raced(file):
    build(1), runtime_file(**file), one_case()
    build(2)
    assert_raced(one_case(against="last"))


@pytest.mark.parametrize("tags_option", ["--enable-new-dtags", "--disable-new-dtags"])
def test_a_library_that_another_links_to_is_raced(tags_option):
    build(1, "lib/libk.so.1.0", "-Wl,-soname,libk.so.1")
    Path("lib/libk.so.1").symlink_to("libk.so.1.0")
    build(
        0, "libfront.so", "lib/libk.so.1", f"-Wl,{tags_option},-rpath,{os.path.abspath('lib')}", source=FRONT
    )
    runtime_file(THROUGH_FRONT), one_case()
    build(2, "lib/libk.so.1.0", "-Wl,-soname,libk.so.1")
    assert_raced(one_case(against="last"))


def test_an_editable_package_of_another_interpreter_is_raced_with_its_data(write):
    venv.create("env", symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": os.path.abspath("env")}))
    write(site / "editable.pth", f"{os.path.abspath('src')}\n{Path(np.__file__).parent.parent}")
    write("src/kernel/__init__.py", "from .inner import tag")
    write("src/kernel/offset.txt", "0")
    inner = "import ctypes, pathlib\nhere = pathlib.Path(__file__).parent\n"
    inner += "tag = lambda: ctypes.CDLL(here / 'libk.so').tag() + int((here / 'offset.txt').read_text()) + {}"
    write("src/kernel/inner.py", inner.format(0)), build(1, "src/kernel/libk.so")
    runtime_file("import kernel as library", loading="library.tag()"), one_case("mine=mine.py@env")
    write("src/kernel/inner.py", inner.format(100)), build(2, "src/kernel/libk.so")
    assert_raced(one_case("mine=mine.py@env", against="last"), new=102)


def test_a_release_that_is_upgraded_in_place_is_installed_again_and_not_copied(local_index):
    def install(version):
        environments._uv(
            "pip", "install", "--python", "env", "numpy", f"kernel=={version}"
        ).check_returncode()

    venv.create("env", symlinks=True)
    runtime_file("import kernel as library\nlibrary.tag = lambda: library.VERSION")
    install("1.0"), one_case("mine=mine.py@env")
    install("1.4")
    assert_raced(one_case("mine=mine.py@env", against="last"), old="1.0", new="1.4")
    assert {file.name for one in store.everything() for file in one.copied} == {"mine.py"}


def test_an_edit_of_the_same_length_in_the_same_second_is_what_runs():
    second_ns = int(time.time() - 10) * 10**9

    def edit(tag, at_ns):
        Path("helper.py").write_text(f"def tag(): return {tag}")
        os.utime("helper.py", ns=(at_ns, at_ns))

    edit(1, second_ns)
    os.utime(py_compile.compile("helper.py"), ns=(second_ns + 10**8, second_ns + 10**8))
    runtime_file("import helper as library"), one_case("mine=mine.py")
    edit(2, second_ns + 2 * 10**8)
    assert_raced(one_case("mine=mine.py", against="last"))


def test_a_release_that_is_linked_elsewhere_during_a_run_has_not_changed(local_index):
    venv.create("env", symlinks=True)
    environments._uv("pip", "install", "--python", "env", "numpy", "kernel==1.0").check_returncode()
    link = "os.path.exists('seen') and os.link(library.__file__, f'link{os.getpid()}'); open('seen', 'w')"
    top = "import os, kernel as library\nlibrary.tag = lambda: library.VERSION"
    runtime_file(f"{top}\n{link}")
    time.sleep(0.05)
    results = run(saved(), "mine=mine.py@env", repeat=4)
    assert results.exit_status() == 0 and list(Path().glob("link*"))


def test_a_custom_op_library_is_raced():
    shutil.copy(onnxruntime_extensions.get_library_path(), "ops.so")
    text = 'model = { op = "NegPos", domain = "ai.onnx.contrib", custom_ops = "ops.so" }\n'
    text += 'inputs.X = { dtype = "float32", shape = [1, 2] }\n'
    text += 'outputs = { negative = { dtype = "float32" }, positive = { dtype = "float32" } }'
    first = run(saved(text), "onnxruntime")
    with open("ops.so", "ab") as file:
        file.write(b"rebuilt")
    second = run("small.toml", "onnxruntime", against="last")
    (now, earlier), (before,) = second.recording.process_runs, first.recording.process_runs
    assert (
        earlier.setup.settings["custom_ops"]
        == before.setup.settings["custom_ops"]
        != now.setup.settings["custom_ops"]
    )
    assert second.comparison.changes[0].method == "paired"


def test_the_new_code_is_never_timed_under_the_old_name():
    """The front library opens the other by its absolute path, which nothing can redirect."""
    source = f"""#include <dlfcn.h>
        int front(void) {{
            return ((int (*)(void))dlsym(dlopen("{os.path.abspath("libk.so")}", 2), "tag"))();
        }}"""
    build(1), build(0, "libfront.so", source=source)
    runtime_file(THROUGH_FRONT, loading="library.tag()"), one_case()
    build(2)
    assert_fell_back(one_case(against="last"), "libk.so that is not the kept build's")


def scribble_on_copies():
    for path in Path("cache/builds/files").iterdir():
        path.write_bytes(bytes(path.stat().st_size))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda: benchbench.cache("clear"), "the cache does not have it"),
        (lambda: shutil.rmtree("cache/builds/files"), "the cache no longer has its"),
        (scribble_on_copies, "is damaged"),
        (
            lambda: [path.write_text("{") for path in Path("cache").rglob("*.json")],
            "the cache does not have it",
        ),
    ],
    ids=["cleared", "copies lost", "copies damaged", "lists damaged"],
)
def test_a_cache_that_fails_gives_a_line_and_two_separate_runs(spoil, words):
    build(1), runtime_file(), one_case()
    build(2), spoil()
    assert_fell_back(one_case(against="last"), words)


def test_a_cache_that_is_cleared_in_the_middle_costs_nothing():
    build(1), runtime_file(), one_case()
    build(2)
    results = one_case(
        against="last", repeat=3, progress=lambda *_: shutil.rmtree("cache", ignore_errors=True)
    )
    assert_raced(results)


@pytest.mark.parametrize("variable", ["BENCHBENCH_CACHE", "BENCHBENCH_BUILDS_MIB"])
def test_a_cache_that_cannot_be_written_or_is_full_says_so_once(variable, monkeypatch, caplog):
    monkeypatch.setenv(variable, "mine.py/cache" if variable == "BENCHBENCH_CACHE" else "0")
    build(1), runtime_file()
    assert run(saved(), "mine.py").exit_status() == 0
    (message,) = caplog.messages
    assert "was not kept" in message and variable in message


def test_the_oldest_builds_go_first_and_one_with_a_name_stays(monkeypatch, cli):
    monkeypatch.setenv("BENCHBENCH_BUILDS_MIB", "3")
    runtime_file()
    builds = []
    for tag in range(4):
        build(tag, source="char ballast[1200000] = {1}; int tag(void) { return TAG; }")
        builds.append(one_case().estimates[0].build if tag else benchbench.keep("first", "mine.py").build)
    assert [one.id for one in benchbench.cache().builds] == [builds[0], *builds[2:]]
    assert len(list(Path("cache/builds/files").iterdir())) == 4  # three libraries, and the runtime file
    assert f"{builds[0]}  first" in cli("cache", "list").stdout


def test_a_named_build_runs_until_it_is_removed(cli):
    """This runtime opens its library only for a model that `keep` does not give it."""
    calling = (
        "global library\nif feeds['X'].size != 4: raise ValueError\nlibrary = ctypes.CDLL('build/libk.so')"
    )
    build(1, "build/libk.so"), runtime_file("", calling=calling)
    assert "as main. Run it with --runtime kept:main" in cli("keep", "main", "mine.py").stdout
    build(2, "build/libk.so"), runtime_file("# edited", calling=calling)
    results = one_case(["main=kept:main", "mine.py"])
    assert [
        process_run.setup.settings["tag"]
        for e in results.estimates
        for process_run in e.measurement.process_runs
    ] == [1, 2]
    benchbench.cache("remove", "main")
    with pytest.raises(BenchbenchError, match="no build is kept as 'main'"):
        one_case("kept:main")
    assert not benchbench.cache().builds[0].name


def test_an_unchanged_file_is_hashed_once(monkeypatch, write):
    digests, path = Digests(), os.path.abspath(write("code.py", "1"))
    first = digests.sha256(path)
    digests.save()
    with monkeypatch.context() as patch:
        patch.setattr("hashlib.file_digest", None)
        assert Digests().sha256(path) == first
    status = os.stat(path)
    time.sleep(0.02)  # a file's times come from a coarse clock
    write("code.py", "2"), os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Digests().sha256(path) != first


def test_an_extension_module_that_is_rebuilt_in_place_is_raced(write):
    source = """#include <Python.h>
        static PyObject *tag(PyObject *self, PyObject *none) { return PyLong_FromLong(TAG); }
        static PyMethodDef methods[] = {{"tag", tag, METH_NOARGS}, {0}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", 0, -1, methods};
        PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }"""
    options = "kernel/_native.so", f"-I{sysconfig.get_path('include')}"
    write("kernel/__init__.py", "from ._native import tag")
    build(1, *options, source=source), runtime_file("import kernel as library"), one_case()
    build(2, *options, source=source)
    assert_raced(one_case(against="last"))


def test_a_run_of_a_named_build_can_be_the_old_side():
    build(1), runtime_file(), benchbench.keep("main", "mine.py"), one_case("mine=kept:main")
    build(2)
    assert_raced(one_case(against="last"))
