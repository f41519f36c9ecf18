"""A Keras model, quantised by TFLite's converter, on a simulated Ethos-U55."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import carina

keras.utils.set_random_seed(0)
network = keras.Sequential(
    [
        keras.Input((32, 32, 3), batch_size=1),
        keras.layers.Conv2D(16, 3, strides=2, padding="same", activation="relu"),
        keras.layers.SeparableConv2D(32, 3, activation="relu"),
        keras.layers.GlobalAveragePooling2D(),
        keras.layers.Dense(10),
    ]
)
rng = np.random.default_rng(0)
converter = tf.lite.TFLiteConverter.from_keras_model(network)
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.representative_dataset = lambda: ([x] for x in rng.random((8, 1, 32, 32, 3), np.float32))
converter.inference_input_type = converter.inference_output_type = tf.int8
tflite = converter.convert()
Path("model.tflite").write_bytes(tflite)

model = carina.compile(tflite, target="ethos-u55-128", optimise="Size")
model.save("model_npu.tflite")
print(model.summary)

image = rng.integers(-128, 128, model.inputs[0].shape, np.int8)
(scores,) = model.run(image)

reference = tf.lite.Interpreter(
    model_content=tflite,
    experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF,
)
reference.allocate_tensors()
reference.set_tensor(reference.get_input_details()[0]["index"], image)
reference.invoke()
np.testing.assert_array_equal(
    scores, reference.get_tensor(reference.get_output_details()[0]["index"])
)
print("The NPU's scores equal TFLite's:", scores)
