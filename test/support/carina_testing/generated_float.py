"""A catalogue of small float models, with one or more for each operator that is imported.

`NAMES` lists them, and `write_model` writes one. A name always gives the same bytes.
"""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from carina_testing.builder import make_options
from carina_testing.float_builder import FloatBuilder, Value

Recipe = Callable[[FloatBuilder], Value | tuple[Value, ...]]


def _wide(m: FloatBuilder) -> Value:
    """Values that reach the bends of every activation."""
    return m.arithmetic("Mul", m.input(2, 5, 13), 8.0)


def _mask(m: FloatBuilder, *shape: int) -> Value:
    return m.input(*shape, dtype=np.bool)


def _strided_slice(
    m: FloatBuilder, begin: list[int], end: list[int], strides: list[int], **masks: Any
) -> Value:
    return m.op(
        "STRIDED_SLICE", m.input(4, 9, 10), begin, end, strides, kind="StridedSlice", **masks
    )


_RECIPES: dict[str, Recipe] = {
    # Convolutions and pooling
    "conv_1x1": lambda m: m.conv(m.input(1, 9, 7, 24), 40, 1),
    "conv_3x3_relu": lambda m: m.conv(m.input(2, 12, 11, 17), 33, activation="RELU"),
    "conv_stride2": lambda m: m.conv(m.input(1, 16, 15, 3), 24, 5, 2, activation="RELU6"),
    "conv_valid": lambda m: m.conv(m.input(1, 17, 19, 8), 9, (2, 4), 3, padding="VALID"),
    "conv_dilated": lambda m: m.conv(m.input(1, 15, 14, 8), 1, dilation=(2, 3)),
    "depthwise_3x3": lambda m: m.depthwise(m.input(2, 12, 12, 32), activation="RELU_N1_TO_1"),
    "depthwise_5x5_stride2": lambda m: m.depthwise(m.input(1, 17, 16, 19), 5, 2),
    "depthwise_multiplier": lambda m: m.depthwise(m.input(1, 9, 9, 5), multiplier=3, dilation=2),
    "fc": lambda m: m.dense(m.input(1, 300), 70, activation="RELU"),
    "fc_rows": lambda m: m.dense(m.input(2, 7, 33), 17, bias=False),
    "fc_computed_weights": lambda m: m.op(
        "FULLY_CONNECTED", m.input(5, 12), m.input(7, 12), None, kind="FullyConnected"
    ),
    "max_pool": lambda m: m.pool("MAX_POOL_2D", m.input(1, 14, 11, 7), 3, 2, "SAME"),
    "average_pool": lambda m: m.pool("AVERAGE_POOL_2D", m.input(1, 10, 9, 17), 3, 1, "SAME"),
    "average_pool_global": lambda m: m.pool("AVERAGE_POOL_2D", m.input(2, 9, 6, 40), (9, 6)),
    "transpose_conv_3x3": lambda m: m.transpose_conv(m.input(1, 7, 6, 12), 10, activation="RELU"),
    "transpose_conv_2x2": lambda m: m.transpose_conv(m.input(2, 5, 6, 16), 8, 2, bias=False),
    "transpose_conv_4x4": lambda m: m.transpose_conv(m.input(1, 6, 6, 5), 3, 4),
    "transpose_conv_odd_output": lambda m: m.transpose_conv(m.input(1, 6, 5, 8), 8, extra=-1),
    "transpose_conv_stride1": lambda m: m.transpose_conv(m.input(1, 6, 7, 8), 9, 3, 1),
    "transpose_conv_stride3_valid": lambda m: m.transpose_conv(
        m.input(1, 4, 5, 7), 6, 5, 3, padding="VALID", extra=(2, 0)
    ),
    "transpose_conv_stride4": lambda m: m.transpose_conv(m.input(1, 3, 4, 6), 5, 8, 4),
    "transpose_conv_gaps": lambda m: m.transpose_conv(m.input(1, 4, 4, 4), 4, 2, 3),
    "transpose_conv_uneven": lambda m: m.transpose_conv(m.input(1, 5, 4, 9), 17, (1, 5), (2, 3)),
    # Resizing
    "bilinear": lambda m: m.resize("Bilinear", m.input(1, 5, 7, 6), (10, 17)),
    "bilinear_aligned": lambda m: m.resize("Bilinear", m.input(2, 5, 9, 3), (17, 4), align=True),
    "bilinear_half_pixel": lambda m: m.resize("Bilinear", m.input(1, 6, 6, 8), 12, half=True),
    "bilinear_from_pixel": lambda m: m.resize("Bilinear", m.input(1, 1, 1, 9), 5, align=True),
    "bilinear_far_down": lambda m: m.resize("Bilinear", m.input(1, 50, 7, 3), (3, 5), half=True),
    "nearest": lambda m: m.resize("NearestNeighbor", m.input(1, 5, 7, 6), (10, 17)),
    "nearest_aligned": lambda m: m.resize("NearestNeighbor", m.input(1, 5, 9, 3), 7, align=True),
    "nearest_half_pixel": lambda m: m.resize("NearestNeighbor", m.input(2, 6, 9, 8), 4, half=True),
    # Elementwise
    "add": lambda m: m.arithmetic("Add", m.input(1, 9, 10, 21), m.input(1, 9, 10, 21), "RELU"),
    "sub": lambda m: m.arithmetic("Sub", m.constant(7), m.input(3, 6, 1)),
    "mul": lambda m: m.arithmetic("Mul", m.input(2, 1, 3, 4, 5), m.input(6, 1, 1, 5)),
    "div": lambda m: m.arithmetic("Div", m.input(4, 30), m.positive(4, 1), "RELU_N1_TO_1"),
    "add_n": lambda m: m.op("ADD_N", m.input(3, 9), m.input(3, 9), m.constant(3, 9)),
    "pow": lambda m: m.op("POW", m.positive(5, 12), m.input(12)),
    "pow_whole": lambda m: tuple(m.op("POW", _wide(m), power) for power in (2.0, 3.0, 4.0)),
    "prelu": lambda m: m.op("PRELU", m.conv(m.input(1, 6, 7, 4), 12), m.constant(1, 1, 12)),
    "leaky_relu": lambda m: m.op("LEAKY_RELU", _wide(m), kind="LeakyRelu", alpha=0.2),
    "gelu_approximate": lambda m: m.op("GELU", _wide(m), kind="Gelu", approximate=True),
    "select": lambda m: m.op("SELECT", _mask(m, 12), m.input(12, 5), m.input(12, 5)),
    "select_v2": lambda m: m.op("SELECT_V2", _mask(m, 4, 1, 9), m.input(3, 9), -2.0),
    "logical_and": lambda m: m.op("LOGICAL_AND", _mask(m, 9, 20), _mask(m, 20), dtype=np.bool),
    "logical_or": lambda m: m.op("LOGICAL_OR", _mask(m, 9, 20), _mask(m, 9, 1), dtype=np.bool),
    "logical_not": lambda m: m.op("LOGICAL_NOT", _mask(m, 50), dtype=np.bool),
    "cast": lambda m: (m.op("CAST", _mask(m, 40)), m.op("CAST", m.input(40, dtype=np.int16))),
    # Along axes
    "mean": lambda m: m.reduce("MEAN", m.input(2, 7, 7, 24), [1, 2]),
    "sum": lambda m: m.reduce("SUM", m.input(3, 5, 300), [-1], True),
    "reduce_max": lambda m: m.reduce("REDUCE_MAX", m.input(4, 5, 6), [0, 2]),
    "reduce_min": lambda m: m.reduce("REDUCE_MIN", m.input(4, 5, 6), [1], True),
    "reduce_prod": lambda m: m.reduce("REDUCE_PROD", m.positive(6, 5), [1]),
    "reduce_any": lambda m: m.reduce("REDUCE_ANY", _mask(m, 3, 40), [0]),
    "reduce_all": lambda m: m.reduce("REDUCE_ALL", _mask(m, 90, 2), [1]),
    "sum_to_scalar": lambda m: m.reduce("SUM", m.positive(6, 5), [0, 1]),
    "arg_max": lambda m: m.op(
        "ARG_MAX", m.input(1, 6, 5, 21), [3], kind="ArgMax", dtype=np.int32, outputType=2
    ),
    "arg_min": lambda m: m.op(
        "ARG_MIN", m.input(7, 9), [0], kind="ArgMin", dtype=np.int32, outputType=2
    ),
    "softmax": lambda m: m.softmax(_wide(m), 0.7),
    "softmax_1001": lambda m: m.softmax(m.input(2, 1001)),
    "l2_normalization": lambda m: m.op("L2_NORMALIZATION", m.input(3, 20), kind="L2Norm"),
    "matmul": lambda m: m.matmul(m.input(2, 3, 9, 20), m.input(2, 3, 20, 13)),
    "matmul_adjoint": lambda m: m.matmul(m.input(3, 20, 9), m.input(3, 13, 20), True, True),
    "matmul_broadcast": lambda m: m.matmul(m.input(2, 1, 5, 8), m.input(3, 8, 6)),
    "matmul_constant": lambda m: m.matmul(m.input(4, 5, 24), m.constant(24, 18)),
    "lstm": lambda m: m.lstm(m.input(2, 6, 10), 12),
    "lstm_time_major": lambda m: m.lstm(m.input(5, 3, 7), 9, timeMajor=True, cellClip=0.4),
    "lstm_coupled": lambda m: m.lstm(m.input(1, 4, 6), 8, coupled=True, activation="RELU6"),
    "lstm_peephole_projection": lambda m: m.lstm(
        m.input(2, 4, 6), 10, peephole=True, projection=5, projClip=0.6
    ),
    # Data movement
    "pad": lambda m: m.op("PAD", m.input(1, 6, 7, 5), [[0, 0], [2, 1], [0, 3], [0, 4]]),
    "pad_v2": lambda m: m.op("PADV2", m.input(6, 7), [[1, 2], [3, 0]], 1.5),
    "mirror_pad_reflect": lambda m: m.op(
        "MIRROR_PAD", m.input(2, 5, 6), [[0, 0], [2, 1], [1, 5]], kind="MirrorPad", mode=0
    ),
    "mirror_pad_symmetric": lambda m: m.op(
        "MIRROR_PAD", m.input(5, 6), [[5, 0], [2, 3]], kind="MirrorPad", mode=1
    ),
    "reshape": lambda m: m.op("RESHAPE", m.input(1, 4, 6, 5), [-1, 15]),
    "squeeze": lambda m: m.op("SQUEEZE", m.input(1, 6, 1, 5), kind="Squeeze"),
    "expand_dims": lambda m: m.op("EXPAND_DIMS", m.input(6, 5), [-2]),
    "transpose": lambda m: m.op("TRANSPOSE", m.input(2, 3, 4, 5, 6), [3, 0, 4, 2, 1]),
    "transpose_of_ones": lambda m: m.op("TRANSPOSE", m.input(3, 1, 5), [1, 0, 2]),
    "reverse": lambda m: m.op("REVERSE_V2", m.input(3, 4, 5), [1]),
    "tile": lambda m: m.op("TILE", m.input(2, 1, 5), [2, 3, 1]),
    "space_to_depth": lambda m: m.op(
        "SPACE_TO_DEPTH", m.input(2, 6, 4, 3), kind="SpaceToDepth", blockSize=2
    ),
    "depth_to_space": lambda m: m.op(
        "DEPTH_TO_SPACE", m.input(2, 3, 4, 18), kind="DepthToSpace", blockSize=3
    ),
    "concatenation": lambda m: m.concatenate(
        -2, m.input(2, 3, 5), m.constant(2, 1, 5), m.input(2, 4, 5)
    ),
    "pack": lambda m: m.op(
        "PACK", m.input(3, 5), m.input(3, 5), kind="Pack", valuesCount=2, axis=-1
    ),
    "unpack": lambda m: m.multiple(
        "UNPACK", 3, m.input(4, 3, 5), options=make_options("Unpack", num=3, axis=1)
    ),
    "split": lambda m: m.multiple(
        "SPLIT", 2, [-1], m.input(3, 10), options=make_options("Split", numSplits=2)
    ),
    "split_v": lambda m: m.multiple(
        "SPLIT_V", 3, m.input(9, 4), [2, -1, 3], [0], options=make_options("SplitV", numSplits=3)
    ),
    "slice": lambda m: m.op("SLICE", m.input(4, 9, 10), [1, 2, 3], [2, -1, 4]),
    "strided_slice": lambda m: _strided_slice(
        m, [-1, 2, 5], [0, -1, 99], [1, 1, 1], shrinkAxisMask=1, beginMask=4
    ),
    "strided_slice_steps": lambda m: _strided_slice(m, [0, 7, 1], [4, 0, 9], [1, -2, 3], endMask=2),
    "gather": lambda m: m.op("GATHER", m.input(3, 7, 4), [[6, 0], [2, 2]], kind="Gather", axis=1),
}


def _recipe(function: Recipe) -> Recipe:
    _RECIPES[function.__name__] = function
    return function


def _function(name: str, m: FloatBuilder) -> Value:
    return m.op(name, m.positive(5, 13) if name in ("LOG", "RSQRT", "SQRT") else _wide(m))


def _binary(name: str, dtype: type, m: FloatBuilder) -> Value:
    """Whole numbers, of which some are equal."""
    return m.op(name, m.op("FLOOR", _wide(m)), m.op("CEIL", m.input(13)), dtype=dtype)


for _name in (
    *("ABS", "CEIL", "COS", "ELU", "EXP", "FLOOR", "GELU", "HARD_SWISH", "LOG", "LOG_SOFTMAX"),
    *("LOGISTIC", "NEG", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "RSQRT", "SIN", "SQRT"),
    *("SQUARE", "TANH"),
):
    _RECIPES[_name.lower()] = partial(_function, _name)
for _name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
    _RECIPES[_name.lower()] = partial(_binary, _name, np.float32)
for _name in ("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"):
    _RECIPES[_name.lower()] = partial(_binary, _name, np.bool)


@_recipe
def classifier(m: FloatBuilder) -> tuple[Value, ...]:
    x = m.conv(m.input(1, 24, 24, 3), 16, 3, 2, activation="RELU6")
    y = m.depthwise(m.conv(x, 48, 1, activation="RELU6"), activation="RELU6")
    x = m.arithmetic("Add", x, m.conv(y, 16, 1))
    logits = m.dense(m.reduce("MEAN", x, [1, 2]), 20)
    return m.softmax(logits), logits


@_recipe
def unet(m: FloatBuilder) -> Value:
    skip = m.op("RELU", m.conv(m.input(1, 16, 12, 3), 8))
    x = m.conv(m.pool("MAX_POOL_2D", skip, 2, 2), 16, 3, 2, activation="RELU")
    x = m.resize("Bilinear", m.transpose_conv(x, 8), (16, 12), half=True)
    return m.op("LOGISTIC", m.conv(m.concatenate(3, x, skip), 1, 1))


@_recipe
def attention(m: FloatBuilder) -> Value:
    """Layer normalisation, masked attention with four heads, and a residual."""
    x, mask = m.input(2, 11, 24), _mask(m, 2, 1, 1, 11)
    mean = m.reduce("MEAN", x, [2], True)
    variance = m.reduce("MEAN", m.op("SQUARED_DIFFERENCE", x, mean), [2], True)
    scale = m.op("RSQRT", m.arithmetic("Add", variance, 1e-5))
    normal = m.arithmetic("Mul", m.arithmetic("Sub", x, mean), scale)
    query, key, value = (
        m.op("TRANSPOSE", m.op("RESHAPE", m.dense(normal, 24), [2, 11, 4, 6]), [0, 2, 1, 3])
        for _ in range(3)
    )
    scores = m.op("SELECT_V2", mask, -np.inf, m.matmul(query, key, adjoint_b=True))
    heads = m.op("TRANSPOSE", m.matmul(m.softmax(scores, 0.4), value), [0, 2, 1, 3])
    return m.arithmetic("Add", x, m.dense(m.op("RESHAPE", heads, [2, 11, 24]), 24))


@_recipe
def embedding(m: FloatBuilder) -> Value:
    """Indices that are computed."""
    tokens = m.op("ARG_MAX", m.input(2, 5, 30), [2], kind="ArgMax", dtype=np.int32, outputType=2)
    return m.op("GATHER", m.constant(30, 12), tokens, kind="Gather")


_RECIPES |= {
    "classifier_float16": lambda m: classifier(m.stored_as("float16")),
    "classifier_hybrid": lambda m: classifier(m.stored_as("int8")),
    "classifier_hybrid_per_channel": lambda m: classifier(m.stored_as("int8_per_channel")),
    "unet_float16": lambda m: unet(m.stored_as("float16")),
    "lstm_hybrid": lambda m: m.stored_as("int8").lstm(m.input(1, 5, 20), 16),
}

NAMES = tuple(_RECIPES)


@cache
def build_model(name: str) -> bytes:
    builder = FloatBuilder(seed=zlib.crc32(name.encode()))
    outputs = _RECIPES[name](builder)
    return builder.finish(*(outputs if isinstance(outputs, tuple) else [outputs]))


def write_model(name: str, folder: Path) -> Path:
    """Writes NAME.tflite into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.tflite"
    path.write_bytes(build_model(name))
    return path
