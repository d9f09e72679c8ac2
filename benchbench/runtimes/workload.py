"""Builds a case's model and inputs once, and keeps them as files that every worker reads."""

import contextlib
import copy
import functools
import hashlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx

from ..common import hiding
from ..common.cache import compiled_models
from ..common.enums import Status
from ..common.errors import BenchbenchError
from ..models import files, model_changes, sources, traits, variants
from ..models.inputs import Tensor
from ..models.plan import Plan
from ..models.sources import weights
from ..models.variants import Variant
from ..worker import feeds, tensors
from ..worker.adapter import file_digest
from ..worker.adapters import BUILT_IN
from ..worker.feeds import Feed
from ..worker.protocol import CaseFiles, Convert, KernelCall, Load, TakesPath, Trait
from . import model_files
from .builds.build import short_hash
from .model_files import digest
from .native import arguments, loop, operands
from .process import Failure, Worker
from .runtime_spec import RuntimeSpec

_COMPILING_S = 3600.0


class Workload:
    def __init__(self, plan: Plan, folder: Path, others: Sequence[Plan] = ()) -> None:
        """Build the case's files in `folder`.

        `others` are cases of the same model, whose shapes are mixed with this one's.
        """
        self.plan, self.folder = plan, folder
        folder.mkdir()
        self._built_model = folder / "model.onnx" if plan.build else None
        self._hash, self._typed_text = hashlib.sha256(), list[str]()
        if plan.build:
            model = plan.build({tensor.name: tensor.values() for tensor in plan.inputs if tensor.constant})
            data = model.SerializeToString(deterministic=True)
            (folder / "model.onnx").write_bytes(data)
            self._hash.update(data)
            self._has_denormal_weights = traits.has_denormals(weights.floats(model, {}))
        else:
            self._hash.update(" ".join(map(digest, plan.files)).encode())
            self._has_denormal_weights = plan.source is not None and traits.file_has_denormals(plan.source)
        self.feeds: list[dict[str, Feed]] = [{} for _ in range(plan.rotation)]
        for index, tensor in enumerate(tensor for tensor in plan.inputs if not tensor.constant):
            written = [
                feeds.write(tensor.feed(turn), str(folder / f"in-{index}-{turn}"))
                for turn in range(tensor.rotation)
            ]
            for handle in (handle for feed in written for handle in feed["parts"]):
                self._add_to_hash(tensor, handle)
            for turn, of_turn in enumerate(self.feeds):
                of_turn[tensor.name] = written[turn % len(written)]
        self._others = [
            {
                tensor.name: feeds.write(tensor.feed(0), str(folder / f"other-{number}-{index}"))
                for index, tensor in enumerate(other.inputs)
                if not tensor.constant
            }
            for number, other in enumerate(others)
        ]
        for other in others:
            self._hash.update(str([tensor.shape for tensor in other.inputs]).encode())
        self._cast: dict[tuple[str, str], tensors.Handle] = {}  # by the original's path, and the dtype
        self._of_the_model: dict[str, Feed] = {}

    def _add_to_hash(self, tensor: Tensor, handle: tensors.Handle) -> None:
        """Hash an input. Typed text is short enough to be guessed from a hash, so only its lengths go in."""
        content = file_digest(handle["path"])
        if (
            handle["dtype"] == "string"
            and not tensor.is_made_up
            and tensor.spec.given(("fill", "values", "choice"))
        ):
            self._typed_text.append(content)
            content = str([len(text) for text in tensors.strings(tensors.view(handle))])
        self._hash.update(f"{tensor.name} {tensor.dtype} {tensor.shape} {content}".encode())

    @property
    def text_fingerprint(self) -> str | None:
        if cut := self.plan.case.cut:
            return cut.text_fingerprint
        return hiding.hidden(" ".join(self._typed_text)) if self._typed_text else None

    def store(self, array: np.ndarray, name: str) -> tensors.Handle:
        return tensors.write(array, str(self.folder / name))

    def fed_tensors(self, input_set: int) -> dict[str, tensors.Handle]:
        """Return those inputs of one set that are plain tensors."""
        return {
            name: feed["parts"][0] for name, feed in self.feeds[input_set].items() if feed["kind"] == "tensor"
        }

    def with_feeds(self, one_set: dict[str, Feed]) -> "Workload":
        """Return a workload with the same model and folder, but with some inputs replaced."""
        other = copy.copy(self)
        other.feeds = [self.feeds[0] | one_set]
        return other

    @contextlib.contextmanager
    def with_model(self, model: onnx.ModelProto, fed: dict[str, Feed]) -> Iterator["Workload"]:
        """Lend a workload in the same folder with another model, which takes the inputs `fed`."""
        other, path = copy.copy(self), self.folder / "other-model.onnx"
        other.feeds, other._built_model = [fed], path
        path.write_bytes(model.SerializeToString())
        try:
            yield other
        finally:
            path.unlink()

    def model(self) -> onnx.ModelProto:
        """Read the whole model, with its weights."""
        if self._built_model:
            return onnx.load(self._built_model)
        assert self.plan.source
        return self.plan.source.whole()

    def variant(self, runtime: RuntimeSpec) -> Variant | None:
        return (
            variants.read_variant(self.plan, Path(runtime.model), runtime.reads_onnx)
            if runtime.model
            else None
        )

    def variant_changes(self, runtime: RuntimeSpec) -> str | None:
        """Say what the runtime's own ONNX file differs in from the scenario's
        model, if it has such a file.
        """
        variant = self.variant(runtime)
        original = (
            sources.from_file(self.folder / "model.onnx") if variant and self.plan.build else self.plan.source
        )
        if not variant or not variant.source or not original or variant.source.is_ort or original.is_ort:
            return None
        return model_changes.in_words(original, variant.source)

    def fingerprint(self, runtime: RuntimeSpec) -> str:
        """Return a hash that is the same for the same model and inputs, wherever and whenever they were
        built.

        A layer's comes from the whole model's. Its inputs vary with the CPU that computed them, and a hash of
        a few of its values could be guessed.
        """
        case = self.plan.case
        if case.cut:
            return short_hash([case.cut.fingerprint, str(case.axes["op"]), str(case.axes["layer"])])
        whole = self._hash.copy()
        if variant := self.variant(runtime):
            whole.update("".join(map(digest, variant.files)).encode())
        return whole.hexdigest()[:16]

    @functools.cached_property
    def _has_denormal_inputs(self) -> bool:
        handles = (handle for feed in self.feeds[0].values() for handle in feed["parts"])
        return traits.has_denormals(map(tensors.view, handles))

    def traits(self, runtime: RuntimeSpec) -> set[Trait]:
        """Return the features of this runtime's model and inputs that allow it to compute more coarsely."""
        if (variant := self.variant(runtime)) and variant.source:
            found = traits.type_traits(
                {*variant.inputs.values()}, {*variant.outputs.values()}, variant.source.flow
            )
            has_denormal_weights = traits.file_has_denormals(variant.source)
        else:
            inputs = {tensor.dtype for tensor in self.plan.inputs if not tensor.constant}
            found = traits.type_traits(
                inputs, {declared.dtype for declared in self.plan.outputs.values()}, self.plan.flow
            )
            has_denormal_weights = self._has_denormal_weights
        if has_denormal_weights:
            found.add(Trait.DENORMAL_WEIGHTS)
        if self._has_denormal_inputs:
            found.add(Trait.DENORMAL_INPUTS)
        return found

    def custom_ops(self, runtime: RuntimeSpec) -> list[str]:
        return list(runtime.custom_ops) if runtime.custom_ops else self.plan.case.libraries()

    def _in_dtype(self, feed: Feed, dtype: str) -> Feed:
        def cast(handle: tensors.Handle) -> tensors.Handle:
            if handle["dtype"] == dtype or feed["kind"] == "map":
                return handle
            key = handle["path"], dtype
            if key not in self._cast:
                self._cast[key] = tensors.write(files.convert(tensors.view(handle), dtype), ".".join(key))
            return self._cast[key]

        return Feed(kind=feed["kind"], parts=[cast(handle) for handle in feed["parts"]])

    def _stored(self, name: str) -> Feed:
        """Write one of the model's weights or attributes to a file, so that it can be passed to a kernel."""
        if name not in self._of_the_model:
            stem = self.folder / f"stored-{len(self._of_the_model)}"
            self._of_the_model[name] = feeds.write(self.plan.stored_values(name), str(stem))
        return self._of_the_model[name]

    def _kernel_call(self, runtime: RuntimeSpec, threads: int, is_mixed: bool) -> KernelCall:
        try:
            if is_mixed:
                raise operands.Unsupported("a native kernel is timed on one shape at a time")
            return loop.for_worker(arguments.call_for(runtime, self.plan, threads))
        except operands.Unsupported as refusal:
            raise Failure(Status.UNSUPPORTED, str(refusal)) from None
        except BenchbenchError as error:
            raise Failure(Status.ERROR, str(error)) from None

    def _work(self, runtime: RuntimeSpec, worker: Worker, threads: int, is_timed: bool) -> CaseFiles:
        scratch, variant = self.folder.parent, self.variant(runtime)
        fed = self.feeds + (self._others if is_timed and not runtime.alone_of else [])
        source, call = None if self._built_model else self.plan.source, None
        if runtime.kernel:
            call = self._kernel_call(runtime, threads, is_mixed=len(fed) > len(self.feeds))
            stored = {name: self._stored(name) for name in call["constants"]}
            source, fed = None, [of_set | stored for of_set in fed]
        if variant:
            source = variant.source
            fed = [
                {name: self._in_dtype(of_set[name], dtype) for name, dtype in variant.inputs.items()}
                for of_set in fed
            ]
        if variant and source is None:
            path: Path | None = variant.files[0]
        elif source is None:
            path = self._built_model or self.folder / "model.onnx"
        elif not source.weights or worker.ask(TakesPath()):
            path = model_files.without_links(source, scratch)
        else:
            path = model_files.with_weights_inside(source, scratch)
        if path is None:
            raise Failure(Status.UNSUPPORTED, "a model above 2 GB needs a load() with a model_path parameter")
        return CaseFiles(
            model=str(path),
            is_ort=source is not None and source.is_ort,
            custom_ops=self.custom_ops(runtime),
            outputs=list(self.plan.outputs),
            feeds=fed[: len(self.feeds)],
            constants=call["constants"] if call else [],
            others=fed[len(self.feeds) :],
            scratch=str(scratch),
            cache=str(compiled_models()),
            kernel=call,
            interface=variants.interface(self.plan) if runtime.is_framework else None,
            alignment=self.plan.case.edge.alignment,
        )

    def load(
        self,
        worker: Worker,
        runtime: RuntimeSpec,
        threads: int,
        limit_s: float | None = None,
        cpus: int | None = None,
    ) -> float | None:
        """Have the worker load it. Returns the seconds that its runtime took.

        With `cpus` it is to be timed, and so has its callers and its other shapes.
        """
        threads = runtime.threads or threads
        work, callers = (
            self._work(runtime, worker, threads, cpus is not None),
            self.plan.case.callers if cpus else None,
        )
        kernel = work["kernel"]
        worker.function = kernel["setup"]["name"] if kernel and kernel["setup"] else None
        if runtime.what in BUILT_IN and BUILT_IN[runtime.what].compiles:
            worker.ask(Convert(work), max(worker.timeout_s, _COMPILING_S))
        seconds = worker.ask(Load(work, threads, callers, cpus), limit_s)
        worker.function = kernel["timed"]["name"] if kernel else None
        worker.teardown = kernel["teardown"]["name"] if kernel and kernel["teardown"] else None
        return seconds

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
