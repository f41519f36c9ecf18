"""A PyTorch model, through torch-mlir's TOSA, on OpenCL."""

import numpy as np
import torch
from torch import nn
from torch_mlir import fx

import carina

torch.manual_seed(0)
network = nn.Sequential(
    nn.Conv2d(3, 16, 3, stride=2, padding=1),
    nn.BatchNorm2d(16),
    nn.ReLU(),
    nn.Conv2d(16, 16, 3, padding=1, groups=16),
    nn.Hardswish(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(16 * 8 * 8, 10),
).eval()
image = torch.rand(1, 3, 32, 32)

module = fx.export_and_import(network, image, output_type="tosa")
model = carina.compile(module, target="opencl")
model.save("model.clpkg")

(scores,) = model.run(image.numpy())
expected = network(image).detach().numpy()
np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
print("OpenCL's scores match PyTorch's:", scores)
