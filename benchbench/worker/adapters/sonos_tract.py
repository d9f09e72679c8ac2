"""Runs a model with tract, which has no thread setting, loads only from a path, and copies its inputs and
outputs.
"""

from __future__ import annotations

import numpy as np
import tract

from .common import DENORMALS, PREBUILT, SWITCH, Feeds, Refused, Run, check_options, is_native, runner

VERSION = tract.version()


def validate(options: dict[str, str]) -> None:
    check_options(options, PREBUILT)


def load(model: bytes, threads: int, model_path: str, prebuilt: str = "off") -> Run:
    try:
        typed = tract.onnx().load(model_path).into_model()
        names = [typed.input_name(index) for index in range(typed.input_count())]
        runnable = typed.into_runnable()
    except tract.TractError as error:
        raise Refused(" ".join(str(error).split("Stack backtrace")[0].split())[:300]) from None

    is_prebuilt = SWITCH[prebuilt.lower()]

    def prepare(feeds: Feeds) -> list[object]:
        for array in feeds.values():
            if not is_native(array.dtype) or array.dtype.kind in "Oc":
                raise NotImplementedError(f"tract's Python package takes no {array.dtype.name}")
        return [tract.Tensor.from_numpy(feeds[name]) if is_prebuilt else feeds[name] for name in names]

    def collect(outputs: list[tract.Tensor]) -> list[np.ndarray]:
        return [output.to_numpy() for output in outputs]

    call = runnable.spawn_state().run if is_prebuilt else runnable.run
    return runner(
        call,
        {"threads": 1, "prebuilt": is_prebuilt},
        prepare=prepare,
        collect=collect,
        shortcuts=lambda: DENORMALS,
    )
