"""Compiles C and C++ into shared libraries, which are kept in the cache."""

import hashlib
import logging
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from ...common import writing
from ...common.errors import BenchbenchError, ToolFailed, reason_of
from ...machine import description
from ...machine.cache import compiled_models
from ...worker.loaded_code import COMPILED_KERNEL, CONVERTED, is_users

log = logging.getLogger("benchbench")

_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
_HOW_TO_INSTALL = {"darwin": "run 'xcode-select --install'", "win32": "install MinGW-w64 or LLVM"}
_USUAL = ["-O2", "-g", "-fPIC", "-shared"]  # the user's flags come later, and so override these
# As in a program: its own functions may be inlined, and one that is missing is an error at once.
_ON_LINUX = ["-fno-semantic-interposition", "-Wl,-Bsymbolic,--no-undefined"]
_LINE_MARKER = re.compile(rb'^# \d+ "([^<].*)"', re.MULTILINE)


class Compiled(NamedTuple):
    library: Path
    sources: list[str]  # the user's own files that went into it


def command(is_cpp: bool = False) -> list[str]:
    variable, usual = ("CXX", ["c++", "g++", "clang++"]) if is_cpp else ("CC", ["cc", "gcc", "clang"])
    if chosen := shlex.split(os.environ.get(variable, "")):
        if not (found := shutil.which(chosen[0])):
            raise BenchbenchError(
                f"{variable} is '{chosen[0]}', which is no program. Correct it, or unset it."
            )
        return [os.path.abspath(found), *chosen[1:]]
    if found := next(filter(None, map(shutil.which, usual)), None):
        return [found]
    how = _HOW_TO_INSTALL.get(sys.platform, f"install {usual[1]}, as with 'apt install build-essential'")
    raise BenchbenchError(
        f"a native kernel needs a {'C++' if is_cpp else 'C'} compiler: {how}, or set {variable}."
    )


def _run(words: list[str], folder: str) -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise ToolFailed(f"{os.path.basename(words[0])} failed:", done.stderr.decode(errors="replace"))
    return done


def _build(words: list[str], folder: str, library: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="benchbench-") as scratch:
        made = Path(scratch, f"library{_SUFFIX}")
        for line in _run([*words, "-o", str(made)], folder).stderr.decode(errors="replace").splitlines():
            log.warning("%s", line)
        if not made.exists():
            raise BenchbenchError("the compiler wrote no library. Remove the flag that stops it early.")
        try:
            writing.write(library, made.read_bytes())
        except OSError as error:
            raise BenchbenchError(
                f"the cache cannot be written ({reason_of(error)}). Make room, or set BENCHBENCH_CACHE."
            ) from None


def _values(flags: list[str], prefix: str) -> list[str]:
    """Of `-Lx` and of `-L x`."""
    pairs = zip(flags, [*flags[1:], ""], strict=False)
    return [flag.removeprefix(prefix) or following for flag, following in pairs if flag.startswith(prefix)]


def _linked_files(flags: list[str], folder: str) -> list[str]:
    archives = [f"{place}/lib{name}.a" for place in _values(flags, "-L") for name in _values(flags, "-l")]
    return [os.path.join(folder, name) for name in (*flags, *archives)]


def compile_kernel(source: str, flags: list[str], folder: str) -> Compiled:
    """Paths in `flags` are relative to `folder`.

    As in ccache, the key is the preprocessed text, so that any change to a header counts.
    """
    compiler = command(is_cpp=not source.endswith(".c"))
    # With no folder in the library, a copy of the source elsewhere is the same build.
    unplaced = [f"-ffile-prefix-map={place}=." for place in (folder, os.path.dirname(source))]
    found_later = [f"-Wl,-rpath,{os.path.abspath(os.path.join(folder, one))}" for one in _values(flags, "-L")]
    words = [*compiler, *_USUAL, *(_ON_LINUX if sys.platform == "linux" else []), *unplaced]
    words += [source, *flags, *found_later, "-lm"]
    text = _run([*words, "-E", "-w"], folder).stdout
    included = [os.path.join(folder, os.fsdecode(name)) for name in dict.fromkeys(_LINE_MARKER.findall(text))]
    paths = map(os.path.abspath, [source, *included, *_linked_files(flags, folder)])
    sources = [
        path for path in dict.fromkeys(paths) if is_users(path) and not path.startswith("/usr/include/")
    ]
    key = hashlib.sha256(text + _run([*compiler, "--version"], folder).stdout)
    key.update(
        repr([words, description.cpu_model({})]).encode()
    )  # -march=native means another thing on another CPU
    for path in sources:
        key.update(Path(path).read_bytes())
    library = compiled_models() / f"{COMPILED_KERNEL}{key.hexdigest()[:16]}-{Path(source).stem[:80]}{_SUFFIX}"
    if not library.exists():
        _build(words, folder, library)
    return Compiled(library, sources)


def compile_loop(text: str) -> Path:
    """A library of benchbench's own, which is no part of any build."""
    key = hashlib.sha256(f"{platform.machine()} {text}".encode()).hexdigest()[:32]
    library = compiled_models() / f"{CONVERTED}{key}{_SUFFIX}"
    if not library.exists():
        with tempfile.TemporaryDirectory(prefix="benchbench-") as folder:
            Path(folder, "loop.c").write_text(text)
            _build([*command(), "-O2", "-fPIC", "-shared", "loop.c"], folder, library)
    return library
