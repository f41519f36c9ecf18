"""Models of single operators, made for Vela to compile.

They reach the parts of the simulator that Vela's basic models leave out: 16-bit data, the built-in
activations, upscaling, aliased tiles, negative strides and the rarer elementwise modes.
"""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing.builder import ModelBuilder, Tensor, make_options, window_options
from carina_testing.reference import Array, pack, unpack

_MAP = (1, 9, 10, 19)


class _Builder(ModelBuilder):
    def keeping_scale(
        self, name: str, x: Tensor, sample: Array, *more: int, options: object = None
    ) -> Tensor:
        return self._add_operator(name, [x.index, *more], sample, options, "NONE", x.quantization)

    def extreme(self, name: str) -> Tensor:
        x = self.input(*_MAP)
        other = self.input(1, 1, *_MAP[2:], quantization=x.quantization)
        return self.keeping_scale(name, x, x.sample, other.index)

    def absolute(self) -> Tensor:
        x = self.input(*_MAP)
        return self._add_operator("ABS", [x.index], np.abs(x.sample))

    def leaky_relu(self) -> Tensor:
        x = self.input(*_MAP)
        return self.keeping_scale(
            "LEAKY_RELU", x, x.sample, options=make_options("LeakyRelu", alpha=0.3)
        )

    def resize(self, name: str, kind: str, **fields: bool) -> Tensor:
        x = self.input(*_MAP)
        sample = x.sample.repeat(2, 1).repeat(2, 2)
        size = self._indices(sample.shape[1:3])
        return self.keeping_scale(name, x, sample, size, options=make_options(kind, **fields))

    def upscaling_conv(self) -> Tensor:
        x, shape = self.input(1, 7, 6, 12), (1, 14, 12, 20)
        inputs = [self._indices(shape), self.weights(20, 3, 3, 12).index, x.index]
        options = window_options("TransposeConv", 2, 1, "SAME")
        return self._add_operator("TRANSPOSE_CONV", inputs, self.rng.normal(0, 1.5, shape), options)

    def transpose(self, *order: int) -> Tensor:
        x = self.input(*_MAP)
        return self.keeping_scale("TRANSPOSE", x, x.sample.transpose(order), self._indices(order))

    def mirror_pad(self) -> Tensor:
        x, amounts = self.input(*_MAP), [(0, 0), (3, 2), (2, 4), (0, 0)]
        sample, options = np.pad(x.sample, amounts, "reflect"), make_options("MirrorPad")
        return self.keeping_scale("MIRROR_PAD", x, sample, self._indices(amounts), options=options)


_INT8: dict[str, Callable[[_Builder], Tensor]] = {
    "minimum": lambda m: m.extreme("MINIMUM"),
    "maximum": lambda m: m.extreme("MAXIMUM"),
    "resize_nearest": lambda m: m.resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
    "resize_bilinear": lambda m: m.resize("RESIZE_BILINEAR", "ResizeBilinear"),
    "resize_half_pixel": lambda m: m.resize(
        "RESIZE_BILINEAR", "ResizeBilinear", halfPixelCenters=True
    ),
    "transpose_conv": _Builder.upscaling_conv,
    "transpose": lambda m: m.transpose(0, 2, 1, 3),
    "mirror_pad": _Builder.mirror_pad,
}

_INT16: dict[str, Callable[[_Builder], Tensor]] = {
    "conv": lambda m: m.conv(m.input(*_MAP), 21),
    "conv_shallow": lambda m: m.conv(m.input(1, 12, 11, 3), 9, 5, 2),
    "depthwise": lambda m: m.depthwise(m.input(*_MAP)),
    "average_pool": lambda m: m.average_pool(m.input(*_MAP), 3, padding="SAME"),
    "add": lambda m: m.add(m.input(*_MAP), m.input(*_MAP)),
    "mul": lambda m: m.mul(m.input(*_MAP), m.input(*_MAP)),
    "abs": _Builder.absolute,
    "leaky_relu": _Builder.leaky_relu,
    "logistic": lambda m: m.logistic(m.input(1, 32, 32, 16, quantization=(0.1, 0))),
    "tanh": lambda m: m.tanh(m.input(1, 32, 32, 16, quantization=(0.05, 0))),
    "softmax": lambda m: m.softmax(m.input(20, 12)),
}

NAMES: Sequence[str] = (*_INT8, *(f"int16_{name}" for name in _INT16))


def _widen(model: bytes) -> bytes:
    """Gives a model of one operator 16-bit activations and 64-bit biases."""
    objects = unpack(model)
    for tensor in objects.subgraphs[0].tensors:
        name, quantization = tensor.name.decode(), tensor.quantization
        if name.startswith("weights"):
            continue
        # These results are in [0, 1], and still use the format of one in [-1, 1].
        factor = 128 if name.startswith(("logistic", "softmax")) else 256
        quantization.scale = quantization.scale / factor
        quantization.zeroPoint = np.zeros_like(quantization.zeroPoint)
        tensor.type = schema.TensorType.INT16
        if name.startswith("bias"):
            tensor.type, buffer = schema.TensorType.INT64, objects.buffers[tensor.buffer]
            buffer.data = (buffer.data.view(np.int32).astype(np.int64) * factor).view(np.uint8)
    return pack(objects)


def write_model(name: str, folder: Path) -> Path:
    """Writes NAME.tflite into `folder`."""
    builder = _Builder(seed=zlib.crc32(name.encode()))
    recipe = _INT8.get(name) or _INT16[name.removeprefix("int16_")]
    model = builder.finish(recipe(builder))
    path = folder / f"{name}.tflite"
    path.write_bytes(model if name in _INT8 else _widen(model))
    return path
