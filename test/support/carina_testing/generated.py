"""A catalogue of small models, each made to reach one corner of the compiler.

`NAMES` lists them, and `write_model` writes one in any type. A name always gives the same bytes.
"""

import re
import zlib
from pathlib import Path

from carina_testing import operators
from carina_testing.builder import ModelBuilder, Tensor
from carina_testing.operators import Recipe

_NONE = (0, 0)

_RECIPES: dict[str, Recipe] = {
    # Convolutions
    "conv_1x1": lambda m: m.conv(m.input(1, 9, 7, 24), 40, 1),
    "conv_3x3_relu": lambda m: m.conv(m.input(1, 12, 12, 16), 16, activation="RELU"),
    "conv_odd_channels": lambda m: m.conv(m.input(1, 7, 11, 17), 33),
    "conv_one_channel": lambda m: m.conv(m.input(1, 20, 13, 1), 1, 5),
    "conv_even_kernel": lambda m: m.conv(m.input(1, 25, 10, 3), 12, (10, 4), 2),
    "conv_large_kernel": lambda m: m.conv(m.input(1, 16, 18, 4), 8, (11, 9)),
    "conv_stride2": lambda m: m.conv(m.input(1, 16, 15, 3), 24, 3, 2, activation="RELU6"),
    "conv_stride3_valid": lambda m: m.conv(m.input(1, 17, 19, 8), 9, 3, 3, padding="VALID"),
    "conv_1x1_stride2": lambda m: m.conv(m.input(1, 12, 12, 16), 32, 1, 2),
    "conv_uneven_stride": lambda m: m.conv(m.input(1, 14, 20, 5), 7, (2, 5), (1, 3)),
    "conv_dilated": lambda m: m.conv(m.input(1, 15, 14, 8), 16, dilation=2),
    "conv_dilated_valid": lambda m: m.conv(
        m.input(1, 15, 9, 20), 6, dilation=(2, 1), padding="VALID"
    ),
    "conv_dilated3": lambda m: m.conv(m.input(1, 15, 14, 8), 8, dilation=3),
    "conv_1d": lambda m: m.conv(m.input(1, 1, 150, 12), 20, (1, 7)),
    "conv_per_tensor": lambda m: m.conv(m.input(1, 8, 8, 8), 16, per_channel=False),
    "conv_clamped": lambda m: m.conv(
        m.input(1, 8, 8, 8), 8, activation="RELU6", quantization=(0.04, -60)
    ),
    "conv_image": lambda m: m.conv(m.input(1, 40, 48, 3), 16, 3, 2),
    "conv_image_padded": lambda m: m.conv(
        m.pad(m.input(1, 30, 36, 1), _NONE, (2, 2), (3, 2), _NONE), 24, 5, 3, padding="VALID"
    ),
    "conv_spectrogram": lambda m: m.conv(m.input(1, 49, 10, 1), 64, (10, 4), 2),
    "conv_thin_valid": lambda m: m.conv(m.input(1, 20, 23, 2), 32, 4, padding="VALID"),
    "conv_deep": lambda m: m.conv(m.input(1, 6, 6, 160), 200),
    "conv_sparse": lambda m: m.conv(m.input(1, 8, 8, 48), 64, zeros=0.9),
    "conv_clustered": lambda m: m.conv(m.input(1, 8, 8, 32), 48, levels=6, zeros=0.3),
    "depthwise_3x3": lambda m: m.depthwise(m.input(1, 12, 12, 32), activation="RELU6"),
    "depthwise_5x5_stride2": lambda m: m.depthwise(m.input(1, 17, 16, 19), 5, 2),
    "depthwise_stride3_valid": lambda m: m.depthwise(m.input(1, 15, 14, 8), 4, 3, padding="VALID"),
    "depthwise_dilated": lambda m: m.depthwise(
        m.input(1, 12, 13, 24), dilation=2, per_channel=False
    ),
    "depthwise_multiplier8": lambda m: m.depthwise(m.input(1, 16, 16, 1), 3, 2, multiplier=8),
    "depthwise_multiplier2": lambda m: m.depthwise(m.input(1, 9, 9, 5), multiplier=2),
    "fc": lambda m: m.fully_connected(m.input(1, 300), 70, activation="RELU"),
    "fc_no_bias": lambda m: m.fully_connected(m.input(1, 33), 17, bias=False),
    "fc_rows": lambda m: m.fully_connected(m.input(5, 40), 24, per_channel=True),
    "fc_keep_dims": lambda m: m.fully_connected(m.input(2, 3, 20), 9, keep_dims=True),
    "fc_after_conv": lambda m: m.fully_connected(m.conv(m.input(1, 5, 5, 4), 10), 30),
    "fc_large": lambda m: m.fully_connected(m.input(1, 1024), 300, zeros=0.5),
    # Pooling
    "max_pool_2x2": lambda m: m.max_pool(m.input(1, 13, 12, 20), 2, 2),
    "max_pool_same": lambda m: m.max_pool(
        m.input(1, 14, 11, 7), 3, 2, padding="SAME", activation="RELU"
    ),
    "average_pool_2x2": lambda m: m.average_pool(m.input(1, 12, 13, 20), 2, 2),
    "average_pool_same": lambda m: m.average_pool(m.input(1, 10, 9, 17), 3, padding="SAME"),
    "average_pool_global": lambda m: m.average_pool(m.input(1, 25, 6, 40), (25, 6), (25, 6)),
    "mean": lambda m: m.mean(m.input(1, 7, 7, 72), [1, 2]),
    "mean_keep_dims": lambda m: m.mean(
        m.input(1, 4, 4, 33, quantization=(0.1, 9)), [2, 1], True, (0.1, 9)
    ),
    "mean_width": lambda m: m.mean(m.input(1, 5, 12, 8), [2]),
    "mean_channels": lambda m: m.mean(m.input(1, 6, 5, 24), [-1], True),
    # Elementwise
    "add": lambda m: m.add(m.input(1, 9, 10, 21), m.input(1, 9, 10, 21), "RELU"),
    "add_self": lambda m: m.add(x := m.input(1, 8, 8, 16), x),
    "add_far_scales": lambda m: m.add(
        m.input(4, 90, quantization=(0.002, 127)), m.input(4, 90, quantization=(0.3, -128))
    ),
    "add_constant": lambda m: m.add(m.input(1, 6, 7, 20), m.constant(20)),
    "add_broadcast_first": lambda m: m.add(m.input(1, 1, 7, 12), m.input(1, 6, 7, 12)),
    "sub": lambda m: m.sub(m.input(1, 7, 9, 18, quantization=(0.05, 3)), m.input(1, 7, 9, 18)),
    "sub_from_scalar": lambda m: m.sub(m.constant(), m.input(1, 6, 6, 10, quantization=(0.05, 3))),
    "mul": lambda m: m.mul(m.input(1, 9, 8, 19), m.input(1, 9, 8, 19), "RELU6"),
    "mul_constant": lambda m: m.mul(m.constant(1, 10, 10, 8), m.input(1, 10, 10, 8)),
    "mul_broadcast_channels": lambda m: m.mul(m.input(1, 8, 6, 12), m.input(1, 8, 6, 1)),
    "relu": lambda m: m.relu(m.input(1, 8, 8, 12)),
    "relu6_same_scale": lambda m: m.relu(
        m.input(3, 50, quantization=(0.06, -20)), "RELU6", (0.06, -20)
    ),
    "relu_n1_to_1": lambda m: m.relu(m.conv(m.input(1, 8, 8, 4), 8), "RELU_N1_TO_1"),
    "logistic": lambda m: m.logistic(m.input(1, 16, 16, 9, quantization=(0.06, 5))),
    "tanh_after_conv": lambda m: m.tanh(m.conv(m.input(1, 10, 10, 8), 16)),
    # Data movement
    "pad": lambda m: m.pad(m.input(1, 6, 7, 10), _NONE, (2, 1), (0, 3), _NONE),
    "pad_channels": lambda m: m.pad(m.input(1, 5, 5, 6), _NONE, (1, 0), _NONE, (3, 8)),
    "pad_long_rows": lambda m: m.pad(m.input(1, 9, 140, 2), _NONE, (1, 0), (1, 2), _NONE),
    "pad_conv": lambda m: m.conv(
        m.pad(m.input(1, 12, 12, 8), _NONE, (1, 1), (1, 1), _NONE), 16, 3, 2, padding="VALID"
    ),
    "pad_depthwise": lambda m: m.depthwise(
        m.pad(m.input(1, 14, 14, 16), _NONE, (0, 1), (0, 1), _NONE), 3, 2, padding="VALID"
    ),
    "pad_wider_than_kernel": lambda m: m.conv(
        m.pad(m.input(1, 6, 6, 4), _NONE, (4, 3), (3, 5), _NONE), 8
    ),
    "pad_max_pool": lambda m: m.max_pool(
        m.pad(m.input(1, 9, 9, 8), _NONE, (1, 1), (1, 1), _NONE), 3, 2
    ),
    "reshape": lambda m: m.reshape(m.input(1, 4, 6, 5), -1, 15),
    "reshape_between_convs": lambda m: m.conv(
        m.reshape(m.conv(m.input(1, 8, 6, 4), 20), 1, 10, 8, 12), 8
    ),
    "squeeze": lambda m: m.squeeze(m.conv(m.input(1, 3, 3, 8), 40, padding="VALID"), 1, 2),
    # Softmax
    "softmax_2": lambda m: m.softmax(m.input(64, 2, quantization=(0.05, 0))),
    "softmax_10": lambda m: m.softmax(m.input(1, 10)),
    "softmax_map": lambda m: m.softmax(m.input(1, 6, 5, 21, quantization=(0.2, 30)), beta=0.7),
    "softmax_1001": lambda m: m.softmax(m.input(2, 1001, quantization=(0.3, -20))),
}


def _recipe(function: Recipe) -> Recipe:
    _RECIPES[function.__name__] = function
    return function


def _inverted_residual(m: ModelBuilder, x: Tensor, channels: int, stride: int) -> Tensor:
    y = m.conv(x, x.shape[3] * 4, 1, activation="RELU6")
    y = m.conv(m.depthwise(y, 3, stride, activation="RELU6"), channels, 1)
    return m.add(x, y) if x.shape == y.shape else y


@_recipe
def residual_blocks(m: ModelBuilder) -> Tensor:
    x = m.conv(m.input(1, 20, 20, 3), 16, activation="RELU")
    x = m.add(x, m.conv(m.conv(x, 16, activation="RELU"), 16), "RELU")
    return m.add(m.conv(x, 32, 1, 2), m.conv(m.conv(x, 32, 3, 2, activation="RELU"), 32), "RELU")


@_recipe
def empty_channels(m: ModelBuilder) -> Tensor:
    """Constant channels into a padded and an unpadded reader, and unread ones."""
    x = m.conv(m.input(1, 9, 8, 8), 48, 1, activation="RELU", empty=[(0, 0.6)])
    x = m.conv(m.depthwise(x, activation="RELU"), 40, 1, empty=[(0, 0.5)])
    x = m.conv(x, 64, 3, activation="RELU", empty=[(0, 0.5), (3, 0.3)])
    return m.fully_connected(m.average_pool(x, (9, 8), (9, 8)), 20, empty=[(1, 0.2)])


@_recipe
def squeeze_and_excite(m: ModelBuilder) -> Tensor:
    x = m.conv(m.input(1, 10, 10, 8), 24, activation="RELU")
    gate = m.conv(m.conv(m.mean(x, [1, 2], True), 6, 1, activation="RELU"), 24, 1)
    return m.mul(x, m.logistic(gate))


@_recipe
def branches(m: ModelBuilder) -> Tensor:
    x = m.conv(m.input(1, 14, 14, 6), 12)
    wide = m.tanh(m.conv(m.conv(x, 40, 1, activation="RELU"), 12, 5))
    pooled = m.max_pool(x, 3, padding="SAME")
    return m.sub(m.add(wide, pooled), m.mul(m.logistic(x), m.depthwise(x)))


@_recipe
def several_outputs(m: ModelBuilder) -> tuple[Tensor, ...]:
    """The outputs are out of order, and one is also read by later operators."""
    a, b = m.input(1, 8, 8, 5), m.input(1, 8, 8, 16)
    middle = m.add(m.conv(a, 16), b)
    return m.fully_connected(m.max_pool(middle, 2, 2), 20), middle, m.depthwise(middle, 3, 2)


@_recipe
def unused_input(m: ModelBuilder) -> Tensor:
    m.input(1, 30)
    return m.conv(m.input(1, 6, 6, 4), 8)


@_recipe
def pass_through(m: ModelBuilder) -> tuple[Tensor, ...]:
    x, untouched = m.input(1, 6, 6, 4), m.input(1, 40)
    return untouched, m.conv(x, 8), x


@_recipe
def shared_weights(m: ModelBuilder) -> tuple[Tensor, ...]:
    """One constant under maps, strides and dilations that call for different encodings."""
    weights = m.weights(48, 3, 3, 48)
    x = m.conv(m.conv(m.input(1, 16, 16, 48), weights), weights)
    small = m.conv(m.average_pool(x, 8, 8), weights)
    return m.conv(m.conv(x, weights, stride=2), weights, dilation=2), small


@_recipe
def chain_of_convs(m: ModelBuilder) -> Tensor:
    """Large maps in the middle and small ones at the ends, where a cascade saves the most."""
    x = m.conv(m.input(1, 96, 64, 3), 32, activation="RELU")
    x = m.conv(m.conv(x, 24, 5, activation="RELU"), 32, padding="VALID", activation="RELU")
    return m.conv(m.max_pool(x, 2, 2), 8, 3, 2)


@_recipe
def chain_of_inverted_residuals(m: ModelBuilder) -> Tensor:
    x = m.conv(m.input(1, 128, 96, 3), 8, 3, 2, activation="RELU6")
    for channels, stride in [(8, 1), (16, 2), (16, 1), (24, 2), (24, 1)]:
        x = _inverted_residual(m, x, channels, stride)
    return x


@_recipe
def chain_of_everything(m: ModelBuilder) -> Tensor:
    """Every kind of halo in one chain, on a map of odd size."""
    x = m.tanh(m.conv(m.input(1, 101, 45, 2), 21, (4, 3)))
    x = m.average_pool(m.depthwise(x, dilation=2), 3, padding="SAME")
    x = m.pad(m.add(x, m.constant(21)), _NONE, (2, 1), (1, 1), _NONE)
    x = m.conv(x, 35, 5, (3, 1), padding="VALID", activation="RELU")
    return m.conv(m.max_pool(x, 3, 2, padding="SAME"), 5, 1)


@_recipe
def classifier(m: ModelBuilder) -> tuple[Tensor, ...]:
    x = m.conv(m.input(1, 24, 24, 3), 16, 3, 2, activation="RELU")
    x = m.conv(m.depthwise(x, 3, 2, activation="RELU"), 32, 1, activation="RELU")
    logits = m.fully_connected(m.reshape(m.average_pool(x, 3, 3), 1, -1), 12)
    return m.softmax(logits), logits


BASIC_NAMES = tuple(_RECIPES)
"""Those that Vela compiles exactly too."""

_RECIPES |= {
    "transpose_conv_3x3": lambda m: m.transpose_conv(m.input(1, 7, 6, 12), 10, activation="RELU"),
    "transpose_conv_2x2": lambda m: m.transpose_conv(m.input(2, 5, 6, 16), 8, 2, bias=False),
    "transpose_conv_4x4": lambda m: m.transpose_conv(m.input(1, 6, 6, 5), 3, 4, per_channel=False),
    "transpose_conv_stride1": lambda m: m.transpose_conv(m.input(1, 6, 7, 8), 9, 3, 1),
    "transpose_conv_stride3_valid": lambda m: m.transpose_conv(
        m.input(1, 4, 5, 7), 6, 5, 3, padding="VALID", extra=(2, 0)
    ),
    "transpose_conv_uneven": lambda m: m.transpose_conv(
        m.input(1, 5, 4, 9), 17, (1, 5), (2, 3), extra=(0, -1)
    ),
}

_RECIPES |= operators.RECIPES

NAMES = tuple(_RECIPES)

_NO_REFERENCE = {
    "uint8": re.compile(r"squared_diff.*|abs|exp|log|elu|rsqrt|matmul.*|attention"),
    "int16": re.compile(
        r"relu_(0|n1)_to_1|squared_diff.*|g?elu|rsqrt|hard_swish|prelu.*|quantize_to_uint8|arg_.*"
        r"|space_to_depth|depth_to_space"
    ),
}


def has_reference(name: str, kind: str) -> bool:
    """Whether TensorFlow 2.19 has kernels for the model in this type."""
    return kind not in _NO_REFERENCE or not _NO_REFERENCE[kind].fullmatch(name)


def build_model(name: str, kind: str = "int8") -> bytes:
    builder = operators.OperatorBuilder(zlib.crc32(name.encode()), kind)
    outputs = _RECIPES[name](builder)
    return builder.finish(*(outputs if isinstance(outputs, tuple) else [outputs]))


def write_model(name: str, folder: Path, kind: str = "int8") -> Path:
    """Writes NAME.tflite into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.tflite"
    path.write_bytes(build_model(name, kind))
    return path
