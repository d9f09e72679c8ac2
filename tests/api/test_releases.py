"""bisect: on a package index that is a local folder, and, if marked, on the real one."""

import json
from pathlib import Path

import pytest
from local_index import FAST, wheel
from support import ROOT

import benchbench
from benchbench.commands.bisect.binary import first_good, search

LRN = ROOT / "docs/examples/lrn.toml"


@pytest.mark.slow
def test_bisect_names_the_release_and_skips_one_that_is_broken(local_index, cli):
    options = ["--package", "kernel", "--runtime", "mine.py", "--good", "1.0", "-r", 3, "--select", "size=4"]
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
    assert search(list(verdicts), verdicts.get) == (1, 4)


@pytest.mark.slow
@pytest.mark.releases
def test_bisect_finds_the_real_lrn_regression():
    assert benchbench.bisect(LRN, good="1.19.2", bad="1.22.1").first_bad == "1.21.0"


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ("bad bad good good", "c"),
        ("good good good good", "a"),
        ("bad good good skipped", "b"),
        ("bad good bad bad", "b"),
        ("bad bad bad bad", None),
    ],
)
def test_the_first_later_release_that_is_good_again(verdicts, expected):
    assert first_good(list("abcd"), dict(zip("abcd", verdicts.split(), strict=True)).get) == expected


@pytest.mark.slow
def test_bisect_finds_a_fix_when_the_bad_release_is_the_earlier(local_index):
    wheel("kernel", "1.7", {"kernel.py": f"VERSION = '1.7'\n{FAST}"})
    options = {"package": "kernel", "runtime": "mine.py", "repeat": 3, "select": "size=4"}
    found = benchbench.bisect("small.toml", good="1.7", bad="1.4", explain=True, **options)
    assert (found.last_bad, found.fixed_in, found.first_bad, found.exit_status()) == ("1.6", "1.7", None, 0)
    assert [one.op for one in found.explanation.culprits] == ["Abs"]
    assert "1.7 is the first good" in found.render()
