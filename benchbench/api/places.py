"""Where results go, and how earlier ones are found and taken up again."""

import contextlib
import itertools
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from ..errors import BenchbenchError
from ..results import store
from ..results.records import Footer, MachineRecord

FOLDER = Path("results")


def default_output(scenarios: list[str]) -> Path:
    name = re.sub(r"[^\w+-]", "_", "+".join(scenarios))[:60].lstrip("-")
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (FOLDER / f"{stem}{f'-{n}' * (n > 1)}.parquet" for n in itertools.count(1))
    return next(path for path in names if not os.path.exists(path))


def plot_folder(results: Path) -> Path:
    return results.with_suffix("") if results.suffix else results.with_name(results.name + "-plots")


def make_folder(folder: Path, option: str = "-o") -> None:
    if os.path.exists(folder) and not folder.is_dir():
        raise BenchbenchError(
            f"{option}: {folder} is a file, and a folder is needed there. Choose another name."
        )
    store.check_writable(folder / "probe", option)


def earlier(scenarios: list[str], beside: Path | None) -> Iterator[tuple[Path, Footer]]:
    """Results files that have one of the scenarios, the latest first."""
    folders = {
        os.path.abspath(folder): folder for folder in (FOLDER, Path(), *([beside.parent] if beside else []))
    }
    found = []
    for path in (path for folder in folders.values() for path in folder.glob("*.parquet")):
        with contextlib.suppress(OSError):
            found.append((path.stat().st_mtime_ns, path))
    for _, path in sorted(found, reverse=True):
        try:
            footer = store.read(path, rows=False).footer
        except BenchbenchError:
            continue
        if footer.scenarios.keys() & set(scenarios):
            yield path, footer


def _refusal(path: Path, what: str) -> BenchbenchError:
    return BenchbenchError(
        f"--resume: {what} since {path} was begun. Put that back, or start again with --force."
    )


def check_same_sweep(path: Path, old: Footer, new: Footer) -> None:
    if old.partial and old.format_version != new.format_version:
        raise BenchbenchError(
            f"--resume: {path} was begun by benchbench {old.benchbench}, which measured by another method. "
            "Finish it with that version, or start again with --force."
        )
    if list(old.scenarios) != list(new.scenarios):
        raise _refusal(path, f"the scenarios changed (they were {', '.join(old.scenarios)})")
    if (old.shards, old.shard_count) != (new.shards, new.shard_count):
        raise _refusal(path, "--shard changed")
    for name, now in new.scenarios.items():
        was = old.scenarios[name]
        if was.text != now.text:
            raise _refusal(path, f"the scenario '{name}' changed")
        if list(was.runtimes.items()) != list(now.runtimes.items()):
            raise _refusal(path, f"the runtimes changed (they were {', '.join(was.runtimes.values())})")
        for key in ("tier", "threads", "latency", "check", "repeat", "warmup", "cpus", "pin", "cluster"):
            if was.settings.get(key) != now.settings.get(key):
                raise _refusal(path, f"the setting '{key}' changed (it was {was.settings.get(key)})")
        if was.digest != now.digest:
            raise _refusal(
                path, f"the cases of scenario '{name}', or a runtime, model or input file, changed"
            )


def check_same_machine(path: Path, old: Footer, key: str, now: MachineRecord) -> None:
    was = old.machines.get(key)
    if was is None or (was.python, was.numpy, was.environment) != (now.python, now.numpy, now.environment):
        raise _refusal(path, "the machine, or its Python, numpy or environment, changed")
    if was.details.get("cpus_allowed") != now.details.get("cpus_allowed"):
        raise _refusal(path, "the CPUs that this machine allows changed")
    for scenario, runtimes in now.runtimes.items():
        for label, facts in runtimes.items():
            known = was.runtimes.get(scenario, {}).get(label, facts)
            if any(value and known.get(name) != value for name, value in facts.items()):
                raise _refusal(
                    path, f"the runtime '{label}' changed (its version was {known.get('version')})"
                )
