"""Runs a PyTorch model that was saved by torch.export or TorchScript."""

from __future__ import annotations

import zipfile
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from ..protocol import Interface
from . import matching
from .common import BadOption, Bound, Feeds, Run, bind, bound_runner

VERSION = torch.__version__
CONCURRENT = True


def _array(tensor: Any) -> np.ndarray:
    return np.asarray((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True))


def load(model: bytes, threads: int, model_path: str, interface: Interface | None = None) -> Run:
    torch.set_num_threads(threads)
    with zipfile.ZipFile(model_path) as archive:
        files = {name.rpartition("/")[2] for name in archive.namelist()}
    program = None
    if "constants.pkl" in files and "archive_format" not in files:
        net = torch.jit.load(model_path, map_location="cpu").eval()
        names = [argument.name for argument in net.forward.schema.arguments[1:]]
    elif files & {"archive_format", "serialized_exported_program.json"}:
        with open(model_path, "rb") as file:
            program = torch.export.load(file)
        net, names = program.module(), list(program.graph_signature.user_inputs)
    else:
        raise BadOption("its file is from torch.save, and holds no program. Save it with torch.export.save")

    def call(*arguments: object, **keywords: object) -> object:
        """Call the model without gradients.

        The mode is set in each call because each thread has its own, and freezing the weights instead would
        choose slower products.
        """
        torch.set_grad_enabled(False)
        return net(*arguments, **keywords)

    def prepare(feeds: Feeds) -> Bound:
        ordered = [name for name in names if name in feeds] if feeds.keys() <= set(names) else list(feeds)
        arguments, keywords = [torch.from_numpy(feeds[name]) for name in ordered], {}
        if program is not None:  # it may take tuples, keywords and constants too
            given = iter(arguments)
            leaves = [next(given) if isinstance(name, str) else name for name in names]
            arguments, keywords = pytree.tree_unflatten(leaves, program.call_spec.in_spec)

        def outputs() -> list[np.ndarray]:
            return matching.in_order(interface, pytree.tree_map_only(torch.Tensor, _array, bound()))

        bound = bind(call, *arguments, outputs=outputs)
        bound.keywords.update(keywords)
        return bound

    return bound_runner(prepare, {"threads": torch.get_num_threads()})
