"""A runtime file for the kernel in abs.c."""

import ctypes
from pathlib import Path

import numpy as np

library = ctypes.CDLL(str(Path(__file__).with_name("libabs.so")))
library.abs_f32.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]


def load(model, threads):
    def run(feeds):
        x = feeds["X"]
        y = np.empty_like(x)
        library.abs_f32(x.ctypes.data, y.ctypes.data, x.size)
        return [y]

    return run
