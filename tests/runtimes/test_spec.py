import os
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run, runtime, saved

from benchbench import BenchbenchError
from benchbench.runtimes import spec_syntax

WORDS = st.text("abcxyz_", min_size=1, max_size=5)
PIECES = [
    "onnxruntime",
    "a",
    "=",
    "==",
    ",",
    "@",
    "1.2",
    ".py",
    "/",
    "~",
    " ",
    "model",
    "package",
    "custom_ops",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join))
def test_any_spec_gives_a_runtime_or_our_error(text):
    try:
        assert spec_syntax.from_command_line([text])[0].label
    except BenchbenchError as error:
        assert str(error).startswith("--runtime")


@given(WORDS, st.none() | st.sampled_from(["1.28.0", "2.0rc1"]), st.dictionaries(WORDS, WORDS), st.booleans())
def test_the_parts_of_a_spec_come_back(label, version, options, foreign):
    text = f"{label}=onnxruntime" + f"=={version}" * bool(version)
    text += "".join(f",{name}={value}" for name, value in options.items()) + (
        "@/a@b/python" if foreign else ""
    )
    found = spec_syntax.from_command_line([text])[0]
    assert (found.label, found.what, found.version, found.options) == (label, "onnxruntime", version, options)
    assert found.python == (os.path.abspath("/a@b/python") if foreign else None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("onnxruntime,optimise=off", "Did you mean 'optimize'"),
        ("onnxruntime,optimize=of", "Did you mean 'off'"),
        ("onnxruntime,session.disable_prepaking=1", "no session config entry"),
        ("openvino,precision=f8", "precision cannot be"),
        ("reference,fast=1", "unknown option 'fast'"),
        ("onnxruntime=1.28.0", "two equals signs"),
        ("onnxruntime@no/python", "cannot be run"),
        ("none.py", "there is no file"),
    ],
)
def test_a_bad_spec_stops_the_run(text, words):
    with pytest.raises(BenchbenchError, match=words):
        run(saved(), text)
    assert not list(Path().rglob("*.parquet"))


@pytest.mark.slow
def test_another_interpreter_sees_its_own_packages_and_no_others(write):
    venv.create("other/.venv", symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": os.path.abspath("other/.venv")}))
    for folder in Path(np.__file__).parent.parent.glob("numpy*"):
        (site / folder.name).symlink_to(folder)
    write(site / "only_here.py", "VERSION = '7.7'")
    top = "from only_here import VERSION\n"
    top += "import importlib.util\nassert not importlib.util.find_spec('benchbench')"
    results = run(saved(), ["onnxruntime", f"{runtime(top=top)}@other/.venv/bin/python"])
    assert [(e.runtime, e.status) for e in results.estimates[:2]] == [
        ("onnxruntime", "ok"),
        ("mine.py@other", "ok"),
    ]
    assert "mine.py@other 7.7" in results.render()
    with pytest.raises(BenchbenchError, match="onnxruntime is not installed"):
        run("small.toml", "onnxruntime@other/.venv/bin/python")


@pytest.mark.slow
def test_a_third_party_runtime_comes_through_an_entry_point(real_cli, write):
    write("site/plug-1.5.dist-info/METADATA", "Metadata-Version: 2.1\nName: plug\nVersion: 1.5")
    write("site/plug-1.5.dist-info/entry_points.txt", "[benchbench.runtimes]\nplugged = plug:load")
    runtime(name="site/plug.py")
    env = os.environ | {"PYTHONPATH": os.path.abspath("site")}
    assert "plugged" in real_cli("list", env=env).stdout
    assert (
        "plugged 1.5"
        in real_cli("run", saved(), "--runtime", "plugged", "-r", 1, "--no-plots", env=env).stdout
    )


def test_a_plain_bar_is_written_with_a_backslash(write):
    (one,) = spec_syntax.from_command_line([rf"mine={write('opt.py', '')},flags=AVX2\|FMA"])
    assert one.options == {"flags": "AVX2|FMA"}
    assert spec_syntax.from_command_line([spec_syntax.spell(one)])[0].options == one.options
    assert [one.options["flags"] for one in spec_syntax.from_command_line([r"opt.py,flags=A\|B|C"])] == [
        "A|B",
        "C",
    ]


def test_a_spec_that_is_printed_keeps_its_package():
    text = "onnxruntime==1.22.0,package=onnxruntime-openvino"
    assert spec_syntax.shareable(spec_syntax.from_command_line([text])[0]) == text


def test_a_label_has_a_runtime_file_s_text_options_only_where_they_tell_it_from_another(write):
    write("k.py", "")
    specs = ["k.py,mode=a,customer=acme,block=8", "k.py,mode=b,customer=acme,block=8"]
    assert [one.label for one in spec_syntax.from_command_line(specs)] == [
        "k.py,mode=a,block=8",
        "k.py,mode=b,block=8",
    ]
