"""A model with three signatures that share their weights and two variables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from carina_testing.reference import random_array

WEIGHTS = np.random.default_rng(0).uniform(-0.2, 0.2, (64, 64)).astype(np.float32)
FIRST_CACHE = np.linspace(-1, 1, 64, dtype=np.float32)[None]
KINDS = ("float", "int8")


class Decoder(tf.Module):  # type: ignore[misc]
    """One entry only writes the cache, one updates it, and one only reads it."""

    def __init__(self) -> None:
        self.cache, self.position = tf.Variable(FIRST_CACHE), tf.Variable([7, 70])

    @tf.function(input_signature=[tf.TensorSpec((4, 64))])  # type: ignore[untyped-decorator]
    def prefill(self, x: Any) -> Any:
        y = tf.tanh(x @ WEIGHTS)
        self.cache.assign(y[-1:])
        self.position.assign([4, 40])
        return y

    @tf.function(input_signature=[tf.TensorSpec((1, 64))])  # type: ignore[untyped-decorator]
    def decode(self, x: Any) -> Any:
        y = tf.tanh(x @ WEIGHTS + self.cache)
        self.cache.assign(y)
        return y, self.position.assign(self.position + 1) + 2

    @tf.function(input_signature=[tf.TensorSpec((1, 64))])  # type: ignore[untyped-decorator]
    def peek(self, x: Any) -> Any:
        return x * self.cache


def write_decoders(folder: Path) -> dict[str, Path]:
    module, rng = Decoder(), np.random.default_rng(1)
    names = ("prefill", "decode", "peek")
    tf.saved_model.save(module, folder / "saved", {name: getattr(module, name) for name in names})

    def samples() -> Iterator[tuple[str, dict[str, Any]]]:
        for name in names * 8:
            yield name, {"x": random_array(rng, "float32", (4 if name == "prefill" else 1, 64))}

    for kind in KINDS:
        converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved"))
        if kind != "float":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = samples

            converter.inference_input_type = converter.inference_output_type = tf.int8
        (folder / f"{kind}.tflite").write_bytes(converter.convert())
    return {kind: folder / f"{kind}.tflite" for kind in KINDS}
