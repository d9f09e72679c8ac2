"""Seeded property tests. EXAMPLES=20000 makes a longer fuzzing run of them."""

import json
import math
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ABS, cases, job

from benchbench import BenchbenchError
from benchbench.scenario import catalog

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
        assert job("fuzzed.toml", quick=True).cases
    except BenchbenchError as error:
        assert "fuzzed.toml" in str(error)


@pytest.mark.slow
@given(st.sampled_from(FILES), st.data())
def test_an_edited_scenario_gives_a_job_or_our_error(text, data):
    lines = text.split("\n")
    for _ in range(data.draw(st.integers(1, 2))):
        at = data.draw(st.sampled_from([at for at, line in enumerate(lines) if re.match(r"\w+ = ", line)]))
        own, key, value = lines[at].split(" ")[0], data.draw(st.sampled_from(KEYS)), data.draw(VALUES)
        lines[at] = data.draw(st.sampled_from([f"{own} = {value}", f"{lines[at]}\n{key} = {value}", ""]))
    value_or_our_error("\n".join(lines).encode())


@pytest.mark.slow
@given(st.sampled_from(FILES), st.floats(0, 1), st.integers(0, 20), st.binary(max_size=6))
def test_a_damaged_scenario_gives_a_job_or_our_error(text, place, lost, junk):
    at = int(place * len(text))
    value_or_our_error(text.encode()[:at] + junk + text.encode()[at + lost :])


@given(st.dictionaries(WORDS, st.lists(st.integers(0, 99), min_size=1, max_size=4, unique=True), max_size=3))
def test_a_sweep_is_the_product_of_its_axes(axes):
    found = cases(ABS + "".join(f"{name} = {values}\n" for name, values in axes.items()))
    assert len({case.name for case in found}) == len(found) == 2 * math.prod(map(len, axes.values()))
    assert all(list(case.axes) == ["size", *axes] for case in found)
