"""Takes the code profile of one case in one worker."""

import contextlib
import os
import platform
import re
import time
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

from elftools.common.exceptions import ELFError

from ..results.code_profile import WIDTHS, CodeProfile, Loop, LoopLine
from ..runtimes.process import Worker
from ..worker.loaded_code import COMPILED_KERNEL, CONVERTED
from ..worker.protocol import KeepCalling
from . import sampler
from .instructions import Instruction, MachineCode
from .libraries import Library
from .sampler import Mapping

Key = TypeVar("Key", bound=Hashable)

COUNTING_S, SAMPLING_S = 0.25, 0.9
_LEAST_INTERVAL_S = 0.0003  # between two samples
_MOST_SAMPLES = 2000  # of one long call
_FEWEST_SAMPLES = 50
_MOST_NAMED = 30
_MOST_LINES = 24
_GENERATED = "generated code"
_LARGE_CONSTANT = re.compile(r"(?<=, )#?-?0x[0-9a-f]{5,}$")  # compiled models hold their weights in these


class Place(NamedTuple):
    library: str
    function: str
    address: int  # in the library


def _library_name(path: str) -> str:
    name = os.path.basename(path)
    if name.startswith(CONVERTED):
        return "code compiled by benchbench"
    if not path or path.endswith(" (deleted)"):
        return _GENERATED
    return re.sub(rf"^{COMPILED_KERNEL}\w+-|\.cpython-[\w-]+", "", name)


def _totals(counts: Iterable[tuple[Key, int]]) -> Counter[Key]:
    totals: Counter[Key] = Counter()
    for key, count in counts:
        totals[key] += count
    return totals


class Profiler:
    """Profiles the machine code of workers. It keeps what it has read of each library, for later cases."""

    def __init__(self) -> None:
        self._libraries: dict[str, Library | None] = {}

    def _library(self, path: str) -> Library | None:
        if path not in self._libraries:
            self._libraries[path] = None
            with contextlib.suppress(OSError, ELFError):
                self._libraries[path] = Library(path)
        return self._libraries[path]

    def _place(self, address: int, mapping: Mapping) -> Place:
        name, library = _library_name(mapping.path), self._library(mapping.path)
        if library is None:
            return Place(name, name, address - mapping.start)
        in_library = library.address_of(address - mapping.start + mapping.offset)
        return Place(name, library.function_at(in_library), in_library)

    def _bounds(self, address: int, mapping: Mapping) -> range:
        """Return the addresses of the function around an address of the process.

        In generated code, that is the whole mapping.
        """
        library, in_library = self._library(mapping.path), self._place(address, mapping).address
        bounds = library.bounds(in_library) if library else range(mapping.end - mapping.start)
        return range(address - in_library + bounds.start, address - in_library + bounds.stop)

    def _hottest_loop(self, work: Counter[int], code: MachineCode, mappings: dict[int, Mapping]) -> Loop:
        """Find the loop that holds most of the hottest addresses' samples."""
        votes: Counter[tuple[Instruction, ...]] = Counter()
        for address, count in work.most_common(_MOST_NAMED):
            votes[tuple(code.loop_around(address, self._bounds(address, mappings[address])))] += count
        ((body, _),) = votes.most_common(1)
        hottest = max(body, key=lambda instruction: work[instruction.address])
        mapping = mappings[hottest.address]
        place, library = self._place(hottest.address, mapping), self._library(mapping.path)
        first = max(0, min(body.index(hottest) - _MOST_LINES // 2, len(body) - _MOST_LINES))
        shown, shift = body[first : first + _MOST_LINES], place.address - hottest.address
        addresses = [instruction.address + shift for instruction in shown]
        texts = [
            _LARGE_CONSTANT.sub("…", instruction.text)
            if instruction.target is None
            else instruction.text.replace(hex(instruction.target), hex(instruction.target + shift))
            for instruction in shown
        ]
        sources = library.lines(addresses) if library else [""] * len(shown)
        lines = [
            LoopLine(
                address=hex(address), text=text, share=work[instruction.address] / work.total(), source=source
            )
            for instruction, address, text, source in zip(shown, addresses, texts, sources, strict=True)
        ]
        share = sum(work[instruction.address] for instruction in body) / work.total()
        return Loop(
            function=place.function, library=place.library, share=share, length=len(body), lines=lines
        )

    def profile(self, worker: Worker, call_s: float) -> CodeProfile | None:
        """Profile a worker's steady calls.

        Faults and system time are counted first, since stopping it adds to those.
        """
        if not sampler.IS_POSSIBLE or not sampler.is_permitted(worker.process.pid):
            return None
        limit_s = 2 * worker.timeout_s + SAMPLING_S
        counted = worker.ask(KeepCalling(COUNTING_S), limit_s) if call_s < COUNTING_S else None
        interval_s = max(_LEAST_INTERVAL_S, call_s / _MOST_SAMPLES)
        request, end = KeepCalling(SAMPLING_S), time.monotonic() + limit_s
        worker.send(request)
        samples = sampler.sample(
            worker.process, interval_s, lambda: worker.has_answered or time.monotonic() > end
        )
        sampled = worker.answer(request, limit_s=0.1)
        usage, known = counted or sampled, sampler.code_mappings(worker.process.pid)
        mappings = {at: mapping for at in samples for mapping in known if mapping.start <= at < mapping.end}
        places = {address: self._place(address, mapping) for address, mapping in mappings.items()}
        with sampler.memory(worker.process.pid) as read:
            code, seen = MachineCode(read, platform.machine()), Counter({at: samples[at] for at in places})
            work = _without_spinning(seen, places, code)
            if work.total() < _FEWEST_SAMPLES:
                return None

            def shares(keys: dict[int, Key]) -> list[tuple[Key, float]]:
                totals = _totals((keys[address], count) for address, count in work.items())
                return [(key, count / work.total()) for key, count in totals.most_common(_MOST_NAMED)]

            return CodeProfile(
                samples=work.total(),
                page_faults=usage["page_faults"],
                system_share=usage["system_share"],
                spinning_share=1 - work.total() / seen.total(),
                libraries=[
                    {"name": name, "share": share}
                    for name, share in shares({at: places[at].library for at in work})
                ],
                functions=[
                    {"name": name, "library": library, "share": share}
                    for (library, name), share in shares({at: places[at][:2] for at in work})
                ],
                widths=dict.fromkeys(WIDTHS, 0.0) | dict(shares({at: code.width(at) for at in work})),
                loop=self._hottest_loop(work, code, mappings),
            )


def _without_spinning(seen: Counter[int], places: dict[int, Place], code: MachineCode) -> Counter[int]:
    """Leave out the samples that spin, and the rest of any function that mostly spins, which only looks for
    work.
    """
    spinning = {
        address for address in seen if code.spins(address) or "sched_yield" in places[address].function
    }
    balance = _totals((places[at][:2], count if at in spinning else -count) for at, count in seen.items())
    return Counter(
        {at: count for at, count in seen.items() if at not in spinning and balance[places[at][:2]] < 0}
    )
