"""A small model for the tests of --layers."""

import numpy as np
from support import model_file

SECRET = 0.123456  # among its weights


def network():
    """Two products of one shape, each with a Relu, a Reshape that does nothing, and a smaller product."""
    graph = """g (float[batch, 8] x) => (float[batch, 4] y) {
        a = MatMul (x, w1)
        b = Relu (a)
        c = MatMul (b, w2)
        d = Relu (c)
        shape = Shape (d)
        e = Reshape (d, shape)
        y = MatMul (e, w3)
    }"""
    random = np.random.default_rng(0)
    weights = {f"w{n}": random.normal(size=(8, size)).astype("f") for n, size in enumerate((8, 8, 4), 1)}
    weights["w1"][0, 0] = SECRET
    return model_file(graph, **weights)
