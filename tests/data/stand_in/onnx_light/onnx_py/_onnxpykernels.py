import os
from types import SimpleNamespace

import numpy as np
import onnx


def _tensor_from_numpy(name, number, shape, raw, copy):
    assert copy or shape, "some kernels read a scalar only from its tensor's own storage"
    dtype = onnx.helper.tensor_dtype_to_np_dtype(number)
    return SimpleNamespace(array=np.frombuffer(raw, dtype).reshape(shape))


def _cache_path():
    return os.path.join(os.environ.get("XDG_CACHE_HOME", "."), "onnx-light", "kernel_tuning.cache")


runtime = SimpleNamespace(tensor_from_numpy=_tensor_from_numpy, default_kernel_tuning_cache_path=_cache_path)
