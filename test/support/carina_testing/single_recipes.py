"""Single operators that need inputs or types of their own, by name."""

import itertools
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from flatbuffers import flexbuffers
from numpy.lib.stride_tricks import sliding_window_view

from carina_testing.builder import make_options as options
from carina_testing.builder import window_options
from carina_testing.reference import Array, random_array
from carina_testing.single_operators import Input, Operand, Single, const, result, variable

Recipes = Iterator[tuple[str, Single]]
"""Each with what tells it from others of its operator."""

F32, I32, I64 = "float32", "int32", "int64"
TYPES = (F32, "int8", "uint8", "int16", I32, I64, "bool")
BOOL, FLOAT, INT = [result(bool)], [result(F32)], [result(I32)]
COMPARISONS = ("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL")
RELU6, TANH, VALID = 3, 4, 1

_rng = np.random.default_rng(0)


def noise(kind: str, *shape: int) -> Array:
    """Over the type's whole range. int64 stays so small that products fit 32 bits."""
    return between(I64, -1000, 1000, *shape) if kind == I64 else random_array(_rng, kind, shape)


def between(kind: str, low: int, high: int, *shape: int) -> Array:
    """Whole numbers below `high`."""
    return np.asarray(_rng.integers(low, high, shape)).astype(kind)


def nonzero(kind: str, *shape: int) -> Array:
    return np.asarray(between(kind, 1, 9, *shape) * _rng.choice([-1, 1], shape), kind)


def quantized(kind: str, *shape: int, scale: float = 0.05, zero_point: int = 7) -> Operand:
    offset = {"int8": zero_point, "uint8": zero_point + 128}.get(kind, 0)
    return Operand(noise(kind, *shape), [scale], offset)


def data(kind: str, *shape: int) -> Input:
    """With a scale if it has 8 or 16 bits."""
    return quantized(kind, *shape) if kind in TYPES[1:4] else noise(kind, *shape)


def weights(*shape: int) -> Operand:
    return const(noise(F32, *shape))


def casts() -> Recipes:
    for source, target in itertools.permutations(TYPES, 2):
        values = noise(source, 60)
        if source == F32:
            values = np.trunc(values * 400) / 4
            values = np.abs(values) if target == "uint8" else values
        values[:9] = 0
        yield f"{source}-{target}", Single("CAST", [values], None, [result(target)])
    for source, target in itertools.permutations(TYPES[1:5], 2):
        parts = np.dtype(target).itemsize // np.dtype(source).itemsize
        values = noise(source, 5, parts if parts > 1 else 3)
        yield f"{source}-{target}", Single("BITCAST", [values], None, [result(target)])


def logic() -> Recipes:
    for name in COMPARISONS:
        for kind in F32, I32, I64:
            yield (
                kind,
                Single(name, [between(kind, -3, 3, 9, 1), between(kind, -3, 3, 8)], None, BOOL),
            )
        for kind in "int8", "uint8":
            # Steps so fine that the reference takes neighbours for equal.
            pair = (
                quantized(kind, 60, 1, scale=0.001),
                quantized(kind, 50, scale=0.0007, zero_point=-9),
            )
            yield kind, Single(name, pair, None, BOOL)
    yield "bool", Single("EQUAL", [noise("bool", 30), noise("bool", 30)])
    yield "int16", Single("LESS", [data("int16", 30), data("int16", 30)], None, BOOL)
    for kind in TYPES:
        yield (
            kind,
            Single("SELECT_V2", [noise("bool", 9, 1), data(kind, 7), data(kind, 9, 7)], like=1),
        )
    yield (
        "int8",
        Single("SELECT", [noise("bool", 19), data("int8", 19, 3), data("int8", 19, 3)], like=1),
    )
    for kind in F32, I32, I64:
        bounds = options("Bucketize", boundaries=[-3.0, 0.0, 0.5, 4.0])
        yield kind, Single("BUCKETIZE", [between(kind, -6, 6, 4, 9)], bounds, INT)


def integer_arithmetic() -> Recipes:
    for name, kind in itertools.product(("Add", "Sub", "Mul"), (I32, I64)):
        yield kind, Single(name.upper(), [noise(kind, 5, 1), noise(kind, 6)], options(name))
        small = [between(kind, -5, 9, 5, 1), between(kind, -5, 9, 6)]
        yield (
            f"relu6-{kind}",
            Single(name.upper(), small, options(name, fusedActivationFunction=RELU6)),
        )
    for name, kind in itertools.product(("MAXIMUM", "MINIMUM"), TYPES[1:6]):
        yield kind, Single(name, [noise(kind, 5, 1), noise(kind, 6)])
    for name, kind in itertools.product(("FLOOR_DIV", "FLOOR_MOD"), ("int8", "int16", I32)):
        yield kind, Single(name, [noise(kind, 9, 1) // 2, nonzero(kind, 12)])
    yield I64, Single("FLOOR_MOD", [noise(I64, 9, 1), nonzero(I64, 12)])
    yield I32, Single("DIV", [noise(I32, 9, 1), nonzero(I32, 12)], options("Div"))
    yield I32, Single("ADD_N", [noise(I32, 9) for _ in range(3)])
    yield I32, Single("POW", [between(I32, -5, 6, 9, 1), between(I32, 0, 12, 12)])
    yield "constant", Single("POW", [between(I32, -50, 50, 9), 3])
    yield I32, Single("SQUARED_DIFFERENCE", [between(I32, -999, 999, 9) for _ in range(2)])
    for name, kind in ("ABS", I32), ("NEG", I32), ("NEG", I64), ("SIGN", I32):
        yield kind, Single(name, [noise(kind, 20)])
    for kind in TYPES[1:5]:
        yield kind, Single("BITWISE_XOR", [noise(kind, 5, 1), noise(kind, 6)])
        yield kind, Single("RIGHT_SHIFT", [noise(kind, 5, 1), np.arange(-2, 36).astype(kind)])
    for name, kind in itertools.product(("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"), (F32, I32)):
        yield kind, Single(f"STABLEHLO_{name}", [noise(kind, 3, 4), noise(kind, 3, 4)])
    yield I32, Single("STABLEHLO_AND", [noise(I32, 9), noise(I32, 9)])
    yield I32, Single("STABLEHLO_SHIFT_LEFT", [noise(I32, 9), between(I32, 0, 32, 9)])


def reductions() -> Recipes:
    keep = options("Reducer", keepDims=True)
    for name, kind in itertools.product(("SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN"), (I32, I64)):
        yield kind, Single(name, [noise(kind, 3, 20, 5), [0, -1]], keep)
    yield "small", Single("MEAN", [between(I32, -9, 9, 99, 4), [1]], keep)
    for kind in I32, I64:
        yield kind, Single("REDUCE_PROD", [nonzero(kind, 6, 7), [1]], options("Reducer"))
    for (name, kind), index in itertools.product(
        itertools.product(("ArgMax", "ArgMin"), (F32, I32, "bool")), (I32, I64)
    ):
        values = between(kind, 0, 2 if kind == "bool" else 4, 9, 5, 2)
        wanted = options(name, outputType=2 if index == I32 else 4)
        yield (
            f"{kind}-{index}",
            Single(f"ARG_{name[3:].upper()}", [values, 1], wanted, [result(index)]),
        )
    for kind, exclusive, reverse in itertools.product(
        (F32, I32, I64), (False, True), (False, True)
    ):
        way = options("Cumsum", exclusive=exclusive, reverse=reverse)
        yield f"{kind}-{exclusive:d}{reverse:d}", Single("CUMSUM", [noise(kind, 2, 11, 3), -2], way)
    for kind, count in itertools.product(TYPES[:6], (1, 5, 40)):
        values = between(kind, 0, 20, 2, 3, 40)
        if kind == F32:
            values[values < 9] = -np.inf
        yield f"{kind}-{count}", Single("TOPK_V2", [values, count], None, [result(kind), *INT])


def float_functions() -> Recipes:
    quarters = np.arange(-22, 22, dtype=F32) / 4
    yield F32, Single("ROUND", [np.concatenate([quarters, noise(F32, 30) * 9])])
    yield F32, Single("SIGN", [quarters])
    tenths = np.arange(-30, 30, dtype=F32).reshape(-1, 1) / np.float32(10)
    divisors = np.array([0.1, -0.1, 0.3, 0.75, -2, 1e-3], F32)
    for name in "FLOOR_DIV", "FLOOR_MOD":
        yield F32, Single(name, [tenths, divisors])
        yield "constant", Single(name, [tenths, const(divisors)])
    y, x = np.meshgrid(*[np.array([-9, -1, -0.3, -0.0, 0, 1e-3, 1, 2.5], F32)] * 2)
    yield F32, Single("ATAN2", [y, x])
    grid = options("FakeQuant", min=-0.53, max=0.8, numBits=4)
    yield F32, Single("FAKE_QUANT", [noise(F32, 99)], grid)
    response = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.7, beta=0.75)
    yield F32, Single("LOCAL_RESPONSE_NORMALIZATION", [noise(F32, 2, 3, 2, 9)], response)
    pool = window_options("Pool2D", 2, 1, "SAME", filterHeight=3, filterWidth=2)
    yield F32, Single("L2_POOL_2D", [noise(F32, 2, 7, 5, 3)], pool)


def quantized_functions() -> Recipes:
    for kind, offset in ("int8", 0), ("uint8", 128):
        for depth in 1, 16, 700:
            # Rows of all sizes, from nothing but the zero point on.
            steps = np.rint(noise(F32, 150, depth) * np.geomspace(0.3, 120, 150)[:, None])
            rows = Operand((steps + offset + 7).astype(kind), [0.1], offset + 7)
            unit = [result(kind, 1 / 128, offset)]
            yield f"{kind}-{depth}", Single("L2_NORMALIZATION", [rows], options("L2Norm"), unit)
        for scale, classes in (0.004, 900), (0.03, 10), (0.2, 3), (1.1, 40):
            logits = quantized(kind, 90, classes, scale=scale)
            logarithms = [result(kind, 1 / 16, offset + 127)]
            yield f"{kind}-{classes}", Single("LOG_SOFTMAX", [logits], None, logarithms)
    # With a coarser output the reference shifts by more than 31 bits.
    every = np.arange(256).astype("uint8")
    pair = Operand(every[:, None], [0.1], 120), Operand(np.delete(every, 131), [0.11], 131)
    yield "uint8", Single("DIV", pair, options("Div"), [result("uint8", 0.0061, 125)])


def gathers() -> Recipes:
    for kind in TYPES:
        along = options("Gather", axis=1)
        yield kind, Single("GATHER", [data(kind, 3, 9, 2), between(I64, 0, 9, 2, 4)], along)
        yield (
            f"constant-{kind}",
            Single("GATHER", [data(kind, 3, 9, 4), const([8, 0, 3], I64)], along),
        )
        yield kind, Single("GATHER_ND", [data(kind, 4, 5, 3), between(I32, 0, 4, 2, 6, 2)])
    for index in "int16", I32:
        batched = options("Gather", axis=2, batchDims=1)
        yield (
            f"batch-{index}",
            Single("GATHER", [noise(F32, 2, 3, 9, 2), between(index, 0, 9, 2, 4)], batched),
        )
    yield (
        "scattered",
        Single("GATHER", [data("int8", 500), const(between(I32, 0, 500, 900))], options("Gather")),
    )
    yield "int64-indices", Single("GATHER_ND", [noise(F32, 4, 5, 4), between(I64, 0, 4, 6, 3)])
    yield "constant", Single("GATHER_ND", [data("int8", 4, 5, 3), [[3, 4], [0, 2], [0, 3]]])
    rows = between(I32, 0, 20, 7)
    yield F32, Single("EMBEDDING_LOOKUP", [rows, weights(20, 3, 2)], like=1)
    for count in 1, 20:
        table = Operand(noise("int8", 20, 6), list(_rng.uniform(1, 2, count)), is_constant=True)
        yield f"hybrid-{count}", Single("EMBEDDING_LOOKUP", [rows, table], None, FLOAT)
    yield (
        "int8",
        Single(
            "EMBEDDING_LOOKUP",
            [rows, Operand(noise("int8", 20, 6), [0.1], is_constant=True)],
            like=1,
        ),
    )
    lookup: list[Input] = [np.array([7, 3, -4, 9], I32), [-4, 0, 7, 8], weights(4, 3)]
    yield F32, Single("HASHTABLE_LOOKUP", lookup, None, [*FLOAT, result("uint8")])
    for kind, (batch, time) in itertools.product((F32, "uint8", I32), ((0, 1), (2, 0), (1, 2))):
        axes = options("ReverseSequence", batchDim=batch, seqDim=time)
        yield (
            f"{kind}-{batch}",
            Single("REVERSE_SEQUENCE", [data(kind, 4, 4, 4), np.array([3, 0, 4, 2], I32)], axes),
        )
    for label, shape, offsets, dropped, indexed, vector, box in (
        ("rows", (3, 4, 1), [2, 3], [0], [0], 2, [1, 6, 3]),
        ("boxes", (2, 5), [0, 2], [1], [1, 0], 0, [2, 1, 2]),
        ("points", (4, 3), [], [0, 1, 2], [0, 1, 2], 1, [1, 1, 1]),
    ):
        fields = options(
            "StablehloGather",
            offsetDims=offsets,
            collapsedSliceDims=dropped,
            startIndexMap=indexed,
            indexVectorDim=vector,
            sliceSizes=box,
        )
        yield (
            label,
            Single(
                "STABLEHLO_GATHER",
                [noise(F32, 5, 6, 3), between(I64, 0, 7, *shape)],
                fields,
                [Operand(np.zeros([1] * (len(shape) - 1 + len(offsets)), F32))],
            ),
        )


def slices() -> Recipes:
    for kind in F32, "int8", I64:
        yield (
            f"computed-{kind}",
            Single("SLICE", [data(kind, 5, 6, 4), np.array([2, 0, 1], I32), [3, 6, 2]]),
        )
        masks = options("StridedSlice", ellipsisMask=2, newAxisMask=4, shrinkAxisMask=1)
        bounds: list[Input] = [[1, 0, 0, 1], [2, 0, 0, 4], [1, 1, 1, 2]]
        yield f"ellipsis-{kind}", Single("STRIDED_SLICE", [data(kind, 2, 3, 2, 5), *bounds], masks)
    masks = options("StridedSlice", beginMask=1, endMask=1, shrinkAxisMask=2)
    for step in 3, -2:
        bounds = [np.array([0, step], I32), np.array([0, step + 1], I32), [1, 1]]
        yield f"computed{step}", Single("STRIDED_SLICE", [noise(F32, 2, 6, 3), *bounds], masks)
    for kind in I64, "bool":
        yield kind, Single("TRANSPOSE", [noise(kind, 5, 6), [1, 0]])
        yield (
            kind,
            Single(
                "CONCATENATION",
                [noise(kind, 9, 2), noise(kind, 9, 3)],
                options("Concatenation", axis=1),
            ),
        )
    yield I64, Single("PAD", [noise(I64, 3, 2), [[1, 0], [2, 1]]])


def scatters() -> Recipes:
    for kind in F32, "int8", I32, I64, "bool":
        for label, start in ("computed", np.array([0, 9, 1], I32)), ("constant", [1, 2, -3]):
            inputs: list[Input] = [data(kind, 3, 7, 4), data(kind, 1, 3, 2), start]
            yield f"{label}-{kind}", Single("DYNAMIC_UPDATE_SLICE", inputs)
    for kind, count in itertools.product((F32, "int8", "uint8", I32, I64), (5, 30)):
        inputs = [between(I32, 0, 3, count, 2), noise(kind, count, 2), [3, 4, 2]]
        yield f"{kind}-{count}", Single("SCATTER_ND", inputs, like=1)
    for kind in F32, "int8", I32, I64:
        inputs = [between(I32, 0, 3, 6, 2), [3, 4], noise(kind, 6), const(5, kind)]
        yield kind, Single("SPARSE_TO_DENSE", inputs, options("SparseToDense"), like=2)
    for kind in F32, I32:
        yield kind, Single("SEGMENT_SUM", [noise(kind, 5, 3), [0, 0, 1, 2, 2]])
        for name in "MAX", "MIN", "PROD", "SUM":
            for count in 3, 12:
                # Each segment is there, since an empty one gives a number that hides the others.
                segments = np.array([[0, -1, 2, 1], [2, 2, 0, 0]], I32)
                if count == 3 or kind == I32:
                    inputs = [noise(kind, 2, 4, 3), segments, count]
                    yield f"{kind}-{count}", Single(f"UNSORTED_SEGMENT_{name}", inputs)
    fields = options(
        "StablehloScatter",
        updateWindowDims=[0, 2],
        insertedWindowDims=[1],
        scatterDimsToOperandDims=[1],
        indexVectorDim=1,
        updateComputationSubgraphIndex=1,
    )
    for body in "second", "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM":
        inputs = [noise(F32, 2, 6, 3), np.array([[4], [0], [4], [9]], I32), noise(F32, 2, 4, 3)]
        yield body.lower(), Single("STABLEHLO_SCATTER", inputs, fields, body=body)


def fills() -> Recipes:
    for kind in TYPES:
        yield kind, Single("BROADCAST_TO", [data(kind, 9, 1, 2), [2, 9, 3, 2]])
    for kind, axis in (F32, -1), (I32, 0), (I64, 1), ("int8", 1), ("uint8", 2), ("bool", -1):
        inputs: list[Input] = [between(I32, -1, 6, 3, 4), 5, const(3, kind), const(0, kind)]
        yield kind, Single("ONE_HOT", inputs, options("OneHot", axis=axis), like=2)
    for kind in F32, "int8", "uint8", I32:
        yield kind, Single("MATRIX_DIAG", [data(kind, 2, 4)])
        for rows, columns in (3, 5), (5, 3):
            yield (
                f"{kind}-{rows}",
                Single("MATRIX_SET_DIAG", [data(kind, 2, rows, columns), data(kind, 2, 3)]),
            )
    yield F32, Single("FILL", [[1, 1], np.asarray(noise(F32))], like=1)
    yield F32, Single("ZEROS_LIKE", [noise(F32, 1, 1)])


def windows() -> Recipes:
    for kind in F32, "int8", I32:
        amounts = options(
            "StablehloPad", edgePaddingLow=[2, -1], edgePaddingHigh=[-2, 3], interiorPadding=[1, 2]
        )
        yield kind, Single("STABLEHLO_PAD", [noise(kind, 4, 5), const([3], kind)], amounts)
        yield kind, Single("DILATE", [noise(kind, 4, 5), [2, 3], const(3, kind)])
    fields = options(
        "StablehloReduceWindow",
        windowDimensions=[2, 3],
        windowStrides=[1, 2],
        baseDilations=[2, 1],
        windowDilations=[1, 2],
        padding=[1, 0, 2, 1],
        bodySubgraphIndex=1,
    )
    for kind, (code, name) in itertools.product(
        (F32, I32), enumerate(("ADD", "MULTIPLY", "MINIMUM", "MAXIMUM"), 1)
    ):
        values, first = nonzero(kind, 4, 9), const([2], kind)
        label = f"{name.lower()}-{kind}"
        yield (
            label,
            Single("STABLEHLO_REDUCE_WINDOW", [values, first], fields, body=f"STABLEHLO_{name}"),
        )
        sizes = [const(pair, I64) for pair in ([2, 3], [1, 2], [2, 1])]
        yield (
            label,
            Single(
                "REDUCE_WINDOW",
                [values, first, *sizes],
                options("ReduceWindow", reduceFunction=code),
            ),
        )


def volumes() -> Recipes:
    for padding, (stride, dilation) in itertools.product((0, VALID), ((1, 2), (2, 1), (3, 1))):
        fields = options(
            "Conv3D",
            padding=padding,
            strideD=stride,
            strideH=1,
            strideW=2,
            dilationDFactor=dilation,
            fusedActivationFunction=RELU6 * padding,
        )
        label, kernel, sizes = f"{padding}{stride}", (2, 3, 3), (7, 4, 8)
        bias = weights(4) if stride > 1 else None
        yield (
            label,
            Single("CONV_3D", [noise(F32, 2, *sizes, 3), weights(*kernel, 3, 4), bias], fields),
        )
        spans = (dilation + 1, 3, 3) if padding else (1, 1, 1)
        counts = [(n - s) // t + 1 for n, s, t in zip(sizes, spans, (stride, 1, 2), strict=True)]
        inputs: list[Input] = [[2, *sizes, 4], weights(*kernel, 4, 3), noise(F32, 2, *counts, 3)]
        yield label, Single("CONV_3D_TRANSPOSE", inputs + ([bias] if bias else []), fields, like=2)


def _lstm_weights(*, coupled: bool = False, projection: int = 0) -> list[Input]:
    """For 3 inputs and 5 cells. One that projects has peepholes too."""
    gates = [not coupled, True, True, True]
    shapes: list[tuple[int, ...]] = [(5, 3) if used else () for used in gates]
    shapes += [(5, projection or 5) if used else () for used in gates]
    shapes += [(5,) if used and projection else () for used in gates[:3]]
    shapes += [(5,) if used else () for used in gates]
    shapes += [(projection, 5), (projection,)] if projection else [(), ()]
    return [weights(*shape) if shape else None for shape in shapes]


def recurrent() -> Recipes:
    def rnn() -> list[Input]:
        return [weights(5, 3), weights(5, 5), weights(5), variable(2, 5)]

    tanh: dict[str, Any] = {"fusedActivationFunction": TANH}
    yield F32, Single("RNN", [noise(F32, 2, 3), *rnn()], options("RNN", fusedActivationFunction=1))
    states = [variable(2, 5), variable(2, 5)]
    yield (
        F32,
        Single("LSTM", [noise(F32, 2, 3), *_lstm_weights(), *states], options("LSTM", **tanh)),
    )
    norms: list[Input] = [None, weights(5), weights(5), weights(5)]
    inputs = [
        noise(F32, 2, 3),
        *_lstm_weights(coupled=True, projection=4),
        variable(2, 4),
        variable(2, 5),
        *norms,
    ]
    yield "normalized", Single("LSTM", inputs, options("LSTM", cellClip=0.4, **tanh))
    for major in False, True:
        x, label = noise(F32, *((4, 2, 3) if major else (2, 4, 3))), f"{major:d}"
        yield (
            label,
            Single(
                "UNIDIRECTIONAL_SEQUENCE_RNN",
                [x, *rnn()],
                options("SequenceRNN", timeMajor=major, **tanh),
            ),
        )
        fields = {"timeMajor": major, "mergeOutputs": major, **tanh}
        outputs = FLOAT * (2 - major)
        inputs = [x, *rnn(), *rnn(), None, None, None]
        yield (
            label,
            Single(
                "BIDIRECTIONAL_SEQUENCE_RNN",
                inputs,
                options("BidirectionalSequenceRNN", **fields),
                outputs,
            ),
        )
        inputs = [
            x,
            *_lstm_weights(projection=4),
            *_lstm_weights(projection=4, coupled=True),
            variable(2, 4),
            variable(2, 5),
            variable(2, 4),
            variable(2, 5),
            *[None] * 9,
        ]
        yield (
            label,
            Single(
                "BIDIRECTIONAL_SEQUENCE_LSTM",
                inputs,
                options("BidirectionalSequenceLSTM", **fields),
                outputs,
            ),
        )
    svdf = options("SVDF", rank=2, fusedActivationFunction=1)
    yield (
        F32,
        Single(
            "SVDF",
            [noise(F32, 2, 7), weights(12, 7), weights(12, 3), weights(6), variable(2, 36)],
            svdf,
        ),
    )
    inputs = [
        quantized("int8", 2, 7),
        Operand(noise("int8", 12, 7), [0.011], is_constant=True),
        Operand(noise("int16", 12, 3) // 4, [1e-4], is_constant=True),
        Operand(noise(I32, 6) >> 6, [9e-8], is_constant=True),
        Operand(np.zeros((2, 36), "int16"), [9e-4], is_variable=True),
    ]
    yield "int8", Single("SVDF", inputs, svdf, [result("int8", 0.2, -3)])


def detection() -> Recipes:
    corners = noise(F32, 40, 4)
    for label, count, threshold in ("few", 6, 0.0), ("all", 30, 0.5):
        inputs: list[Input] = [
            corners,
            noise(F32, 40),
            count,
            const(0.3, F32),
            const(threshold, F32),
        ]
        yield label, Single("NON_MAX_SUPPRESSION_V4", inputs, None, INT * 2)
        for width in 0, 0.25:
            yield (
                f"{label}-{width}",
                Single(
                    "NON_MAX_SUPPRESSION_V5", [*inputs, const(width, F32)], None, INT + FLOAT + INT
                ),
            )

    anchors = np.concatenate([_rng.uniform(0, 1, (60, 2)), _rng.uniform(0.2, 0.6, (60, 2))], 1)
    common = {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0, "num_classes": 3}
    common |= {"nms_iou_threshold": 0.4, "nms_score_threshold": 0.25, "max_detections": 7}
    for kind, (label, fields) in itertools.product(
        (F32, "uint8"),
        {
            "fast": {"max_classes_per_detection": 1},
            "classes": {"max_classes_per_detection": 2},
            "regular": {"max_classes_per_detection": 1, "use_regular_nms": True},
            "capped": {
                "max_classes_per_detection": 1,
                "use_regular_nms": True,
                "detections_per_class": 2,
            },
        }.items(),
    ):
        # Few levels make many ties. Those among one box's several classes have no fixed order.
        scores = (_rng.binomial(10, 0.25, (1, 60, 4)) * 20).astype("uint8")
        if label == "classes":
            scores += np.arange(4, dtype="uint8")
        inputs = [noise(F32, 1, 60, 4), scores.astype(F32) / 128, const(anchors, F32)]
        if kind == "uint8":
            stored = Operand((anchors * 200).astype(kind), [0.005], is_constant=True)
            inputs = [quantized(kind, 1, 60, 4, scale=0.01), Operand(scores, [1 / 128]), stored]
        encoded = bytes(flexbuffers.Dumps(common | fields))
        yield f"{label}-{kind}", Single("TFLite_Detection_PostProcess", inputs, encoded, FLOAT * 4)


def media_pipe() -> Recipes:
    """TensorFlow has no kernels for these, so NumPy follows MediaPipe's."""

    def pool(size: int) -> Callable[[Array], list[Array]]:
        def expect(x: Array) -> list[Array]:
            margin = (size - 1) // 2, size // 2
            padded = np.pad(x, [(0, 0), margin, margin, (0, 0)], constant_values=-9)
            taps = sliding_window_view(padded, (size, size), (1, 2))[:, ::2, ::2]  # type: ignore[call-overload]
            taps = taps.reshape(*taps.shape[:4], -1)
            return [taps.max(-1), (taps.argmax(-1) + 0.1).astype(F32)]

        return expect

    def unpool(x: Array, places: Array) -> list[Array]:
        spread = np.zeros((2, 6, 12, 3), F32)
        for (n, row, column, c), place in np.ndenumerate(places.astype(int)):
            spread[n, 2 * row + place // 3, 3 * column + place % 3, c] = x[n, row, column, c]
        return [spread]

    def transpose(kernel: Array, bias: Array, cut: int) -> Callable[[Array], list[Array]]:
        def expect(x: Array) -> list[Array]:
            full = np.zeros((1, 9, 9, 2), F32) + bias
            for row, column in np.ndindex(3, 3):
                full[:, row : row + 7 : 2, column : column + 7 : 2] += x @ kernel[:, row, column].T
            return [full[:, : 9 - cut, : 9 - cut]]

        return expect

    for size in 2, 3:
        encoded = struct.pack("<10i", 1, 2, 2, size, size, *[0] * 5)
        yield (
            str(size),
            Single(
                "MaxPoolingWithArgmax2D",
                [between(F32, -3, 3, 2, 7, 5, 3)],
                encoded,
                FLOAT * 2,
                expect=pool(size),
            ),
        )
    inputs = [noise(F32, 2, 3, 4, 3), between(F32, 0, 6, 2, 3, 4, 3) + np.float32(0.1)]
    yield (
        F32,
        Single(
            "MaxUnpooling2D", inputs, struct.pack("<10i", 1, 3, 2, 3, 2, *[0] * 5), expect=unpool
        ),
    )
    for padding in 1, 2:
        kernel, bias = weights(2, 3, 3, 5), weights(2)
        yield (
            str(padding),
            Single(
                "Convolution2DTransposeBias",
                [noise(F32, 1, 4, 4, 5), kernel, bias],
                struct.pack("<3i", padding, 2, 2),
                expect=transpose(kernel.values, bias.values, 2 - padding),
            ),
        )


RECIPES = {
    f"{single.name}-{label}": single
    for group in (
        *(casts, logic, integer_arithmetic, reductions, float_functions, quantized_functions),
        *(gathers, slices, scatters, fills, windows, volumes, recurrent, detection, media_pipe),
    )
    for label, single in group()
}
