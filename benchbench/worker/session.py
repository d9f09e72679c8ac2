"""One case, loaded in one runtime."""

from __future__ import annotations

import os
from time import perf_counter
from typing import Any

import numpy as np

from . import accuracy, host, tensors
from .adapter import Adapter
from .timing import Timer

Outputs = list[tuple[str, np.ndarray]]


class Session:
    """`work` holds the model's path, its custom-op libraries, its output names, one set of input
    handles for each turn of the rotation, and a scratch folder that lasts for the run."""

    def __init__(self, adapter: Adapter, work: dict[str, Any], threads: int) -> None:
        self.work = work
        self.feeds = [{name: tensors.read(handle) for name, handle in f.items()} for f in work["feeds"]]
        keywords, self.libraries = adapter.arguments(work["model"], work["custom_ops"])
        path = work["model"]
        if work["external"] and "model_path" not in keywords:
            path = work["inline"]
            if path is None:
                raise NotImplementedError("a model above 2 GB needs a load() with a model_path parameter")
        with open(path, "rb") as file:
            model = file.read()
        keywords.update(adapter.converted(model, work["scratch"]))
        self.memory_before = host.reset_peak_memory()
        start = perf_counter()
        self.run = adapter.function(model, threads, **keywords)
        self.load_s = perf_counter() - start
        if not callable(self.run):
            raise TypeError(f"load() returned {type(self.run).__name__}; it must return run(feeds)")
        self.prepared = [getattr(self.run, "prepare", lambda feeds: feeds)(feeds) for feeds in self.feeds]
        self.timer = Timer(self.run, self.prepared)
        self.first: list[Any] = []

    def first_call(self, keep_outputs: bool) -> dict[str, Any]:
        start = perf_counter()
        self.first = [self.run(self.prepared[0])]
        elapsed = perf_counter() - start
        memory = None if self.memory_before is None else max(0, host.peak_memory() - self.memory_before)
        if not keep_outputs:
            self.first.clear()
        settings = dict(self.run.describe()) if hasattr(self.run, "describe") else {}
        if cpus := host.cpus_in_use():
            settings["cpus"] = cpus
        if self.libraries:
            settings["custom_ops"] = self.libraries
        return {"first_call_s": elapsed, "memory_bytes": memory, "settings": settings}

    def _outputs(self, variant: int) -> Outputs:
        """The first call's outputs if they have not been looked at yet, else those of a new call."""
        native = self.first.pop() if self.first and variant == 0 else self.run(self.prepared[variant])
        collected = self.run.collect(native) if hasattr(self.run, "collect") else native
        return tensors.flatten(collected, self.work["outputs"])

    def _changed_input(self, spot: float | None) -> str | None:
        for feeds, handles in zip(self.feeds, self.work["feeds"]):
            for name, handle in handles.items():
                if name not in feeds or not accuracy.identical(
                    *accuracy.stretch(np.asarray(feeds[name]), tensors.view(handle), spot)
                ):
                    return f"it changed its input '{name}'"
        return None

    def verify(
        self, expected: list[list[dict[str, Any]]], inputs: bool, spot: float | None = None
    ) -> dict[str, Any]:
        """Check the outputs for each set of `expected`, then, if asked, that the inputs are untouched.

        With `spot`, a large tensor is looked at only there: see `accuracy.stretch`.
        `problem` is the first fault. `outputs` has the worst finding for each output.
        """
        worst: dict[str, dict[str, Any]] = {}
        problem = None
        for variant, wanted in enumerate(expected):
            outputs = dict(self._outputs(variant))
            if wanted and list(outputs) != [want["name"] for want in wanted]:
                problem = problem or f"it returned {len(outputs)} outputs, expected {len(wanted)}"
            for want in wanted:
                name = want["name"]
                if want["tensor"] is None:
                    continue
                found: dict[str, Any] = {"problem": "it is missing"}
                if name in outputs:
                    found = accuracy.compare(
                        outputs[name], tensors.view(want["tensor"]), want["limits"], spot
                    )
                if found["problem"]:
                    problem = problem or f"output '{name}' against {want['source']}: {found['problem']}"
                worst[name] = max(worst.get(name, found), found, key=_badness)
        changed = self._changed_input(spot) if inputs or problem else None
        return {"problem": changed or problem, "changed": changed, "outputs": worst}

    def save(self, stem: str, variants: int) -> list[list[tuple[str, tensors.Handle]]]:
        os.makedirs(os.path.dirname(stem), exist_ok=True)
        return [
            [
                (name, tensors.write(array, f"{stem}-{v}-{i}"))
                for i, (name, array) in enumerate(self._outputs(v))
            ]
            for v in range(variants)
        ]

    def profile(self) -> list[dict[str, Any]] | None:
        """The nodes that ran, in order, each with `name`, `op` and `seconds`."""
        if not hasattr(self.run, "profile"):
            return None
        return [
            {"name": str(node.get("name", "")), "op": str(node["op"]), "seconds": float(node["seconds"])}
            for node in self.run.profile(self.feeds[0])
        ]


def _badness(found: dict[str, Any]) -> tuple[bool, float]:
    return bool(found["problem"]), found.get("max_error", np.inf)
