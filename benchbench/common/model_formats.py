"""Tells the kinds of model file that are not ONNX by their first bytes, without loading them."""

import re
from pathlib import Path

FRAMEWORKS = {"sklearn": "scikit-learn", "lightgbm": "LightGBM", "xgboost": "XGBoost", "torch": "PyTorch"}

_HEADS = {
    "torch": rb"PK\x03\x04",
    "lightgbm": rb"(\xef\xbb\xbf)?tree\r?\nversion=",
    "xgboost": rb"\s*\{.{0,20}learner",
    # A pickle, and what joblib compresses one with: zlib, gzip, bzip2, xz, lzma and lz4.
    "sklearn": rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh\d1AY"
    rb"|\xfd7zXZ|\x5d\0\0|\x04\x22\x4d\x18",
    "openvino": rb"(\xef\xbb\xbf)?(<\?xml[^>]*>)?\s*<net ",
}


def runtime_for(path: Path) -> str | None:
    """Return the built-in runtime whose own format that file has."""
    with path.open("rb") as file:
        head = file.read(100)
    return next((name for name, pattern in _HEADS.items() if re.match(pattern, head, re.DOTALL)), None)
