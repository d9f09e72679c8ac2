"""A package index that is a local folder."""

import base64
import hashlib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import runtime, saved

FAST, SLOW = "import time\nwork = lambda: time.sleep(1e-4)", "import time\nwork = lambda: time.sleep(1e-2)"


def record(file):
    path, text = file
    digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(text)}\n"


def wheel(name, version, files, tag="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    with zipfile.ZipFile(f"index/{name}-{version}-{tag}.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        archive.writestr(f"{info}/RECORD", "".join(map(record, files.items())) + f"{info}/RECORD,,\n")


@pytest.fixture
def local_index(monkeypatch, tmp_path, write, exact_clock):
    """Releases of `kernel`, which is slow from 1.4. Its numpy is a pointer to the installed one."""
    Path("index").mkdir()
    wheel("numpy", "2.0", {"numpy.pth": str(Path(np.__file__).parent.parent)})
    wheel("ml_dtypes", "0.5", {})
    sources = {
        "1.0": FAST,
        "1.1": FAST,
        "1.2": "raise OSError('broken')",
        "1.3": FAST,
        "1.4": SLOW,
        "1.6": SLOW,
    }
    for version, source in sources.items():
        wheel("kernel", version, {"kernel.py": f"VERSION = {version!r}\n{source}"})
    wheel("kernel", "1.5", {"kernel.py": SLOW}, tag="cp27-cp27m-win32")
    write(
        "uv.toml", f"no-index = true\nfind-links = ['{tmp_path / 'index'}']\ncache-dir = '{tmp_path / 'uv'}'"
    )
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("BENCHBENCH_CACHE", str(tmp_path / "cache"))
    saved(), runtime("kernel.work()", top="import kernel")
