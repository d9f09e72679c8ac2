"""Checks that nothing has changed that would make it wrong to resume a run."""

from pathlib import Path

from ..common.errors import BenchbenchError
from ..common.text import listing
from .metadata import MachineRecord, Metadata

# Other settings, such as the budget, only decide how much more is measured.
_FIXED_SETTINGS = (
    *("tier", "input", "inputs", "threads", "latency", "check", "repeat", "warmup", "cpus", "pin"),
    *("cluster", "callers", "shapes", "cache", "layers"),
)


def refusal(path: Path, what: str) -> BenchbenchError:
    return BenchbenchError(
        f"--resume: {what} since {path} was begun. Put that back, or start again with --force."
    )


def check_same_sweep(path: Path, old: Metadata, new: Metadata) -> None:
    if old.partial and (old.format_version, old.warmed_up) != (new.format_version, new.warmed_up):
        raise BenchbenchError(
            f"--resume: {path} was begun by benchbench {old.benchbench}, which measured by another method "
            "or wrote another format. "
            "Finish it with that version, or start again with --force."
        )
    if list(old.scenarios) != list(new.scenarios):
        raise refusal(path, f"the scenarios changed (they were {', '.join(old.scenarios)})")
    if (old.shards, old.shard_count) != (new.shards, new.shard_count):
        raise refusal(path, "--shard changed")
    for name, now in new.scenarios.items():
        was = old.scenarios[name]
        if was.text != now.text:
            raise refusal(path, f"the scenario '{name}' changed")
        if list(was.runtimes.items()) != list(now.runtimes.items()):
            raise refusal(path, f"the runtimes changed (they were {', '.join(was.runtimes.values())})")
        for key in _FIXED_SETTINGS:
            if getattr(was.settings, key) != getattr(now.settings, key):
                raise refusal(path, f"the setting '{key}' changed (it was {getattr(was.settings, key)})")
        if was.digest != now.digest:
            raise refusal(path, f"the cases of scenario '{name}', or a runtime, model or input file, changed")


def check_same_machine(path: Path, old: Metadata, key: str, now: MachineRecord) -> None:
    was = old.machines.get(key)
    if was is None or (was.python, was.numpy, was.environment) != (now.python, now.numpy, now.environment):
        raise refusal(path, "the machine, or its Python, numpy or environment, changed")
    if was.details.get("cpus_allowed") != now.details.get("cpus_allowed"):
        raise refusal(path, "the CPUs that this machine allows changed")
    if changed := was.changed_code(now):
        raise refusal(path, f"the build of '{changed[0]}' changed ({listing(changed[1])})")
    for scenario, runtimes in now.runtimes.items():
        for label, facts in runtimes.items():
            known = was.runtimes.get(scenario, {}).get(label, facts)
            if any(value and known.get(name) != value for name, value in facts.items()):
                raise refusal(path, f"the runtime '{label}' changed (its version was {known.get('version')})")
