"""Runs TFLite's reference kernels, which define the right result of a model."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from numpy.typing import DTypeLike, NDArray
from tensorflow.lite.python import interpreter as tflite
from tensorflow.lite.python import schema_py_generated as schema

Array = NDArray[Any]
Model = Path | bytes

DTYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}

# Operators that only TFLite's usual set of kernels has. The last one's reference is at fault.
_NO_REFERENCE_KERNEL = {
    getattr(schema.BuiltinOperator, name)
    for name in (
        *(
            "CEIL",
            "CUMSUM",
            "ELU",
            "RFFT2D",
            "ROUND",
            "SEGMENT_SUM",
            "STABLEHLO_AND",
            "STABLEHLO_SHIFT_LEFT",
        ),
        "LOCAL_RESPONSE_NORMALIZATION",
    )
}


def unpack(model: Model) -> Any:
    """A model as objects of TensorFlow's own schema, which can be edited."""
    content = model.read_bytes() if isinstance(model, Path) else model
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _set_data(model: Any, tensor: Any, values: Array) -> None:
    """In a new buffer, since other tensors may share the old one."""
    tensor.buffer = len(model.buffers)
    model.buffers.append(schema.BufferT())
    model.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)


def _dequantize_hybrid_weights(model: Any) -> None:
    """Given int8 weights, TFLite would also quantise a float operator's activations."""
    tensors = model.subgraphs[0].tensors
    for operator in model.subgraphs[0].operators:
        code = model.operatorCodes[operator.opcodeIndex]
        if (
            operator.outputs is None
            or len(operator.outputs) == 0
            or tensors[operator.outputs[0]].type != schema.TensorType.FLOAT32
            or max(code.builtinCode, code.deprecatedBuiltinCode)
            == schema.BuiltinOperator.DEQUANTIZE
        ):
            continue
        for tensor in (tensors[index] for index in operator.inputs if index >= 0):
            data, quantization = model.buffers[tensor.buffer].data, tensor.quantization
            if tensor.type != schema.TensorType.INT8 or data is None or not quantization:
                continue
            axis = quantization.quantizedDimension
            values = np.moveaxis(data.view(np.int8).reshape(tensor.shape), axis, -1)
            real = (values - quantization.zeroPoint).astype(np.float32) * quantization.scale
            tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
            _set_data(model, tensor, np.moveaxis(real, -1, axis))


def load(model: Model, use_xnnpack: bool = False) -> Any:
    """An interpreter with one thread."""
    objects = unpack(model)
    # TensorFlow refuses the biases of old models, which name the dimension of their weights.
    for tensor in objects.subgraphs[0].tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    _dequantize_hybrid_weights(objects)
    resolver = tflite.OpResolverType.BUILTIN_REF
    if any(code.builtinCode in _NO_REFERENCE_KERNEL for code in objects.operatorCodes):
        resolver = tflite.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    if use_xnnpack:
        resolver = tflite.OpResolverType.AUTO
    # It recommends LiteRT, which rounds some operators differently from TFLite Micro.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        interpreter = tflite.Interpreter(
            model_content=pack(objects),
            experimental_op_resolver_type=resolver,
            # Otherwise it may work in place on a reshaped tensor that is still needed.
            experimental_preserve_all_tensors=not use_xnnpack,
            num_threads=1,
        )
    interpreter.allocate_tensors()
    return interpreter


def random_array(rng: np.random.Generator, dtype: DTypeLike, shape: Sequence[int]) -> Array:
    """Noise over an integer type's whole range, from -1 to 1 for floats, or a quarter true."""
    kind = np.dtype(dtype).kind
    if kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    if kind == "b":
        return np.asarray(rng.random(shape) < 0.25)
    limits = np.iinfo(np.dtype(dtype).name)
    return rng.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)


def random_inputs(model: Model, seed: int = 0) -> list[Array]:
    rng = np.random.default_rng(seed)
    graph = unpack(model).subgraphs[0]
    tensors = [graph.tensors[index] for index in graph.inputs]
    return [
        random_array(rng, DTYPES[tensor.type], () if tensor.shape is None else tensor.shape)
        for tensor in tensors
    ]


def assert_close(
    actual: Sequence[Array], expected: Sequence[Array], tolerance: float | None = None
) -> None:
    """Integers must be equal. Floats may differ by `tolerance` of the largest finite magnitude.

    That is 1e-4 for float32 and 2e-3 for float16 unless given.
    """
    for ours, theirs in zip(actual, expected, strict=True):
        assert theirs.size == 1 or len(np.unique(theirs)) > 1, "equal values would prove little"
        if theirs.dtype.kind != "f":
            np.testing.assert_array_equal(ours, theirs, strict=True)
            continue
        share = tolerance or (2e-3 if theirs.dtype == np.float16 else 1e-4)
        largest = float(np.abs(theirs[np.isfinite(theirs)]).max())
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * largest, strict=True)


def run_reference(model: Model, inputs: Sequence[Array]) -> list[Array]:
    """The model's outputs, in its own order."""
    return invoke(load(model), inputs)


def invoke(interpreter: Any, inputs: Sequence[Array]) -> list[Array]:
    for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def run_steps(model: Model, inputs: Sequence[Array]) -> list[Array]:
    """One inference for each entry of the inputs' first axis, with the state carried over."""
    interpreter, steps = load(model), []
    for values in zip(*inputs, strict=True):
        for detail, value in zip(interpreter.get_input_details(), values, strict=True):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        steps.append([interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()])
    return [np.stack(output) for output in zip(*steps, strict=True)]


def _to_real(tensor: Any, values: Array) -> Array:
    quantization = tensor.quantization
    axis = quantization.quantizedDimension if len(quantization.scale) > 1 else 0
    channels = np.moveaxis(np.atleast_1d(values), axis, -1) - quantization.zeroPoint
    real = np.moveaxis(channels * quantization.scale, -1, axis)
    return np.asarray(real.reshape(values.shape), np.float32, order="C")


def _to_stored(tensor: Any, values: Array) -> Array:
    quantization, dtype = tensor.quantization, np.dtype(DTYPES[tensor.type])
    if not quantization:
        return values
    steps = np.rint(np.nan_to_num(values / quantization.scale + quantization.zeroPoint))
    return np.asarray(steps.clip(np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


def in_floats(model: Model, inputs: Sequence[Array]) -> tuple[bytes, list[Array]]:
    """A quantised model and its inputs as the real numbers that they stand for."""
    objects = unpack(model)
    graph = objects.subgraphs[0]
    pairs = zip(graph.inputs, inputs, strict=True)
    real_inputs = [_to_real(graph.tensors[index], value) for index, value in pairs]
    for tensor in (tensor for graph in objects.subgraphs for tensor in graph.tensors):
        if tensor.quantization and (data := objects.buffers[tensor.buffer].data) is not None:
            values = data.view(DTYPES[tensor.type]).reshape(tensor.shape)
            _set_data(objects, tensor, _to_real(tensor, values))
        if tensor.quantization:
            tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    for code in objects.operatorCodes:
        if code.builtinCode == schema.BuiltinOperator.QUANTIZE:
            code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CAST
    return pack(objects), real_inputs


def run_in_floats(model: Model, inputs: Sequence[Array]) -> list[Array]:
    """For types that TFLite has no kernel for: its float results, quantised like the outputs."""
    graph = unpack(model).subgraphs[0]
    results = zip(graph.outputs, run_reference(*in_floats(model, inputs)), strict=True)
    return [_to_stored(graph.tensors[index], value) for index, value in results]


def run_as_int8(model: Model, inputs: Sequence[Array]) -> list[Array]:
    """For uint8 operators that TFLite has no kernel for: its int8 results, 128 higher."""
    objects = unpack(model)
    for tensor in objects.subgraphs[0].tensors:
        if tensor.type == schema.TensorType.UINT8:
            tensor.type = schema.TensorType.INT8
            tensor.quantization.zeroPoint = tensor.quantization.zeroPoint - 128
            if (buffer := objects.buffers[tensor.buffer]).data is not None:
                buffer.data = buffer.data ^ np.uint8(0x80)
    signed = [(value ^ np.uint8(0x80)).view(np.int8) for value in inputs]
    return [value.view(np.uint8) ^ np.uint8(0x80) for value in run_reference(pack(objects), signed)]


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
