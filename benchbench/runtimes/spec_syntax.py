"""Parses and writes runtime specs: [LABEL=]WHAT[==VERSION][,OPTION=VALUE...][@PYTHON]."""

import contextlib
import dataclasses
import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from ..common import hiding, model_formats, sharing, variables
from ..common.errors import BenchbenchError, suggest
from ..common.text import sentence, shorten, without_paths
from ..worker import native
from ..worker.adapters import BUILT_IN
from . import alternatives, registry
from .alternatives import Alternative
from .builds import store
from .runtime_spec import RuntimeSpec

KEPT_NAME = r"\w[\w.-]{0,60}"
_HOW_TO_SAVE = "Use joblib.dump, save_model of LightGBM or XGBoost, torch.export.save, or torch.jit.save"
_FORM = "[LABEL=]WHAT[==VERSION][,OPTION=VALUE...][@PYTHON]"
_FILE_ENDINGS = (".py", ".onnx", ".ort", ".so", ".dll", ".dylib", *native.SOURCE_SUFFIXES)


class Written(NamedTuple):
    text: str
    folder: Path  # to which its paths are relative
    source: str  # where it was written, for messages
    required: bool = False


def _split_python(text: str) -> tuple[str, str | None]:
    """Split the interpreter off a spec.

    Paths may hold an @ too, so the split is at the first @ that follows a whole name.
    """
    for at in (match.start() for match in re.finditer("@", text)):
        head, python = text[:at], text[at + 1 :].strip()
        if not re.split(",|==", python)[0].endswith(_FILE_ENDINGS):
            return head, python
    return text, None


def _interpreter_name(python: str) -> str:
    """Return a short name for an interpreter, such as `ort` for ../ort/.venv/bin/python."""
    usual = ("bin", "Scripts", ".venv", "venv", "..", "usr", os.sep)
    telling = [name for name in PurePath(python).parent.parts if name not in usual]
    return telling[-1] if telling else PurePath(python).name


def _interpreter(python: str, folder: Path) -> str:
    """Return the absolute path of an interpreter.

    Links are not resolved, since a virtual environment's link points outside it.
    """
    path = folder / os.path.expanduser(python)
    for choice in (path, path / "bin" / "python", path / "Scripts" / "python.exe"):
        if os.path.isfile(choice):
            return os.path.abspath(choice)
    on_path = shutil.which(python) if PurePath(python).name == python else None
    return os.path.abspath(on_path or path)


def _options(items: list[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not name or not equals or not value:
            raise ValueError(f"'{item}' is not OPTION=VALUE. Give each runtime a spec of its own")
        if name in options or name == "model_path":
            raise ValueError(f"option {name} is set already. Remove it")
        if name.startswith(variables.PREFIX) and not re.fullmatch(r"env\.[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"'{name}' names no variable. Write one such as env.OMP_WAIT_POLICY=passive")
        options[name] = value.replace("\\|", "|")
    return options


def _file(written: str, folder: Path, must_exist: bool = True) -> str:
    path = os.path.abspath(folder / os.path.expanduser(written))
    if must_exist and not os.path.isfile(path):
        raise ValueError(f"there is no file '{written}'. Correct the path")
    return path


def _library(written: str, folder: Path) -> str:
    """Return a custom-op library's entry with its path made absolute. A module's name stays as it is."""
    return written if written.isidentifier() else os.path.abspath(folder / os.path.expanduser(written))


def _find(name: str, folder: Path, is_built: bool) -> tuple[str, str | None]:
    if name.endswith(".py") or native.is_native(name):
        return _file(name, folder, is_built), None
    if name.lower() in BUILT_IN:
        return name.lower(), BUILT_IN[name.lower()].package
    if name in registry.plugins():
        return registry.plugins()[name]
    raise ValueError(f"unknown runtime '{name}'. {suggest(name, registry.packages())}")


def _split_label(text: str) -> tuple[str | None, str]:
    named = re.match(r"([^=,]*)=(?!=)", text)
    if not named or re.match(
        rf"({'|'.join(BUILT_IN)}|.*\.py|.*{native.SUFFIX.pattern})@", named[0]
    ):  # an interpreter's path may hold =
        return None, text
    return named[1].strip(), text[named.end() :]


def label_of(text: str) -> str:
    """Return the label that a spec will have, as far as that can be told without its files."""
    label, rest = _split_label(text.strip())
    return label or PurePath(rest.split(",")[0]).name


def _default_label(name: str, version: str | None, options: dict[str, str], python: str | None) -> str:
    """Return the label of a spec that gives none. It is the spec, with only the last name of each path."""
    parts = [f"{PurePath(name).name}=={version}" if version else PurePath(name).name]
    for key, value in options.items():
        short = without_paths(value) if key == "flags" else PurePath(value).name
        parts.append(f"{key}={short or value}")
    return ",".join(parts) + (f"@{_interpreter_name(python)}" if python else "")


def _kept(name: str, label: str | None, text: str, required: bool) -> RuntimeSpec:
    if not re.fullmatch(KEPT_NAME, name):
        raise ValueError(
            "a kept build runs as it was kept, with no version, option or interpreter. Write kept:NAME"
        )
    try:
        build = store.named(name)
    except BenchbenchError as error:
        raise ValueError(error) from None
    label = f"kept:{name}" if label is None else label
    return dataclasses.replace(build.runtime, label=label, spec=text, required=required, kept=build.key)


def _require_readable(what: str, model: str) -> None:
    owner, name = model_formats.runtime_for(Path(model)), os.path.basename(model)
    if owner and owner != what and not model.lower().endswith((".onnx", ".ort")):
        raise ValueError(f"'{name}' is not for {PurePath(what).name}. Write {owner},model={name}")
    if not owner and what in model_formats.FRAMEWORKS:
        raise ValueError(
            f"'{name}' is no model that {model_formats.FRAMEWORKS[what]} has saved. {_HOW_TO_SAVE}"
        )


def _parse(written: Written, is_built: bool, telling: Collection[str] = ()) -> RuntimeSpec:
    """Parse one spec.

    Its default label leaves out private options, unless they are in `telling` and so needed to tell it from
    another.
    """
    text, folder, _, required = written
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("it holds bytes that are not text. Retype it")
    label, rest = _split_label(text)
    if label != "" and rest.strip().startswith("kept:"):
        return _kept(rest.strip().removeprefix("kept:"), label, text, required)
    head, python = _split_python(rest)
    first, *items = head.split(",")
    name, pinned, version = (part.strip() for part in first.partition("=="))
    if "" in (name, python, label):
        raise ValueError(f"a part is empty. Write {_FORM}")
    if label and label.lower() in BUILT_IN and re.fullmatch(r"[\d.]+", name):
        raise ValueError(f"a release takes two equals signs. Write {label}=={name}")
    if pinned and not re.fullmatch(r"\d[0-9A-Za-z.+!]{0,60}", version):
        raise ValueError(f"'{version}' is not a version. Write one such as {name}==1.28.0")
    what, package = _find(name, folder, is_built)
    if native.is_native(what) and items:  # a linker's flag or a C++ name may hold commas
        items = re.split(r",(?=\s*[A-Za-z][\w.]*\s*=)", ",".join(items))
    options = _options(items)
    if label is None:
        shown = {
            key: hiding.hidden(value) if sharing.is_private(key, value, is_known=True) else value
            for key, value in options.items()
            if key in telling or not sharing.is_private(key, value, what in BUILT_IN)
        }
        label = _default_label(name, version, shown, python)
    package = options.pop("package", package)
    if package and not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,80}", package):
        raise ValueError(f"'{package}' is not the name of a package. Give its name on the index")
    if pinned and not package:
        raise ValueError("say which package the version is of. Add an option such as package=onnxruntime")
    model, libraries = options.pop("model", None), options.pop("custom_ops", None)
    threads = options.pop("threads", None)
    if threads is not None and not (threads.isdecimal() and 0 < len(threads) < 5 and int(threads)):
        raise ValueError(f"option threads cannot be '{threads}'. Give a count, such as 2")
    if model:
        _require_readable(what, _file(model, folder))
    elif what in BUILT_IN and BUILT_IN[what].is_framework:
        raise ValueError(
            f"{what} runs a model of its own format. Write --original FILE, or {what},model=FILE"
        )
    return RuntimeSpec(
        threads=int(threads) if threads else None,
        label=label,
        what=what,
        spec=sharing.spec(text),
        version=version if pinned else None,
        package=package,
        python=_interpreter(python, folder) if python else None,
        options=options,
        model=_file(model, folder) if model else None,
        custom_ops=tuple(_library(item, folder) for item in libraries.split(os.pathsep)) if libraries else (),
        required=required,
        folder=os.path.abspath(folder),
    )


def _labelled_by_difference(
    runtime: RuntimeSpec, alternative: Alternative, taken: Collection[str]
) -> RuntimeSpec:
    """Label one alternative of a spec by the options that vary.

    If that label is taken, it keeps its whole spec as its label.
    """
    label = _split_label(alternative.spec)[0]
    stem = label or runtime.label.split(",")[0]
    short = stem + sharing.swept(alternative.differs)
    return runtime if short in taken and not label else dataclasses.replace(runtime, label=short)


def shareable(runtime: RuntimeSpec) -> str:
    """Return a runtime's spec with nothing private in it."""
    return sharing.spec(spell(runtime))


def spell(runtime: RuntimeSpec) -> str:
    """Return a spec that gives this runtime again, without its label."""
    if runtime.kept:
        return _split_label(runtime.spec)[1]
    options = dict(runtime.options)
    plugins = {plugin.target: name for name, plugin in registry.plugins().items()}
    name = plugins.get(runtime.what, runtime.what)
    if runtime.package and runtime.package != registry.packages().get(name):
        options["package"] = runtime.package
    if runtime.threads:
        options["threads"] = str(runtime.threads)
    if runtime.model:
        options["model"] = runtime.model
    if runtime.custom_ops:
        options["custom_ops"] = os.pathsep.join(runtime.custom_ops)
    text = f"{name}=={runtime.version}" if runtime.version else name
    text += "".join(f",{key}={value}" for key, value in options.items()).replace("|", "\\|")
    return f"{text}@{runtime.python}" if runtime.python else text


@contextlib.contextmanager
def _naming(source: str, text: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BenchbenchError(f"{source} '{shorten(text, 200)}': {sentence(error)}") from None


def _with_tokens_numbered(runtimes: list[RuntimeSpec]) -> list[RuntimeSpec]:
    """Write hidden-1, hidden-2 and so on in the labels, which must be the same on every machine."""
    numbers: dict[str, int] = {}

    def numbered(token: re.Match[str]) -> str:
        return f"hidden-{numbers.setdefault(token[0], len(numbers) + 1)}"

    return [
        dataclasses.replace(runtime, label=hiding.TOKEN.sub(numbered, runtime.label)) for runtime in runtimes
    ]


def parse(specs: list[Written], is_built: bool = True) -> list[RuntimeSpec]:
    """Parse specs into runtimes with distinct labels.

    With `is_built` false, the files that they name need not exist yet.
    """
    expanded: list[tuple[Written, Alternative, RuntimeSpec]] = []
    for spec in (spec._replace(text=hiding.restored(spec.source.rstrip(":"), spec.text)) for spec in specs):
        with _naming(spec.source, spec.text):
            of_spec = alternatives.expand(spec.text.strip())
            expanded += [
                (spec, alternative, _parse(spec._replace(text=alternative.spec), is_built))
                for alternative in of_spec
            ]
    runtimes: dict[str, RuntimeSpec] = {}
    for spec, alternative, plain in expanded:
        namesakes = [other.options for _, _, other in expanded if other.label == plain.label]
        telling = [
            key
            for key, value in plain.options.items()
            if any(namesake.get(key) != value for namesake in namesakes)
        ]
        runtime = _parse(spec._replace(text=alternative.spec), is_built, telling)
        if alternative.differs:
            runtime = _labelled_by_difference(runtime, alternative, runtimes)
        with _naming(spec.source, spec.text):
            if runtimes.setdefault(runtime.label, runtime) is not runtime:
                raise ValueError(
                    f"two runtimes have the label '{runtime.label}'. Name them, as in a={spec.text}"
                )
    return _with_tokens_numbered(list(runtimes.values()))


def from_command_line(texts: list[str]) -> list[RuntimeSpec]:
    return parse([Written(str(text), Path.cwd(), "--runtime", required=True) for text in texts])


def original(text: str) -> RuntimeSpec:
    """Parse the value of `--original`, which is FILE[@PYTHON]."""
    places = [len(text), *(match.start() for match in re.finditer("@", text))]
    at = next((at for at in places if os.path.isfile(os.path.expanduser(text[:at]))), len(text))
    with _naming("--original", text):
        model, python = _file(text[:at], Path.cwd()), text[at + 1 :]
        what = model_formats.runtime_for(Path(model))
        if what not in model_formats.FRAMEWORKS:
            raise ValueError(
                f"it is no model of {', '.join(model_formats.FRAMEWORKS.values())}. {_HOW_TO_SAVE}"
            )
    assert what
    interpreter = _interpreter(python, Path.cwd()) if python else None
    runtime = RuntimeSpec("original", what, package=BUILT_IN[what].package, python=interpreter, model=model)
    return dataclasses.replace(runtime, spec=shareable(runtime), required=True, is_original=True)


def only_one(text: str, source: str) -> RuntimeSpec:
    runtimes = parse([Written(text, Path.cwd(), source, required=True)])
    if len(runtimes) > 1:
        raise BenchbenchError(
            f"{source} '{text}': it takes one runtime, and this is {len(runtimes)}. "
            "Give each option one value, and write a plain bar as \\|."
        )
    return runtimes[0]
