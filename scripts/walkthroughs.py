"""Run the commands of the walk-throughs, and put what they print into their pages.

    python scripts/walkthroughs.py [PAGE...]

A command is a line of a `console` block that starts with "$ ". Each page starts in a copy of docs/examples/.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGES = sorted((DOCS / "walkthroughs").glob("*.md"))

_BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_PASSING = re.compile(r"^(.*% *, about \d+:\d\d left|Installing .*)\n", re.MULTILINE)


class Step(NamedTuple):
    command: str
    output: str
    status: int

    def transcript(self) -> str:
        ending = f"[exit status {self.status}]\n" if self.status else ""
        return f"$ {self.command}\n{self.output}{ending}"


def steps_of(block: str) -> list[Step]:
    steps = []
    for command, output in _COMMAND.findall(block):
        ending = re.search(r"^\[exit status (\d+)\]\n\Z", output, re.MULTILINE)
        steps.append(
            Step(command, output[: ending.start()], int(ending[1])) if ending else Step(command, output, 0)
        )
    return steps


def documented(page: Path) -> list[Step]:
    return [step for block in _BLOCK.findall(page.read_text("utf-8")) for step in steps_of(block)]


def copy_examples(folder: Path) -> None:
    shutil.copytree(DOCS / "examples", folder, dirs_exist_ok=True)


def perform(command: str, folder: Path) -> Step:
    """With this environment's programs first on the path. Progress is left out of the output."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | {"PATH": path, "COLUMNS": "80"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return Step(command, _PASSING.sub("", done.stdout), done.returncode)


def renew(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        copy_examples(Path(folder))

        def performed(block: re.Match[str]) -> str:
            return "".join(perform(step.command, Path(folder)).transcript() for step in steps_of(block[0]))

        page.write_text(_BLOCK.sub(performed, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:] if len(sys.argv) > 1 else PAGES:
        renew(Path(name))
