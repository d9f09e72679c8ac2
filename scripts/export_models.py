"""Fetch and export the models that real_models.py and layers.py run.

    python scripts/export_models.py FOLDER

It needs an environment of its own, with torch, transformers, onnx, skl2onnx and pandas.
"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import skl2onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

PUBLISHED = {
    "minilm.onnx": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_quantized.onnx": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper.onnx": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


class WithCache(torch.nn.Module):
    """A decoder whose past keys and values go in and out as plain tensors."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        output = self.model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return output.logits, *(
            part for layer in output.past_key_values.layers for part in (layer.keys, layer.values)
        )


def decoder(path: Path) -> None:
    """With the names of inputs and dimensions that optimum gives."""
    model = transformers.AutoModelForCausalLM.from_pretrained(
        "distilbert/distilgpt2", attn_implementation="eager"
    )
    config, new = model.config, {0: "batch_size", 1: "sequence_length"}
    parts = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]
    inputs = {
        "input_ids": new,
        "attention_mask": {0: "batch_size", 1: "past_sequence_length + 1"},
        "position_ids": new,
    }
    inputs |= {f"past_key_values.{part}": {0: "batch_size", 2: "past_sequence_length"} for part in parts}
    outputs = {"logits": new} | {
        f"present.{part}": {0: "batch_size", 2: "past_sequence_length + 1"} for part in parts
    }
    past = [torch.randn(2, config.n_head, 5, config.n_embd // config.n_head) for _ in parts]
    ids = torch.ones(2, 3, dtype=torch.int64)
    torch.onnx.export(
        WithCache(model).eval(),
        (ids, torch.ones(2, 8, dtype=torch.int64), ids + 5, *past),
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes=inputs | outputs,
        dynamo=False,
    )


def vision(depth: int, path: Path) -> None:
    model = transformers.AutoModelForImageClassification.from_pretrained(f"microsoft/resnet-{depth}")
    torch.onnx.export(
        model.eval(),
        (torch.randn(1, 3, 224, 224),),
        path,
        input_names=["pixel_values"],
        output_names=["logits"],
        dynamic_axes={
            "pixel_values": {0: "batch_size", 2: "height", 3: "width"},
            "logits": {0: "batch_size"},
        },
        dynamo=False,
    )


def pipeline(path: Path) -> None:
    """It is fitted to random rows."""
    random, rows = np.random.default_rng(0), 500
    words = [f"word{number}" for number in range(300)]
    table = pd.DataFrame(
        {
            "review": [" ".join(random.choice(words, 15)) for _ in range(rows)],
            "colour": random.choice(["red", "green", "blue"], rows),
            "size": random.choice(["S", "M", "L", "XL"], rows),
            "price": random.normal(20, 5, rows).astype(np.float32),
        }
    )
    columns = ColumnTransformer(
        [
            ("text", TfidfVectorizer(), "review"),
            ("categories", OneHotEncoder(), ["colour", "size"]),
            ("numbers", StandardScaler(), ["price"]),
        ]
    )
    fitted = make_pipeline(columns, RandomForestClassifier(50, random_state=0)).fit(table, table.price > 20)
    types = [(name, StringTensorType([None, 1])) for name in ("review", "colour", "size")]
    model = skl2onnx.to_onnx(
        fitted,
        initial_types=[*types, ("price", FloatTensorType([None, 1]))],
        options={TfidfVectorizer: {"locale": "C"}},
    )
    path.write_bytes(model.SerializeToString())


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, (repository, file) in PUBLISHED.items():
        if not (folder / name).exists():
            (folder / name).symlink_to(hf_hub_download(repository, file))
    exports: dict[str, Callable[[Path], None]] = {
        "pipeline.onnx": pipeline,
        "resnet18.onnx": functools.partial(vision, 18),
        "resnet50.onnx": functools.partial(vision, 50),
        "distilgpt2.onnx": decoder,
    }
    for name, export in exports.items():
        if not (folder / name).exists():
            export(folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
