"""Defines onnxruntime's options: their names, what they need of each other, and what they set."""

from __future__ import annotations

import mmap
import re
from collections.abc import Collection

import onnxruntime as ort

from ..protocol import Trait
from .common import SWITCH, BadOption, check_options
from .ort_providers import PREFIX, XNNPACK, Provider

_LEVELS = {
    "off" if name == "ORT_DISABLE_ALL" else name.removeprefix("ORT_ENABLE_").lower(): level
    for name, level in ort.GraphOptimizationLevel.__members__.items()
}
_SWITCHES = {
    "spinning": "on",
    "prebuilt": "off",
    "arena": "on",
    "memory_pattern": "on",
    "parallel": "off",
    "denormals": "on",
}
_UNRECORDED: Collection[str] = ("arena", "memory_pattern", "parallel")  # by any config entry
_RUN = "run."  # starts the key of a run option
_SHRINKAGE = "memory.enable_memory_arena_shrinkage"  # a run option, which a session would take and ignore
_MOST_INTER_OP = 256
_SPACES = ("session.", "optimization.", "mlas.", "memory.", "ep.")  # of config entries
_IS_SWITCH = re.compile(
    r"\.(?:allow|disable|enable|force|set|strict|use)_(?!specified|memory_arena|weightless_mode)|x64quant|qdqisint8"
)
_ENTRIES_OF = {"spinning": "session.intra_op.allow_spinning", "denormals": "session.set_denormal_as_zero"}
# Left to itself it is 4, at which DequantizeLinear and MatMul are fused into a product of int8 activations.
_ACCURACY = "session.qdq_matmulnbits_accuracy_level"


def _is_read(key: str) -> bool:
    """Tell whether onnxruntime reads a session entry.

    It accepts a misspelled one in silence, so the key is sought in its binary.
    """
    if hasattr(ort.SessionOptions, key.removeprefix("session.")):  # the binary has those names for its log
        return False
    return key.startswith(_SPACES) and _is_in_its_binary(key)


def _is_in_its_binary(word: str) -> bool:
    path = ort.capi.onnxruntime_pybind11_state.__file__
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
        return binary.find(word.encode() + b"\0") >= 0


class SessionSettings:
    def __init__(self, given: dict[str, str], dequantizes: bool = False) -> None:
        self._given, self.provider = given, Provider(given)
        self.optimize = given.get("optimize", "all").lower()
        self.inter_op = int(given.get("inter_op", 2 if self.is_on("parallel") else 1))
        entries = {key: value for key, value in given.items() if "." in key and not key.startswith(PREFIX)}
        self.disabled_optimizers = given.get("disabled_optimizers", "").split()
        of_run = [key for key in entries if key.startswith(_RUN) or key == _SHRINKAGE]
        self.run_entries = {key.removeprefix(_RUN): entries.pop(key) for key in of_run}
        self.session_entries = {
            "session.intra_op.allow_spinning": str(int(self.is_on("spinning"))),
            **({_ACCURACY: "0"} if dequantizes else {}),
            **entries,
        }
        if not self.is_on("denormals"):
            self.session_entries["session.set_denormal_as_zero"] = "1"

    def is_on(self, name: str) -> bool:
        default = "off" if name == "spinning" and self.provider.name == XNNPACK else _SWITCHES[name]
        return SWITCH[self._given.get(name, default).lower()]

    def why_idle(self) -> str | None:
        """Say why one of the given options would have no effect, or return None if all have one."""
        for name, key in _ENTRIES_OF.items():
            if name in self._given and key in self._given:
                return f"{name} and {key} set the same thing. Remove one"
        if self.inter_op > 1 and not self.is_on("parallel"):
            return "inter_op does nothing unless nodes run side by side. Add parallel=on"
        if self.inter_op == 1 and self.is_on("parallel"):
            return "parallel does nothing with one thread for it. Raise inter_op"
        if "memory_pattern" in self._given and self.is_on("parallel"):
            return "memory_pattern does nothing with parallel=on, which turns it off. Remove one"
        if _SHRINKAGE in self.run_entries and not self.is_on("arena"):
            return f"{_SHRINKAGE} does nothing with arena=off. Remove one"
        return None

    def session_options(self, threads: int) -> ort.SessionOptions:
        config = ort.SessionOptions()
        # XNNPACK has a pool of its own, and its documentation advises one thread for onnxruntime's, with no
        # spinning. The default, 0, would escape the affinity mask.
        config.intra_op_num_threads = 1 if self.provider.name == XNNPACK else threads
        config.inter_op_num_threads = self.inter_op
        if self.is_on("parallel"):
            config.execution_mode = ort.ExecutionMode.ORT_PARALLEL
        config.enable_cpu_mem_arena, config.enable_mem_pattern = (
            self.is_on("arena"),
            self.is_on("memory_pattern"),
        )
        config.log_severity_level = 4  # its errors are raised, and need not be printed too
        config.graph_optimization_level = _LEVELS[self.optimize]
        for key, value in self.session_entries.items():
            config.add_session_config_entry(key, value)
        return config

    def run_options(self) -> ort.RunOptions | None:
        if not self.run_entries:
            return None
        config = ort.RunOptions()
        for key, value in self.run_entries.items():
            config.add_run_config_entry(key, value)
        return config

    def recorded(self, threads: int) -> dict[str, object]:
        """Return the options as the results record them.

        Some switches are left out unless they were given.
        """
        switches = {name: self.is_on(name) for name in _UNRECORDED if name in self._given}
        inter_op = {"inter_op": self.inter_op} if self.inter_op > 1 else {}
        of_run = {_RUN + key: value for key, value in self.run_entries.items()}
        found: dict[str, object] = {**switches, **inter_op, **self.session_entries, **of_run}
        found |= {PREFIX + key: value for key, value in self.provider.options(threads).items()}
        if self.disabled_optimizers:
            found["disabled_optimizers"] = self.disabled_optimizers
        if threads == 1 and "spinning" in self._given and not self.is_on("spinning"):
            found["no_effect"] = "spinning=off has no effect with one thread, which needs no pool"
        return found

    def shortcuts(self) -> list[Trait]:
        found = (
            [Trait.QUANTIZED_WEIGHTS] if self.session_entries.get(_ACCURACY, "0") not in ("0", "1") else []
        )
        has_fast_math = any("fastmath" in key and value == "1" for key, value in self.session_entries.items())
        return [*found, Trait.FLOAT32] if has_fast_math else found


def validate(given: dict[str, str]) -> None:
    named = {name: value for name, value in given.items() if "." not in name}
    inter_op = named.get("inter_op", "1")
    if not inter_op.isdecimal() or not 1 <= int(inter_op) <= _MOST_INTER_OP:
        raise BadOption(f"option inter_op cannot be '{inter_op}'. Give a number of threads, such as 2")
    choices: dict[str, Collection[str]] = {
        "optimize": _LEVELS,
        **{name: [named.get(name, "")] for name in ("provider", "provider_library", "disabled_optimizers")},
        "inter_op": [inter_op],
    }
    check_options(named, {**choices, **dict.fromkeys(_SWITCHES, SWITCH)})
    for name in named.get("disabled_optimizers", "").split():
        if not _is_in_its_binary(name.split("_", 1)[-1].removesuffix("L1").removesuffix("L2")):
            raise BadOption(f"onnxruntime {ort.__version__} has no optimizer '{name}'. Check its spelling")
    for key in sorted(key for key in given.keys() - named.keys() if not key.startswith(PREFIX)):
        name = key.removeprefix(_RUN)
        is_a_provider_s = name.startswith("ep.") and given.get("provider", "cpu").lower() != "cpu"
        if not _is_read(name) and not is_a_provider_s:
            kind = "run" if key.startswith(_RUN) else "session"
            raise BadOption(
                f"onnxruntime {ort.__version__} has no {kind} config entry '{name}'. Check its spelling"
            )
        if _IS_SWITCH.search(name) and given[key] not in ("0", "1"):
            raise BadOption(f"onnxruntime would take {key}={given[key]} for 0. Write 1 or 0")
        if key.startswith(_RUN) and name.startswith(("session.", "optimization.")):
            raise BadOption(
                f"'{name}' is a session's entry, and does nothing as a run option. Remove '{_RUN}'"
            )
    if reason := SessionSettings(given).why_idle():
        raise BadOption(f"option {reason}")
