"""Expands options with several values, as in `spinning=on|off`. A plain bar is written `\\|`."""

import itertools
import math
import re
from typing import NamedTuple

_MOST = 64  # runtimes from one spec
_OPTION = re.compile(r",\s*([^,=]+?)\s*=([^,@]*(?<!\\)\|[^,@]*)")
_BAR = re.compile(r"(?<!\\)\|")


class Alternative(NamedTuple):
    spec: str
    differs: str  # such as ",spinning=on". Empty if the spec has no alternatives


def expand(text: str) -> list[Alternative]:
    swept = [
        [f",{name}={value.strip()}" for value in _BAR.split(values)] for name, values in _OPTION.findall(text)
    ]
    if math.prod(map(len, swept)) > _MOST:
        raise ValueError(f"its options make more than {_MOST} runtimes. List fewer values")
    between = _OPTION.split(text)[::3]
    return [
        Alternative(
            "".join(itertools.chain(*itertools.zip_longest(between, chosen, fillvalue=""))), "".join(chosen)
        )
        for chosen in itertools.product(*swept)
    ]
