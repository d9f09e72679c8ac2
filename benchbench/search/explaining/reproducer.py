"""A folder that shows one culprit to someone else: a model, a scenario and a script."""

import dataclasses
import os
import re
import textwrap
from pathlib import Path

import numpy as np
import onnx

from ...models.templates.tables import to_toml
from ...runtimes import snippets, spec
from ...runtimes.contender import Contender
from ...scenario.scenario import toml_text
from ...stats.estimates import Estimate
from ...text import plain
from . import values
from .inquiry import Conviction
from .track import Track
from .values import Draw

_REAL_INPUTS = "inputs.npz"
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

times = []
while len(times) < 7 or sum(times) < 1:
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


def _relative(path: str, folder: Path) -> str:
    return os.path.join(os.curdir, os.path.relpath(path, folder)) if os.path.isabs(path) else path


def _seen_from(contender: Contender, folder: Path) -> Contender:
    return dataclasses.replace(
        contender,
        what=_relative(contender.what, folder),
        python=_relative(contender.python, folder) if contender.python else None,
        custom_ops=tuple(_relative(library, folder) for library in contender.custom_ops),
    )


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


def _setup(contender: Contender, side: Estimate, libraries: list[str], model: onnx.ModelProto) -> str:
    snippet = snippets.of(
        contender, side.measurement.head, libraries, [one.name for one in model.graph.output]
    )
    return "\n".join(
        [*snippet.setup, *snippet.of_a_caller, f"version, call = {snippet.version}, lambda: {snippet.call}"]
    )


def _script(pair: list[Contender], setups: list[str], draws: dict[str, Draw] | None) -> str:
    sides = [f"# {side} is {plain(spec.spell(one))}" for side, one in zip(("old", "new"), pair, strict=True)]
    old, new = setups
    if old == new:
        advice, setup = ["# Run it once under each side, with numpy and that runtime installed.", *sides], old
    else:
        advice = sides
        setup = _TWO_SIDES.format(old=textwrap.indent(old, "    "), new=textwrap.indent(new, "    "))
    return _SCRIPT.format(advice="\n".join(advice), feeds=_feeds(draws), setup=setup)


def _scenario(
    pair: list[Contender],
    threads: int | None,
    libraries: list[str],
    names: list[str],
    draws: dict[str, Draw] | None,
) -> str:
    specs = ", ".join(
        toml_text(f"{side}={spec.spell(one)}") for side, one in zip(("old", "new"), pair, strict=True)
    )
    lines = [f"runtimes = [{specs}]", f"threads = {threads}", "", "[model]", 'file = "model.onnx"']
    if libraries:
        lines.append(f"custom_ops = {to_toml(libraries)}")
    for name in names:
        lines += ["", f"[inputs.{toml_text(name)}]"]
        if draws is None:
            lines.append(f'file = "{_REAL_INPUTS}"')
        else:
            lines += [
                f"shape = {to_toml(draws[name].shape)}",
                f"{draws[name].key} = {to_toml(draws[name].numbers)}",
            ]
    return "\n".join([*lines, ""])


def write(conviction: Conviction, track: Track, folder: Path, with_real_values: bool) -> None:
    cut, lap = conviction.real if with_real_values else conviction.disguised, conviction.suspect.lap
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(cut.model, folder / "model.onnx")
    (folder / _REAL_INPUTS).unlink(missing_ok=True)
    if with_real_values:
        arrays = {
            name: array.astype(str) if array.dtype == object else array for name, array in cut.inputs.items()
        }
        np.savez(folder / _REAL_INPUTS, **arrays)  # type: ignore[arg-type]
    draws = None if with_real_values else values.draws(conviction.real.model, conviction.real.inputs)
    pair = [_seen_from(one, folder) for one in track.pair]
    libraries = [_relative(library, folder) for library in track.custom_ops]
    setups = [
        _setup(one, side, libraries, cut.model) for one, side in zip(pair, (lap.old, lap.new), strict=True)
    ]
    (folder / "reproduce.py").write_text(_script(pair, setups, draws), "utf-8")
    (folder / "scenario.toml").write_text(
        _scenario(pair, lap.old.threads, libraries, list(cut.inputs), draws), "utf-8"
    )
