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


def statuses(command, documented):
    """With one sample and other tests beside it, a verdict on two times may come out any way."""
    if " compare " in command:
        return documented, 3  # a large doubt
    return (0, 1, 3) if "--against" in command else (documented,)


@pytest.fixture
def perform(monkeypatch):
    monkeypatch.setenv("UNITTEST_GOING", "1")
    walkthroughs.copy_examples(Path())

    def perform(command, status):
        done = walkthroughs.perform(command, Path())
        assert done.status in statuses(command, status) and "Traceback" not in done.output, done.transcript()

    return perform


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
        if not step.command.startswith(("benchbench tune", "benchbench doctor")):  # they have their own tests
            perform(re.sub(r"^benchbench run", r"\g<0> -r 1", step.command), step.status)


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
        cli(
            name,
            *words,
            *BRIEFLY.get(name, "").split(),
            status=statuses(command, 1 if name == "bisect" else 0),
        )


@pytest.mark.parametrize("page", [README, *sorted((ROOT / "docs").rglob("*.md"))], ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
