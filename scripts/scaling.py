"""The time and peak memory of each command on a real sweep of 100 cases, and on one of 1,000.

Also the time that it takes to refuse a scenario beyond each limit.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchbench.common import units
from benchbench.reporting.tables.document import Table

SCENARIO = """
runtimes = ["onnxruntime", "plain=onnxruntime,optimize=off"]
model = {{ op = "Abs" }}
inputs.X = {{ dtype = "float32", shape = ["$depth", "$rows", "$columns"] }}
axes = {{ depth = {}, rows = {ten}, columns = {ten} }}
"""
COMMANDS = {
    "run": "run sweep.toml -r 3 --no-plots -o r.parquet",
    "show": "show r.parquet",
    "compare": "compare r.parquet r.parquet",
    "report": "report r.parquet",
}
ABS = 'model = { op = "Abs" }\ninputs.X = { dtype = "float32", shape = ["$size"] }\n'
TOO_MUCH = {
    "cases": ABS + f"axes = {{ size = {list(range(1000))}, b = {list(range(1000))} }}",
    "tensor bytes": ABS + "axes = { size = [1, 1e15] }",
    "forest": 'model = { generator = "tree_ensemble", trees = 1e9, features = 4, batch = 1 }',
    "file size": ABS + "#" * 2**21,  # small, since a child's peak memory starts from this process's own
    "nesting": ABS + "deep = " + "[" * 10**5 + "]" * 10**5,
}


def cost(arguments: str, folder: str, expected: int = 0) -> tuple[float, float]:
    """Seconds, and the peak bytes of the command's own process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "benchbench", *arguments.split()]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == expected, arguments
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def sweep(cases: int) -> list[tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        text = SCENARIO.format(list(range(1, cases // 100 + 1)), ten=list(range(1, 11)))
        Path(folder, "sweep.toml").write_text(text)
        return [cost(arguments, folder) for arguments in COMMANDS.values()]


def main() -> None:
    rows = []
    for name, small, large in zip(COMMANDS, sweep(100), sweep(1000), strict=True):
        rows.append([name])
        for show, few, many in zip((units.seconds, units.size), small, large, strict=True):
            rows[-1] += [show(few), show(many), f"{many / few:.2f}×"]
    headers = ["command", ">time, 100", ">time, 1,000", ">ratio", ">memory, 100", ">memory, 1,000", ">ratio"]
    print(Table(headers, rows).markdown())
    with tempfile.TemporaryDirectory() as folder:
        for limit, text in TOO_MUCH.items():
            Path(folder, "big.toml").write_text(text)
            print(f"refused for its {limit} in {units.seconds(cost('run big.toml', folder, 2)[0])}")


if __name__ == "__main__":
    main()
