"""What a model needs at least, whichever compiler takes it."""

from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np
from ethosu.vela.tflite.Buffer import Buffer
from ethosu.vela.tflite.BuiltinOperator import BuiltinOperator
from ethosu.vela.tflite.Model import Model
from ethosu.vela.tflite.Tensor import Tensor
from ethosu.vela.tflite.TensorType import TensorType

# The keys of what `find_floors` gives.
FLOORS = ("interface_bytes", "source_macs", "entropy_bytes")
_ELEMENT_BYTES = {TensorType.INT16: 2, TensorType.INT32: 4, TensorType.FLOAT32: 4}


def _shape(tensor: Tensor) -> list[int]:
    return [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]


def _size(tensor: Tensor) -> int:
    return prod(_shape(tensor)) * _ELEMENT_BYTES.get(tensor.Type(), 1)


def _entropy_bytes(data: bytes) -> float:
    counts = np.unique(np.frombuffer(data, np.uint8), return_counts=True)[1]
    return float(-(counts * np.log2(counts / counts.sum())).sum() / 8)


def _count_macs(kind: int, inputs: Sequence[Tensor], output: Tensor) -> int:
    """`inputs` are those that are present."""
    results = prod(_shape(output))
    match kind:
        case BuiltinOperator.CONV_2D | BuiltinOperator.FULLY_CONNECTED:
            return results * prod(_shape(inputs[1])[1:])
        case BuiltinOperator.DEPTHWISE_CONV_2D:
            return results * prod(_shape(inputs[1])[:-1])
        case BuiltinOperator.TRANSPOSE_CONV:
            return prod(_shape(inputs[2])) * prod(_shape(inputs[1])[:-1])
        case BuiltinOperator.BATCH_MATMUL:
            # The summed axis is the one that the output lacks, whichever is transposed.
            return results * prod(_shape(inputs[0])[-2:]) // _shape(output)[-2]
        case BuiltinOperator.UNIDIRECTIONAL_SEQUENCE_LSTM:
            return 4 * results * (_shape(inputs[0])[-1] + _shape(output)[-1])
    return 0


def find_floors(path: Path) -> dict[str, float]:
    """The larger of the inputs and the outputs, and the MACs and entropy of all weights.

    The entropy is that of each tensor's histogram. Both count the model as it is written, with
    any channels that a compiler could drop. A product of 16-bit data takes two of the NPU's MACs.
    """
    model = Model.GetRootAsModel(path.read_bytes(), 0)
    graph = model.Subgraphs(0)
    macs = 0
    weights: dict[int, Buffer] = {}
    for op in map(graph.Operators, range(graph.OperatorsLength())):
        if not op.InputsLength() or not op.OutputsLength():
            continue
        code = model.OperatorCodes(op.OpcodeIndex())
        kind = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        inputs = [graph.Tensors(index) for index in op.InputsAsNumpy().tolist() if index >= 0]
        output = graph.Tensors(op.Outputs(0))
        if count := _count_macs(kind, inputs, output):
            macs += count * (2 if output.Type() == TensorType.INT16 else 1)
            kernels = (tensor.Buffer() for tensor in inputs if tensor.ShapeLength() > 1)
            weights |= {index: model.Buffers(index) for index in kernels}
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
