"""A stand-in for onnx-light: Abs and Neg, with the behaviour that its documents describe."""

__version__ = "0.3.0"

optimised = {}  # an operator -> what onnx-light-cpu has registered for it
is_set_up = False  # which its first model does
