"""Kill a run at 50 seeded random moments. Each time its file must open, and resume to a whole sweep."""

import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pandas as pd

import benchbench

KILLS, SEED, SAMPLES, PAIRS = 50, 0, 15, 12
RUN = [sys.executable, "-m", "benchbench", "run", "abs", "--select=dtype=float32,float16", "--no-plots"]
RUN += ["--select=size=10,100,1000", "--runtime=onnxruntime", "--runtime=numpy", f"--repeat={SAMPLES}"]
KEY = ["case", "runtime", "process", "round"]


def trial(path: Path, delay: float, sent: signal.Signals) -> str:
    """What the kill left behind."""
    with subprocess.Popen(
        [*RUN, "-o", path], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        time.sleep(delay)
        process.send_signal(sent)
    left = benchbench.load(path) if path.exists() else None
    subprocess.run([*RUN, "-o", path, "--resume"], check=True, capture_output=True)
    after = pd.read_parquet(path)
    assert not benchbench.load(path).partial and not after.duplicated(KEY).any()
    assert list(after.groupby(["case", "runtime"]).size()) == [SAMPLES] * PAIRS
    assert sorted(other.name for other in path.parent.iterdir()) == [path.name]
    if left is None:
        return "no file yet"
    before = left.samples()
    assert len(before.merge(after, on=[*KEY, "seconds"])) == len(before)
    return "a partial file" if left.partial else "a complete file"


def main() -> None:
    chance, outcomes = random.Random(SEED), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "r.parquet"), time.monotonic()
        subprocess.run([*RUN, "-o", path], check=True, capture_output=True)
        whole = time.monotonic() - start
        for _ in range(KILLS):
            path.unlink()
            sent = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
            outcomes[trial(path, chance.uniform(0, whole), sent)] += 1
    print(
        f"All {KILLS} resumed to a whole sweep, with no sample lost or repeated."
        f" They had left: {dict(outcomes)}"
    )


if __name__ == "__main__":
    main()
