"""The commands of the README and of the walk-throughs work at quick sizes, and no link is broken."""

import re
import shlex
from pathlib import Path

import pytest
import walkthroughs
from support import ROOT

README = ROOT / "README.md"
BRIEFLY = {
    "run": "-r 1 --no-plots",
    "tune": "-r 1 --runtime onnxruntime --threads 1 --callers 1 --no-plots",
}


def needs_the_index(command):
    return "==" in command or "--good" in command


@pytest.fixture
def perform(monkeypatch):
    monkeypatch.setenv("UNITTEST_GOING", "1")
    walkthroughs.copy_examples(Path())

    def perform(command, status):
        done = walkthroughs.perform(command, Path())
        assert done.status == status and "Traceback" not in done.output, done.transcript()
        return done.output

    return perform


def verdict(output):
    """Return the headline of a comparison, and the direction of the change that it names."""
    headline = re.search(r"(?m)^(No regression|Regression|No verdict)\b", output)
    return headline and (headline[1], re.search("faster|slower|$", output[headline.start() :])[0])


def pages():
    for page in walkthroughs.PAGES:
        installs = any(needs_the_index(step.command) for step in walkthroughs.documented(page))
        yield pytest.param(page, id=page.stem, marks=[pytest.mark.releases] if installs else [])


@pytest.mark.slow
@pytest.mark.parametrize("page", list(pages()))
def test_a_walk_through(page, perform):
    steps = walkthroughs.documented(page)
    assert len(steps) > 2
    for step in steps:
        if step.command.startswith(("benchbench tune", "benchbench doctor")):  # they have their own tests
            continue
        # A step that gives a verdict is run in full. Its change is large enough to have one right verdict.
        is_judged = verdict(step.output) or any("benchbench compare" in later.command for later in steps)
        command = step.command if is_judged else re.sub(r"benchbench run", r"\g<0> -r 1", step.command)
        assert verdict(perform(command, step.status)) == verdict(step.output), command


@pytest.mark.slow
@pytest.mark.parametrize("installs", [False, pytest.param(True, marks=pytest.mark.releases)])
def test_the_readme(installs, perform, cli):
    """The README's bisect is of a real regression."""
    text = README.read_text("utf-8")
    commands = re.findall(r"(?m)^(?:python3 scripts/dev.py )?(benchbench .*)", text)
    assert len(commands) > 5 and len(text.split()) < 900
    perform("python make_model.py", 0)
    for command in (one for one in commands if needs_the_index(one) == installs):
        _, name, *words = shlex.split(command)
        is_after_an_edit = "--against" in words
        if is_after_an_edit:
            perform("""sed -i '1i #pragma GCC optimize("O3")' abs.c""", 0)
        briefly = [] if is_after_an_edit else BRIEFLY.get(name, "").split()
        cli(name, *words, *briefly, status=1 if name == "bisect" else 0)


@pytest.mark.parametrize("page", [README, *sorted((ROOT / "docs").rglob("*.md"))], ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
