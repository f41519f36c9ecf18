"""What a model needs at least, whichever compiler takes it."""

from math import prod
from pathlib import Path

import numpy as np
from ethosu.vela.tflite.BuiltinOperator import BuiltinOperator
from ethosu.vela.tflite.Model import Model
from ethosu.vela.tflite.Tensor import Tensor
from ethosu.vela.tflite.TensorType import TensorType

_ELEMENT_BYTES = {TensorType.INT16: 2, TensorType.INT32: 4, TensorType.FLOAT32: 4}


def _shape(tensor: Tensor) -> list[int]:
    return [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]


def _size(tensor: Tensor) -> int:
    return prod(_shape(tensor)) * _ELEMENT_BYTES.get(tensor.Type(), 1)


def _entropy_bytes(data: bytes) -> float:
    counts = np.unique(np.frombuffer(data, np.uint8), return_counts=True)[1]
    return float(-(counts * np.log2(counts / counts.sum())).sum() / 8)


def find_floors(path: Path) -> dict[str, float]:
    """The larger of the inputs and the outputs, and the MACs and entropy of all weights.

    The entropy is that of each tensor's histogram. Both count the model as it is written, with
    any channels that a compiler could drop.
    """
    model = Model.GetRootAsModel(path.read_bytes(), 0)
    graph = model.Subgraphs(0)
    macs, weights = 0, {}
    for op in map(graph.Operators, range(graph.OperatorsLength())):
        code = model.OperatorCodes(op.OpcodeIndex())
        kind = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        is_depthwise = kind == BuiltinOperator.DEPTHWISE_CONV_2D
        if is_depthwise or kind in (BuiltinOperator.CONV_2D, BuiltinOperator.FULLY_CONNECTED):
            kernel = graph.Tensors(op.Inputs(1))
            taps = prod(_shape(kernel)[:-1] if is_depthwise else _shape(kernel)[1:])
            macs += taps * prod(_shape(graph.Tensors(op.Outputs(0))))
            weights[kernel.Buffer()] = model.Buffers(kernel.Buffer())
    sides = (graph.InputsAsNumpy(), graph.OutputsAsNumpy())
    return {
        "interface_bytes": max(sum(_size(graph.Tensors(n)) for n in side) for side in sides),
        "source_macs": macs,
        "entropy_bytes": sum(
            _entropy_bytes(buffer.DataAsNumpy().tobytes())
            for buffer in weights.values()
            if buffer.DataLength()
        ),
    }
