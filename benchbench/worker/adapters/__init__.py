"""The built-in runtimes. Each module has the same `load` function as a user's runtime file."""

from __future__ import annotations

from typing import NamedTuple


class BuiltIn(NamedTuple):
    module: str
    package: str  # the distribution that ==VERSION refers to
    needs: tuple[str, ...]  # importable modules
    how: str  # how to get it
    family: str  # runtimes of one family share kernels, so they cannot vouch for each other
    options: dict[str, str] = {}  # noqa: RUF012
    primed: bool = False


_LIGHT = "It is on no package index: build it from its source, with Python 3.12 or later"

BUILT_IN = {
    "onnxruntime": BuiltIn(
        "ort", "onnxruntime", ("onnxruntime",), "Run: pip install onnxruntime", "onnxruntime", primed=True
    ),
    "openvino": BuiltIn(
        "ov", "openvino", ("openvino",), "Run: pip install openvino", "openvino", primed=True
    ),
    "numpy": BuiltIn("array_ops", "numpy", ("onnx",), "Run: pip install onnx", "numpy"),
    "reference": BuiltIn("reference", "onnx", ("onnx",), "Run: pip install onnx", "reference", primed=True),
    "onnx-extended": BuiltIn(
        "extended",
        "onnx-extended",
        ("onnx_extended", "onnx"),
        "Run: pip install onnx-extended (Linux x86-64 and Windows only)",
        "reference",
        primed=True,
    ),
    "treelite": BuiltIn(
        "gtil", "treelite", ("treelite", "onnx"), "Run: pip install treelite onnx", "treelite"
    ),
    "tract": BuiltIn("sonos_tract", "tract", ("tract",), "Run: pip install tract", "tract"),
    "onnx-light": BuiltIn("light", "onnx-light", ("onnx_light",), _LIGHT, "onnx-light"),
    "onnx-light-cpu": BuiltIn(
        "light", "onnx-light-cpu", ("onnx_light", "onnx_light_cpu"), _LIGHT, "onnx-light", {"kernels": "cpu"}
    ),
}
