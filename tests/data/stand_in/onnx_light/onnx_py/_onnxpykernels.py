from types import SimpleNamespace

import numpy as np
import onnx


def _tensor_from_numpy(name, number, shape, raw, copy):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(number)
    return SimpleNamespace(array=np.frombuffer(raw, dtype).reshape(shape))


runtime = SimpleNamespace(tensor_from_numpy=_tensor_from_numpy)
