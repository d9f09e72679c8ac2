"""A stand-in for onnx-light-cpu, which optimises Abs alone. STAND_IN chooses its behaviour:

- `old`: one record of kernels for the whole process, kept unless it is switched off;
- `ignored`: the registration has no effect, and does not say so.
"""

import os

import onnx_light

__version__ = "0.1.7"

_IS_OLD = os.environ.get("STAND_IN") == "old"
_recording = {None} if _IS_OLD else set()
_records = {}


def _ran(session):
    key = None if _IS_OLD else session
    if key in _recording:
        onnx_light.take_an_hour()
        _records.setdefault(key, []).append("onnx_light_cpu::Abs")


def register_kernels():
    onnx_light.take_an_hour()
    if os.environ.get("STAND_IN") != "ignored":
        onnx_light.optimised["Abs"] = _ran


def _switch(session, enabled):
    (_recording.add if enabled else _recording.discard)(session)


if _IS_OLD:
    clear_used_kernel_names = _records.clear

    def set_kernel_usage_recording(enabled):
        _switch(None, enabled)

    def used_kernel_names():
        return _records.get(None, [])
else:
    set_kernel_usage_recording = _switch

    def used_kernel_names(session):
        return _records.get(session, [])
