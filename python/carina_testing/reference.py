"""Runs TFLite's reference kernels, which define the right result of a model."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from numpy.typing import NDArray
from tensorflow.lite.python import interpreter as tflite
from tensorflow.lite.python import schema_py_generated as schema

Array = NDArray[Any]
Model = Path | bytes


def unpack(model: Model) -> Any:
    """A model as objects of TensorFlow's own schema, which can be edited."""
    content = model.read_bytes() if isinstance(model, Path) else model
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _load(model: Model) -> Any:
    objects = unpack(model)
    # TensorFlow refuses the biases of old models, which name the dimension of their weights.
    for tensor in objects.subgraphs[0].tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    # It recommends LiteRT, which rounds some operators differently from TFLite Micro.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        interpreter = tflite.Interpreter(
            model_content=pack(objects),
            experimental_op_resolver_type=tflite.OpResolverType.BUILTIN_REF,
        )
    interpreter.allocate_tensors()
    return interpreter


def random_inputs(model: Model, seed: int = 0) -> list[Array]:
    """Noise over the whole range of each integer input."""
    rng = np.random.default_rng(seed)
    inputs = []
    for detail in _load(model).get_input_details():
        limits = np.iinfo(detail["dtype"])
        inputs.append(
            rng.integers(limits.min, limits.max, detail["shape"], detail["dtype"], endpoint=True)
        )
    return inputs


def run_reference(model: Model, inputs: Sequence[Array]) -> list[Array]:
    """The model's outputs, in its own order."""
    interpreter = _load(model)
    for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def without_softmax(model: Model) -> bytes:
    """The model with logits for outputs, since a final softmax hides most errors."""
    objects = unpack(model)
    graph = objects.subgraphs[0]
    last = graph.operators[-1]
    code = objects.operatorCodes[last.opcodeIndex]
    if max(code.builtinCode, code.deprecatedBuiltinCode) == schema.BuiltinOperator.SOFTMAX:
        graph.operators.pop()
        graph.outputs = [last.inputs[0] if out == last.outputs[0] else out for out in graph.outputs]
        objects.signatureDefs = None
    return pack(objects)
