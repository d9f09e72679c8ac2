"""Reports what code profiles show, in a sentence or two and in tables.

A sentence claims only what the samples do.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from ...common import units
from ...common.text import count, shorten
from ...results.code_profile import WIDTHS, CodeProfile, FunctionShare
from ..tables.document import Table

_MOST_SENTENCES = 2
_MOST_ROWS = 8
_MOST, _MUCH, _NOTABLE = 0.7, 0.4, 0.2  # shares of a call, or of a difference
_MANY_FAULTS = 10
_SAME_WITHIN = 1.1  # profiles are too rough to account for less
_ABOVE_A_COPY = 1.5  # its data must have been in a faster cache than the copy's


class ProfiledSide(NamedTuple):
    name: str
    seconds: float  # of a call, with no profiler
    code: CodeProfile
    copy_share: float | None = None  # the bytes that it moves, over what a plain copy does

    def by_function(self) -> defaultdict[str, float]:
        """Return each function's seconds of a call.

        A page fault stops a thread in the code that caused it, and is counted there.
        """
        seconds: defaultdict[str, float] = defaultdict(float)
        for function in self.code["functions"]:
            seconds[_title(function)] += function["share"] * self.seconds
        return seconds

    @property
    def width(self) -> str:
        return max(WIDTHS, key=self.code["widths"].__getitem__)

    @property
    def python_share(self) -> float:
        return sum(
            library["share"]
            for library in self.code["libraries"]
            if re.match(r"(lib)?python\d", library["name"])
        )


def width_name(width: str) -> str:
    return width if width == "scalar" else f"{width}-bit"


def _title(function: FunctionShare) -> str:
    library = re.sub(r"\.so(\.\d+)*$", "", function["library"])
    if function["name"] == function["library"]:
        return library
    if function["name"].startswith("0x"):
        return f"{library} at {function['name']}"
    name = shorten(function["name"], 70)
    return f"{library}'s {name}" if library in ("libm", "libc") else name


def _faults(side: ProfiledSide) -> str:
    pages, system = side.code["page_faults"], side.code["system_share"]
    return f"faults in {float(f'{pages:.2g}'):,.0f} pages, and {system:.0%} of its time is the system's"


def _faults_much(side: ProfiledSide) -> bool:
    return side.code["page_faults"] >= _MANY_FAULTS and side.code["system_share"] >= _NOTABLE


def _memory_bound(side: ProfiledSide) -> list[str]:
    if not _MOST <= (side.copy_share or 0) <= _ABOVE_A_COPY:
        return []
    return [f"{side.name} moves {side.copy_share:.0%} of what a plain copy does, so memory is the limit."]


def of_one(side: ProfiledSide) -> list[str]:
    code, found = side.code, _memory_bound(side)
    if _faults_much(side):
        found.append(f"Each call of {side.name} {_faults(side)}.")
    if side.python_share >= _MUCH:
        found.append(f"{side.python_share:.0%} of {side.name}'s time is in Python itself.")
    elif (share := code["widths"][side.width]) >= _MOST:
        found.append(f"{side.name} runs {width_name(side.width)} code: {share:.0%} of its time.")
    if (first := code["functions"][0])["share"] >= _MUCH:
        found.append(f"{first['share']:.0%} of {side.name}'s time is in {_title(first)}.")
    if code["spinning_share"] >= _NOTABLE:
        found.insert(1, f"{side.name}'s threads spin for {code['spinning_share']:.0%} of their time.")
    return found[:_MOST_SENTENCES] or [f"Nothing stands out in {side.name}'s profile."]


def _function_that_gained(fast: ProfiledSide, slow: ProfiledSide) -> str | None:
    """Name a function that only the slower side spends time in, where both still do their usual work.

    Its time is then added to a call, and is the cause of the gap whatever kind of code it is.
    """
    in_slow, in_fast = slow.by_function(), fast.by_function()
    usual, title = (
        _title(fast.code["functions"][0]),
        max(in_slow, key=lambda name: in_slow[name] - in_fast[name]),
    )
    is_added = in_fast[title] < _NOTABLE * fast.seconds and in_slow[title] >= _MUCH * (
        slow.seconds - fast.seconds
    )
    if not is_added or " at 0x" in title + usual or in_slow[usual] < _NOTABLE * in_fast[usual]:
        return None
    seconds = units.seconds(in_slow[title])
    return f"{title} takes {seconds} of each call in {slow.name}, and next to nothing in {fast.name}."


def of_two(old: ProfiledSide, new: ProfiledSide) -> list[str]:
    """Say what the slower of two sides does that the other does not."""
    fast, slow = sorted((old, new), key=lambda side: side.seconds)
    gap_s, found = slow.seconds - fast.seconds, []
    if slow.seconds < _SAME_WITHIN * fast.seconds:
        return [f"{new.name} and {old.name} take about the same time.", of_one(new)[0]]
    if _faults_much(slow) and slow.code["page_faults"] > 2 * fast.code["page_faults"]:
        other = f"{fast.code['page_faults']:,.0f}"
        found.append(f"Each call of {slow.name} {_faults(slow)}; {fast.name} faults in {other}.")
    if slow.code["spinning_share"] - fast.code["spinning_share"] >= _NOTABLE:
        shares = [f"{side.code['spinning_share']:.0%}" for side in (slow, fast)]
        found.append(
            f"{slow.name}'s threads spin for {shares[0]} of their time, against {shares[1]} for {fast.name}."
        )
    new_function = _function_that_gained(fast, slow)
    if new_function:
        found.append(new_function)
    slow_share, fast_share = (side.code["widths"][slow.width] for side in (slow, fast))
    if (slow.python_share * slow.seconds - fast.python_share * fast.seconds) >= _MUCH * gap_s:
        found.append(f"{slow.python_share:.0%} of {slow.name}'s time is in Python itself.")
    elif slow_share - fast_share >= _MUCH and not new_function:
        found.append(
            f"{slow.name} runs {width_name(slow.width)} code: {slow_share:.0%} of its time, "
            f"against {fast_share:.0%} for {fast.name}."
        )
    # An address means nothing in another build, so only a function with a name can be said to have gained.
    in_slow, in_fast = slow.by_function(), fast.by_function()
    gain_s, title = max((seconds - in_fast[title], title) for title, seconds in in_slow.items())
    first = _title(fast.code["functions"][0])
    shares = [f"{seconds[first] / side.seconds:.0%}" for seconds, side in ((in_fast, fast), (in_slow, slow))]
    if " at 0x" not in first and in_fast[first] - in_slow[first] >= _MUCH * fast.seconds:
        found.append(
            f"{shares[0]} of {fast.name}'s time is in {first}, against {shares[1]} of {slow.name}'s."
        )
    if gain_s >= _MUCH * gap_s and not new_function:
        if " at 0x" not in title and gain_s <= _SAME_WITHIN * gap_s:
            found.append(
                f"{title} takes {units.seconds(min(gain_s, gap_s))} more of each call in {slow.name}."
            )
        else:
            found.append(f"{in_slow[title] / slow.seconds:.0%} of {slow.name}'s time is in {title}.")
    return found[:_MOST_SENTENCES] or ["Nothing stands out: the difference is spread over many functions."]


def signed(seconds: float) -> str:
    if not seconds:
        return "0"
    return f"+{units.seconds(seconds)}" if seconds > 0 else f"-{units.seconds(-seconds)}"


def facts(side: ProfiledSide) -> str:
    code = side.code
    widths = [f"{share:.0%} {width_name(width)}" for width, share in code["widths"].items() if share >= 0.005]
    libraries = [
        f"{library['share']:.0%} {library['name']}"
        for library in code["libraries"][:3]
        if library["share"] >= 0.02
    ]
    spinning = f", {code['spinning_share']:.0%} spinning" if code["spinning_share"] >= 0.005 else ""
    faults = f"{code['page_faults']:,.{0 if code['page_faults'] >= 10 else 1}f} page faults a call"
    return (
        f"{side.name}: {', '.join(widths)}; {', '.join(libraries)}; {faults}, "
        f"{code['system_share']:.0%} in the system{spinning}; {count(code['samples'], 'sample')}."
    )


def functions(side: ProfiledSide) -> Table:
    rows = [
        [_title(function), units.seconds(function["share"] * side.seconds), f"{function['share']:.0%}"]
        for function in side.code["functions"][:_MOST_ROWS]
        if function["share"] >= 0.01
    ]
    return Table([f"function of {side.name}", ">each call", ">share"], rows)


def differences(old: ProfiledSide, new: ProfiledSide) -> Table:
    """Make a table of the functions that gained time and those that lost it."""
    before, after = old.by_function(), new.by_function()
    gaps = {title: after[title] - before[title] for title in (*before, *after)}
    largest = sorted(gaps, key=lambda title: -abs(gaps[title]))[:_MOST_ROWS]
    rows = [
        [
            title,
            *(units.seconds(seconds[title]) if seconds[title] else "-" for seconds in (before, after)),
            signed(gaps[title]),
        ]
        for title in largest
        if abs(gaps[title]) >= 0.01 * max(old.seconds, new.seconds)
    ]
    return Table(["function", f">{old.name}", f">{new.name}", ">difference"], rows)


def listing(side: ProfiledSide) -> str:
    """List the instructions of a side's hottest loop."""
    loop = side.code["loop"]
    where = _title(FunctionShare(name=loop["function"], library=loop["library"], share=0))
    part = (
        f", {len(loop['lines'])} of its {loop['length']} instructions"
        if len(loop["lines"]) < loop["length"]
        else ""
    )
    width = max(len(line["text"]) for line in loop["lines"])
    lines = [
        f"{format(line['share'], '.0%') if line['share'] >= 0.005 else '':>4}  {line['address']}  "
        f"{line['text']:{width}}  {line['source']}".rstrip()
        for line in loop["lines"]
    ]
    return "\n".join(
        [f"; {side.name}'s hottest loop: {loop['share']:.0%} of its time, in {where}{part}", *lines]
    )


class Why(NamedTuple):
    """What the code profile shows of one runtime, or of an old one against a new one."""

    sides: list[ProfiledSide]

    def sentences(self) -> list[str]:
        found = of_one(*self.sides) if len(self.sides) == 1 else of_two(*self.sides)
        return [re.sub("^the ", "The ", sentence) for sentence in found]

    def table(self) -> Table:
        return functions(*self.sides) if len(self.sides) == 1 else differences(*self.sides)

    def details(self) -> list[str]:
        return [facts(side) for side in self.sides]

    def listing(self) -> str:
        """List the instructions of the slower side's hottest loop."""
        return listing(max(self.sides, key=lambda side: side.seconds))
