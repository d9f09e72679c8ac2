"""Writes the Python that sets a runtime up as benchbench ran it.

That code expects the names `MODEL` and `feeds` to exist.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from ..results.process_run import ProcessRun
from ..worker import forest_outputs
from ..worker.adapters import BUILT_IN
from ..worker.tensors import ELEMENT_TYPES
from .runtime_spec import RuntimeSpec

_LEVELS = {
    "off": "DISABLE_ALL",
    "basic": "ENABLE_BASIC",
    "extended": "ENABLE_EXTENDED",
    "layout": "ENABLE_LAYOUT",
}


class Snippet(NamedTuple):
    setup: list[str]  # lines
    of_a_caller: list[str]  # further lines, which each caller runs for itself
    call: str  # an expression that runs the model once
    version: str  # an expression too


def _under(prefix: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}


def _onnxruntime(settings: Mapping[str, Any], threads: int, libraries: Sequence[str]) -> Snippet:
    lines = [
        "import onnxruntime",
        "options = onnxruntime.SessionOptions()",
        f"options.intra_op_num_threads = {1 if settings['provider'].startswith('Xnnpack') else threads}",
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
        if "." in key
        and not key.startswith(("provider.", "run."))
        and (key, value) != ("session.intra_op.allow_spinning", "1")
    }
    of_provider, of_run = _under("provider.", settings), _under("run.", settings)
    lines += [f"options.add_session_config_entry({key!r}, {value!r})" for key, value in entries.items()]
    for library in libraries:
        path = f"__import__({library!r}).get_library_path()" if library.isidentifier() else repr(library)
        lines.append(f"options.register_custom_ops_library({path})")
    provider = (settings["provider"], of_provider) if of_provider else settings["provider"]
    disabled = f", disabled_optimizers={names!r}" if (names := settings.get("disabled_optimizers")) else ""
    lines.append(
        f"session = onnxruntime.InferenceSession(MODEL, options, providers=[{provider!r}]{disabled})"
    )
    if of_run:
        lines.append("run_options = onnxruntime.RunOptions()")
        lines += [f"run_options.add_run_config_entry({key!r}, {value!r})" for key, value in of_run.items()]
    last = ", run_options" if of_run else ""
    if not settings.get("io_binding"):
        return Snippet(lines, [], f"session.run(None, feeds{last})", "onnxruntime.__version__")
    bound = [
        "binding = session.io_binding()",
        "for name, array in feeds.items():",
        "    binding.bind_cpu_input(name, array)",
        "for output in session.get_outputs():",
        "    binding.bind_output(output.name)",
    ]
    return Snippet(lines, bound, f"session.run_with_iobinding(binding{last})", "onnxruntime.__version__")


def _openvino(settings: Mapping[str, Any]) -> Snippet:
    config = {
        "INFERENCE_NUM_THREADS": settings["threads"],
        "INFERENCE_PRECISION_HINT": settings["precision"],
        "PERFORMANCE_HINT": settings["hint"].upper(),
        "NUM_STREAMS": str(settings.get("streams", 1)),
    }
    if "dynamic_quantization" in settings:
        config["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = str(settings["dynamic_quantization"])
    config |= _under("property.", settings)
    lines = [
        "import openvino",
        "config = {",
        *(f"    {key!r}: {value!r}," for key, value in config.items()),
        "}",
        "compiled = openvino.Core().compile_model(MODEL, 'CPU', config)",
    ]
    of_caller, call = ["request = compiled.create_infer_request()"], "request.infer(share_outputs=True)"
    if settings.get("prebuilt"):
        of_caller += [
            "for name, array in feeds.items():",
            "    request.set_tensor(name, openvino.Tensor(array))",
        ]
    else:
        call = "request.infer(feeds, share_inputs=True, share_outputs=True)"
    return Snippet(lines, of_caller, call, "openvino.__version__")


def _opencv(settings: Mapping[str, Any], outputs: list[str]) -> Snippet:
    lines = [
        "import cv2",
        f"cv2.setNumThreads({settings['threads']})",
        f"net = cv2.dnn.readNetFromONNX(MODEL, cv2.dnn.{settings['engine']})",
    ]
    setting = ["for name, array in feeds.items():", "    net.setInput(array, name)"]
    forward = f"net.forward({outputs!r})" if len(outputs) > 1 else "net.forward()"
    if settings.get("prebuilt"):
        return Snippet(lines, setting, forward, "cv2.__version__")
    lines += ["def run(feeds):", *(f"    {line}" for line in setting), f"    return {forward}"]
    return Snippet(lines, [], "run(feeds)", "cv2.__version__")


def _tract(settings: Mapping[str, Any]) -> Snippet:
    lines = [
        "import tract",
        "typed = tract.onnx().load(MODEL).into_model()",
        "names = [typed.input_name(index) for index in range(typed.input_count())]",
        "runnable = typed.into_runnable()",
    ]
    if settings.get("prebuilt"):
        lines.append("state = runnable.spawn_state()")
        of_caller = ["inputs = [tract.Tensor.from_numpy(feeds[name]) for name in names]"]
        return Snippet(lines, of_caller, "state.run(inputs)", "tract.version()")
    return Snippet(
        lines, ["inputs = [feeds[name] for name in names]"], "runnable.run(inputs)", "tract.version()"
    )


def _onnx_light(runtime: RuntimeSpec, settings: Mapping[str, Any], threads: int) -> Snippet:
    lines = ["import onnx_light", "from onnx_light.onnx.reference import ReferenceEvaluator"]
    options = BUILT_IN[runtime.what].options | runtime.options
    if options.get("kernels", "plain").lower() == "cpu":
        lines += ["import onnx_light_cpu", "onnx_light_cpu.register_kernels()"]
    lines += [
        f"policy = {{'num_threads': {threads}, 'affinity_policy': 'none'}}",
        "evaluator = ReferenceEvaluator(open(MODEL, 'rb').read(), cpu_execution=policy)",
    ]
    version = "getattr(onnx_light, '__version__', '')"
    if not settings.get("prebuilt"):
        return Snippet(lines, [], "evaluator.run(None, feeds)", version)
    lines += ["from onnx_light.onnx_py._onnxpykernels import runtime", f"TYPES = {ELEMENT_TYPES!r}"]
    of_caller = [
        "built = {}",
        "for name, array in feeds.items():",
        "    number, raw = TYPES.index(array.dtype.name) + 1, array.reshape(-1).view('uint8')",
        "    shape, is_scalar = list(array.shape), not array.ndim",
        "    built[name] = runtime.tensor_from_numpy(name, number, shape, raw, copy=is_scalar)",
    ]
    return Snippet(lines, of_caller, "evaluator.run(None, built)", version)


def of_converted_forest(runtime: RuntimeSpec, process_run: ProcessRun, saved: str) -> Snippet:
    """Set up treelite or tl2cgen from `saved`, the forest in treelite's format,
    to give the model's outputs.
    """
    threads, settings = process_run.setup.threads or 1, process_run.setup.settings
    lines = [
        *_environment(runtime),
        "import numpy as np",
        "import treelite",
        f"forest = treelite.Model.deserialize({saved!r})",
    ]
    predict = f"treelite.gtil.predict(forest, x, nthread={threads})"
    if runtime.what == "tl2cgen":
        library = os.path.splitext(saved)[0] + ".so"
        lines += [
            "import tl2cgen",
            "files = {'parallel_comp': 1 + forest.num_tree // 100}",
            f"tl2cgen.export_lib(forest, 'gcc', {library!r}, files)  # This is needed only once.",
            f"predictor = tl2cgen.Predictor({library!r}, nthread={threads})",
        ]
        predict = "predictor.predict(tl2cgen.DMatrix(x))"
    form = forest_outputs.Form(**cast(dict[str, Any], settings["outputs"]))
    if form.has_classes:
        lines += [
            "import onnx",
            "attributes = [a for node in onnx.load(MODEL).graph.node for a in node.attribute]",
            "named = next(a for a in attributes if a.name.startswith('classlabels') and (a.ints or "
            "a.strings))",
            "classes = np.array(named.ints or [name.decode() for name in named.strings])",
        ]
    lines += ["def run(x):", f"    scores = {predict}", *(f"    {line}" for line in form.source())]
    return Snippet(lines, [], "run(*feeds.values())", "treelite.__version__")


def _through_load(runtime: RuntimeSpec, threads: int, outputs: list[str]) -> Snippet:
    """Return code that calls the runtime's `load` function, which is the user's own or an adapter's."""
    if runtime.what in BUILT_IN:
        found = [
            f"import benchbench.worker.adapters.{BUILT_IN[runtime.what].module} as adapter",
            "load = adapter.load",
        ]
    elif runtime.what.endswith(".py"):
        found = ["import runpy", f"load = runpy.run_path({runtime.what!r})['load']"]
    else:
        found = [
            "import pkgutil",
            f"load = pkgutil.resolve_name({runtime.what!r})",
            "load = getattr(load, 'load', load)",
        ]
    lines = [
        *found,
        "import inspect",
        f"offered = {{'model_path': MODEL, 'output_names': {outputs!r}}}",
        "given = {name: offered[name] for name in offered.keys() & inspect.signature(load).parameters}",
        f"run = load(open(MODEL, 'rb').read(), {threads}, **given, **{runtime.load_options!r})",
    ]
    return Snippet(
        lines, ["prepared = run.prepare(feeds) if hasattr(run, 'prepare') else feeds"], "run(prepared)", "''"
    )


def _of_runtime(
    runtime: RuntimeSpec, process_run: ProcessRun, libraries: Sequence[str], outputs: list[str]
) -> Snippet:
    threads = process_run.setup.threads or 1
    if runtime.what == "onnxruntime":
        return _onnxruntime(process_run.setup.settings, threads, runtime.custom_ops or libraries)
    if runtime.what == "openvino":
        return _openvino(process_run.setup.settings)
    if runtime.what == "opencv":
        return _opencv(process_run.setup.settings, outputs)
    if runtime.what == "tract":
        return _tract(process_run.setup.settings)
    if runtime.what in ("onnx-light", "onnx-light-cpu"):
        return _onnx_light(runtime, process_run.setup.settings, threads)
    return _through_load(runtime, threads, outputs)


def _environment(runtime: RuntimeSpec) -> list[str]:
    """Return the lines that set a runtime's own variables, which must come before its import."""
    lines = [f"os.environ[{name!r}] = {value!r}" for name, value in runtime.environment.items()]
    return ["import os", *lines] if lines else []


def setup_snippet(
    runtime: RuntimeSpec, process_run: ProcessRun, libraries: Sequence[str], outputs: list[str]
) -> Snippet:
    """Return code that loads and calls the runtime.

    `libraries` hold the model's custom operators, and `outputs` names its outputs.
    """
    snippet = _of_runtime(runtime, process_run, libraries, outputs)
    return snippet._replace(setup=[*_environment(runtime), *snippet.setup])


def for_a_server(snippet: Snippet, model: str, callers: int | None) -> str:
    """Return a program that defines `answer`, which runs the model on each set of inputs that it is given."""
    who = f"Each of your {callers} calling threads runs its own" if callers and callers > 1 else "Run it as"
    needs_feeds = any("feeds" in line for line in snippet.of_a_caller)
    before, inside = ([], snippet.of_a_caller) if needs_feeds else (snippet.of_a_caller, [])
    lines = [
        f"MODEL = {model!r}",
        *snippet.setup,
        "",
        f"# {who} answer(requests).",
    ]
    lines += [
        "def answer(requests):  # each is a dict of arrays, by the inputs' names",
        *(f"    {line}" for line in before),
        "    for feeds in requests:",
    ]
    return "\n".join([*lines, *(f"        {line}" for line in inside), f"        yield {snippet.call}", ""])
