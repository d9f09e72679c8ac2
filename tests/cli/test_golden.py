"""Each file in tests/golden/ holds a command, what it prints at 80 columns, and its exit status.

After a change that is meant, renew them with RENEW_GOLDEN=1, and read their diff.
"""

import os
import re
import shlex

import pytest
import typer.main
from support import DATA, ROOT
from typer.testing import CliRunner

from benchbench.cli.commands import app

GOLDEN = ROOT / "tests" / "golden"


def assert_golden(path, text):
    if os.environ.get("RENEW_GOLDEN"):
        path.write_text(text, "utf-8")
    assert text == path.read_text("utf-8")


def rounded(text):
    """The last digits of a float differ between versions of numpy."""
    return re.sub(r"\d+\.\d{8,}(e-?\d+)?", lambda number: f"{float(number[0]):.5g}", text)


def transcripts():
    for path in sorted(GOLDEN.glob("*-*.txt")):
        marks = [pytest.mark.slow] if path.name.startswith("check") else []
        yield pytest.param(path, id=path.stem, marks=marks)


@pytest.mark.parametrize("path", list(transcripts()))
def test_a_command_prints_what_it_did(path, monkeypatch):
    monkeypatch.chdir(DATA)
    command = path.read_text("utf-8").split("\n")[0]
    done = CliRunner().invoke(app, shlex.split(command)[2:], catch_exceptions=False)
    if "--format" not in command:
        assert max(map(len, done.stdout.splitlines())) <= 80
    assert_golden(path, f"{command}\n{rounded(done.stdout)}[exit {done.exit_code}]\n")


def test_the_commands_and_their_help():
    """Typer's own layout is left out, since it changes between its releases."""
    lines = []
    for name, command in typer.main.get_command(app).commands.items():
        lines.append(f"{name}: {command.help}")
        for parameter in command.params:
            flags = [flag for flag in [*parameter.opts, *parameter.secondary_opts] if flag.startswith("-")]
            parts = [*flags, parameter.metavar, "(required)" if parameter.required else None, parameter.help]
            lines.append("    " + "  ".join(filter(None, parts)))
    assert_golden(GOLDEN / "commands.txt", "\n".join(lines) + "\n")
