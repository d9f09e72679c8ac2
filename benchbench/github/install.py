"""Runs the first step of action.yml: it installs benchbench in an environment of its own.

That environment also sees what earlier steps installed, which a runtime file may import. It runs before
anything is installed, so it uses the standard library alone.
"""

import os
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path


def install(source: str, folder: Path) -> None:
    venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    earlier = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    lines = [f"import site; site.addsitedir({path!a})\n" for path in earlier if os.path.isdir(path)]
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder, "platbase": folder}))
    (packages / "earlier-steps.pth").write_text("".join(lines))
    subprocess.run([python, "-m", "pip", "install", "--quiet", source], check=True)


if __name__ == "__main__":
    install(sys.argv[1], Path(sys.argv[2]))
