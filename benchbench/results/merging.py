"""Joins the shards of one sweep."""

from ..errors import BenchbenchError
from .records import Footer, MachineRecord, Recording

# How a host was used may differ between shards. What was measured may not.
_OF_THE_SWEEP = {"text": "scenario file", "digest": "cases or input files", "runtimes": "runtimes"}
_OF_THE_MEASURING = ("latency", "check")


def _difference(first: Footer, other: Footer) -> str | None:
    if first.format_version != other.format_version:
        return f"results format ({first.format_version} against {other.format_version})"
    if first.scenarios.keys() != other.scenarios.keys():
        return f"scenarios ({', '.join(first.scenarios)} against {', '.join(other.scenarios)})"
    for name, ours in first.scenarios.items():
        theirs = other.scenarios[name]
        for field, what in _OF_THE_SWEEP.items():
            if repr(getattr(ours, field)) != repr(getattr(theirs, field)):
                return f"{what} for scenario '{name}'"
        for key in _OF_THE_MEASURING:
            if ours.settings.get(key) != theirs.settings.get(key):
                return f"--{key}"
    return None if first.shard_count == other.shard_count else "number of shards"


def add_machine(machines: dict[str, MachineRecord], key: str, new: MachineRecord) -> None:
    """Add what `new` knows of a machine to what is known already."""
    known = machines.setdefault(key, new.model_copy(deep=True, update={"throttled_s": 0.0}))
    known.throttled_s += new.throttled_s
    for scenario, runtimes in new.runtimes.items():
        for label, facts in runtimes.items():
            known.runtimes.setdefault(scenario, {}).setdefault(label, {}).update(facts)
    for threads, level in new.quiet_levels.items():
        known.quiet_levels[threads] = min(level, known.quiet_levels.get(threads, level))


def missing_shards(footer: Footer) -> list[str]:
    total = footer.shard_count or 0
    return [f"{shard}/{total}" for shard in range(1, total + 1) if shard not in footer.shards]


def join(parts: list[tuple[str, Recording]]) -> Recording:
    """`parts` are named for messages. The result is partial if a shard is, or is missing."""
    first_name, first = parts[0][0], parts[0][1].footer
    joined = Recording(first.model_copy(deep=True, update={"shards": [], "machines": {}, "journal": None}))
    owners: dict[object, tuple[int, str]] = {}
    for index, (name, part) in enumerate(parts):
        if difference := _difference(first, part.footer):
            raise BenchbenchError(
                f"{first_name} and {name} differ in their {difference}. "
                "Merge only files from one command, run with different --shard values."
            )
        claims: dict[object, str] = {k: f"shard {k}/{first.shard_count}" for k in part.footer.shards}
        claims |= {(v.scenario, v.case, v.machine): f"case {v.case}, on one machine," for v in part.visits}
        for claim, what in claims.items():
            if owners.setdefault(claim, (index, name))[0] != index:
                raise BenchbenchError(f"{what} is repeated: in {owners[claim][1]} and {name}. Leave one out.")
        joined.footer.shards += part.footer.shards
        joined.visits += part.visits
        for key, machine in part.footer.machines.items():
            add_machine(joined.footer.machines, key, machine)
    footer = joined.footer
    footer.shards.sort()
    footer.created = min(part.footer.created for _, part in parts)
    footer.partial = any(part.footer.partial for _, part in parts) or bool(missing_shards(footer))
    return joined
