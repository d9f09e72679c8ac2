"""onnx.reference: the standard's own evaluator, in Python. Slow, and the usual reference for the others."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from .common import Refused, Run, runner

VERSION = onnx.__version__


class ZipMap(OpRun):
    """Exported classifiers end with this operator, which onnx.reference lacks."""

    op_domain = "ai.onnx.ml"

    def _run(self, x: np.ndarray, classlabels_int64s: Any = None, classlabels_strings: Any = None) -> Any:
        labels = list(classlabels_strings or classlabels_int64s)
        return ([dict(zip(labels, row)) for row in x.reshape(-1, len(labels)).tolist()],)

    def _check_and_fix_outputs(self, res: Any) -> Any:
        return res


def evaluator(model: onnx.ModelProto, kind: type[ReferenceEvaluator] = ReferenceEvaluator) -> Any:
    try:
        return kind(model, new_ops=[ZipMap])
    except NotImplementedError as error:
        raise Refused(str(error).split(", list of available")[0][:200]) from None


def parse(model: bytes, model_path: str | None) -> onnx.ModelProto:
    return onnx.load(model_path) if model_path else onnx.load_from_string(model)


def load(model: bytes, threads: int, model_path: str | None = None) -> Run:
    np.seterr(all="ignore")
    return runner(functools.partial(evaluator(parse(model, model_path)).run, None), {})
