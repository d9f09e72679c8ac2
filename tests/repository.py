"""A git repository with a kernel whose speed each commit sets."""

import subprocess
import textwrap
from pathlib import Path

KERNEL = """
    #include <math.h>
    #include <unistd.h>
    #include "pause/pause.h"
    void k(const float *x, float *y, long n) { usleep(PAUSE); while (n--) y[n] = fabsf(x[n]); }
"""
SCENARIO = """
    runtimes = ["numpy", "mine=../libk.so"]
    model.op = "Abs"
    inputs.X = { dtype = "float32", shape = ["$size"] }
    axes.size = [4]
    build.command = "echo building >&2; cc -shared -fPIC k.c -o libk.so"
"""


def git(*words, folder="."):
    settings = [
        "user.name=a",
        "user.email=a@example.com",
        "protocol.file.allow=always",
        "init.defaultBranch=main",
    ]
    options = [word for one in settings for word in ("-c", one)]
    return subprocess.check_output(["git", "-C", folder, *options, *words], text=True).strip()


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))


def commit(message="a change", pause=None, folder="."):
    """`pause` is in microseconds. Text that is no number does not compile."""
    if pause is not None:
        write(f"{folder}/pause/pause.h" if folder == "." else f"{folder}/pause.h", f"#define PAUSE {pause}")
    git("add", "--all", folder=folder)
    git("commit", "--quiet", "--allow-empty", "-m", message, folder=folder)
    return git("rev-parse", "HEAD", folder=folder)


def start():
    git("init", "--quiet")
    write(".gitignore", "*.so\nresults\ncache\n")
    write("k.c", KERNEL)
    write("bench/k.toml", SCENARIO)
    return "bench/k.toml"
