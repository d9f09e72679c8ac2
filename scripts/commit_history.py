"""How well `history` and `bisect` find the steps in a repository of 30 commits, and what a commit costs.

    python scripts/commit_history.py [--tries 10]    # about 20 minutes

The kernel takes about 10 µs. One commit makes it 5% slower, a later one 20%, and a third mends that. Two do
not build. Every commit gives another library. Meanwhile another process uses a core now and then.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from edit_loop import SMALL_KERNEL

import benchbench

COMMITS, SMALL, LARGE, MENDED, BROKEN = 30, 7, 15, 22, (4, 26)
SCENARIO = """
runtimes = ["mine=libk.so"]
model.op = "Abs"
inputs.X = { dtype = "float32", shape = [64] }
build.command = "make"
"""
NOW_AND_THEN = """
import random, time
while True:
    time.sleep(random.uniform(1, 4))
    end = time.monotonic() + random.uniform(0.5, 2)
    while time.monotonic() < end:
        pass
"""


def git(*words: str) -> str:
    names = ["-c", "user.name=benchbench", "-c", "user.email=benchbench@example.com"]
    return subprocess.check_output(["git", *names, *words], text=True).strip()


def make_repository() -> list[str]:
    git("init", "--quiet", "--initial-branch=main")
    Path("Makefile").write_text("libk.so: k.c\n\tcc -O2 -shared -fPIC k.c -o libk.so\n")
    Path("k.toml").write_text(SCENARIO)
    commits = []
    for at in range(COMMITS):
        steps = 10_000 * (1.05 if at >= SMALL else 1) * (1.2 if LARGE <= at < MENDED else 1)
        Path("k.c").write_text(
            "#error" if at in BROKEN else SMALL_KERNEL.format(build=at, steps=round(steps))
        )
        git("add", "k.c", "k.toml", "Makefile")
        git("commit", "--quiet", "-m", f"Change {at}")
        commits.append(git("rev-parse", "HEAD"))
    return commits


@contextlib.contextmanager
def another_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", NOW_AND_THEN]) as process:
        try:
            yield
        finally:
            process.kill()


def wall_s(against: str) -> float:
    """Of a run after an edit."""
    Path("k.c").write_text(SMALL_KERNEL.format(build=time.time_ns() % 10**9, steps=20_000))
    subprocess.run(["make"], check=True, capture_output=True)
    start = time.perf_counter()
    command = ["-m", "benchbench", "run", "k.toml", "--against", against, "--no-plots"]
    subprocess.run([sys.executable, *command], capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tries", type=int, default=10)
    tries = range(parser.parse_args().tries)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BENCHBENCH_CACHE"] = os.path.join(folder, "cache")
        os.mkdir(Path(folder, "repository"))
        os.chdir(Path(folder, "repository"))
        commits = make_repository()
        with another_process():
            for number in tries:
                start = time.perf_counter()
                found = benchbench.history(
                    "k.toml", commits=f"{commits[0]}..", output=f"../{number}", threshold=0.025
                )
                steps = [commits.index(str(step["commit"])) for step in found.steps]
                verdict = "right" if steps == [SMALL, LARGE, MENDED] else "WRONG"
                print(
                    f"history: steps at {steps}, {verdict}, in {time.perf_counter() - start:.0f} s",
                    flush=True,
                )
            for _ in tries:
                start = time.perf_counter()
                search = benchbench.bisect(
                    "k.toml", good=f"git:{commits[0]}", bad=f"git:{commits[MENDED - 2]}"
                )
                places = [commit and commits.index(commit) for commit in (search.first_bad, search.fixed_in)]
                verdict = "right" if places[0] == LARGE else "WRONG"
                print(
                    f"bisect: first bad and fix {places}, {verdict}, in {time.perf_counter() - start:.0f} s",
                    flush=True,
                )
        wall_s("git:main")
        ratios = [wall_s("git:main") / wall_s("last") for _ in tries]
        print(f"--against git:main takes {statistics.median(ratios):.2f}× as long as --against last")


if __name__ == "__main__":
    main()
