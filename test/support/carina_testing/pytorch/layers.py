"""Ordinary PyTorch layers, each with an input."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

IMAGE, SEQUENCE, HEADS = (1, 8, 12, 12), (1, 6, 16), (1, 2, 6, 8)


class Function(nn.Module):  # type: ignore[misc]
    """Calls `function` with the input and `layers`."""

    def __init__(self, function: Callable[..., Any], *layers: nn.Module) -> None:
        super().__init__()
        self.function = function
        self.layers = nn.ModuleList(layers)

    def forward(self, x: torch.Tensor) -> Any:
        return self.function(x, *self.layers)


def convolution(inputs: int = 8, outputs: int = 8, **options: Any) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, **options)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


def first(layer: nn.Module) -> nn.Module:
    return Function(lambda x, inner: inner(x)[0], layer)


def excitation() -> nn.Module:
    gate = [nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 4, 1), nn.SiLU(), nn.Conv2d(4, 8, 1)]
    return Function(lambda x, inner: x * inner(x).sigmoid(), nn.Sequential(*gate))


def rotary(x: torch.Tensor) -> torch.Tensor:
    angles = torch.arange(6)[:, None] * 10000 ** (-torch.arange(8) % 4 / 4)
    left, right = x.chunk(2, -1)
    return x * angles.cos() + torch.cat([-right, left], -1) * angles.sin()


def list_layers() -> dict[str, tuple[nn.Module, torch.Tensor]]:
    torch.manual_seed(0)
    on_images = {
        "conv2d": convolution(stride=2),
        "conv2d-depthwise": convolution(groups=8),
        "conv2d-grouped": convolution(groups=2),
        "conv2d-dilated": convolution(dilation=2),
        "conv-transpose": nn.ConvTranspose2d(8, 4, 4, 2, 1),
        "residual": Function(lambda x, a, b: b(a(x) + x), convolution(), convolution()),
        "branches": Function(
            lambda x, a, b, c: c(torch.cat([a(x), b(x)], 1)),
            *(convolution(), convolution(), convolution(16)),
        ),
        "excitation": nn.Sequential(convolution(), excitation(), convolution()),
        "group-norm": nn.GroupNorm(2, 8),
        "instance-norm": nn.InstanceNorm2d(8, affine=True),
        "max-pool": nn.MaxPool2d(3, 2, 1),
        "max-pool-ceil": nn.MaxPool2d(3, 2, ceil_mode=True),
        "avg-pool": nn.AvgPool2d(3, 2, 1),
        "adaptive-pool": nn.AdaptiveAvgPool2d(3),
        "nearest": nn.Upsample((24, 24)),
        "bilinear": nn.Upsample(scale_factor=2, mode="bilinear"),
        "bilinear-corners": nn.Upsample((17, 9), mode="bilinear", align_corners=True),
        "bicubic": nn.Upsample(scale_factor=2, mode="bicubic"),
        "pixel-shuffle": nn.PixelShuffle(2),
        "reflection-pad": nn.ReflectionPad2d(2),
        "replication-pad": nn.ReplicationPad2d(2),
        "prelu": nn.PReLU(8),
        "strided-slice": Function(lambda x: x[:, 1::2, ::3].flip(-1)),
    }
    on_sequences = {
        "linear": nn.Linear(16, 10),
        "conv1d": nn.Conv1d(6, 4, 3, padding=1),
        "layer-norm": nn.LayerNorm(16),
        "rms-norm": nn.RMSNorm(16),
        "normalize": Function(lambda x: functional.normalize(x, dim=-1)),
        "deviation": Function(lambda x: x.std(-1)),
        "gelu": nn.Sequential(nn.GELU(), nn.GELU("tanh")),
        "activations": nn.Sequential(nn.ELU(), nn.Hardswish(), nn.LeakyReLU(), nn.Mish()),
        "softplus": nn.Softplus(),
        "glu": nn.GLU(),
        "log-softmax": nn.LogSoftmax(-1),
        "where": Function(lambda x: torch.where(x > 0.5, x, 0.1 * x)),
        "masked-fill": Function(lambda x: x.masked_fill(torch.ones(6, 16).triu(1) == 1, -9)),
        "argmax": Function(lambda x: x.argmax(-1)),
        "argmin": Function(lambda x: x.argmin(-1) * 3 + 1),
        "take-largest": Function(lambda x: x.gather(-1, x.argmax(-1, keepdim=True))),
        "count": Function(lambda x: (x > 0).sum(-1)),
        "cumsum": Function(lambda x: x.cumsum(-1)),
        "lstm": first(nn.LSTM(16, 8, batch_first=True)),
        "gru": first(nn.GRU(16, 8, batch_first=True)),
        "attention": Function(
            lambda x, inner: inner(x, x, x)[0], nn.MultiheadAttention(16, 2, batch_first=True)
        ),
        "transformer": nn.TransformerEncoderLayer(16, 2, 32, batch_first=True),
    }
    on_heads = {
        "causal-attention": Function(
            lambda x: functional.scaled_dot_product_attention(x, x, x, is_causal=True)
        ),
        "einsum": Function(lambda x: torch.einsum("bhid,bhjd->bij", x, x)),
        "rotary": Function(rotary),
    }
    on_tokens = {
        "embedding": nn.Embedding(20, 8),
        "one-hot": Function(lambda x: (x[..., None] == torch.arange(20)).float()),
        "token-arithmetic": Function(lambda x: (x * 3 + 1).clamp(4, 40) - x.amax()),
    }
    inputs = [*map(torch.randn, (IMAGE, SEQUENCE, HEADS)), torch.randint(20, (2, 6))]
    kinds = zip((on_images, on_sequences, on_heads, on_tokens), inputs, strict=True)
    layers = {name: (layer.eval(), x) for kind, x in kinds for name, layer in kind.items()}
    for layer, _ in layers.values():
        for norm in layer.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.running_mean.normal_()
                norm.running_var.uniform_(0.5, 2)
    return layers
