"""Holds the code that runs inside a worker process.

This package must start in any interpreter (Python 3.9 and up, numpy 1 or 2) that has no benchbench. It
imports the standard library, numpy and the runtime under test, and nothing above itself. onnx and ml_dtypes
are imported only where an adapter or an element type needs them.
"""
