"""The quantised operators beyond convolutions and pools, and a small model for each."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing.builder import Indexed, ModelBuilder, Quantization, Tensor, make_options
from carina_testing.reference import Array, pack, unpack

_MAP = (1, 9, 10, 19)
_NONE = (0, 0)
_POSITIVE = (0.05, -128)


class OperatorBuilder(ModelBuilder):
    def __init__(self, seed: int = 0, kind: str = "int8") -> None:
        super().__init__(seed, kind)
        self._initial_values: list[tuple[Any, Any]] = []

    def apply(
        self,
        name: str,
        sample: Array,
        *inputs: Tensor | Sequence[int] | Sequence[tuple[int, int]] | int,
        options: Any = None,
        quantization: Quantization | None = None,
    ) -> Tensor:
        """Any operator. Inputs that are no tensors become int32 constants."""
        indices = [
            item.index
            if isinstance(item, Tensor)
            else self._add_tensor("indices", np.array(item, np.int32), is_constant=True)
            for item in inputs
        ]
        return self._add_operator(name, indices, sample, options, "NONE", quantization)

    def move(self, name: str, sample: Array, *inputs: Any, options: Any = None) -> Tensor:
        """An operator that keeps the quantisation of its first tensor."""
        first = next(item for item in inputs if isinstance(item, Tensor))
        return self.apply(name, sample, *inputs, options=options, quantization=first.quantization)

    def function(
        self, name: str, x: Tensor, function: Callable[[Array], Array], options: Any = None
    ) -> Tensor:
        return self.apply(name, function(x.sample), x, options=options)

    def leaky_relu(self, x: Tensor, alpha: float) -> Tensor:
        sample = np.where(x.sample < 0, alpha * x.sample, x.sample)
        return self.apply("LEAKY_RELU", sample, x, options=make_options("LeakyRelu", alpha=alpha))

    def prelu(self, x: Tensor, alpha: Tensor) -> Tensor:
        sample = np.where(x.sample < 0, alpha.sample * x.sample, x.sample)
        return self.apply("PRELU", sample, x, alpha)

    def extreme(self, name: str, *other: int) -> Tensor:
        x = self.input(*_MAP)
        return self.move(name, x.sample, x, self.input(*other, quantization=x.quantization))

    def squared_difference(self, a: Tensor, b: Tensor) -> Tensor:
        return self.apply("SQUARED_DIFFERENCE", (a.sample - b.sample) ** 2, a, b)

    def reduce(self, name: str, x: Tensor, *axes: int) -> Tensor:
        options = make_options("Reducer", keepDims=False)
        return self.move(name, x.sample.max(axes), x, axes, options=options)

    def arg_extreme(self, name: str, x: Tensor, axis: int, dtype: str = "int32") -> Tensor:
        sample = x.sample.argmax(axis).astype(dtype)
        index = self._add_tensor("index", sample, is_constant=False)
        kind = "ArgMax" if name == "ARG_MAX" else "ArgMin"
        options = make_options(kind, outputType=getattr(schema.TensorType, dtype.upper()))
        self._append_operator(name, [x.index, self._indices([axis])], [index], options)
        return Tensor(index, sample, (1, 0))

    def decide(self, name: str, *operands: Tensor) -> Tensor:
        """A comparison, or logic on its results. The sample only has the shape."""
        sample = np.zeros(np.broadcast_shapes(*(x.shape for x in operands)), bool)
        index = self._add_tensor("truth", sample, is_constant=False)
        self._append_operator(name, [x.index for x in operands], [index], None)
        return Tensor(index, sample, (1, 0))

    def divide(self, x: Tensor, *shape: int) -> Tensor:
        """By a constant of so few steps that TFLite's kernel never shifts by more than 31."""
        sample = self.rng.integers(7, 16, shape) * self.rng.choice((-1, 1), shape) / 16.5
        divisor = self._add_activation("divisor", sample, (1 / 16.5, 0), is_constant=True)
        return self.move("DIV", x.sample / sample, x, divisor, options=make_options("Div"))

    def matmul(self, a: Tensor, b: Tensor, adjoint: str = "") -> Tensor:
        left = a.sample.swapaxes(-1, -2) if "x" in adjoint else a.sample
        right = b.sample.swapaxes(-1, -2) if "y" in adjoint else b.sample
        options = make_options("BatchMatMul", adjX="x" in adjoint, adjY="y" in adjoint)
        return self.apply("BATCH_MATMUL", left @ right, a, b, options=options)

    def resize(self, x: Tensor, size: tuple[int, int], bilinear: bool, mode: str = "") -> Tensor:
        """`mode` may be corners or centres."""
        rows, columns = (np.arange(to) * n // to for to, n in zip(size, x.shape[1:3], strict=True))
        name, kind = (
            ("RESIZE_BILINEAR", "ResizeBilinear")
            if bilinear
            else ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")
        )
        options = make_options(
            kind, alignCorners=mode == "corners", halfPixelCenters=mode == "centres"
        )
        return self.move(name, x.sample[:, rows][:, :, columns], x, size, options=options)

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        return self.move("TRANSPOSE", x.sample.transpose(order), x, order)

    def concatenate(self, axis: int, *parts: Tensor) -> Tensor:
        sample = np.concatenate([part.sample for part in parts], axis)
        options = make_options("Concatenation", axis=axis)
        return self.move("CONCATENATION", sample, *parts, options=options)

    def pack(self, axis: int, *parts: Tensor) -> Tensor:
        sample = np.stack([part.sample for part in parts], axis)
        options = make_options("Pack", axis=axis, valuesCount=len(parts))
        return self.move("PACK", sample, *parts, options=options)

    def split(self, x: Tensor, axis: int, sizes: int | Sequence[int]) -> tuple[Tensor, ...]:
        """`sizes` is the number of equal parts, or the size of each."""
        axes = self._add_tensor("axis", np.array(axis, np.int32), is_constant=True)
        if isinstance(sizes, int):
            parts = np.split(x.sample, sizes, axis)
            options = make_options("Split", numSplits=sizes)
            return self._several("SPLIT", [axes, x.index], x, parts, options)
        parts = np.split(x.sample, np.cumsum(sizes)[:-1], axis)
        options = make_options("SplitV", numSplits=len(sizes))
        return self._several("SPLIT_V", [x.index, self._indices(sizes), axes], x, parts, options)

    def unpack(self, x: Tensor, axis: int) -> tuple[Tensor, ...]:
        options = make_options("Unpack", num=x.shape[axis], axis=axis)
        return self._several("UNPACK", [x.index], x, list(np.moveaxis(x.sample, axis, 0)), options)

    def slice(self, x: Tensor, *ranges: tuple[int, int, int]) -> Tensor:
        """Each range is a start, an end and a step."""
        sample = x.sample[tuple(slice(*bounds) for bounds in ranges)]
        lists = zip(*ranges, strict=True)
        return self.move("STRIDED_SLICE", sample, x, *lists, options=make_options("StridedSlice"))

    def mirror_pad(self, x: Tensor, mode: str, *amounts: tuple[int, int]) -> Tensor:
        options = make_options("MirrorPad", mode=getattr(schema.MirrorPadMode, mode))
        return self.move("MIRROR_PAD", np.pad(x.sample, amounts), x, amounts, options=options)

    def blocks(self, x: Tensor, size: int, to_depth: bool) -> Tensor:
        n, height, width, _ = x.shape
        shape = (height // size, width // size) if to_depth else (height * size, width * size)
        kind = "SpaceToDepth" if to_depth else "DepthToSpace"
        name = "SPACE_TO_DEPTH" if to_depth else "DEPTH_TO_SPACE"
        options = make_options(kind, blockSize=size)
        return self.move(name, x.sample.reshape(n, *shape, -1), x, options=options)

    def requantize(self, x: Tensor, kind: str | None = None) -> Tensor:
        """Later tensors have the type `kind` too."""
        self.kind = kind or self.kind
        return self.apply("QUANTIZE", x.sample, x)

    def in_floats(self, x: Tensor, function: Callable[[Array], Array], *names: str) -> Tensor:
        """Unary operators between DEQUANTIZE and QUANTIZE. MUL multiplies by the input."""
        values = [x.index]
        for name in ("DEQUANTIZE", *names):
            result = self._add_tensor("real", x.sample.astype(np.float32), is_constant=False)
            inputs = [values[-1], values[1]] if name == "MUL" else [values[-1]]
            self._append_operator(
                name, inputs, [result], make_options("Mul") if name == "MUL" else None
            )
            values.append(result)
        return self._add_operator("QUANTIZE", [values[-1]], function(x.sample))

    def lstm(self, x: Tensor, cells: int, time_major: bool = False, cell_bits: int = 4) -> Tensor:
        """`cell_bits` is the number of integer bits of the cell state."""
        batch, hidden = x.shape[time_major], (0.008, 3)
        forward = [self.weights(cells, x.shape[2], per_channel=False) for _ in range(4)]
        recurrent = [self.weights(cells, cells, per_channel=False) for _ in range(4)]
        biases = [self._add_bias(x, weights, np.zeros((1, cells)))[1][2] for weights in forward]
        state = self._add_activation("hidden", np.zeros((batch, cells)), hidden).index
        cell, scale = np.zeros((batch, cells), np.int16), np.array([2.0 ** (cell_bits - 15)])
        states = [state, self._add_tensor("cell", cell, scale, is_constant=False)]
        for index in states:
            self._graph.tensors[index].isVariable = True
        inner = [self._add_activation("inner", np.zeros(0), hidden).index for _ in range(5)]

        weights = [part.index for part in forward + recurrent]
        inputs = [x.index, *weights, *[-1] * 3, *biases, -1, -1, *states, *[-1] * 4]
        options = make_options("UnidirectionalSequenceLSTM", cellClip=10, timeMajor=time_major)
        sample = self.rng.uniform(-1, 1, (*x.shape[:2], cells))
        result = self._add_operator(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, sample, options, quantization=hidden
        )
        options.fusedActivationFunction = schema.ActivationFunctionType.TANH
        self._graph.operators[-1].intermediates = inner
        return result

    def remember(self, x: Tensor, rows: int) -> Tensor:
        """`x` after the last `rows` rows of earlier inferences, which a variable keeps."""
        handle = self._add_tensor("handle", np.zeros((), np.int32), is_constant=False)
        self._graph.tensors[handle].type = schema.TensorType.RESOURCE
        name = make_options("VarHandle", container="", sharedName=f"rows_{handle}")
        self._append_operator("VAR_HANDLE", [], [handle], name)
        shape = (1, rows, *x.shape[2:])
        start = self.constant(*shape, quantization=x.quantization)
        self._initial_values.append((name, self._graph.tensors[start.index]))

        past = self._add_operator(
            "READ_VARIABLE", [handle], start.sample, None, "NONE", x.quantization
        )
        joined = self.concatenate(1, past, x)
        kept = self.slice(
            joined, (0, 1, 1), (x.shape[1], joined.shape[1], 1), *((0, n, 1) for n in shape[2:])
        )
        self._append_operator("ASSIGN_VARIABLE", [handle, kept.index], [], None)
        return joined

    def finish(self, *outputs: Indexed) -> bytes:
        if not self._initial_values:
            return super().finish(*outputs)
        main, self._graph = self._graph, schema.SubGraphT()
        self._graph.tensors, self._graph.operators = [], []
        for name, constant in self._initial_values:
            handle = self._add_tensor("handle", np.zeros((), np.int32), is_constant=False)
            self._graph.tensors[handle].type = schema.TensorType.RESOURCE
            self._graph.tensors.append(constant)
            self._append_operator("VAR_HANDLE", [], [handle], name)
            self._append_operator("ASSIGN_VARIABLE", [handle, handle + 1], [], None)
        initializer, self._graph = self._graph, main
        self._append_operator("CALL_ONCE", [], [], make_options("CallOnce", initSubgraphIndex=1))
        main.operators.insert(0, main.operators.pop())
        model = unpack(super().finish(*outputs))
        model.subgraphs.append(initializer)
        return pack(model)

    def _several(
        self, name: str, inputs: list[int], x: Tensor, parts: Sequence[Array], options: Any
    ) -> tuple[Tensor, ...]:
        outputs = tuple(self._add_activation("part", part, x.quantization) for part in parts)
        self._append_operator(name, inputs, [output.index for output in outputs], options)
        return outputs


Recipe = Callable[[OperatorBuilder], Tensor | tuple[Tensor, ...]]


def _like(m: OperatorBuilder, *shapes: Sequence[int]) -> list[Tensor]:
    return [m.input(*shape, quantization=(0.03, 7)) for shape in shapes]


def _fire(m: OperatorBuilder) -> Tensor:
    """Convolutions that write into a concatenation and read from a split."""
    x = m.conv(m.input(1, 30, 12, 3), 16)
    left, right = m.split(x, 3, (5, 11))
    parts = m.conv(left, 16, 1, quantization=(0.03, 0)), m.conv(right, 7, quantization=(0.03, 0))
    return m.conv(m.concatenate(3, *parts), 8, 3, 2)


def _channels_first(m: OperatorBuilder) -> Tensor:
    x = m.input(1, 5, 8, 9)
    for _ in range(2):
        x = m.transpose(m.conv(m.transpose(x, 0, 2, 3, 1), 6), 0, 3, 1, 2)
        x = m.leaky_relu(x, 0.2)
    return x


def _attention(m: OperatorBuilder) -> Tensor:
    x = m.input(2, 7, 16)
    query, key, value = (m.fully_connected(x, 8, keep_dims=True) for _ in range(3))
    return m.matmul(m.softmax(m.matmul(query, key, "y")), value)


RECIPES: dict[str, Recipe] = {
    # Windows beyond the hardware's
    "conv_stride4": lambda m: m.conv(m.input(1, 21, 23, 3), 10, 7, 4),
    "conv_wide_stride": lambda m: m.conv(m.input(1, 9, 40, 4), 10, (3, 8), (2, 5)),
    "conv_1x1_stride5": lambda m: m.conv(m.input(1, 16, 17, 8), 10, 1, 5),
    "conv_dilated_strided": lambda m: m.conv(m.input(1, 30, 21, 4), 6, 3, (2, 4), dilation=(6, 5)),
    "conv_dilated_beyond_input": lambda m: m.conv(m.input(1, 7, 5, 8), 8, dilation=9),
    "conv_groups": lambda m: m.conv(m.input(1, 8, 7, 12), m.weights(18, 3, 3, 4)),
    "conv_batch": lambda m: m.conv(m.input(3, 7, 6, 5), 9, 3, 2),
    "depthwise_stride4": lambda m: m.depthwise(m.input(2, 17, 18, 10), 5, 4),
    "depthwise_dilated4": lambda m: m.depthwise(m.input(1, 17, 18, 20), dilation=4),
    "max_pool_stride4": lambda m: m.max_pool(m.input(2, 17, 14, 9), 5, 4, padding="SAME"),
    "average_pool_stride4": lambda m: m.average_pool(m.input(1, 16, 20, 9), 4, 4),
    "average_pool_same_stride5": lambda m: m.average_pool(
        m.input(1, 17, 23, 4), 6, 5, padding="SAME"
    ),
    "average_pool_same_large": lambda m: m.average_pool(
        m.input(1, 14, 13, 5), (11, 3), padding="SAME"
    ),
    "transpose_conv_stride5": lambda m: m.transpose_conv(m.input(1, 4, 3, 6), 5, (7, 3), 5),
    # Extreme scales
    "conv_tiny_scale": lambda m: (
        m.conv(x := m.input(1, 6, 6, 4), 8),
        m.concatenate(
            3, m.conv(x, 8, quantization=(1e22, 5)), m.constant(1, 6, 6, 2, quantization=(1e22, 5))
        ),
    ),
    "conv_large_scale": lambda m: m.conv(m.input(1, 30, 30, 1), 8, 1, quantization=(1e-4, 0)),
    "mul_large_scale": lambda m: m.apply(
        "MUL",
        np.zeros(_MAP),
        m.input(*_MAP),
        m.input(*_MAP),
        options=make_options("Mul"),
        quantization=(1e-4, 0),
    ),
    # Broadcasts and ranks
    "add_both_broadcast": lambda m: m.add(m.input(1, 7, 1, 5), m.input(1, 1, 6, 5)),
    "mul_outer": lambda m: m.mul(m.input(9, 1), m.input(1, 13)),
    "sub_alternating": lambda m: m.sub(m.input(3, 4, 5, 6), m.input(3, 1, 5, 1)),
    "add_rank5": lambda m: m.add(m.input(2, 3, 4, 5, 6), m.input(2, 1, 4, 1, 6)),
    "add_long": lambda m: m.add(m.input(1, 70000), m.input(1, 70000)),
    "maximum": lambda m: m.extreme("MAXIMUM", *_MAP),
    "minimum_broadcast": lambda m: m.extreme("MINIMUM", 10, 1),
    "squared_difference": lambda m: m.squared_difference(m.input(*_MAP), m.input(19)),
    # Functions
    "abs": lambda m: m.function("ABS", m.input(*_MAP), np.abs),
    "exp": lambda m: m.function("EXP", m.input(*_MAP), np.exp),
    "log": lambda m: m.function(
        "LOG", m.input(*_MAP, quantization=_POSITIVE), lambda x: np.log(x + 0.05)
    ),
    "gelu": lambda m: m.function("GELU", m.input(*_MAP), np.abs, make_options("Gelu")),
    "elu": lambda m: m.function("ELU", m.input(*_MAP), np.tanh),
    "rsqrt": lambda m: m.function(
        "RSQRT", m.input(*_MAP, quantization=_POSITIVE), lambda x: (x + 0.05) ** -0.5
    ),
    "hard_swish": lambda m: m.function(
        "HARD_SWISH",
        m.input(*_MAP, quantization=(0.05, 9)),
        lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    ),
    "leaky_relu": lambda m: m.leaky_relu(m.input(*_MAP), 0.3),
    "leaky_relu_steep": lambda m: m.leaky_relu(m.input(*_MAP), 1.7),
    "leaky_relu_negative": lambda m: m.leaky_relu(m.input(*_MAP), -0.4),
    "prelu": lambda m: m.prelu(m.input(*_MAP), m.constant(1, 1, 19, quantization=(0.005, 3))),
    "prelu_shared": lambda m: m.prelu(m.input(*_MAP), m.constant(1, quantization=(0.005, 3))),
    "relu_0_to_1": lambda m: m.function("RELU_0_TO_1", m.input(*_MAP), lambda x: x.clip(-1, 2)),
    "swish": lambda m: m.mul(x := m.conv(m.input(*_MAP), 8), m.logistic(x)),
    "sin_in_floats": lambda m: m.in_floats(m.input(*_MAP), np.sin, "SIN"),
    "chain_in_floats": lambda m: m.in_floats(
        m.input(*_MAP), lambda x: x * np.sqrt(np.abs(x)), "ABS", "SQRT", "MUL"
    ),
    "quantize": lambda m: m.requantize(m.input(*_MAP)),
    "quantize_to_int8": lambda m: m.requantize(m.max_pool(m.input(*_MAP), 2), "int8"),
    "quantize_to_uint8": lambda m: m.requantize(m.input(*_MAP), "uint8"),
    # Reductions and products
    "mean_apart": lambda m: m.mean(m.input(3, 4, 5, 6), [0, 2]),
    "mean_large": lambda m: m.mean(m.input(1, 70, 90, 3), [1, 2]),
    "reduce_max": lambda m: m.reduce("REDUCE_MAX", m.input(2, 5, 3, 19), 1, 2),
    "reduce_min": lambda m: m.reduce("REDUCE_MIN", m.input(2, 5, 6, 7), 3),
    "arg_max": lambda m: m.arg_extreme("ARG_MAX", m.input(1, 9, 10, 300), 3),
    "arg_max_int64": lambda m: m.arg_extreme("ARG_MAX", m.input(*_MAP), -1, "int64"),
    "arg_max_many": lambda m: m.arg_extreme("ARG_MAX", m.input(1, 257, 257, 3), 3),
    "arg_min_rows": lambda m: m.arg_extreme("ARG_MIN", m.input(*_MAP), 1),
    "matmul": lambda m: m.matmul(m.input(2, 3, 5, 19), m.input(3, 19, 7)),
    "matmul_adjoint": lambda m: m.matmul(m.input(2, 11, 5), m.input(2, 7, 11), "xy"),
    "matmul_constant": lambda m: m.matmul(m.input(2, 5, 19), m.constant(2, 19, 7)),
    "matmul_deep": lambda m: m.matmul(m.input(4, 700), m.input(700, 6)),
    "attention": _attention,
    "conv_tall": lambda m: m.conv(m.input(1, 90, 3, 4), 5, (40, 2), (2, 1), dilation=(2, 1)),
    "conv_long": lambda m: m.conv(m.input(1, 2, 2106, 1), 3, (2, 2100), padding="VALID"),
    "depthwise_tall": lambda m: m.depthwise(m.input(1, 70, 3, 4), (66, 2)),
    # Weights that are computed
    "conv_computed": lambda m: m.conv(m.input(1, 9, 8, 37), 6, 3, 2, computed=True),
    "depthwise_computed": lambda m: m.depthwise(m.input(*_MAP), multiplier=2, computed=True),
    "transpose_conv_computed": lambda m: m.transpose_conv(m.input(1, 4, 5, 6), 7, computed=True),
    "fc_computed": lambda m: m.fully_connected(m.input(3, 300), 11, computed=True),
    # Resizing
    "nearest_2x": lambda m: m.resize(m.input(*_MAP), (18, 20), False),
    "nearest_centres": lambda m: m.resize(m.input(2, 5, 4, 6), (20, 12), False, "centres"),
    "nearest_corners": lambda m: m.resize(m.input(1, 5, 4, 6), (17, 7), False, "corners"),
    "nearest_uneven": lambda m: m.resize(m.input(*_MAP), (13, 4), False),
    "bilinear_2x": lambda m: m.resize(m.input(*_MAP), (18, 20), True),
    "bilinear_centres": lambda m: m.resize(m.input(*_MAP), (18, 20), True, "centres"),
    "bilinear_corners_4x": lambda m: m.resize(m.input(2, 4, 5, 6), (13, 17), True, "corners"),
    "bilinear_centres_8x": lambda m: m.resize(m.input(1, 3, 4, 6), (24, 32), True, "centres"),
    "bilinear_from_pixel": lambda m: m.resize(m.input(1, 1, 1, 20), (5, 7), True),
    "bilinear_down": lambda m: m.resize(m.input(1, 12, 20, 6), (8, 5), True),
    "bilinear_uneven": lambda m: m.resize(m.input(*_MAP), (14, 13), True, "centres"),
    # Rearranging
    "transpose_rows": lambda m: m.transpose(m.input(*_MAP), 0, 2, 1, 3),
    "transpose_channels": lambda m: m.transpose(m.input(2, 5, 6, 7), 3, 0, 2, 1),
    "transpose_rank5": lambda m: m.transpose(m.input(2, 3, 4, 5, 6), 3, 1, 4, 0, 2),
    "concat_channels": lambda m: m.concatenate(-1, *_like(m, _MAP, (1, 9, 10, 3))),
    "concat_batches": lambda m: m.concatenate(0, *_like(m, (2, 3, 4, 5), (1, 3, 4, 5))),
    "concat_self": lambda m: m.concatenate(2, x := m.conv(m.input(*_MAP), 8), x),
    "pack": lambda m: m.pack(1, *_like(m, (4, 5, 6), (4, 5, 6), (4, 5, 6))),
    "split": lambda m: m.split(m.input(1, 9, 10, 18), 3, 3),
    "split_v": lambda m: m.split(m.input(*_MAP), 2, (3, 1, 6)),
    "unpack": lambda m: m.unpack(m.input(4, 3, 19), 1),
    "slice": lambda m: m.move(
        "SLICE", (x := m.input(*_MAP)).sample[:, 2:7, 1:, 3:9], x, (0, 2, 1, 3), (1, 5, -1, 6)
    ),
    "strided_slice": lambda m: m.slice(
        m.input(*_MAP), (0, 1, 1), (1, 9, 3), (8, 1, -2), (2, 19, 4)
    ),
    "reverse": lambda m: m.move("REVERSE_V2", (x := m.input(*_MAP)).sample, x, [3]),
    "gather": lambda m: m.move(
        "GATHER",
        (x := m.input(*_MAP)).sample[:, :5],
        x,
        [3, 3, 0, 8, 1],
        options=make_options("Gather", axis=1),
    ),
    "expand_dims": lambda m: m.move("EXPAND_DIMS", (x := m.input(5, 9)).sample[:, None], x, 1),
    "pad_batch": lambda m: m.pad(m.input(2, 3, 4, 5), (1, 2), (0, 1), _NONE, (2, 0)),
    "pad_value": lambda m: m.move(
        "PADV2",
        np.pad((x := m.input(5, 9)).sample, 2),
        x,
        [(2, 2), (2, 2)],
        m.constant(1, quantization=x.quantization),
    ),
    "mirror_pad": lambda m: m.mirror_pad(m.input(*_MAP), "REFLECT", _NONE, (3, 2), (2, 4), _NONE),
    "mirror_pad_symmetric": lambda m: m.mirror_pad(m.input(5, 9), "SYMMETRIC", (1, 5), (3, 0)),
    "space_to_depth": lambda m: m.blocks(m.input(2, 6, 9, 5), 3, to_depth=True),
    "depth_to_space": lambda m: m.blocks(m.conv(m.input(*_MAP), 12), 2, to_depth=False),
    "fire": _fire,
    "channels_first": _channels_first,
}
