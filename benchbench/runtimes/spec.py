"""Runtime specs: [LABEL=]WHAT[==VERSION][,OPTION=VALUE...][@PYTHON]."""

import functools
import importlib.util
import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from ..errors import BenchbenchError, suggest
from ..text import plain, shorten, without_paths
from ..worker.adapters import BUILT_IN

ENTRY_POINTS = "benchbench.runtimes"
_FORM = "[LABEL=]WHAT[==VERSION][,OPTION=VALUE...][@PYTHON]"
_FILE_ENDINGS = (".py", ".onnx", ".so", ".dll", ".dylib")


@dataclass(frozen=True)
class Contender:
    label: str
    what: str  # a built-in's name, the path of a runtime file, or an entry point's target
    spec: str = ""  # as typed, with no folder of this machine
    version: str | None = None
    package: str | None = None  # the distribution that `version` is of
    python: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    model: str | None = None  # a variant of the scenario's model
    custom_ops: tuple[str, ...] | None = None  # in place of the scenario's
    required: bool = False  # named on the command line, so it must start

    @property
    def family(self) -> str | None:
        """Whose kernels it runs on the scenario's own model."""
        return BUILT_IN[self.what].family if self.what in BUILT_IN and not self.model else None

    def missing(self) -> str | None:
        """Why this interpreter cannot have it, where that is known without starting a process."""
        if self.what in BUILT_IN and not self.python and not self.version:
            for module in BUILT_IN[self.what].needs:
                if importlib.util.find_spec(module) is None:
                    return f"{module} is not installed. {BUILT_IN[self.what].how}"
        return None


def present(contenders: list[Contender]) -> int:
    """How many are not known to be missing."""
    return sum(not contender.missing() for contender in contenders)


@functools.cache
def plugins() -> dict[str, tuple[str, str | None]]:
    """Third-party runtimes: name -> (target, distribution)."""
    from importlib import metadata

    found = metadata.entry_points(group=ENTRY_POINTS)
    return {point.name: (point.value, point.dist.name if point.dist else None) for point in found}


def _split_python(text: str) -> tuple[str, str | None]:
    """Paths may hold an @ too, so the first one that follows a whole name counts."""
    for at in (match.start() for match in re.finditer("@", text)):
        head, python = text[:at], text[at + 1 :].strip()
        if not re.split(",|==", python)[0].endswith(_FILE_ENDINGS):
            return head, python
    return text, None


def _interpreter_name(python: str) -> str:
    """`ort`, for ../ort/.venv/bin/python."""
    *folders, program = PurePath(python).parts or ("",)
    telling = [
        name for name in folders if name not in ("bin", "Scripts", ".venv", "venv", "..", "usr", os.sep)
    ]
    return telling[-1] if telling else program


def _interpreter(python: str, folder: Path) -> str:
    """Never resolved: the target of a virtual environment's link is outside that environment."""
    path = folder / os.path.expanduser(python)
    choices = [path, path / "bin" / "python", path / "Scripts" / "python.exe"]
    on_path = shutil.which(python) if PurePath(python).name == python else None
    return os.path.abspath(next((choice for choice in choices if os.path.isfile(choice)), on_path or path))


def _options(items: list[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not name or not equals or not value:
            raise ValueError(f"'{item}' is not OPTION=VALUE. Give each runtime a spec of its own")
        if name in options or name in ("threads", "model_path"):
            raise ValueError(
                f"option {name} is set already{', by --threads' * (name == 'threads')}. Remove it"
            )
        options[name] = value
    return options


def _file(written: str, folder: Path) -> str:
    path = os.path.abspath(folder / os.path.expanduser(written))
    if not os.path.isfile(path):
        raise ValueError(f"there is no file '{written}'. Correct the path")
    return path


def library(written: str, folder: Path) -> str:
    """A custom-op library: a module's name as it is, or a path made absolute."""
    return written if written.isidentifier() else os.path.abspath(folder / os.path.expanduser(written))


def _find(name: str, folder: Path) -> tuple[str, str | None]:
    if name.endswith(".py"):
        return _file(name, folder), None
    if name.lower() in BUILT_IN:
        return name.lower(), BUILT_IN[name.lower()].package
    if name in plugins():
        return plugins()[name]
    raise ValueError(f"unknown runtime '{name}'. {suggest(name, [*BUILT_IN, *plugins()])}")


def _parse(text: str, folder: Path, required: bool) -> Contender:
    if plain(text) != text and re.search("[\0\ud800-\udfff]", text):
        raise ValueError("it holds bytes that are not text. Retype it")
    named = re.match(r"([^=,]*)=(?!=)", text)
    if named and re.match(rf"({'|'.join(BUILT_IN)}|.*\.py)@", text[: named.end()]):
        named = None  # the = belongs to the interpreter's path
    head, python = _split_python(text[named.end() :] if named else text)
    first, *items = head.split(",")
    name, pinned, version = (part.strip() for part in first.partition("=="))
    if not name or python == "" or (named and not named[1].strip()):
        raise ValueError(f"a part is empty. Write {_FORM}")
    if named and named[1].lower() in BUILT_IN and re.fullmatch(r"[\d.]+", name):
        raise ValueError(f"a release takes two equals signs. Write {named[1]}=={name}")
    if pinned and not re.fullmatch(r"\d[0-9A-Za-z.+!]{0,60}", version):
        raise ValueError(f"'{version}' is not a version. Write one such as {name}==1.28.0")
    what, package = _find(name, folder)
    options = _options(items)
    short = [f"{key}={PurePath(value).name or value}" for key, value in options.items()]
    label = ",".join([PurePath(name).name + pinned + version, *short])
    package = options.pop("package", package)
    if package and not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,80}", package):
        raise ValueError(f"'{package}' is not the name of a package. Give its name on the index")
    if pinned and not package:
        raise ValueError("say which package the version is of. Add an option such as package=onnxruntime")
    model, libraries = options.pop("model", None), options.pop("custom_ops", None)
    return Contender(
        named[1].strip() if named else label + (f"@{_interpreter_name(python)}" if python else ""),
        what,
        without_paths(text),
        version or None,
        package,
        python and _interpreter(python, folder),
        options,
        model and _file(model, folder),
        tuple(library(item, folder) for item in libraries.split(os.pathsep)) if libraries else None,
        required,
    )


def parse(texts: list[str], folder: Path, source: str, required: bool = False) -> list[Contender]:
    """Paths are relative to `folder`. `source` is where the specs were written, for messages."""
    contenders: dict[str, Contender] = {}
    for text in texts:
        try:
            contender = _parse(text.strip(), folder, required)
            if contenders.setdefault(contender.label, contender) is not contender:
                raise ValueError(
                    f"two runtimes have the label '{contender.label}'. Name them, as in a={text}"
                )
        except ValueError as error:
            stop = "" if str(error)[-1] in ".?" else "."
            raise BenchbenchError(f"{source} '{shorten(text, 200)}': {error}{stop}") from None
    return list(contenders.values())
