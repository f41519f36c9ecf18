"""Compiles neural networks for Arm Ethos-U NPUs and for OpenCL.

>>> model = carina.compile("model.tflite", target="ethos-u55-128")
>>> model.save("model_npu.tflite")
>>> (scores,) = model.run(image)
"""

from carina._compile import CompiledModel, compile
from carina._errors import CarinaError, Diagnostic, UsageError
from carina._models import Interface, Model, TensorInfo, load
from carina._native import PREFIX, get_version

__all__ = [
    "DELEGATE",
    "CarinaError",
    "CompiledModel",
    "Diagnostic",
    "Interface",
    "Model",
    "TensorInfo",
    "UsageError",
    "compile",
    "load",
]
__version__ = get_version()
#: The path to give to LiteRT's `load_delegate`.
DELEGATE = str(PREFIX / "lib/libcarina-delegate.so")
