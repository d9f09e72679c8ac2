"""Decides what may go into a file that is meant to be shared: results, pages, Markdown and reproducers.

Names, kinds, counts and the numbers that repeat a run may. The user's other values may not. Each is replaced
by a token from `hiding`.
"""

import os
import re
from collections.abc import Collection
from typing import Any

from ..worker import native
from ..worker.adapters import BUILT_IN
from . import variables
from .hiding import hidden, restorable
from .text import without_paths

MOST_NUMBERS = 8  # in a list that is a setting. A longer one is data

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)|true|false|on|off|yes|no"
# The look-aheads spare the usual words of models and of code, such as max_tokens, tokenizer and keyword.
_SECRET = re.compile(
    r"key(?!word|point|frame)|token(?!s(?![a-z])|i[sz])|secret|passw(?:or)?d|passphrase|licen[cs]e|credential",
    re.IGNORECASE,
)
_NUMBERS_IN_A_GRAPH = re.compile(
    rf"(?<=[{{\[])\s*(?:{_NUMBER})(?:\s*,\s*(?:{_NUMBER})){{{MOST_NUMBERS},}}\s*(?=[}}\]])"
)
_FILE_OPTIONS = ("model", "custom_ops", "package")
_OPTION = re.compile(r"(,\s*([^,=]+?)\s*=\s*)([^,@]*)")
_WITH_KNOWN_OPTIONS = re.compile(
    rf"\s*(?:[^=,]*=)?\s*(?:{'|'.join(BUILT_IN)}|[^,]*{native.SUFFIX.pattern})\s*(?:[,@]|==|$)", re.IGNORECASE
)
_MACRO = re.compile(r"-D\s*(\w+)=([^\s|]*)")  # among a compiler's flags
# What the variables that are known to affect speed may be set to.
_SETTING_WORDS = re.compile(
    r"true|false|none|auto|active|passive|close|spread|master|primary|threads?|cores?|sockets?|static|dynamic|"
    r"guided|compact|scatter|balanced|granularity|fine|infinite|(?:py|mi)?malloc|"
    r"default|x86|v\d|icl|spr|skx|cnl|clx|neon|asimd\w{0,3}|sve\d*|f16c|nehalem|sandybridge|"
    r"(?:s?sse|avx|amx|vnni|fma|bf|fp)\d*\w?|haswell|skylakex|zen|lib(?:je|tc|mi)malloc|libiomp5|so|\d+[a-z]{0,2}",
    re.IGNORECASE,
)


def is_number(text: str) -> bool:
    """Tell whether a text is a number or a switch, such as "on"."""
    return re.fullmatch(_NUMBER, text.strip(), re.IGNORECASE) is not None


def is_secret(option: str) -> bool:
    return _SECRET.search(option) is not None


def _is_a_setting(value: str) -> bool:
    return all(map(_SETTING_WORDS.fullmatch, re.findall(r"[^\W_]+", value)))


def is_private(option: str, value: str, is_known: bool) -> bool:
    """Tell whether an option's value must be hidden.

    A built-in runtime's and a kernel's options are known; any other's text could be anything.
    """
    if option.startswith(variables.PREFIX):
        return is_secret(option) or not all(
            is_number(part) or _is_a_setting(part) for part in value.split("|")
        )
    if any(is_secret(name) or re.search("[\"']", text) for name, text in _MACRO.findall(value)):
        return True
    return is_secret(option) or not (is_known or option in _FILE_OPTIONS or is_number(value))


def options(given: dict[str, str], is_known: bool) -> dict[str, str]:
    return {
        name: hidden(value) if is_private(name, value, is_known) else without_paths(value)
        for name, value in given.items()
    }


def spec(text: str) -> str:
    """Hide the private values in a runtime's spec.

    Those that it sweeps stay, since they label its runtimes.
    """

    def option(match: re.Match[str]) -> str:
        start, name, value = match.groups()
        is_known = bool(_WITH_KNOWN_OPTIONS.match(text) or re.search(r"(?<!\\)\|", value))
        return start + restorable(value.strip()) if is_private(name, value, is_known) else match[0]

    return without_paths(_OPTION.sub(option, text))


def swept(options: str) -> str:
    """Hide the private values among the options in a label, such as `,mode=fast`."""
    return without_paths(
        _OPTION.sub(
            lambda match: match[1] + hidden(match[3]) if is_private(match[2], match[3], True) else match[0],
            options,
        )
    )


def settings(described: dict[str, object], given: dict[str, str]) -> dict[str, object]:
    """Hide any secret that a runtime was given in what it says of itself for the results."""
    secrets = [value for name, value in given.items() if is_secret(name)]
    return {
        name: hidden(str(value)) if any(secret in str(value) for secret in secrets) else value
        for name, value in described.items()
    }


def input_option(text: str, text_inputs: Collection[str]) -> str:
    """Hide the value that follows `--input`, unless it is a file's name or a few numbers."""
    name, _, value = text.partition("=")
    items = re.findall(r"[^\[\],]+", value)
    are_numbers = name not in text_inputs and len(items) <= MOST_NUMBERS and all(map(is_number, items))
    is_file = os.path.isfile(os.path.expanduser(value))
    return without_paths(text) if are_numbers or is_file else f"{name}={restorable(value)}"


def variable(value: str) -> str:
    """Hide the value of an environment variable, unless it is made of known settings or of file names."""
    short = os.pathsep.join(map(os.path.basename, value.split(os.pathsep)))
    is_known = _is_a_setting(short)
    return short if is_known and not any(map(os.path.isdir, value.split(os.pathsep))) else hidden(value)


def holds_words(attribute: str) -> bool:
    """Tell whether an operator's attribute of that name holds the model's own text, and not a mode."""
    return "string" in attribute or attribute in ("stopwords", "pattern")


def _without_text(value: Any) -> Any:
    """Hide the text in a value of a scenario file. A reference to an axis stays."""
    if isinstance(value, list):
        return [_without_text(item) for item in value]
    if isinstance(value, dict):
        return {key if is_number(key) else hidden(key): _without_text(item) for key, item in value.items()}
    is_text = isinstance(value, str) and not re.match(r"\$(?!\$)|[-+]?(nan|inf)$", value)
    return hidden(value) if is_text else value


def _is_data(value: Any) -> bool:
    """Tell whether a list, however deeply it is nested, is too long to be a setting."""

    def size(item: Any) -> int:
        return sum(map(size, item)) if isinstance(item, list) else len(item) if isinstance(item, dict) else 1

    return size(value) > MOST_NUMBERS


def _without_values(table: Any) -> Any:
    """Hide the text and the long lists in the table of an input or a tensor."""
    if not isinstance(table, dict):
        return table
    shared = {key: _without_values(value) for key, value in table.items()}
    for key in table.keys() & {"fill", "values", "choice"}:
        shared[key] = hidden(repr(table[key])) if _is_data(table[key]) else _without_text(table[key])
    return shared


def attribute(name: str, value: Any) -> Any:
    """Hide an attribute's words and weights. It may also be a tensor, or a graph as text."""
    if isinstance(value, list) and _is_data(value):
        return hidden(repr(value))
    if holds_words(name):
        return _without_text(value)
    return _graph(value) if isinstance(value, str) else _without_values(value)


def _graph(text: str) -> str:
    """Hide the weights and the strings of a graph in ONNX's textual syntax.

    A domain, before a colon, stays.
    """
    text = _NUMBERS_IN_A_GRAPH.sub(lambda numbers: hidden(numbers[0]), text)
    if "string" not in text:
        return text
    return re.sub(
        r'"((?:\\.|[^"\\])*)"(\s*:)?', lambda match: match[0] if match[2] else f'"{hidden(match[1])}"', text
    )


def _recipe(tables: dict[str, Any]) -> dict[str, Any]:
    """Hide the private values in the [model] and the [inputs] of a scenario, or of one of its layers."""
    model, shared = dict(tables["model"]), dict(tables)
    if isinstance(model.get("attributes"), dict):
        model["attributes"] = {name: attribute(name, value) for name, value in model["attributes"].items()}
    if "text" in model:
        model["text"] = _graph(model["text"])
    if "inputs" in tables:
        shared["inputs"] = {name: _without_values(table) for name, table in tables["inputs"].items()}
    return shared | {"model": model}


def scenario(tables: dict[str, Any]) -> dict[str, Any]:
    """Hide the private values in the tables of a scenario file, which has been validated."""
    shared = (
        tables | {"layers": list(map(_recipe, tables["layers"]))} if "layers" in tables else _recipe(tables)
    )
    if "command" in tables.get("build", {}):  # a shell's line can hold a secret in any place
        shared["build"] = tables["build"] | {"command": hidden(tables["build"]["command"])}
    if specs := tables.get("runtimes"):
        shared["runtimes"] = spec(specs) if isinstance(specs, str) else [spec(text) for text in specs]
    return shared
