"""Joins the shards of one sweep, or the metadata of several runs."""

import itertools

from ..common import hiding
from ..common.errors import BenchbenchError
from ..common.text import listing
from .metadata import CodeRecord, MachineRecord, Metadata
from .recording import Recording

# How a host was used may differ between shards. What was measured may not.
_OF_THE_SWEEP = {"text": "scenario file", "digest": "cases or input files", "runtimes": "runtimes"}
_OF_THE_MEASURING = ("latency", "check", "input", "inputs", "threads")


def _difference(first: Metadata, other: Metadata) -> str | None:
    if first.warmed_up != other.warmed_up:
        return "warm-up"
    if first.format_version != other.format_version:
        return f"results format ({first.format_version} against {other.format_version})"
    if first.scenarios.keys() != other.scenarios.keys():
        return f"scenarios ({', '.join(first.scenarios)} against {', '.join(other.scenarios)})"
    for name, ours in first.scenarios.items():
        theirs = other.scenarios[name]
        for field, what in _OF_THE_SWEEP.items():
            if not hiding.may_be_equal(repr(getattr(ours, field)), repr(getattr(theirs, field))):
                return f"{what} for scenario '{name}'"
        for key in _OF_THE_MEASURING:
            if not hiding.may_be_equal(getattr(ours.settings, key), getattr(theirs.settings, key)):
                return f"--{key}"
    return None if first.shard_count == other.shard_count else "number of shards"


def different_build(first: MachineRecord, other: MachineRecord) -> tuple[str, list[str]] | None:
    """Find a runtime whose build differs between two machines.

    Return its label and the names of what differs.
    """
    for scenario, runtimes in other.runtimes.items():
        for label, facts in runtimes.items():
            names = first.code_of(scenario, label).conflicts_anywhere(other.code_of(scenario, label))
            known = first.facts(scenario, label)
            names += [
                key
                for key in ("version", "file_sha256")
                if len({known.get(key), facts.get(key)} - {None}) > 1
            ]
            if names:
                return label, names
    return None


def add_machine(machines: dict[str, MachineRecord], key: str, new: MachineRecord) -> None:
    """Add what `new` knows of a machine to what is known already."""
    known = machines.setdefault(key, new.model_copy(deep=True, update={"throttled_s": 0.0}))
    known.throttled_s += new.throttled_s
    for scenario, runtimes in new.runtimes.items():
        for label, facts in runtimes.items():
            known.runtimes.setdefault(scenario, {}).setdefault(label, {}).update(facts)
    for scenario, codes in new.code.items():
        for label, code in codes.items():
            known.code.setdefault(scenario, {}).setdefault(label, CodeRecord()).add(code)


def latest_of_each_scenario(all_metadata: list[Metadata]) -> Metadata:
    """Return metadata that describes the last run of each scenario.

    `all_metadata` is ordered from oldest to newest.
    """
    latest = {name: metadata for metadata in all_metadata for name in metadata.scenarios}
    machines = {key: machine for metadata in latest.values() for key, machine in metadata.machines.items()}
    for key, machine in machines.items():
        runtimes = {
            name: metadata.machines[key].runtimes.get(name, {})
            for name, metadata in latest.items()
            if key in metadata.machines
        }
        machines[key] = machine.model_copy(update={"runtimes": runtimes})
    return all_metadata[-1].model_copy(
        update={
            "scenarios": {name: metadata.scenarios[name] for name, metadata in latest.items()},
            "machines": machines,
            "command": "\n".join(dict.fromkeys(metadata.command for metadata in latest.values())),
            "partial": any(metadata.partial for metadata in latest.values()),
        }
    )


def join(parts: list[tuple[str, Recording]]) -> Recording:
    """Join shards, each given with a name for messages.

    The result is partial if a shard is partial or missing.
    """
    first_name, first = parts[0][0], parts[0][1].metadata
    joined = Recording(first.model_copy(deep=True, update={"shards": [], "machines": {}, "journal": None}))
    owners: dict[object, int] = {}  # by shard, and by case and machine: the first part that has it
    for index, (name, part) in enumerate(parts):
        if difference := _difference(first, part.metadata):
            raise BenchbenchError(
                f"{first_name} and {name} differ in their {difference}. "
                "Merge only files from one command, run with different --shard values."
            )
        for earlier_name, earlier in parts[:index]:
            for machines in itertools.product(
                earlier.metadata.machines.values(), part.metadata.machines.values()
            ):
                if build := different_build(*machines):
                    raise BenchbenchError(
                        f"{earlier_name} and {name} have different builds of '{build[0]}' "
                        f"({listing(build[1])}). Run every shard with the same build."
                    )
        held: dict[object, str] = {
            number: f"shard {number}/{first.shard_count}" for number in part.metadata.shards
        }
        held |= {
            (v.scenario, v.case, v.machine): f"case {v.case}, on one machine," for v in part.process_runs
        }
        for key, what in held.items():
            if (owner := owners.setdefault(key, index)) != index:
                raise BenchbenchError(f"{what} is repeated: in {parts[owner][0]} and {name}. Leave one out.")
        joined.metadata.shards += part.metadata.shards
        joined.process_runs += part.process_runs
        for key, machine in part.metadata.machines.items():
            add_machine(joined.metadata.machines, key, machine)
    metadata = joined.metadata
    metadata.shards.sort()
    metadata.created = min(part.metadata.created for _, part in parts)
    metadata.cut_short = any(_is_cut_short(part.metadata) for _, part in parts)
    metadata.partial = metadata.cut_short or bool(metadata.missing_shards)
    return joined


def _is_cut_short(metadata: Metadata) -> bool:
    return metadata.partial if metadata.cut_short is None else metadata.cut_short


def belong_together(first: Metadata, other: Metadata) -> bool:
    """Tell whether two files hold different shards of one sweep."""
    is_disjoint = not set(first.shards) & set(other.shards)
    return first.shard_count is not None and is_disjoint and _difference(first, other) is None
