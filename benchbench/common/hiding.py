"""Tokens that stand for private values in whatever is shared.

A token is `hidden-`, the number of a secret key that stays in the user's cache, and a hash of the value under
that key. Without the key, no guess at the value can be tested. So two tokens can be compared only if they
come from one cache.
"""

import contextlib
import functools
import hashlib
import hmac
import json
import os
import re
import secrets
from pathlib import Path

from . import writing
from .cache import hidden_values
from .errors import BenchbenchError

_KEY_BYTES = 32
# A token of an earlier release has no key's number.
TOKEN = re.compile(r"hidden-([0-9a-f]{4})?[0-9a-f]{8}(?![0-9a-f])")


@functools.cache
def _key(folder: Path) -> bytes:
    """Return the cache's key, which is made on first use. A cache that cannot keep one gets a passing one."""
    key, path = secrets.token_bytes(_KEY_BYTES), folder / "key"
    with contextlib.suppress(OSError):
        with contextlib.suppress(FileExistsError), open(path, "xb", opener=_for_owner) as file:
            file.write(key)
        kept = path.read_bytes()
        return kept if len(kept) == _KEY_BYTES else key
    return key


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def hidden(text: str) -> str:
    """Return the token for a private text."""
    key = _key(hidden_values())
    digest = hmac.new(key, text.encode(errors="backslashreplace"), "sha256").hexdigest()
    return f"hidden-{hashlib.sha256(key).hexdigest()[:4]}{digest[:8]}"


def without_tokens(text: str) -> str:
    """Replace each token by the bare word `hidden`, which gives the same text on every machine."""
    return TOKEN.sub("hidden", text)


def can_be_compared(first: object, second: object) -> bool:
    """Tell whether all the tokens in two values, such as texts or dicts of them, come from one cache."""
    return len(set(TOKEN.findall(f"{first!r} {second!r}"))) < 2


def may_be_equal(first: object, second: object) -> bool:
    """Tell whether two values are equal, but for any tokens in them that cannot be compared."""
    if can_be_compared(first, second):
        return first == second
    return without_tokens(json.dumps(first, sort_keys=True)) == without_tokens(
        json.dumps(second, sort_keys=True)
    )


def remember(shared: str, private: str) -> None:
    """Keep in the cache the private text that a shared one was made from, so that a run can be repeated."""
    if shared != private:
        with contextlib.suppress(OSError):
            writing.write(hidden_values() / hidden(shared), private.encode(errors="surrogateescape"))


def recall(shared: str) -> str:
    """Return the private text that a shared one was made from, or the shared one if the cache lacks it."""
    path = hidden_values() / hidden(shared)
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else shared


def restorable(text: str) -> str:
    """Return the token for a private text, and keep the text in the cache so
    that `restored` can put it back.
    """
    remember(token := hidden(text), text)
    return token


def restored(option: str, text: str) -> str:
    """Put the values back into text that was copied from shared output. An unknown token is refused."""

    def value(token: re.Match[str]) -> str:
        if (found := recall(token[0])) == token[0]:
            raise BenchbenchError(
                f"{option}: '{found}' stands for a value that was left out. Put the value back."
            )
        return found

    return TOKEN.sub(value, text)
