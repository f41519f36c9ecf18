"""Builds small float TFLite models with random weights.

Each operator is run on TFLite as it is added, so its output's shape is TFLite's own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing.builder import (
    GraphWriter,
    Pair,
    as_pair,
    make_options,
    transposed_shape,
    window_options,
)
from carina_testing.reference import Array, load, random_inputs, run_reference


@dataclass(frozen=True)
class Value:
    index: int
    shape: tuple[int, ...]


Operand = Value | float | list[Any] | None
"""A float or a list stands for a constant, and None for an input that is left out."""


def fused(activation: str) -> dict[str, int]:
    """The field of an operator's options that holds its activation."""
    return {"fusedActivationFunction": getattr(schema.ActivationFunctionType, activation)}


class FloatBuilder(GraphWriter):
    """`storage` is how weights are kept: float32, float16, int8 or int8_per_channel."""

    storage = "float32"

    # Whether TFLite knows every shape without running the model, which is far quicker.
    has_static_shapes = False

    def stored_as(self, storage: str) -> "FloatBuilder":
        self.storage = storage
        return self

    # Tensors

    def input(self, *shape: int, dtype: DTypeLike = np.float32) -> Value:
        index = self._add_tensor("input", np.zeros(shape, dtype), is_constant=False)
        self._graph.inputs.append(index)
        return Value(index, shape)

    def constant(self, *shape: int, deviation: float = 0.5) -> Value:
        values = np.asarray(self.rng.normal(0, deviation, shape))
        if self.storage == "float16":
            return self.op("DEQUANTIZE", self.given(values.astype(np.float16)))
        return self.given(values.astype(np.float32))

    def weights(self, *shape: int, axis: int = 0) -> Value:
        """Weights with output channels along `axis`, which keep the size of what they weigh."""
        deviation = 1.5 * float(shape[axis] / np.prod(shape)) ** 0.5
        if not self.storage.startswith("int8"):
            return self.constant(*shape, deviation=deviation)
        values = self.rng.integers(-127, 128, shape, np.int8)
        count = shape[axis] if self.storage == "int8_per_channel" else 1
        scales = self.rng.uniform(0.5, 1.5, count) * deviation / 73
        return Value(self._add_tensor("weights", values, scales, 0, axis, is_constant=True), shape)

    # Any operator

    def op(
        self,
        name: str,
        *inputs: Operand,
        kind: str = "",
        dtype: DTypeLike = np.float32,
        **fields: Any,
    ) -> Value:
        """An operator whose options are of type `kind` and have `fields`."""
        options = make_options(kind, **fields) if kind else None
        return self.multiple(name, 1, *inputs, options=options, dtype=dtype)[0]

    def multiple(
        self, name: str, count: int, *inputs: Operand, options: Any, dtype: DTypeLike = np.float32
    ) -> tuple[Value, ...]:
        """An operator with `count` outputs."""
        indices = [self._operand(operand) for operand in inputs]
        outputs = [
            self._add_tensor(name.lower(), np.zeros((), dtype), is_constant=False)
            for _ in range(count)
        ]
        self._append_operator(name, indices, outputs, options)
        model = self.finish(*(Value(index, ()) for index in outputs))
        if self.has_static_shapes:
            shapes = [
                tuple(map(int, detail["shape"])) for detail in load(model).get_output_details()
            ]
        else:
            shapes = [result.shape for result in run_reference(model, random_inputs(model))]
        for index, shape in zip(outputs, shapes, strict=True):
            self._graph.tensors[index].shape = list(shape)
        return tuple(map(Value, outputs, shapes))

    # Layers

    def conv(
        self,
        x: Value,
        filters: int,
        kernel: Pair = 3,
        stride: Pair = 1,
        *,
        dilation: Pair = 1,
        padding: str = "SAME",
        activation: str = "NONE",
    ) -> Value:
        weights = self.weights(filters, *as_pair(kernel), x.shape[3])
        options = window_options("Conv2D", stride, dilation, padding, **fused(activation))
        return self.multiple("CONV_2D", 1, x, weights, self.constant(filters), options=options)[0]

    def depthwise(
        self,
        x: Value,
        kernel: Pair = 3,
        stride: Pair = 1,
        *,
        multiplier: int = 1,
        dilation: Pair = 1,
        padding: str = "SAME",
        activation: str = "NONE",
    ) -> Value:
        depth = x.shape[3] * multiplier
        inputs = x, self.weights(1, *as_pair(kernel), depth, axis=3), self.constant(depth)
        options = window_options(
            "DepthwiseConv2D",
            stride,
            dilation,
            padding,
            depthMultiplier=multiplier,
            **fused(activation),
        )
        return self.multiple("DEPTHWISE_CONV_2D", 1, *inputs, options=options)[0]

    def transpose_conv(
        self,
        x: Value,
        filters: int,
        kernel: Pair = 3,
        stride: Pair = 2,
        *,
        padding: str = "SAME",
        extra: Pair = 0,
        bias: bool = True,
        activation: str = "NONE",
    ) -> Value:
        """`extra` adds rows and columns to the output's usual size, or takes them from it."""
        shape = transposed_shape(x.shape, filters, kernel, stride, padding, extra)
        inputs: list[Operand] = [shape, self.weights(filters, *as_pair(kernel), x.shape[3]), x]
        if bias:
            inputs.append(self.constant(filters))
        options = window_options("TransposeConv", stride, 1, padding, **fused(activation))
        return self.multiple("TRANSPOSE_CONV", 1, *inputs, options=options)[0]

    def dense(self, x: Value, units: int, *, bias: bool = True, activation: str = "NONE") -> Value:
        inputs = x, self.weights(units, x.shape[-1]), self.constant(units) if bias else None
        fields: dict[str, Any] = {"keepNumDims": True, **fused(activation)}
        return self.op("FULLY_CONNECTED", *inputs, kind="FullyConnected", **fields)

    def pool(
        self, name: str, x: Value, kernel: Pair, stride: Pair = 1, padding: str = "VALID"
    ) -> Value:
        options = window_options("Pool2D", stride, 1, padding)
        options.filterHeight, options.filterWidth = as_pair(kernel)
        return self.multiple(name, 1, x, options=options)[0]

    def arithmetic(self, kind: str, a: Operand, b: Operand, activation: str = "NONE") -> Value:
        """`kind` is Add, Sub, Mul or Div."""
        options = make_options(kind, **fused(activation))
        return self.multiple(kind.upper(), 1, a, b, options=options)[0]

    def positive(self, *shape: int) -> Value:
        return self.arithmetic("Add", self.input(*shape), 1.25)

    def reduce(self, name: str, x: Value, axes: list[int], keep_dims: bool = False) -> Value:
        dtype = np.bool if name in ("REDUCE_ALL", "REDUCE_ANY") else np.float32
        return self.op(name, x, axes, kind="Reducer", dtype=dtype, keepDims=keep_dims)

    def resize(
        self, kind: str, x: Value, size: Pair, align: bool = False, half: bool = False
    ) -> Value:
        """`kind` is Bilinear or NearestNeighbor."""
        name = "RESIZE_BILINEAR" if kind == "Bilinear" else "RESIZE_NEAREST_NEIGHBOR"
        sizes = list(as_pair(size))
        return self.op(
            name, x, sizes, kind=f"Resize{kind}", alignCorners=align, halfPixelCenters=half
        )

    def matmul(self, a: Value, b: Value, adjoint_a: bool = False, adjoint_b: bool = False) -> Value:
        return self.op("BATCH_MATMUL", a, b, kind="BatchMatMul", adjX=adjoint_a, adjY=adjoint_b)

    def softmax(self, x: Value, beta: float = 1) -> Value:
        return self.op("SOFTMAX", x, kind="Softmax", beta=beta)

    def concatenate(self, axis: int, *parts: Value) -> Value:
        return self.op("CONCATENATION", *parts, kind="Concatenation", axis=axis)

    def lstm(
        self,
        x: Value,
        cells: int,
        *,
        coupled: bool = False,
        peephole: bool = False,
        projection: int = 0,
        activation: str = "TANH",
        **fields: Any,
    ) -> Value:
        """With `coupled` the forget gate also sets the input gate."""
        width, batch = projection or cells, x.shape[1 if fields.get("timeMajor") else 0]
        gates = [not coupled, True, True, True]
        inputs: list[Operand] = [x]
        for depth in x.shape[2], width:
            inputs += [self.weights(cells, depth) if used else None for used in gates]
        inputs += [self.constant(cells) if used and peephole else None for used in gates[:3]]
        inputs += [self.constant(cells) if used else None for used in gates]
        inputs += [self.weights(width, cells), self.constant(width)] if projection else [None] * 2
        for shape in (batch, width), (batch, cells):
            index = self._add_tensor("state", np.zeros(shape, np.float32), is_constant=False)
            self._graph.tensors[index].isVariable = True
            inputs.append(Value(index, shape))
        fields |= fused(activation)
        return self.op(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", *inputs, kind="UnidirectionalSequenceLSTM", **fields
        )

    def given(self, values: Array) -> Value:
        """A constant with these values."""
        return Value(self._add_tensor("constant", values, is_constant=True), values.shape)

    def _operand(self, operand: Operand) -> int:
        if operand is None:
            return -1
        if isinstance(operand, Value):
            return operand.index
        dtype = np.float32 if isinstance(operand, float) else np.int32
        return self.given(np.array(operand, dtype)).index
