"""Sets up onnxruntime's execution providers, whether it was built with them or they come as plugins."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import json
from typing import Any

import onnxruntime as ort

from .common import BadOption, Unavailable, check_options

CPU = "CPUExecutionProvider"
XNNPACK = "XnnpackExecutionProvider"
PREFIX = "provider."  # starts the key of a provider's own option
_OPENVINO = "OpenVINOExecutionProvider"


def _by_short_name(full: list[str]) -> dict[str, str]:
    return {
        name.lower(): provider
        for provider in full
        for name in (provider.replace("ExecutionProvider", ""), provider)
    }


@functools.cache
def _devices(library: str) -> list[Any]:
    """Register a plugin's library, and return the devices that it adds, CPUs first."""
    if not hasattr(ort, "register_execution_provider_library"):
        raise Unavailable(f"onnxruntime {ort.__version__} takes no plugin providers. Upgrade it")
    before = {device.ep_name for device in ort.get_ep_devices()}
    ort.register_execution_provider_library("benchbench", library)
    devices = [device for device in ort.get_ep_devices() if device.ep_name not in before]
    if not devices:
        raise Unavailable("the provider's plugin finds no device that it supports on this machine")
    return sorted(devices, key=lambda device: "CPU" not in str(device.device.type))


def _plugin_library(name: str) -> str | None:
    """Return the library of an installed plugin provider.

    Its package is named after it, as onnxruntime-ep-openvino is.
    """
    module = "onnxruntime_ep_" + name.lower().removesuffix("executionprovider")
    is_installed = module.isidentifier() and importlib.util.find_spec(module)
    return str(importlib.import_module(module).get_library_path()) if is_installed else None


class Provider:
    def __init__(self, given: dict[str, str]) -> None:
        asked = given.get("provider", "cpu")
        self.given = {
            key.removeprefix(PREFIX): value for key, value in given.items() if key.startswith(PREFIX)
        }
        built_in = _by_short_name(
            [provider for provider in ort.get_available_providers() if "Azure" not in provider]
        )
        library = given.get("provider_library") or (
            None if asked.lower() in built_in else _plugin_library(asked)
        )
        self._devices = _devices(library) if library else []
        known = _by_short_name([device.ep_name for device in self._devices]) or built_in
        check_options({"provider": asked}, {"provider": known})
        self.name = known[asked.lower()]
        if self.given and self.name == CPU:
            raise BadOption(f"option {PREFIX}{next(iter(self.given))} is for a provider. Add provider=NAME")

    def options(self, threads: int) -> dict[str, str]:
        """Return the provider's options.

        They fix its own thread pool and, for OpenVINO, the device and precision that it would otherwise
        choose.
        """
        if self.name == XNNPACK:
            return {"intra_op_num_threads": str(threads), **self.given}
        if self.name != _OPENVINO:
            return self.given
        if not self._devices:
            return {"device_type": "CPU", "precision": "FP32", "num_of_threads": str(threads), **self.given}
        properties = {"INFERENCE_NUM_THREADS": str(threads), "INFERENCE_PRECISION_HINT": "f32"}
        return {"load_config": json.dumps({"CPU": properties}), **self.given}

    def attach(self, config: ort.SessionOptions, threads: int) -> dict[str, object]:
        """Add the provider to `config`, and return the keywords for a session.

        They forbid the silent fallback to the CPU's provider.
        """
        if self.name == CPU:
            return {"providers": [CPU]}
        config.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        if self._devices:
            device = next(candidate for candidate in self._devices if candidate.ep_name == self.name)
            config.add_provider_for_devices([device], self.options(threads))
            return {"enable_fallback": 0}
        return {"providers": [(self.name, self.options(threads))], "enable_fallback": 0}

    def nodes(self, session: ort.InferenceSession) -> tuple[int, int] | None:
        """Return how many nodes the provider took, and how many there are.

        Return None before release 1.24, which does not tell.
        """
        if not hasattr(session, "get_provider_graph_assignment_info"):
            return None
        parts = [
            (part.ep_name, len(part.get_nodes())) for part in session.get_provider_graph_assignment_info()
        ]
        return sum(size for name, size in parts if name == self.name), sum(size for _, size in parts)
