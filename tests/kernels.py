"""A C library that tells which build it is, and runtime files that load it in several ways."""

import subprocess
import textwrap
from pathlib import Path

from support import run, saved

SOURCE = "int tag(void) { return TAG; }"


def build(tag, name="libk.so", *options, source=SOURCE):
    """The linker removes the old file and writes a new one."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", f"-DTAG={tag}", "-x", "c", "-", "-x", "none", "-o", name, *options]
    subprocess.run(command, input=source, text=True, check=True)


def runtime_file(top="library = ctypes.CDLL('./libk.so')", loading="pass", calling="pass", name="mine.py"):
    """Its settings give `library.tag()`, so a test can see which code really ran."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(
        f"import ctypes, os, subprocess, sys, time\nfrom pathlib import Path\nimport numpy as np\n{top}\n"
        "def load(model, threads):\n"
        "    global library\n"
        f"{textwrap.indent(loading, ' ' * 4)}\n"
        "    def run(feeds):\n"
        f"{textwrap.indent(calling, ' ' * 8)}\n"
        "        return [np.abs(feeds['X'])]\n"
        "    run.describe = lambda: {'tag': library.tag()}\n"
        "    return run\n"
    )
    return name


def one_case(runtimes="mine=mine.py", **options):
    return run(saved(), runtimes, **({"select": "size=4"} | options))


def tags(results):
    """Those that the runtimes gave, then those of the earlier builds that have samples."""
    process_runs = [process_run for process_run in results.recording.process_runs if len(process_run.samples)]
    now = {
        process_run.setup.settings["tag"]
        for process_run in process_runs
        if not process_run.setup.earlier_build_of
    }
    return now, {
        process_run.setup.settings["tag"]
        for process_run in process_runs
        if process_run.setup.earlier_build_of
    }
