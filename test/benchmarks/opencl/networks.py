"""Well-known networks with random weights, in float32. Classifiers end in logits."""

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


def resnet18(m: FloatBuilder) -> Value:
    x = m.conv(m.input(1, 224, 224, 3), 64, 7, 2, activation="RELU")
    x = m.pool("MAX_POOL_2D", x, 3, 2, "SAME")
    for channels in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = channels // x.shape[3]
        y = m.conv(m.conv(x, channels, 3, stride, activation="RELU"), channels)
        x = m.arithmetic("Add", x if stride == 1 else m.conv(x, channels, 1, 2), y, "RELU6")
    return _classify(m, x)


def resnet50(m: FloatBuilder) -> Value:
    """On 224 x 224 pixels, with the stride in each stage's first 3x3 layer."""
    x = m.conv(m.input(1, 224, 224, 3), 64, 7, 2, activation="RELU")
    x = m.pool("MAX_POOL_2D", x, 3, 2, "SAME")
    for channels, repeats in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(repeats):
            stride = 2 if block == 0 and channels > 64 else 1
            y = m.conv(x, channels, 1, activation="RELU")
            y = m.conv(m.conv(y, channels, 3, stride, activation="RELU"), 4 * channels, 1)
            x = m.arithmetic("Add", x if block else m.conv(x, 4 * channels, 1, stride), y, "RELU6")
    return _classify(m, x)


def decoder(m: FloatBuilder) -> Value:
    """Four transposed 4x4 convolutions, from 16 x 16 to 256 x 256 pixels."""
    x = m.input(1, 16, 16, 256)
    for channels in (128, 64, 32):
        x = m.transpose_conv(x, channels, 4, activation="RELU")
    return m.transpose_conv(x, 3, 4)


def _normalise(m: FloatBuilder, x: Value) -> Value:
    centred = m.arithmetic("Sub", x, m.reduce("MEAN", x, [2], True))
    variance = m.reduce("MEAN", m.arithmetic("Mul", centred, centred), [2], True)
    y = m.arithmetic("Mul", centred, m.op("RSQRT", m.arithmetic("Add", variance, 1e-5)))
    return m.arithmetic(
        "Add", m.arithmetic("Mul", y, m.constant(x.shape[2])), m.constant(x.shape[2])
    )


def transformer_layer(m: FloatBuilder, x: Value, mask: Value | None, heads: int) -> Value:
    _, tokens, width = x.shape
    query, key, value = (
        m.op("TRANSPOSE", m.op("RESHAPE", m.dense(x, width), [1, tokens, heads, -1]), [0, 2, 1, 3])
        for _ in range(3)
    )
    scores = m.arithmetic("Mul", m.matmul(query, key, adjoint_b=True), (heads / width) ** 0.5)
    y = m.matmul(m.softmax(m.arithmetic("Add", scores, mask) if mask else scores), value)
    y = m.op("RESHAPE", m.op("TRANSPOSE", y, [0, 2, 1, 3]), list(x.shape))
    x = _normalise(m, m.arithmetic("Add", x, m.dense(y, width)))
    y = m.dense(m.op("GELU", m.dense(x, 4 * width), kind="Gelu"), width)
    return _normalise(m, m.arithmetic("Add", x, y))


def minilm(m: FloatBuilder) -> Value:
    """The six layers of MiniLM-L6 on 128 tokens, without the embeddings."""
    x, mask = m.input(1, 128, 384), m.input(1, 1, 1, 128)
    for _ in range(6):
        x = transformer_layer(m, x, mask, 12)
    return x


def whisper_encoder(m: FloatBuilder) -> Value:
    """The sizes of Whisper-tiny's: four layers on 1,500 frames."""
    x = m.op("GELU", m.conv(m.input(1, 1, 3000, 80), 384, (1, 3)), kind="Gelu")
    x = m.op("RESHAPE", m.op("GELU", m.conv(x, 384, (1, 3), (1, 2)), kind="Gelu"), [1, 1500, 384])
    for _ in range(4):
        x = transformer_layer(m, x, None, 6)
    return x


def write_model(network: Callable[[FloatBuilder], Value], folder: Path) -> Path:
    """Writes the network into `folder`, unless it is there."""
    path = folder / f"{network.__name__}_float.tflite"
    if not path.exists():
        builder = FloatBuilder()
        builder.has_static_shapes = True
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(builder.finish(network(builder)))
    return path
