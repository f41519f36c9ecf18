"""Builds a small Keras model from the layers and blocks that people use."""

import math
import random
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from carina_testing.keras_networks.custom_layers import (
    DelayLine,
    FusedLstm,
    RunningSum,
    Stateful,
)
from carina_testing.reference import Array

Tensor = Any

VOCABULARY = 40
_VECTOR, _SEQUENCE, _IMAGE = 2, 3, 4
_SPATIAL, _ANY = (_SEQUENCE, _IMAGE), (_VECTOR, _SEQUENCE, _IMAGE)
_DEPTHS = (2, 3, 4, 4, 6, 8, 8, 12, 16, 17)
_MOST_ELEMENTS = 3000
_FUSED_ACTIVATIONS = (None, None, "relu", "relu", "relu6")
_ACTIVATIONS = ("relu", "sigmoid", "tanh", "swish", "hard_swish", "hard_sigmoid")
# TFLite has no GELU for int16, and no reference kernel of ELU, which only floats can do without.
_MORE_ACTIVATIONS = {"int8": ("gelu",), "int16": (), "float": ("gelu", "elu")}


class _Builder:
    def __init__(self, rng: random.Random, batch: int | None, numbers: str) -> None:
        self.rng, self.batch, self.numbers = rng, batch, numbers
        self.is_float = numbers == "float"
        # Keras repeats with TILE, for which TFLite has no int16 kernel.
        self.can_repeat = numbers != "int16"
        self.noise = np.random.default_rng(rng.getrandbits(32))
        self.inputs: list[Tensor] = []

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def depth(self) -> int:
        return self.rng.choice(_DEPTHS)

    def add_input(self, shape: tuple[int, ...], dtype: str = "float32") -> Tensor:
        name = f"input_{len(self.inputs)}"
        self.inputs.append(keras.Input(shape, self.batch, dtype, name=name))
        return self.inputs[-1]

    def start(self) -> Tensor:
        size = self.rng.randint
        if self.chance(0.5):
            return self.add_input((size(4, 14), size(4, 14), self.rng.choice((1, 3, 3, 4))))
        if self.chance(0.75):
            return self.add_input((size(3, 20), self.depth()))
        if self.chance(0.8):
            return self.add_input((size(4, 40),))
        return layers.Embedding(VOCABULARY, self.depth())(self.add_input((size(3, 12),), "int32"))

    def spatial(self, name: str, x: Tensor) -> Any:
        """The class of layer for the rank of `x`, whose name has {} for 1D or 2D."""
        return getattr(layers, name.format(f"{x.ndim - 2}D"))

    def window(self, x: Tensor, keeps_size: bool = False) -> dict[str, Any]:
        kernel = [self.rng.choice((1, 2, 3, 3, 3, 5))] * (x.ndim - 2)
        if self.chance(0.2):
            kernel[0] = self.rng.randint(1, 4)
        options: dict[str, Any] = {"kernel_size": kernel, "use_bias": self.chance(0.8)}
        dilation = [1] * len(kernel)
        if self.chance(0.35):
            dilation = [self.rng.choice((2, 2, 3, 4))] * len(kernel)
            if self.chance(0.2):
                dilation[-1] = self.rng.randint(1, 3)
        elif not keeps_size and self.chance(0.35):
            options["strides"] = self.rng.choice((2, 2, 2, 3))
        sizes = zip(kernel, dilation, x.shape[1:-1], strict=True)
        fits = all((taps - 1) * step < size for taps, step, size in sizes)
        padding = "valid" if fits and not keeps_size and self.chance(0.4) else "same"
        activation = self.rng.choice(_FUSED_ACTIVATIONS)
        return options | {"dilation_rate": dilation, "padding": padding, "activation": activation}

    def convolution(self, x: Tensor, keeps_size: bool = False, depth: int = 0) -> Tensor:
        options, depth = self.window(x, keeps_size), depth or self.depth()
        if x.ndim == _SEQUENCE and self.chance(0.35):
            options["padding"] = "causal"
        if x.shape[-1] % 2 == depth % 2 == 0 and self.chance(0.05):
            options["groups"] = 2
        return self.spatial("Conv{}", x)(depth, **options)(x)

    def normalised_convolution(self, x: Tensor) -> Tensor:
        options = self.window(x) | {"use_bias": False, "activation": None}
        x = layers.BatchNormalization()(self.spatial("Conv{}", x)(self.depth(), **options)(x))
        return layers.ReLU(self.rng.choice((None, 6.0)))(x)

    def depthwise(self, x: Tensor) -> Tensor:
        options = self.window(x) | {"depth_multiplier": self.rng.choice((1, 1, 1, 2))}
        if self.chance(0.3):
            return self.spatial("SeparableConv{}", x)(self.depth(), **options)(x)
        return self.spatial("DepthwiseConv{}", x)(**options)(x)

    def upsampling(self, x: Tensor) -> Tensor:
        if self.chance(0.35) or (x.ndim == _SEQUENCE and not self.can_repeat):
            kernel, padding = self.rng.randint(2, 4), self.rng.choice(("same", "valid"))
            return self.spatial("Conv{}Transpose", x)(self.depth(), kernel, 2, padding)(x)
        if x.ndim == _SEQUENCE:
            return layers.UpSampling1D(2)(x)
        method = "nearest" if self.can_repeat and self.chance(0.5) else "bilinear"
        if self.chance(0.2):
            return layers.Resizing(self.rng.randint(4, 16), self.rng.randint(4, 16), method)(x)
        if self.chance(0.2):
            x = self.convolution(x, depth=self.rng.choice((4, 12)))
            return layers.Lambda(lambda y: tf.nn.depth_to_space(y, 2))(x)
        return layers.UpSampling2D(self.rng.choice((2, 2, 3, (1, 2))), interpolation=method)(x)

    def pool(self, x: Tensor) -> Tensor:
        size = self.rng.choice((2, 2, 3))
        padding = "valid" if min(x.shape[1:-1]) >= size and self.chance(0.6) else "same"
        kind = self.spatial(self.rng.choice(("MaxPooling{}", "AveragePooling{}")), x)
        return kind(size, self.rng.choice((None, None, 1, 2)), padding)(x)

    def border(self, x: Tensor) -> Tensor:
        name = "Cropping{}" if min(x.shape[1:-1]) > 3 and self.chance(0.5) else "ZeroPadding{}"
        sides = [(self.rng.randint(0, 2), 1) for _ in x.shape[1:-1]]
        return self.spatial(name, x)(sides if x.ndim == _IMAGE else sides[0])(x)

    def to_vector(self, x: Tensor) -> Tensor:
        if self.chance(0.5):
            return layers.Flatten()(x)
        if x.ndim == _SEQUENCE and self.chance(0.3):
            return x[:, -1]
        name = self.rng.choice(("GlobalAveragePooling{}", "GlobalMaxPooling{}"))
        return self.spatial(name, x)()(x)

    def rearrange(self, x: Tensor) -> Tensor:
        _, *shape = x.shape
        if x.ndim == _VECTOR:
            if self.can_repeat and self.chance(0.4):
                return layers.RepeatVector(self.rng.randint(2, 5))(x)
            return layers.Reshape((3, 4, 2))(layers.Dense(24, "relu")(x))
        if self.chance(0.3):
            return layers.Permute(self.rng.sample(range(1, x.ndim), x.ndim - 1))(x)
        if x.ndim == _SEQUENCE:
            return layers.Reshape(self.rng.choice(((*shape, 1), (shape[0], 1, shape[1]))))(x)
        return layers.Reshape(self.rng.choice(((-1, shape[-1]), (shape[0], -1))))(x)

    def dense(self, x: Tensor, depth: int = 0) -> Tensor:
        activation = self.rng.choice((*_FUSED_ACTIVATIONS, "tanh"))
        layer = layers.Dense(depth or self.depth(), activation, self.chance(0.85))
        if x.ndim == _SEQUENCE and x.shape[1] < 6 and self.chance(0.3):
            layer = layers.TimeDistributed(layer)
        return layer(x)

    def branch(self, x: Tensor, depth: int = 0) -> Tensor:
        """Changes only the depth."""
        if x.ndim == _VECTOR or self.chance(0.15):
            return self.dense(x, depth)
        return self.convolution(x, keeps_size=True, depth=depth)

    def activation(self, x: Tensor) -> Tensor:
        if self.chance(0.3):
            shared = list(range(1, x.ndim - 1)) or None
            return self.rng.choice((layers.LeakyReLU(), layers.PReLU(shared_axes=shared)))(x)
        return layers.Activation(self.rng.choice(_ACTIVATIONS + _MORE_ACTIVATIONS[self.numbers]))(x)

    def normalisation(self, x: Tensor) -> Tensor:
        kinds = [layers.BatchNormalization(), layers.Rescaling(0.5, -0.25), layers.Dropout(0.2)]
        if x.shape[-1] > 3:
            kinds.append(layers.LayerNormalization())
        return self.rng.choice(kinds)(x)

    def residual(self, x: Tensor) -> Tensor:
        kinds = (layers.Add,) * 4 + (layers.Subtract, layers.Average, layers.Maximum)
        return self.rng.choice(kinds)()([x, self.branch(x, x.shape[-1])])

    def branches(self, x: Tensor) -> Tensor:
        return layers.Concatenate()([self.branch(x), x if self.chance(0.5) else self.branch(x)])

    def gate(self, x: Tensor) -> Tensor:
        summary = x
        if x.ndim > _VECTOR and self.chance(0.6):
            summary = self.spatial("GlobalAveragePooling{}", x)(keepdims=self.chance(0.5))(x)
        weights = layers.Dense(x.shape[-1], "sigmoid")(summary)
        if weights.ndim < x.ndim:
            weights = layers.Reshape((1,) * (x.ndim - 2) + (x.shape[-1],))(weights)
        return layers.Multiply()([x, weights])

    def skip_connection(self, x: Tensor) -> Tensor:
        if any(size % 2 for size in x.shape[1:-1]):
            x = self.spatial("ZeroPadding{}", x)(
                [(0, size % 2) for size in x.shape[1:-1]] if x.ndim == _IMAGE else (0, 1)
            )(x)
        coarse = self.branch(self.spatial("MaxPooling{}", x)(2)(x))
        if self.can_repeat and self.chance(0.7):
            return layers.Concatenate()([x, self.spatial("UpSampling{}", x)(2)(coarse)])
        return layers.Concatenate()([x, self.spatial("Conv{}Transpose", x)(4, 2, 2)(coarse)])

    def second_input(self, x: Tensor) -> Tensor:
        return self.rng.choice((layers.Add, layers.Concatenate))()([x, self.add_input(x.shape[1:])])

    def attention(self, x: Tensor) -> Tensor:
        return x + layers.MultiHeadAttention(self.rng.randint(1, 2), 4)(x, x)

    def recurrent(self, x: Tensor) -> Tensor:
        if x.shape[1] > 4:
            x = layers.AveragePooling1D(x.shape[1] // 3)(x)
        # TFLite cannot run a fused LSTM whose batch is open.
        if self.batch and self.chance(0.8):
            return FusedLstm(x.shape[-1], self.depth())(x)
        kind = self.rng.choice((layers.LSTM, layers.GRU, layers.SimpleRNN))
        # The converter refuses a loop whose batch is open.
        unroll = self.batch is None or self.chance(0.5)
        return kind(self.depth(), return_sequences=self.chance(0.5), unroll=unroll)(x)

    def for_the_cpu(self, x: Tensor) -> Tensor:
        """Operators that no NPU has, some of them without a quantised kernel either."""
        depth = x.shape[-1]
        functions = [
            lambda y: tf.math.top_k(y, (depth + 1) // 2).values,
            lambda y: tf.math.l2_normalize(y, -1),
            tf.nn.log_softmax,
            lambda y: tf.sort(y, direction="DESCENDING"),
            lambda y: tf.where(y > 0.1, y, 0.25 * y * y),
        ]
        if not self.is_float:
            functions.append(lambda y: tf.math.floormod(y, 0.75))
        if x.ndim == _IMAGE:
            functions.append(lambda y: tf.nn.local_response_normalization(y, 2))
        return self.branch(layers.Lambda(self.rng.choice(functions))(self.branch(x, depth)))

    def initial_state(self, shape: tuple[int, ...]) -> Array:
        choices = np.zeros(shape), np.full(shape, 0.5), self.noise.uniform(-1, 1, shape)
        return self.rng.choice(choices)

    def state(self, x: Tensor) -> Tensor:
        if x.ndim > _VECTOR and self.chance(0.6):
            rows = self.rng.randint(1, 2 * x.shape[1])
            return self.convolution(DelayLine(self.initial_state((1, rows, *x.shape[2:])))(x))
        return RunningSum(self.initial_state((1, *x.shape[1:])), self.rng.choice((1, 0.5, 0.9)))(x)

    def grow(self, x: Tensor) -> Tensor:
        if math.prod(x.shape[1:]) > _MOST_ELEMENTS:
            return self.spatial("MaxPooling{}", x)(2, padding="same")(x) if x.ndim > 2 else x
        blocks = [(block, weight) for block, weight, ranks in _BLOCKS if x.ndim in ranks]
        choices, weights = zip(*blocks, strict=True)
        return self.rng.choices(choices, weights)[0](self, x)

    def finish(self, x: Tensor) -> list[Tensor]:
        if self.chance(0.55):
            return [self.branch(x)]
        x = self.to_vector(x) if x.ndim > _VECTOR else x
        logits = layers.Dense(self.rng.randint(2, 10))(x)
        # A softmax hides errors, so the logits are an output too.
        return [layers.Softmax()(logits), logits] if self.chance(0.5) else [logits]

    def train(self, model: Any) -> None:
        """Biases and statistics start as 0 or 1, which the converter would fold away."""
        for layer in model.layers:
            for weight in [] if isinstance(layer, Stateful) else layer.weights:
                if weight.name in ("gamma", "moving_variance"):
                    weight.assign(self.noise.uniform(0.5, 1.5, weight.shape))
                elif len(weight.shape) == 1 or weight.name in ("alpha", "bias"):
                    weight.assign(self.noise.normal(0.05, 0.1, weight.shape))
                else:
                    weight.assign(weight * 1.5)


_BLOCKS: tuple[tuple[Callable[[_Builder, Tensor], Tensor], float, tuple[int, ...]], ...] = (
    (_Builder.convolution, 8, _SPATIAL),
    (_Builder.normalised_convolution, 3, _SPATIAL),
    (_Builder.depthwise, 5, _SPATIAL),
    (_Builder.upsampling, 3, _SPATIAL),
    (_Builder.pool, 3, _SPATIAL),
    (_Builder.border, 1.5, _SPATIAL),
    (_Builder.to_vector, 1, _SPATIAL),
    (_Builder.skip_connection, 1, _SPATIAL),
    (_Builder.attention, 1, (_SEQUENCE,)),
    (_Builder.recurrent, 7, (_SEQUENCE,)),
    (_Builder.rearrange, 2.5, _ANY),
    (_Builder.dense, 3, _ANY),
    (_Builder.activation, 3, _ANY),
    (_Builder.normalisation, 2, _ANY),
    (_Builder.residual, 3, _ANY),
    (_Builder.branches, 2, _ANY),
    (_Builder.gate, 1.5, _ANY),
    (_Builder.second_input, 0.7, _ANY),
    (_Builder.for_the_cpu, 3, _ANY),
)


def generate(rng: random.Random, batch: int | None, numbers: str, has_state: bool) -> Any:
    """`numbers` is what it will be converted to: "int8", "int16" or "float"."""
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(rng.getrandbits(31))
    builder = _Builder(rng, batch, numbers)
    steps = [builder.grow] * rng.randint(1, 4) + [builder.state] * has_state * rng.randint(1, 2)
    rng.shuffle(steps)
    tensors = [builder.start()]
    for step in steps:
        tensors.append(step(tensors[-1]))
    outputs = builder.finish(tensors[-1])
    if builder.chance(0.15):
        outputs.append(rng.choice(tensors[1:]))
    inputs = builder.inputs
    model = keras.Model(inputs if len(inputs) > 1 else inputs[0], outputs)
    builder.train(model)
    return model
