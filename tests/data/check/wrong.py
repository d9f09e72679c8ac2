"""Abs, with another fault for each size."""

import numpy as np


def load(model, threads):
    calls = []

    def run(feeds):
        x = feeds["X"]
        calls.append(x)
        if x.size == 6:
            raise ValueError("six is too many")
        y = np.abs(x, out=x) if x.size == 7 else np.abs(x)
        if x.size == 4 or (x.size == 5 and len(calls) > 1):
            y[-1] += 1
        return [y]

    return run
