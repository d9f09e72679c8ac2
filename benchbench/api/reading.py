"""The calls that work from results files alone."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from .. import units
from ..axes import Selection, parse_selection
from ..errors import BenchbenchError, Incomplete, choose, suggest
from ..results import merging, store
from ..results.records import Footer
from ..stats import comparison
from ..stats.metrics import METRICS
from . import options
from .comparison import Comparison
from .options import PathLike
from .results import Results

log = logging.getLogger("benchbench")


def load(path: PathLike | Results) -> Results:
    """Open a results file, with whatever its run had measured if it was cut short."""
    if isinstance(path, Results):
        return path
    results = Results(Path(path), store.read(Path(path)))
    if results.partial:
        log.warning("%s is partial: its sweep is not complete.", path)
    return results


def _labels(results: Results) -> list[str]:
    return list(
        dict.fromkeys(label for scenario in results.footer.scenarios.values() for label in scenario.runtimes)
    )


def _known(option: str, label: str, results: Results) -> str:
    if label not in _labels(results):
        raise BenchbenchError(
            f"{option}: {results.path} has no runtime '{label}'. {suggest(label, _labels(results))}"
        )
    return label


def _basis(footers: list[Footer], terms: comparison.Terms) -> str:
    if terms.relative_to:
        return f"Each time is first divided by that of {terms.relative_to}."
    if len(footers) == 1:
        return "Ratios are paired."
    controls = {m.control for footer in footers for m in footer.machines.values()}
    corrected = terms.metric == "time" and len(controls) == 1
    return "Ratios are corrected for the machine's own speed." * corrected


def compare(
    results: PathLike | Results,
    other: PathLike | Results | None = None,
    *,
    old: str | None = None,
    new: str | None = None,
    threshold: str | float = "5%",
    relative_to: str | None = None,
    metric: str = "time",
    select: Selection = None,
    only_new: bool = False,
) -> Comparison:
    """Compare two results files, or with `old` and `new`, two runtimes of one.

    With `only_new`, what the second file did not measure is left out, and not called removed.
    """
    share, chosen = units.parse_fraction("--threshold", threshold), parse_selection(select)
    terms = comparison.Terms(share, choose("--metric", metric, METRICS), relative_to, chosen, only_new)
    if (other is None) != bool(old and new) or (other is not None and (old or new)) or (old and relative_to):
        raise BenchbenchError(
            "compare takes two files, or one file with both --old and --new and no --relative-to."
        )
    sides = [load(side) for side in (results, other) if side is not None]
    axes = [axis for side in sides for scenario in side.footer.scenarios.values() for axis in scenario.axes]
    for axis in chosen.keys() - set(axes):
        raise BenchbenchError(f"--select: {sides[-1].path} has no axis '{axis}'. {suggest(axis, axes)}")
    notes = [f"{side.path.name} is partial: its sweep is not complete." for side in sides if side.partial]
    if old and new:
        if _known("--old", old, sides[0]) == _known("--new", new, sides[0]):
            raise BenchbenchError(f"--old and --new are both '{old}'. Name two runtimes.")
        changes, cautions = comparison.of_runtimes(sides[0].recording, old, new, terms)
        notes += cautions
        shared, names = len(changes), (old, new)
    else:
        for side in sides if relative_to else ():
            _known("--relative-to", relative_to or "", side)
        changes, differences, shared = comparison.of_runs(sides[0].recording, sides[1].recording, terms)
        notes += differences
        alike = sides[0].path.name == sides[1].path.name
        first, second = (os.path.join(side.path.parent.name * alike, side.path.name) for side in sides)
        names = (sides[0].footer.tag or first, sides[1].footer.tag or second)
    if not shared:
        held = " and ".join(f"{side.path} ({', '.join(side.footer.scenarios)})" for side in sides)
        advice = "Select less narrowly." if chosen else "Compare runs of one scenario, with the same axes."
        raise BenchbenchError(f"nothing to compare: no case in common in {held}. {advice}")
    footers = [side.footer for side in sides]
    return Comparison(changes, notes, share, metric, *names, footers, _basis(footers, terms))


def merge(results: Iterable[PathLike], output: PathLike, *, force: bool = False) -> Results:
    """Join the shards of one sweep. If one is missing, the result is partial."""
    paths, target = [Path(path) for path in options.listed(results)], Path(output)
    if not paths:
        raise BenchbenchError("merge needs the shards' results files. Name them.")
    if os.path.exists(target) and not force:
        raise BenchbenchError(
            f"-o {target}: the file exists. Add --force to replace it, or choose another name."
        )
    joined = merging.join([(str(path), load(path).recording) for path in paths])
    store.check_writable(target)
    try:
        store.write(joined, target)
    except OSError as error:
        raise Incomplete(f"{target}: cannot be written ({error.strerror or error}). Make room.") from None
    if missing := merging.missing_shards(joined.footer):
        log.warning("Missing: shard %s. %s is marked as partial.", ", ".join(missing), target)
    return Results(target, joined)
