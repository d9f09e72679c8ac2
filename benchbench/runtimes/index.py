"""Points uv at the user's package index. uv reads its own settings, and pip's are translated for it here.

scripts/dev.py runs this before anything is installed, so it imports only the standard library.
"""

import configparser
import contextlib
import os
import sys
from pathlib import Path

_TO_UV = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
}


def _pip_settings() -> dict[str, str]:
    folders = [
        Path("/etc"),
        *(Path(folder, "pip") for folder in os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep)),
        Path("/Library/Application Support/pip"),
        *(
            Path(os.path.expanduser(folder))
            for folder in ("~/.pip", "~/.config/pip", "~/Library/Application Support/pip")
        ),
        *(
            Path(os.environ[name], "pip")
            for name in ("PROGRAMDATA", "APPDATA", "XDG_CONFIG_HOME")
            if name in os.environ
        ),
        Path(sys.prefix),
    ]
    files = [str(folder / ("pip.ini" if os.name == "nt" else "pip.conf")) for folder in folders]
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.RawConfigParser()
    with contextlib.suppress(configparser.Error, UnicodeError):
        parser.read([] if chosen == os.devnull else [*files, chosen])
    sections = [parser[name] for name in ("global", "install") if name in parser]
    settings = {key.replace("_", "-"): value for section in sections for key, value in section.items()}
    from_environment = {
        key: os.environ.get("PIP_" + key.upper().replace("-", "_")) for key in (*_TO_UV, "no-index")
    }
    return settings | {key: value for key, value in from_environment.items() if value}


def _reachable(place: str) -> bool:
    """Tell whether an index is remote, or a local folder that exists.

    pip passes over a missing folder, but uv stops.
    """
    return not place.startswith(("file://", "/")) or os.path.exists(place.removeprefix("file://"))


def _has_uv_settings() -> bool:
    return bool(os.environ.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_CONFIG_FILE"})


def uv_options() -> list[str]:
    """Return the options for `uv pip` that stand for those of pip's settings which have no variable."""
    has_no_index = _pip_settings().get("no-index", "").lower() in ("1", "true", "yes", "on")
    return ["--no-index"] if has_no_index and not _has_uv_settings() else []


def uv_environment() -> dict[str, str]:
    environment = dict(os.environ)
    if _has_uv_settings():
        return environment
    for key, value in _pip_settings().items():
        written = [value] if key == "cert" else value.split()
        if key in _TO_UV and (places := [place for place in written if _reachable(place)]):
            environment.setdefault(_TO_UV[key], ("," if key == "find-links" else " ").join(places))
    if "UV_INDEX" in environment:
        environment.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")  # as pip treats extra indexes
    return environment
