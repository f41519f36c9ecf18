"""MobileNets with random weights, in float32. They end in logits."""

from collections.abc import Callable
from pathlib import Path

from carina_testing.float_builder import FloatBuilder, Value


def _classify(m: FloatBuilder, x: Value) -> Value:
    x = m.pool("AVERAGE_POOL_2D", x, (x.shape[1], x.shape[2]))
    return m.conv(x, 1000, 1)


def mobilenet_v1(m: FloatBuilder) -> Value:
    """Three quarters of the full width, on 192 x 192 pixels."""
    x = m.conv(m.input(1, 192, 192, 3), 24, 3, 2, activation="RELU6")
    for channels, repeats, stride in [
        (48, 1, 1),
        (96, 2, 2),
        (192, 2, 2),
        (384, 6, 2),
        (768, 2, 2),
    ]:
        for block in range(repeats):
            x = m.depthwise(x, 3, stride if block == 0 else 1, activation="RELU6")
            x = m.conv(x, channels, 1, activation="RELU6")
    return _classify(m, x)


def mobilenet_v2(m: FloatBuilder) -> Value:
    """The full width, on 224 x 224 pixels."""
    x = m.conv(m.input(1, 224, 224, 3), 32, 3, 2, activation="RELU6")
    x = m.conv(m.depthwise(x, activation="RELU6"), 16, 1)
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for channels, repeats, stride in stages:
        for block in range(repeats):
            y = m.conv(x, x.shape[3] * 6, 1, activation="RELU6")
            y = m.depthwise(y, 3, stride if block == 0 else 1, activation="RELU6")
            y = m.conv(y, channels, 1)
            x = m.arithmetic("Add", x, y) if block else y
    return _classify(m, m.conv(x, 1280, 1, activation="RELU6"))


def write_model(network: Callable[[FloatBuilder], Value], folder: Path) -> Path:
    """Writes the network into `folder`, unless it is there."""
    path = folder / f"{network.__name__}_float.tflite"
    if not path.exists():
        builder = FloatBuilder()
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(builder.finish(network(builder)))
    return path
