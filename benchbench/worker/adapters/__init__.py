"""Holds the built-in runtimes. Each module has the same `load` function as a user's runtime file."""

from __future__ import annotations

from typing import NamedTuple


class BuiltIn(NamedTuple):
    module: str
    package: str  # the distribution that ==VERSION refers to
    family: str  # runtimes of one family share kernels, so they cannot vouch for each other
    needs: tuple[str, ...] = ()  # importable modules
    how: str = ""  # to get those
    options: dict[str, str] = {}  # noqa: RUF012
    oldest: str = "0"  # release that its adapter works with
    is_primed: bool = False  # with a trivial model, before the first case
    takes_containers: bool = False  # sequences, maps and empty optionals, as inputs
    is_tunable: bool = False  # it has options and streams that one call says little of
    compiles: bool = False  # each model, which may take far longer than a load may
    is_framework: bool = False  # it runs a model of its own format, which model= names


_WHEELS = "Wheels: github.com/xadupre/{}"
_EXTENDED = "Run: pip install onnx-extended (Linux x86-64 and Windows only)"


def _framework(module: str, package: str, *needs: str) -> BuiltIn:
    how = f"Run: pip install {package}, or add @PYTHON for an environment that has it"
    return BuiltIn(module, package, package, needs, how, is_framework=True)


BUILT_IN = {
    "onnxruntime": BuiltIn(
        "ort",
        "onnxruntime",
        "onnxruntime",
        ("onnxruntime",),
        "Run: pip install onnxruntime",
        is_primed=True,
        takes_containers=True,
        is_tunable=True,
    ),
    "openvino": BuiltIn(
        "ov",
        "openvino",
        "openvino",
        ("openvino",),
        "Run: pip install openvino",
        oldest="2023.1.0",
        is_primed=True,
        is_tunable=True,
    ),
    "numpy": BuiltIn("array_ops", "numpy", "numpy", ("onnx",), "Run: pip install onnx"),
    "reference": BuiltIn(
        "reference",
        "onnx",
        "reference",
        ("onnx",),
        "Run: pip install onnx",
        is_primed=True,
        takes_containers=True,
    ),
    "onnx-extended": BuiltIn(
        "extended",
        "onnx-extended",
        "reference",
        ("onnx_extended", "onnx"),
        _EXTENDED,
        oldest="0.5.0",
        is_primed=True,
        takes_containers=True,
    ),
    "treelite": BuiltIn(
        "gtil", "treelite", "treelite", ("treelite", "onnx"), "Run: pip install treelite onnx", oldest="4.0.0"
    ),
    "tl2cgen": BuiltIn(
        "compiled_trees",
        "tl2cgen",
        "treelite",
        ("tl2cgen", "treelite", "onnx"),
        "Run: pip install tl2cgen",
        oldest="1.0.0",
        compiles=True,
    ),
    "opencv": BuiltIn(
        "opencv",
        "opencv-python-headless",
        "opencv",
        ("cv2",),
        "Run: pip install 'opencv-python-headless>=5'",
        oldest="5.0.0.93",
    ),
    "tract": BuiltIn("sonos_tract", "tract", "tract", ("tract",), "Run: pip install tract", oldest="0.23.0"),
    "onnx-light": BuiltIn(
        "light",
        "onnx-light",
        "onnx-light",
        ("onnx_light",),
        _WHEELS.format("onnx-light"),
        is_primed=True,
        takes_containers=True,
    ),
    "onnx-light-cpu": BuiltIn(
        "light",
        "onnx-light-cpu",
        "onnx-light",
        ("onnx_light", "onnx_light_cpu"),
        _WHEELS.format("onnx-light-cpu"),
        {"kernels": "cpu"},
        is_primed=True,
        takes_containers=True,
    ),
    "sklearn": _framework("scikit", "scikit-learn", "sklearn", "joblib"),
    "lightgbm": _framework("lgbm", "lightgbm", "lightgbm"),
    "xgboost": _framework("xgb", "xgboost", "xgboost"),
    "torch": _framework("pytorch", "torch", "torch"),
}
