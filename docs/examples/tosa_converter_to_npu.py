"""A quantised TFLite model, through Arm's converter to TOSA, on a simulated Ethos-U65."""

import subprocess
import sys

import numpy as np

import carina

tflite = sys.argv[1]
subprocess.run(
    ["tosa-converter-for-tflite", tflite, "--bytecode", "-o", "model.mlirbc"], check=True
)

model = carina.compile("model.mlirbc", target="ethos-u65-256", output_format="raw")
model.save("model.npz")
print(model.summary)

image = np.random.default_rng(0).integers(-128, 128, model.inputs[0].shape, np.int8)
(scores,) = model.run(image)
np.testing.assert_array_equal(scores, carina.load("model.mlirbc").run(image)[0])
print("The NPU's scores equal the interpreter's:", scores)
