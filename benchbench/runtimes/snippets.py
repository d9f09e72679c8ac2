"""The Python that sets a runtime up as benchbench ran it. It takes the names `MODEL` and `feeds` as given."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..worker.adapters import BUILT_IN
from .contender import Contender

_LEVELS = {"off": "DISABLE_ALL", "basic": "ENABLE_BASIC", "extended": "ENABLE_EXTENDED"}


class Snippet(NamedTuple):
    setup: list[str]  # lines
    call: str  # an expression that runs the model once
    version: str  # an expression too


def _onnxruntime(settings: Mapping[str, Any], threads: int, libraries: Sequence[str]) -> Snippet:
    lines = [
        "import onnxruntime",
        "options = onnxruntime.SessionOptions()",
        f"options.intra_op_num_threads = {threads}",
    ]
    if level := _LEVELS.get(settings["optimize"]):
        lines.append(f"options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_{level}")
    if settings.get("parallel"):
        lines.append("options.execution_mode = onnxruntime.ExecutionMode.ORT_PARALLEL")
    attributes = {
        "inter_op": "inter_op_num_threads",
        "arena": "enable_cpu_mem_arena",
        "memory_pattern": "enable_mem_pattern",
    }
    lines += [f"options.{name} = {settings[key]!r}" for key, name in attributes.items() if key in settings]
    entries = {
        key: value
        for key, value in settings.items()
        if "." in key and (key, value) != ("session.intra_op.allow_spinning", "1")
    }
    of_run = {key.removeprefix("run."): entries.pop(key) for key in list(entries) if key.startswith("run.")}
    lines += [f"options.add_session_config_entry({key!r}, {value!r})" for key, value in entries.items()]
    for library in libraries:
        path = f"__import__({library!r}).get_library_path()" if library.isidentifier() else repr(library)
        lines.append(f"options.register_custom_ops_library({path})")
    lines.append(
        f"session = onnxruntime.InferenceSession(MODEL, options, providers=[{settings['provider']!r}])"
    )
    if of_run:
        lines.append("run_options = onnxruntime.RunOptions()")
        lines += [f"run_options.add_run_config_entry({key!r}, {value!r})" for key, value in of_run.items()]
    last = ", run_options" if of_run else ""
    if not settings.get("io_binding"):
        return Snippet(lines, f"session.run(None, feeds{last})", "onnxruntime.__version__")
    lines += [
        "binding = session.io_binding()",
        "for name, array in feeds.items():",
        "    binding.bind_cpu_input(name, array)",
        "for output in session.get_outputs():",
        "    binding.bind_output(output.name)",
    ]
    return Snippet(lines, f"session.run_with_iobinding(binding{last})", "onnxruntime.__version__")


def _openvino(settings: Mapping[str, Any], threads: int) -> Snippet:
    config = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": settings["precision"],
        "PERFORMANCE_HINT": settings["hint"].upper(),
        "NUM_STREAMS": str(settings.get("streams", 1)),
    }
    lines = [
        "import openvino",
        "config = {",
        *(f"    {key!r}: {value!r}," for key, value in config.items()),
        "}",
        "compiled = openvino.Core().compile_model(MODEL, 'CPU', config)",
        "request = compiled.create_infer_request()",
    ]
    if not settings.get("prebuilt"):
        return Snippet(
            lines, "request.infer(feeds, share_inputs=True, share_outputs=True)", "openvino.__version__"
        )
    lines += ["for name, array in feeds.items():", "    request.set_tensor(name, openvino.Tensor(array))"]
    return Snippet(lines, "request.infer(share_outputs=True)", "openvino.__version__")


def _through_load(contender: Contender, threads: int) -> Snippet:
    """Any other runtime has a `load` function, in the user's file or in benchbench."""
    if contender.what in BUILT_IN:
        found = [
            f"import benchbench.worker.adapters.{BUILT_IN[contender.what].module} as adapter",
            "load = adapter.load",
        ]
    elif contender.what.endswith(".py"):
        found = ["import runpy", f"load = runpy.run_path({contender.what!r})['load']"]
    else:
        found = [
            "import pkgutil",
            f"load = pkgutil.resolve_name({contender.what!r})",
            "load = getattr(load, 'load', load)",
        ]
    lines = [
        *found,
        "import inspect",
        "path = {'model_path': MODEL} if 'model_path' in inspect.signature(load).parameters else {}",
        f"run = load(open(MODEL, 'rb').read(), {threads}, **path, **{contender.options!r})",
        "prepared = run.prepare(feeds) if hasattr(run, 'prepare') else feeds",
    ]
    return Snippet(lines, "run(prepared)", "''")


def of(
    contender: Contender, settings: Mapping[str, Any], threads: int, libraries: Sequence[str] = ()
) -> Snippet:
    """`settings` are those that the runtime reported. `libraries` have its custom operators."""
    if contender.what == "onnxruntime":
        return _onnxruntime(settings, threads, libraries)
    if contender.what == "openvino":
        return _openvino(settings, threads)
    return _through_load(contender, threads)
