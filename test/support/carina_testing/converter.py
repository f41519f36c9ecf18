"""TensorFlow's converter, with its defaults."""

from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import tensorflow as tf
from tensorflow.lite.python.optimize import calibrator

from carina_testing.reference import Array, pack, unpack

Samples = Sequence[Sequence[Array]]


class _LoopCalibrator(calibrator.Calibrator):  # type: ignore[misc]
    """TensorFlow 2.19's crashes on a result of a loop that nothing reads, so all are outputs."""

    def __init__(self, content: bytes, *arguments: Any, **options: Any) -> None:
        model = unpack(content)
        graph = model.subgraphs[0]
        self.outputs = list(graph.outputs)
        loops = [op for op in graph.operators if hasattr(op.builtinOptions, "bodySubgraphIndex")]
        graph.outputs = self.outputs + [index for op in loops for index in op.outputs]
        super().__init__(pack(model), *arguments, **options)

    def calibrate(self, samples: Any) -> bytes:
        model = unpack(super().calibrate(samples))
        model.subgraphs[0].outputs = self.outputs
        return pack(model)


def from_function(function: Callable[..., Any], *specs: Any, owner: Any = None) -> Any:
    """`owner` holds its variables."""
    concrete = tf.function(
        lambda *inputs: function(*inputs), autograph=False
    ).get_concrete_function(*specs)
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner or tf.Module())


def quantise(converter: Any, samples: Samples) -> Any:
    """Sets the converter up for int8, inputs and outputs included."""
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: map(list, samples)
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter


def convert_loops(converter: Any) -> bytes:
    with mock.patch.object(calibrator, "Calibrator", _LoopCalibrator):
        return bytes(converter.convert())
