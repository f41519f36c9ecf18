"""The layers that people write themselves for streaming models, since Keras has none."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from carina_testing.reference import Array


class Stateful(keras.layers.Layer):  # type: ignore[misc]
    """Keeps a variable from one inference to the next."""

    def __init__(self, initial: Array) -> None:
        super().__init__()
        self.initial = initial.astype(np.float32)
        self.state = self.add_weight(shape=initial.shape, initializer="zeros", trainable=False)
        self.reset()

    def reset(self) -> None:
        self.state.assign(self.initial)


class DelayLine(Stateful):
    """Puts the rows of earlier inferences in front of the new ones."""

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (shape[0], self.initial.shape[1] + shape[1], *shape[2:])

    def call(self, x: Any) -> Any:
        rows = tf.concat([self.state, x], 1)
        self.state.assign(rows[:, -self.initial.shape[1] :])
        return rows


class RunningSum(Stateful):
    def __init__(self, initial: Array, decay: float) -> None:
        super().__init__(initial)
        self.decay = decay

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape

    def call(self, x: Any) -> Any:
        total = self.state * self.decay + x
        self.state.assign(total)
        return total


# Keras 2 marks its LSTM like this, and the converter then writes one operator. Keras 3 does not.
_FUSED = {"api_implements": "lstm_fused", "time_major": False, "go_backwards": False}


def _lstm(x: Any, hidden: Any, cell: Any, kernel: Any, recurrent: Any, bias: Any) -> Any:
    outputs = []
    for row in tf.unstack(x, axis=1):
        enter, forget, update, leave = tf.split(row @ kernel + hidden @ recurrent + bias, 4, 1)
        cell = tf.sigmoid(forget) * cell + tf.sigmoid(enter) * tf.tanh(update)
        hidden = tf.sigmoid(leave) * tf.tanh(cell)
        outputs.append(hidden)
    return hidden, tf.stack(outputs, 1), hidden, cell, tf.constant(0.0)


class FusedLstm(keras.layers.Layer):  # type: ignore[misc]
    def __init__(self, depth: int, units: int) -> None:
        super().__init__()
        self.units = units
        self.kernel = self.add_weight(shape=(depth, 4 * units))
        self.recurrent = self.add_weight(shape=(units, 4 * units))
        self.bias = self.add_weight(shape=(4 * units,))

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:2], self.units)

    def call(self, x: Any) -> Any:
        function = tf.function(_lstm, autograph=False, experimental_attributes=_FUSED)
        zeros = tf.zeros((tf.shape(x)[0], self.units))
        weights = map(tf.convert_to_tensor, (self.kernel, self.recurrent, self.bias))
        return function(x, zeros, zeros, *weights)[1]
