"""Seeded property tests. EXAMPLES=20000 makes a longer fuzzing run of them."""

import contextlib
import json
import math
import re
from pathlib import Path

import numpy as np
import synthetic
from hypothesis import given
from hypothesis import strategies as st
from support import ABS, cases

from benchbench import BenchbenchError
from benchbench.api.planning import prepare
from benchbench.axes import canonical, parse_selection
from benchbench.results import store
from benchbench.runtimes import spec
from benchbench.scenario import catalog
from benchbench.text import file_name

FILES = [path.read_text() for path in catalog.bundled().values()]
KEYS = sorted({key for text in FILES for key in re.findall(r"(?m)^(\w+) =", text)})
KEYS += ["fill", "file", "rotate", "distribution", "omit", "seed", "domain", "dims", "custom_ops", "targets"]
SCALARS = st.one_of(
    st.integers(-3, 9).map(str),
    st.integers().map(str),
    st.floats().map(str),
    st.text(max_size=8).map(json.dumps),
    st.sampled_from(
        ["true", "2020-01-01", '"$size"', '"$dtype"', '"int4"', '"string"', '"bool"', '"complex64"']
    ),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.builds("{{ {} = {} }}".format, st.sampled_from(KEYS), inner)
    ),
    max_leaves=5,
)
WORDS = st.text("abcxyz_", min_size=1, max_size=5)


def value_or_our_error(data):
    Path("fuzzed.toml").write_bytes(data)
    try:
        assert prepare(["fuzzed.toml"], [], "quick", None, None).items
    except BenchbenchError as error:
        assert "fuzzed.toml" in str(error)


@given(st.sampled_from(FILES), st.data())
def test_an_edited_scenario_gives_a_job_or_our_error(text, data):
    lines = text.split("\n")
    for _ in range(data.draw(st.integers(1, 2))):
        at = data.draw(st.sampled_from([at for at, line in enumerate(lines) if re.match(r"\w+ = ", line)]))
        own, key, value = lines[at].split(" ")[0], data.draw(st.sampled_from(KEYS)), data.draw(VALUES)
        lines[at] = data.draw(st.sampled_from([f"{own} = {value}", f"{lines[at]}\n{key} = {value}", ""]))
    value_or_our_error("\n".join(lines).encode())


@given(st.sampled_from(FILES), st.floats(0, 1), st.integers(0, 20), st.binary(max_size=6))
def test_a_damaged_scenario_gives_a_job_or_our_error(text, place, lost, junk):
    at = int(place * len(text))
    value_or_our_error(text.encode()[:at] + junk + text.encode()[at + lost :])


@given(st.dictionaries(WORDS, st.lists(st.integers(0, 99), min_size=1, max_size=4, unique=True), max_size=3))
def test_a_sweep_is_the_product_of_its_axes(axes):
    found = cases(ABS + "".join(f"{name} = {values}\n" for name, values in axes.items()))
    assert len({case.name for case in found}) == len(found) == 2 * math.prod(map(len, axes.values()))
    assert all(list(case.axes) == ["size", *axes] for case in found)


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
        assert spec.parse([text], Path.cwd(), "--runtime")[0].label
    except BenchbenchError as error:
        assert str(error).startswith("--runtime")


@given(WORDS, st.none() | st.sampled_from(["1.28.0", "2.0rc1"]), st.dictionaries(WORDS, WORDS), st.booleans())
def test_the_parts_of_a_spec_come_back(label, version, options, foreign):
    text = f"{label}=onnxruntime" + f"=={version}" * bool(version)
    text += "".join(f",{name}={value}" for name, value in options.items()) + "@/a@b/python" * foreign
    found = spec.parse([text], Path.cwd(), "--runtime")[0]
    assert (found.label, found.what, found.version, found.options) == (label, "onnxruntime", version, options)
    assert found.python == ("/a@b/python" if foreign else None)


@given(st.text("ab=,[]{}\"'01e.-", max_size=12))
def test_any_selection_gives_values_or_our_error(text):
    with contextlib.suppress(BenchbenchError):
        assert all(parse_selection(text).values())


AXIS_VALUES = st.one_of(
    st.integers(-(2**63), 2**64 - 1),
    st.floats(),
    st.text(max_size=5),
    st.booleans(),
    st.lists(st.integers(0, 9)),
).map(canonical)


@given(
    st.lists(
        st.dictionaries(WORDS, AXIS_VALUES, max_size=3), min_size=1, max_size=3, unique_by=synthetic.case_name
    ),
    st.dictionaries(st.text(min_size=1), st.floats(1e-9, 100) | st.just("error"), min_size=1, max_size=3),
)
def test_results_come_back_as_they_were_written(points, truths):
    written = synthetic.calm(truths, points, passes=2, rounds=2, path="r.parquet").recording
    read = store.read(Path("r.parquet"))
    assert read.footer == written.footer
    ours, theirs = (sorted(r.visits, key=lambda v: (v.case, v.runtime, v.pass_)) for r in (written, read))
    assert [visit.cells() for visit in theirs] == [visit.cells() for visit in ours]
    assert all(np.array_equal(a.samples, b.samples) for a, b in zip(ours, theirs, strict=True))


@given(st.lists(st.text(), min_size=1, max_size=3), st.lists(st.text(), min_size=1, max_size=3))
def test_file_names_are_plain_and_distinct(first, second):
    assert re.fullmatch(r"[\w=,+~][\w=,+~.-]{0,120}", file_name(*first), re.ASCII)
    assert (file_name(*first).lower() == file_name(*second).lower()) == (first == second)
