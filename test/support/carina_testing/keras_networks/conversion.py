"""Converts a seed's Keras model as people do, and asks TFLite for its results."""

import random
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError

from carina_testing import reference
from carina_testing.converter import convert_loops
from carina_testing.keras_networks.custom_layers import Stateful
from carina_testing.keras_networks.generator import VOCABULARY, generate
from carina_testing.keras_networks.network import Call, Network, run_calls, stack
from carina_testing.random_networks.oracle import NoReferenceError
from carina_testing.reference import Array

_SAMPLES = 4
_OPERATORS = tf.lite.OpsSet
_INT16 = _OPERATORS.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
# The weight of each choice, and the type of the model's inputs and outputs.
_NUMBERS = {
    "int8": (36, tf.int8),
    "int8 with uint8 ends": (9, tf.uint8),
    "int8 with float ends": (18, tf.float32),
    "int16": (15, tf.int16),
    "int16 with float ends": (6, tf.float32),
    "float": (10, tf.float32),
    "float with float16 weights": (3, tf.float32),
    "float with int8 weights": (3, tf.float32),
}
_BATCHES = {"open batch": 60, "batch of 1": 30, "open batch set to 2": 5, "open sizes": 5}


@dataclass(frozen=True)
class _Signature:
    function: Any
    specs: Sequence[Any]
    # What the open sizes are set to.
    shapes: Sequence[tuple[int, ...]]


class _Maker:
    def __init__(self, seed: int) -> None:
        self.rng, self.noise = random.Random(f"keras {seed}"), np.random.default_rng(seed)
        rng = self.rng
        (self.numbers,) = rng.choices(list(_NUMBERS), [weight for weight, _ in _NUMBERS.values()])
        self.is_float = self.numbers.startswith("float")
        self.has_state = rng.random() < (0.05 if self.is_float else 0.22)
        (self.batch,) = rng.choices(list(_BATCHES), list(_BATCHES.values()))
        if self.has_state:
            self.batch = rng.choice(("batch of 1", "batch of 1", "open batch"))
        self.lowest = rng.choice((-1.0, -1.0, 0.0))
        self.traits = [self.numbers, self.batch] + ["variables"] * self.has_state
        self.model = self.generate(self.has_state)
        self.signatures = {"infer": self.describe(self.model)}
        if rng.random() < (0.2 if self.has_state else 0.06):
            self.add_signature()

    def generate(self, has_state: bool) -> Any:
        batch = 1 if self.batch == "batch of 1" else None
        return generate(self.rng, batch, self.numbers.split()[0], has_state)

    def describe(self, model: Any) -> _Signature:
        specs, shapes = [], []
        for tensor in model.inputs:
            shapes.append((2 if self.batch == "open batch set to 2" else 1, *tensor.shape[1:]))
            shape = tensor.shape
            if self.batch == "open sizes":
                shape = (None,) * (len(shape) - 1) + shape[-1:]
            specs.append(tf.TensorSpec(shape, tensor.dtype, tensor.name))
        return _Signature(lambda *x: model(list(x) if len(x) > 1 else x[0]), specs, shapes)

    def add_signature(self) -> None:
        if not self.has_state:
            self.other = self.generate(has_state=False)
            self.signatures["other"] = self.describe(self.other)
            self.traits.append("two signatures")
            return

        def reset(x: Any) -> Any:
            for layer in self.model.layers:
                if isinstance(layer, Stateful):
                    layer.reset()
            return x + 1.0

        self.signatures["reset"] = _Signature(reset, [tf.TensorSpec((1, 2), name="x")], [(1, 2)])
        self.traits.append("a signature that resets the state")

    def make_input(self, dtype: Any, shape: Sequence[int], run: int) -> Array:
        """Even runs span the range. Odd ones take a part, or else averages would not vary."""
        if dtype == np.int32:
            return self.noise.integers(0, VOCABULARY, shape, np.int32)
        start, end = np.sort(self.noise.random(2)) if run % 2 else (0, 1)
        shares = self.noise.uniform(start, end, shape)
        if dtype == np.float32:
            return (self.lowest + shares * (1 - self.lowest)).astype(dtype)
        limits = np.iinfo(dtype)
        return np.asarray(np.floor(limits.min + shares * 2**limits.bits), dtype)

    def calibrate(self) -> Iterator[Any]:
        for key, signature in self.signatures.items():
            for run in range(_SAMPLES):
                pairs = zip(signature.specs, signature.shapes, strict=True)
                sample = {
                    spec.name: self.make_input(spec.dtype.as_numpy_dtype, shape, run)
                    for spec, shape in pairs
                }
                yield list(sample.values()) if self.is_plain() else (key, sample)

    def is_plain(self) -> bool:
        """Whether the converter can take the Keras model itself."""
        has_one_input = len(self.signatures) == len(self.model.inputs) == 1
        return has_one_input and not self.has_state and self.batch != "open sizes"

    def export(self, folder: str) -> Any:
        if self.is_plain():
            return tf.lite.TFLiteConverter.from_keras_model(self.model)
        archive = keras.export.ExportArchive()
        archive.track(self.model)
        if "other" in self.signatures:
            archive.track(self.other)
        for key, signature in self.signatures.items():
            archive.add_endpoint(key, signature.function, signature.specs)
        archive.write_out(folder, verbose=False)
        return tf.lite.TFLiteConverter.from_saved_model(folder, list(self.signatures))

    def convert(self, folder: str) -> bytes:
        converter = self.export(folder)
        if self.numbers != "float":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if "float16" in self.numbers:
            converter.target_spec.supported_types = [tf.float16]
        if not self.is_float:
            converter.representative_dataset = self.calibrate
            ends = _NUMBERS[self.numbers][1]
            converter.inference_output_type = ends
            if all(tensor.dtype == "float32" for tensor in self.model.inputs):
                converter.inference_input_type = ends
        if self.numbers.startswith("int16"):
            converter.target_spec.supported_ops = [_INT16, _OPERATORS.TFLITE_BUILTINS]
        if self.has_state:
            # Without this, int8 models keep their variables in floats.
            is_quantised = not self.is_float and self.rng.random() < 0.85
            converter._experimental_variable_quantization = is_quantised
        return convert_loops(converter)

    def plan_calls(self, objects: Any) -> list[Call]:
        definitions = sorted(objects.signatureDefs, key=lambda entry: entry.subgraphIndex)
        order = [0] * 4 if len(definitions) == 1 else [0, 0, 0, 1, 0, 0]
        calls = []
        for run, definition in enumerate(definitions[position] for position in order):
            key = "infer" if len(definitions) == 1 else definition.signatureKey.decode()
            signature, graph = self.signatures[key], objects.subgraphs[definition.subgraphIndex]
            names = {entry.tensorIndex: entry.name.decode() for entry in definition.inputs}
            shapes = dict(zip((s.name for s in signature.specs), signature.shapes, strict=True))
            inputs = []
            for index in graph.inputs:
                shape = shapes[names[index]] if len(shapes) > 1 else signature.shapes[0]
                dtype = np.dtype(reference.DTYPES[graph.tensors[index].type])
                inputs.append(self.make_input(dtype, shape, run))
            calls.append(Call(definition.subgraphIndex, inputs))
        return calls


def make_network(seed: int) -> Network:
    """Raises `NoReferenceError` if TensorFlow gives no model, or no results that prove much."""
    maker = _Maker(seed)
    try:
        with tempfile.TemporaryDirectory(prefix="carina-keras-") as folder:
            model = maker.convert(folder)
    except (ConverterError, RuntimeError, TypeError, ValueError) as error:
        raise NoReferenceError(f"the converter refuses it\n{error}") from error
    objects = reference.unpack(model)
    try:
        network = Network(model, run_calls(objects, maker.plan_calls(objects)), maker.traits)
    except (RuntimeError, ValueError) as error:
        raise NoReferenceError(f"TFLite cannot run it\n{error}") from error
    outputs = stack([call.outputs for call in network.first_calls()])
    if not all(np.isfinite(output).all() for output in outputs):
        raise NoReferenceError("its results are not finite")
    if all((output == output[0]).all() for output in outputs):
        raise NoReferenceError("its results are all alike")
    return network
