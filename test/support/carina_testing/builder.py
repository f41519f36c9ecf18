"""Builds small quantised TFLite models with random weights.

Every tensor carries a sample of its real values, from which its shape and quantisation follow. So
results use their whole range however deep the model is. The file is written with TensorFlow's
schema, not Carina's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing.reference import Array, pack

Pair = int | tuple[int, int]
Quantization = tuple[float, int]
"""A scale and a zero point, for int8. Other types cover the same range."""

TYPES = ("int8", "uint8", "int16", "int16_bias32")

_RANGES = {
    "NONE": (-np.inf, np.inf),
    "RELU": (0, np.inf),
    "RELU6": (0, 6),
    "RELU_N1_TO_1": (-1, 1),
}


class Indexed(Protocol):
    @property
    def index(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Tensor:
    index: int
    sample: Array
    quantization: Quantization

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sample.shape)


@dataclass(frozen=True)
class Weights:
    index: int
    real: Array
    scales: Array


def as_pair(value: Pair) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else value


def _windows(x: Array, kernel: Pair, stride: Pair, dilation: Pair, padding: str) -> Array:
    """The values under each kernel position: [batch, y, x, channel, kernel y, kernel x]."""
    (stride_y, stride_x), (dilation_y, dilation_x) = as_pair(stride), as_pair(dilation)
    spans = [(k - 1) * d + 1 for k, d in zip(as_pair(kernel), as_pair(dilation), strict=True)]
    if padding == "SAME":
        x = np.pad(x, [(0, 0), *(((span - 1) // 2, span // 2) for span in spans), (0, 0)])
    view = sliding_window_view(x, spans, axis=(1, 2))  # type: ignore[call-overload]
    return np.asarray(view[:, ::stride_y, ::stride_x, :, ::dilation_y, ::dilation_x])


def make_options(kind: str, **fields: Any) -> Any:
    options = getattr(schema, f"{kind}OptionsT")()
    vars(options).update(fields)
    return options


def window_options(kind: str, stride: Pair, dilation: Pair, padding: str, **fields: Any) -> Any:
    options = make_options(kind, padding=getattr(schema.Padding, padding), **fields)
    options.strideH, options.strideW = as_pair(stride)
    options.dilationHFactor, options.dilationWFactor = as_pair(dilation)
    return options


def transposed_shape(
    shape: Sequence[int], filters: int, kernel: Pair, stride: Pair, padding: str, extra: Pair
) -> list[int]:
    """The output of a transposed convolution."""
    sizes = zip(shape[1:3], as_pair(kernel), as_pair(stride), as_pair(extra), strict=True)
    return [
        shape[0],
        *((n - 1) * s + (s if padding == "SAME" else k) + e for n, k, s, e in sizes),
        filters,
    ]


class GraphWriter:
    """Collects the tensors and operators of a model of any type."""

    def __init__(self, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        self._graph = schema.SubGraphT()
        self._graph.tensors, self._graph.inputs, self._graph.operators = [], [], []
        self._buffers = [schema.BufferT()]
        self._codes: list[int] = []

    def finish(self, *outputs: Indexed) -> bytes:
        """The model's file."""
        self._graph.outputs = [output.index for output in outputs]
        model = schema.ModelT()
        model.version, model.subgraphs, model.buffers = 3, [self._graph], self._buffers
        model.operatorCodes = [schema.OperatorCodeT() for _ in self._codes]
        for entry, code in zip(model.operatorCodes, self._codes, strict=True):
            entry.builtinCode, entry.deprecatedBuiltinCode = code, min(code, 127)
        return pack(model)

    def _add_tensor(
        self,
        kind: str,
        values: Array,
        scales: Array | None = None,
        zero_point: int = 0,
        axis: int = 0,
        *,
        is_constant: bool,
    ) -> int:
        index = len(self._graph.tensors)
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"{kind}_{index}", list(values.shape)
        tensor.type = getattr(schema.TensorType, values.dtype.name.upper())
        if scales is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = scales.tolist()
            tensor.quantization.zeroPoint = [zero_point] * len(scales)
            tensor.quantization.quantizedDimension = axis
        if is_constant:
            tensor.buffer = len(self._buffers)
            self._buffers.append(schema.BufferT())
            self._buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        self._graph.tensors.append(tensor)
        return index

    def _indices(self, values: Sequence[int] | Sequence[tuple[int, int]]) -> int:
        return self._add_tensor("indices", np.array(values, np.int32), is_constant=True)

    def _append_operator(
        self, name: str, inputs: list[int], outputs: list[int], options: Any
    ) -> None:
        code = getattr(schema.BuiltinOperator, name)
        if code not in self._codes:
            self._codes.append(code)
        operator = schema.OperatorT()
        operator.opcodeIndex = self._codes.index(code)
        operator.inputs, operator.outputs = inputs, outputs
        if options:
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        self._graph.operators.append(operator)


class ModelBuilder(GraphWriter):
    """Each method adds an operator and returns its output.

    A `quantization` argument fixes that of the output. Activations and paddings go by their names
    in the schema. `kind` is one of `TYPES`.
    """

    def __init__(self, seed: int = 0, kind: str = "int8") -> None:
        super().__init__(seed)
        self.kind = kind

    # Tensors

    def input(self, *shape: int, quantization: Quantization | None = None) -> Tensor:
        tensor = self._noise("input", shape, quantization, is_constant=False)
        self._graph.inputs.append(tensor.index)
        return tensor

    def constant(self, *shape: int, quantization: Quantization | None = None) -> Tensor:
        return self._noise("constant", shape, quantization, is_constant=True)

    def weights(
        self,
        *shape: int,
        axis: int = 0,
        per_channel: bool = True,
        zeros: float = 0,
        levels: int | None = None,
        empty: Sequence[tuple[int, float]] = (),
        computed: bool = False,
        sparse: bool = False,
    ) -> Weights:
        """Weights with output channels along `axis`.

        `zeros` is the share of them that is 0, and `levels` limits how many other values occur.
        `empty` has axes, each with the share of its positions whose weights are all 0.
        `computed` makes them an input of the model.
        `sparse` leaves at most two that are not 0 among each four input channels.
        """
        values = np.clip(np.rint(self.rng.normal(0, 45, shape)), -127, 127)
        if levels:
            values = self.rng.choice(self.rng.integers(-127, 128, levels), shape)
        values = np.where(self.rng.random(shape) < zeros, 0, values).astype(np.int8)
        for side, share in empty:
            np.moveaxis(values, side, 0)[self.rng.random(shape[side]) < share] = 0
        if sparse:
            ranks = self.rng.random((*shape[:-1], -(-shape[-1] // 4), 4)).argsort()
            values *= ranks.reshape(*shape[:-1], -1)[..., : shape[-1]] < 2
        fan_in = values.size / shape[axis]
        count = shape[axis] if per_channel and self.kind != "uint8" else 1
        scales = self.rng.uniform(0.5, 1.5, count) / 30 / fan_in**0.5
        stored, zero_point = values, 0
        if self.kind == "uint8":
            zero_point = int(self.rng.integers(90, 166))
            stored = np.clip(values.astype(int) + zero_point, 0, 255).astype(np.uint8)
        index = self._add_tensor(
            "weights", stored, scales, zero_point, axis, is_constant=not computed
        )
        if computed:
            self._graph.inputs.append(index)
        real = np.moveaxis(np.moveaxis(values, axis, -1) * scales, -1, axis)
        return Weights(index, real, scales)

    # Operators

    def conv(
        self,
        x: Tensor,
        filters: int | Weights,
        kernel: Pair = 3,
        stride: Pair = 1,
        *,
        dilation: Pair = 1,
        padding: str = "SAME",
        activation: str = "NONE",
        quantization: Quantization | None = None,
        **weight_options: Any,
    ) -> Tensor:
        """`filters` is the number of output channels, or the weights themselves."""
        if isinstance(filters, int):
            filters = self.weights(filters, *as_pair(kernel), x.shape[3], **weight_options)
        _, height, width, depth = filters.real.shape
        windows = _windows(x.sample, (height, width), stride, dilation, padding)
        groups = zip(
            np.split(windows, x.shape[3] // depth, 3),
            np.split(filters.real, x.shape[3] // depth),
            strict=True,
        )
        sums = np.concatenate([np.tensordot(*pair, ([4, 5, 3], [1, 2, 3])) for pair in groups], 3)
        options = window_options("Conv2D", stride, dilation, padding)
        sums, inputs = self._add_bias(x, filters, sums)
        return self._add_operator("CONV_2D", inputs, sums, options, activation, quantization)

    def cpu_conv(self, x: Tensor, filters: int, padding: str = "SAME") -> Tensor:
        """A tall convolution that the NPU refuses, for a dilation beyond its dimensions."""
        return self.conv(x, filters, (65, 1), dilation=(1, 65537), padding=padding)

    def depthwise(
        self,
        x: Tensor,
        kernel: Pair = 3,
        stride: Pair = 1,
        *,
        multiplier: int = 1,
        dilation: Pair = 1,
        padding: str = "SAME",
        activation: str = "NONE",
        **weight_options: Any,
    ) -> Tensor:
        weights = self.weights(
            1, *as_pair(kernel), x.shape[3] * multiplier, axis=3, **weight_options
        )
        windows = _windows(x.sample.repeat(multiplier, axis=3), kernel, stride, dilation, padding)
        sums = np.einsum("nyxchw,hwc->nyxc", windows, weights.real[0])
        options = window_options(
            "DepthwiseConv2D", stride, dilation, padding, depthMultiplier=multiplier
        )
        sums, inputs = self._add_bias(x, weights, sums)
        return self._add_operator("DEPTHWISE_CONV_2D", inputs, sums, options, activation)

    def transpose_conv(
        self,
        x: Tensor,
        filters: int,
        kernel: Pair = 3,
        stride: Pair = 2,
        *,
        padding: str = "SAME",
        extra: Pair = 0,
        bias: bool = True,
        activation: str = "NONE",
        **weight_options: Any,
    ) -> Tensor:
        """`extra` adds rows and columns to the output's usual size, or takes them from it."""
        weights = self.weights(filters, *as_pair(kernel), x.shape[3], **weight_options)
        shape = transposed_shape(x.shape, filters, kernel, stride, padding, extra)
        (stride_y, stride_x), (_, height, width, _) = as_pair(stride), x.shape
        reach = [
            (n - 1) * s + k
            for n, s, k in zip(x.shape[1:3], as_pair(stride), as_pair(kernel), strict=True)
        ]
        sums = np.zeros((shape[0], *np.maximum(reach, shape[1:3]), filters))
        for row, column in np.ndindex(*as_pair(kernel)):
            view = sums[:, row::stride_y, column::stride_x][:, :height, :width]
            view += x.sample @ weights.real[:, row, column].T
        top, left = (np.array(sums.shape[1:3]) - shape[1:3]) // 2
        sums = sums[:, top : top + shape[1], left : left + shape[2]]
        inputs = [self._indices(shape), weights.index, x.index]
        if bias:
            sums, (_, _, bias_index) = self._add_bias(x, weights, sums)
            inputs.append(bias_index)
        options = window_options("TransposeConv", stride, 1, padding)
        return self._add_operator("TRANSPOSE_CONV", inputs, sums, options, activation)

    def fully_connected(
        self,
        x: Tensor,
        units: int | Weights,
        *,
        bias: bool = True,
        keep_dims: bool = False,
        activation: str = "NONE",
        per_channel: bool = False,
        **weight_options: Any,
    ) -> Tensor:
        """Takes all axes but the first as one, or with `keep_dims` only the last."""
        rows = x.sample if keep_dims else x.sample.reshape(x.shape[0], -1)
        if isinstance(units, int):
            units = self.weights(units, rows.shape[-1], per_channel=per_channel, **weight_options)
        sums, inputs = rows @ units.real.T, [x.index, units.index, -1]
        if bias:
            sums, inputs = self._add_bias(x, units, sums)
        options = make_options("FullyConnected", keepNumDims=keep_dims)
        return self._add_operator("FULLY_CONNECTED", inputs, sums, options, activation)

    def max_pool(self, x: Tensor, kernel: Pair, stride: Pair = 1, **options: str) -> Tensor:
        return self._pool("MAX_POOL_2D", np.max, x, kernel, stride, **options)

    def average_pool(self, x: Tensor, kernel: Pair, stride: Pair = 1, **options: str) -> Tensor:
        return self._pool("AVERAGE_POOL_2D", np.mean, x, kernel, stride, **options)

    def add(self, a: Tensor, b: Tensor, activation: str = "NONE") -> Tensor:
        return self._binary("Add", a, b, a.sample + b.sample, activation)

    def sub(self, a: Tensor, b: Tensor, activation: str = "NONE") -> Tensor:
        return self._binary("Sub", a, b, a.sample - b.sample, activation)

    def mul(self, a: Tensor, b: Tensor, activation: str = "NONE") -> Tensor:
        return self._binary("Mul", a, b, a.sample * b.sample, activation)

    def mean(
        self,
        x: Tensor,
        axes: Sequence[int],
        keep_dims: bool = False,
        quantization: Quantization | None = None,
    ) -> Tensor:
        sample = x.sample.mean(tuple(axes), keepdims=keep_dims)
        inputs, options = (
            [x.index, self._indices(axes)],
            make_options("Reducer", keepDims=keep_dims),
        )
        return self._add_operator("MEAN", inputs, sample, options, quantization=quantization)

    def pad(self, x: Tensor, *amounts: tuple[int, int]) -> Tensor:
        inputs, sample = [x.index, self._indices(amounts)], np.pad(x.sample, amounts)
        return self._add_operator(
            "PAD", inputs, sample, make_options("Pad"), "NONE", x.quantization
        )

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        inputs, sample = [x.index, self._indices(shape)], x.sample.reshape(shape)
        return self._add_operator("RESHAPE", inputs, sample, quantization=x.quantization)

    def squeeze(self, x: Tensor, *axes: int) -> Tensor:
        sample, options = x.sample.squeeze(axes or None), make_options("Squeeze", squeezeDims=axes)
        return self._add_operator("SQUEEZE", [x.index], sample, options, "NONE", x.quantization)

    def relu(
        self, x: Tensor, kind: str = "RELU", quantization: Quantization | None = None
    ) -> Tensor:
        sample = np.clip(x.sample, *_RANGES[kind])
        return self._add_operator(kind, [x.index], sample, quantization=quantization)

    def logistic(self, x: Tensor) -> Tensor:
        sample = 1 / (1 + np.exp(-x.sample))
        return self._add_operator("LOGISTIC", [x.index], sample, quantization=(1 / 256, -128))

    def tanh(self, x: Tensor) -> Tensor:
        return self._add_operator("TANH", [x.index], np.tanh(x.sample), quantization=(1 / 128, 0))

    def softmax(self, x: Tensor, beta: float = 1) -> Tensor:
        powers = np.exp(beta * (x.sample - x.sample.max(-1, keepdims=True)))
        sample, options = powers / powers.sum(-1, keepdims=True), make_options("Softmax", beta=beta)
        return self._add_operator("SOFTMAX", [x.index], sample, options, "NONE", (1 / 256, -128))

    # What they share

    def _calibrate(self, sample: Array, least_range: float = 1e-3) -> Quantization:
        """A range that holds zero and nearly all of `sample`, so that a few results saturate."""
        low, high = np.quantile(sample, [0.002, 0.998])
        low, high = min(low, 0), max(high, 0)
        scale = float(np.float32(max(high - low, least_range) / 255))
        return scale, round(-128 - low / scale)

    def _bias_deviation(self, sums: Array) -> float:
        return 0.3

    def _add_activation(
        self, kind: str, sample: Array, quantization: Quantization, *, is_constant: bool = False
    ) -> Tensor:
        scale, zero_point = quantization
        values = np.clip(np.rint(sample / scale) + zero_point, -128, 127)
        real = (values - zero_point) * scale
        step, zero = self._convert(quantization)
        dtype = self.kind.partition("_")[0]
        stored = np.clip(np.rint(real / step) + zero, np.iinfo(dtype).min, np.iinfo(dtype).max)
        index = self._add_tensor(
            kind, np.asarray(stored, dtype), np.array([step]), zero, is_constant=is_constant
        )
        return Tensor(index, real, quantization)

    def _convert(self, quantization: Quantization) -> Quantization:
        scale, zero_point = quantization
        if self.kind.startswith("int16"):
            return scale * (128 + abs(zero_point)) / 32768, 0
        return scale, zero_point + 128 * (self.kind == "uint8")

    def _noise(
        self, kind: str, shape: Sequence[int], given: Quantization | None, *, is_constant: bool
    ) -> Tensor:
        scale, zero_point = given or (self.rng.uniform(0.01, 0.04), int(self.rng.integers(-40, 40)))
        sample = (self.rng.integers(-128, 128, shape) - zero_point) * scale
        return self._add_activation(kind, sample, (scale, zero_point), is_constant=is_constant)

    def _add_bias(self, x: Tensor, weights: Weights, sums: Array) -> tuple[Array, list[int]]:
        """The biased sums and the three inputs. It centres channels as batch normalisation does."""
        pixels = sums.reshape(-1, sums.shape[-1])
        bias = self.rng.normal(0, self._bias_deviation(sums), pixels.shape[1])
        if len(pixels) >= 8:
            bias -= pixels.mean(0)
        scales = weights.scales * self._convert(x.quantization)[0]
        values = np.rint(bias / scales).astype(np.int64 if self.kind == "int16" else np.int32)
        index = self._add_tensor("bias", values, scales, is_constant=True)
        return sums + bias, [x.index, weights.index, index]

    def _add_operator(
        self,
        name: str,
        inputs: list[int],
        sample: Array,
        options: Any = None,
        activation: str = "NONE",
        quantization: Quantization | None = None,
    ) -> Tensor:
        clipped = np.clip(sample, *_RANGES[activation])
        quantization = quantization or self._calibrate(clipped)
        output = self._add_activation(name.lower(), clipped, quantization)
        if self.kind == "int16_bias32" and hasattr(options, "quantizedBiasType"):
            options.quantizedBiasType = schema.TensorType.INT32
        if options:
            options.fusedActivationFunction = getattr(schema.ActivationFunctionType, activation)
        self._append_operator(name, inputs, [output.index], options)
        return output

    def _binary(self, kind: str, a: Tensor, b: Tensor, sample: Array, activation: str) -> Tensor:
        inputs = [a.index, b.index]
        return self._add_operator(kind.upper(), inputs, sample, make_options(kind), activation)

    def _pool(
        self,
        name: str,
        reduce: Callable[..., Array],
        x: Tensor,
        kernel: Pair,
        stride: Pair,
        padding: str = "VALID",
        activation: str = "NONE",
    ) -> Tensor:
        sample = reduce(_windows(x.sample, kernel, stride, 1, padding), axis=(4, 5))
        options = window_options("Pool2D", stride, 1, padding)
        options.filterHeight, options.filterWidth = as_pair(kernel)
        return self._add_operator(name, [x.index], sample, options, activation, x.quantization)
