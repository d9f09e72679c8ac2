"""Run a command in the project's own environment, `.venv`, which is made on first use.

    python3 scripts/dev.py benchbench run abs
    python3 scripts/dev.py pytest

It needs only Python 3.11 or later. The tools for development are installed when one is first asked for.
"""

import hashlib
import os
import runpy
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
BIN = HOME / ("Scripts" if os.name == "nt" else "bin")


def install(extras: str) -> None:
    """Nothing is done while pyproject.toml is as it was at the last installation."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = HOME / "installed"
    if stamp.exists() and stamp.read_text() in (digest + extras, digest + "[dev]"):
        return
    print(f"Installing benchbench{extras} in {HOME.name}", file=sys.stderr)
    if not shutil.which("uv", path=BIN):
        venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
        subprocess.run(
            [BIN / "python", "-m", "pip", "-q", "--disable-pip-version-check", "install", "uv"], check=True
        )
    index = runpy.run_path(str(ROOT / "benchbench/runtimes/index.py"))
    environment = index["uv_environment"]()
    options = ["--quiet", "--compile-bytecode", "--python", str(BIN / "python"), *index["uv_options"]()]
    subprocess.run(
        [BIN / "uv", "pip", "install", *options, "-e", f".{extras}"], cwd=ROOT, env=environment, check=True
    )
    stamp.write_text(digest + extras)


def main(command: list[str]) -> None:
    if not command or sys.version_info < (3, 11):
        sys.exit(__doc__)
    try:
        install("" if command[0] == "benchbench" else "[dev]")
    except subprocess.CalledProcessError:
        sys.exit(f"The installation failed; see above. Remove {HOME} to start again.")
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    try:
        if os.name == "nt":
            sys.exit(subprocess.call(command))
        os.execvp(command[0], command)
    except FileNotFoundError:
        sys.exit(f"There is no command '{command[0]}'. Try benchbench or pytest.")


if __name__ == "__main__":
    main(sys.argv[1:])
