"""A stand-in for onnx-light: Abs and Neg, with the behaviour that its documents describe."""

import sys

__version__ = "0.3.0"

optimised = {}  # an operator -> what onnx-light-cpu has registered for it
is_set_up = False  # which its first model does


def take_an_hour():
    """By the worker's clock, so that a figure which includes it cannot be missed."""
    for name, module in list(sys.modules.items()):
        if name.startswith("benchbench_worker.") and hasattr(module, "perf_counter"):
            module.perf_counter = lambda before=module.perf_counter: before() + 3600
