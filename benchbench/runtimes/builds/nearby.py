"""Finds the code that lies beside what a runtime has loaded, since another case may load it."""

from collections.abc import Iterator
from pathlib import Path

from ...worker.loaded_code import RUNTIME_MODULE
from .build import CodeFile, local_files
from .digests import Digests
from .named_data import CODE

_DEPTH = 2  # of the folders under a runtime file's in which libraries are looked for


def _libraries_under(folder: Path, depth: int) -> Iterator[Path]:
    for path in folder.iterdir():
        if not path.is_dir():
            if path.suffix != ".py":
                yield path
        elif depth and not path.name.startswith(".") and not (path / "pyvenv.cfg").exists():
            yield from _libraries_under(path, depth - 1)


def _candidates(file: CodeFile) -> Iterator[Path]:
    folder = Path(file.path).parent
    if file.module == RUNTIME_MODULE:
        yield from folder.glob("*.py")
        yield from _libraries_under(folder, _DEPTH)
    elif file.name == "__init__.py" and file.module and "." not in file.module:
        yield from folder.rglob("*")


def code_near(files: list[CodeFile], digests: Digests) -> list[CodeFile]:
    """Return the other files of each loaded package, and the modules and
    libraries beside the runtime file.
    """
    paths = {
        path
        for file in local_files(files)
        for path in _candidates(file)
        if CODE.fullmatch(path.name) and path.suffix != ".pyc"
    }
    real = {str(path.resolve()) for path in paths} - {file.path for file in files}
    return [CodeFile(path, sha256) for path in sorted(real) if (sha256 := digests.sha256(path))]
