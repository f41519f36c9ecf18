"""Writes model.tflite: a small Keras network, quantised, with float input and output."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
network = keras.Sequential(
    [
        keras.Input((96, 96, 3), batch_size=1),
        keras.layers.Conv2D(8, 3, strides=2, padding="same", activation="relu"),
        keras.layers.SeparableConv2D(16, 3, strides=2, padding="same", activation="relu"),
        keras.layers.SeparableConv2D(24, 3, strides=2, padding="same", activation="relu"),
        keras.layers.GlobalAveragePooling2D(),
        keras.layers.Dense(4),
    ]
)
images = np.random.default_rng(0).random((8, 1, 96, 96, 3), np.float32)
converter = tf.lite.TFLiteConverter.from_keras_model(network)
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.representative_dataset = lambda: ([image] for image in images)
Path("model.tflite").write_bytes(converter.convert())
