"""Lists what programs may rely on, a line for each: functions, arguments, attributes, flags and JSON keys.

Run it on a release, and add its output to tests/data/released-interface.txt.
"""

import dataclasses
import inspect
import json
import tempfile
from pathlib import Path

import typer.main

import benchbench
from benchbench.cli.commands import app

RESULTS = Path(__file__).parent / "data" / "format-1.parquet"


def of_function(name, function):
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else f"argument {position}"
        yield f"{name}: {place} {parameter.name}"
        if parameter.default is not parameter.empty:
            yield f"{name}: {place} {parameter.name}={parameter.default!r}"


def of_class(name, kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for attribute in {*fields, *dir(kind)} - set(dir(Exception)):
        if attribute.startswith("_"):
            continue
        if inspect.isfunction(getattr(kind, attribute, None)):
            yield from of_function(f"{name}.{attribute}", getattr(kind, attribute))
        else:
            yield f"{name}.{attribute}"


def of_python():
    for name in benchbench.__all__:
        value = getattr(benchbench, name)
        if inspect.isclass(value):
            yield from of_class(name, value)
            continue
        yield from of_function(name, value)
        result = inspect.signature(value).return_annotation
        if dataclasses.is_dataclass(result):
            yield from of_class(result.__name__, result)


def of_commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"benchbench {name}"
        for parameter in command.params:
            for flag in [*parameter.opts, *parameter.secondary_opts]:
                if flag.startswith("-"):
                    yield f"benchbench {name} {flag}"
                    if parameter.multiple:
                        yield f"benchbench {name} {flag} ..."


def of_json():
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "abs.toml")
        scenario.write_text('[model]\nop = "Abs"\n[inputs.X]\ndtype = "float32"\nshape = [1]')
        outputs = {
            "show": benchbench.load(RESULTS),
            "compare": benchbench.compare(RESULTS, old="onnxruntime", new="numpy"),
            "check": benchbench.check(scenario, runtimes="numpy"),
        }
    for command, output in outputs.items():
        for key in json.loads(output.render("json"))[0]:
            yield f"benchbench {command} --format json: {key}"


def lines():
    return sorted({*of_python(), *of_commands(), *of_json()})


if __name__ == "__main__":
    print(*lines(), sep="\n")
