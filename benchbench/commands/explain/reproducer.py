"""Writes a folder that shows one culprit to someone else: a model, a scenario and a script."""

import dataclasses
import io
import os
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx

from benchbench.common import hiding

from ...analysis.estimates import Estimate
from ...common import sharing
from ...common.text import plain
from ...models import stand_ins
from ...models.stand_ins import Draw
from ...models.templates.tables import to_toml
from ...runtimes import snippets, spec_syntax
from ...runtimes.runtime_spec import RuntimeSpec
from ...scenario import document
from .racer import SubgraphRacer
from .search import PieceFinding

_REAL_INPUTS = "inputs.npz"
FILES = ("model.onnx", "reproduce.py", "scenario.toml", _REAL_INPUTS)
_SCRIPT = """\
# Prints the median time of a call of model.onnx.
{advice}
import os
import sys
import time

import numpy as np

os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
SCRIPT = os.path.abspath(__file__)
os.chdir(os.path.dirname(SCRIPT))
MODEL = "model.onnx"
{feeds}

{setup}

times, end = [], time.perf_counter() + 1
while len(times) < 7 or time.perf_counter() < end:
    start = time.perf_counter()
    call()
    times.append(time.perf_counter() - start)
print(*sys.argv[1:], version, f"median {{np.median(times) * 1e3:.4f}} ms")
"""
_TWO_SIDES = """\
if len(sys.argv) == 1:  # each side gets a process of its own
    import subprocess
    sys.exit(max(subprocess.call([sys.executable, SCRIPT, side]) for side in ("old", "new")))
elif sys.argv[1] == "old":
{old}
else:
{new}"""


def _seen_from(folder: Path, path: str, stand_in: str) -> str:
    """Return the path to one of the user's files from `folder`, or `stand_in` if that would give a folder's
    name away.
    """
    if not os.path.isabs(path):
        return path
    relative = Path(os.path.relpath(path, folder))
    return os.path.join(os.curdir, relative if set(relative.parts[:-1]) <= {os.pardir} else stand_in)


def _libraries(paths: Iterable[str], folder: Path, side: str) -> list[str]:
    return [_seen_from(folder, path, f"{side}-libraries/{os.path.basename(path)}") for path in paths]


def _shared(runtime: RuntimeSpec, folder: Path, side: str) -> RuntimeSpec:
    what = _seen_from(folder, runtime.what, f"{side}-runtime/{os.path.basename(runtime.what)}")
    return dataclasses.replace(
        runtime,
        what=what,
        python=_seen_from(folder, runtime.python, f"{side}-environment") if runtime.python else None,
        custom_ops=tuple(_libraries(runtime.custom_ops, folder, side)),
        options=sharing.options(runtime.options, runtime.has_known_options),
    )


def _with_advice(text: str) -> str:
    """Put a comment above a script or a scenario for each private thing that it leaves out."""
    links = dict.fromkeys(re.findall(r"\.[/\\]+((?:old|new|model)-(?:runtime|libraries|environment))", text))
    lines = [f"# Make {link} a link to that folder, whose name is left out here." for link in links]
    if hiding.TOKEN.search(text):
        lines.append("# Put the option's real value in place of each word that starts with 'hidden-'.")
    return "\n".join([*lines, text])


def _expression(draw: Draw) -> str:
    dtype = "object" if draw.dtype == "string" else draw.dtype
    if draw.key == "values":
        numbers = re.sub(r"inf|nan", r"np.\g<0>", str(draw.numbers))
        return f"np.array({numbers}, {dtype!r}).reshape({draw.shape})"
    arguments = draw.numbers if draw.key == "choice" else ", ".join(map(str, draw.numbers))
    return f"random.{draw.key}({arguments}, {draw.shape}).astype({dtype!r})"


def _feeds(draws: dict[str, Draw] | None) -> str:
    if draws is None:
        return f"feeds = dict(np.load({_REAL_INPUTS!r}))"
    lines = [f"    {name!r}: {_expression(draw)}," for name, draw in draws.items()]
    return "\n".join(["random = np.random.default_rng(0)", "feeds = {", *lines, "}"])


def _setup(runtime: RuntimeSpec, side: Estimate, libraries: list[str], model: onnx.ModelProto) -> str:
    snippet = snippets.setup_snippet(
        runtime, side.measurement.head, libraries, [output.name for output in model.graph.output]
    )
    return "\n".join(
        [*snippet.setup, *snippet.of_a_caller, f"version, call = {snippet.version}, lambda: {snippet.call}"]
    )


def _script(pair: list[RuntimeSpec], setups: list[str], draws: dict[str, Draw] | None) -> str:
    sides = [
        f"# {side} is {plain(spec_syntax.spell(runtime))}"
        for side, runtime in zip(("old", "new"), pair, strict=True)
    ]
    old, new = setups
    if old == new:
        advice, setup = ["# Run it once under each side, with numpy and that runtime installed.", *sides], old
    else:
        advice = sides
        setup = _TWO_SIDES.format(old=textwrap.indent(old, "    "), new=textwrap.indent(new, "    "))
    return _SCRIPT.format(advice="\n".join(advice), feeds=_feeds(draws), setup=setup)


def _scenario(
    pair: list[RuntimeSpec],
    threads: int | None,
    libraries: list[str],
    names: list[str],
    draws: dict[str, Draw] | None,
) -> str:
    specs = ", ".join(
        document.to_toml(f"{side}={spec_syntax.spell(runtime)}")
        for side, runtime in zip(("old", "new"), pair, strict=True)
    )
    lines = [f"runtimes = [{specs}]", f"threads = {threads}", "", "[model]", 'file = "model.onnx"']
    if libraries:
        lines.append(f"custom_ops = {to_toml(libraries)}")
    for name in names:
        lines += ["", f"[inputs.{document.to_key(name)}]"]
        if draws is None:
            lines.append(f'file = "{_REAL_INPUTS}"')
        else:
            lines += [
                f"shape = {to_toml(draws[name].shape)}",
                f"{draws[name].key} = {to_toml(draws[name].numbers)}",
            ]
    return "\n".join([*lines, ""])


def files(
    finding: PieceFinding, racer: SubgraphRacer, folder: Path, with_real_values: bool
) -> dict[str, bytes]:
    """Return the contents of a reproducer's files, by their names in `folder`."""
    cut, race = finding.real if with_real_values else finding.randomized, finding.candidate.race
    draws = None if with_real_values else stand_ins.draws(finding.real.model, finding.real.inputs)
    pair = [_shared(runtime, folder, side) for runtime, side in zip(racer.pair, ("old", "new"), strict=True)]
    libraries = _libraries(racer.custom_ops, folder, "model")
    setups = [
        _setup(runtime, side, libraries, cut.model)
        for runtime, side in zip(pair, (race.old, race.new), strict=True)
    ]
    scenario = _scenario(pair, race.old.conditions.threads, libraries, list(cut.inputs), draws)
    found = {
        "model.onnx": cut.model.SerializeToString(),
        "reproduce.py": _with_advice(_script(pair, setups, draws)).encode(),
        "scenario.toml": _with_advice(scenario).encode(),
    }
    if with_real_values:
        arrays = {
            name: array.astype(str) if array.dtype == object else array for name, array in cut.inputs.items()
        }
        np.savez(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        found[_REAL_INPUTS] = buffer.getvalue()
    return found
