"""Rewrites a float TFLite classifier as ONNX of operator set 9, which both peers read.

Maps are NCHW, as the peers prefer, the input included.
"""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing.reference import Array, unpack

_OPERATORS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TO_NCHW = (0, 3, 1, 2)


def to_nchw(array: Array) -> Array:
    return np.ascontiguousarray(array.transpose(_TO_NCHW) if array.ndim == 4 else array)


class _Translation:
    def __init__(self, model: Any) -> None:
        self.model, self.graph = model, model.subgraphs[0]
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.names = dict.fromkeys(self.graph.inputs, "input")

    def shape(self, index: int) -> list[int]:
        return [int(size) for size in self.graph.tensors[index].shape]

    def constant(self, index: int, *order: int) -> str:
        tensor = self.graph.tensors[index]
        if tensor.type != schema.TensorType.FLOAT32:
            raise ValueError("the peers are given only models with float32 weights")
        values = self.model.buffers[tensor.buffer].data.view(np.float32).reshape(tensor.shape)
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values.transpose(order or None), name))
        return name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def window(self, operator: Any, kernel: list[int]) -> dict[str, list[int]]:
        options = operator.builtinOptions
        strides = [options.strideH, options.strideW]
        before, after = self.shape(operator.inputs[0]), self.shape(operator.outputs[0])
        totals = [
            max((after[axis + 1] - 1) * strides[axis] + kernel[axis] - before[axis + 1], 0)
            for axis in (0, 1)
        ]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
        return {"kernel_shape": kernel, "strides": strides, "pads": pads}

    def compute(self, name: str, operator: Any) -> str:
        inputs, options = operator.inputs, operator.builtinOptions
        x, shape = self.names[inputs[0]], self.shape(inputs[0])
        if name in ("CONV_2D", "DEPTHWISE_CONV_2D"):
            order, group = (_TO_NCHW, 1) if name == "CONV_2D" else ((3, 0, 1, 2), shape[3])
            window = self.window(operator, self.shape(inputs[1])[1:3])
            weights, bias = self.constant(inputs[1], *order), self.constant(inputs[2])
            return self.node("Conv", x, weights, bias, group=group, **window)
        if name == "AVERAGE_POOL_2D":
            window = self.window(operator, [options.filterHeight, options.filterWidth])
            return self.node("AveragePool", x, **window)
        if name == "FULLY_CONNECTED":
            weights, bias = self.constant(inputs[1], 0, 1), self.constant(inputs[2])
            return self.node("Gemm", x, weights, bias, transB=1)
        if name == "ADD":
            return self.node("Add", x, self.names[inputs[1]])
        if name == "RESHAPE" and shape[1:3] == [1, 1]:
            return self.node("Flatten", x)
        if name == "SOFTMAX":
            return self.node("Softmax", x, axis=1)
        raise ValueError(f"the peers cannot be given a model with this {name}")

    def add(self, operator: Any) -> None:
        code = self.model.operatorCodes[operator.opcodeIndex]
        y = self.compute(_OPERATORS[max(code.builtinCode, code.deprecatedBuiltinCode)], operator)
        activation = getattr(operator.builtinOptions, "fusedActivationFunction", None)
        if activation == schema.ActivationFunctionType.RELU:
            y = self.node("Relu", y)
        elif activation == schema.ActivationFunctionType.RELU6:
            y = self.node("Clip", y, min=0.0, max=6.0)
        self.names[operator.outputs[0]] = y

    def describe(self, index: int) -> Any:
        shape = to_nchw(np.empty(self.shape(index))).shape
        return helper.make_tensor_value_info(self.names[index], TensorProto.FLOAT, shape)


def convert(model: Path, target: Path) -> None:
    translation = _Translation(unpack(model))
    for operator in translation.graph.operators:
        translation.add(operator)
    graph = helper.make_graph(
        translation.nodes,
        model.stem,
        [translation.describe(index) for index in translation.graph.inputs],
        [translation.describe(index) for index in translation.graph.outputs],
        translation.constants,
    )
    save(helper.make_model(graph, ir_version=4, opset_imports=[helper.make_opsetid("", 9)]), target)
