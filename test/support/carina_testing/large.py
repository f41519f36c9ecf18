"""Models of any number of layers, each with weights of its own.

RELU6 keeps the values in range however deep a model is.
"""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path

from carina_testing.builder import ModelBuilder, Tensor


def _chain(b: ModelBuilder, layers: int, size: int = 8, depth: int = 8) -> Tensor:
    x = b.input(1, size, size, depth)
    for _ in range(layers):
        x = b.conv(x, depth, activation="RELU6")
    return x


def _residual(b: ModelBuilder, layers: int) -> Tensor:
    """Inverted residual blocks of several widths, which can be cascades."""
    x = b.input(1, 8, 8, 8)
    for _ in range(layers // 4):
        wide = b.conv(x, 8 * int(b.rng.integers(2, 5)), 1, activation="RELU6")
        x = b.add(x, b.conv(b.depthwise(wide, activation="RELU6"), 8, 1))
    return x


def _wide(b: ModelBuilder, layers: int) -> Tensor:
    """All branches are alive at once, until they are summed."""
    x = b.input(1, 8, 8, 8)
    return reduce(b.add, [b.conv(x, 8) for _ in range(layers // 2)])


def _heavy(b: ModelBuilder, layers: int) -> Tensor:
    """A million weights a layer."""
    x = b.input(1, 2, 2, 1000)
    for _ in range(layers):
        x = b.conv(x, 1000, 1, activation="RELU6")
    return x


SHAPES: dict[str, Callable[[ModelBuilder, int], Tensor]] = {
    "chain": _chain,
    "images": partial(_chain, size=32, depth=16),
    "residual": _residual,
    "wide": _wide,
    "heavy": _heavy,
}


def write_model(shape: str, layers: int, folder: Path) -> Path:
    """Writes SHAPE_LAYERS.tflite into `folder`."""
    builder = ModelBuilder()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{shape}_{layers}.tflite"
    path.write_bytes(builder.finish(SHAPES[shape](builder, layers)))
    return path
