"""Models of one operator of any type, each with inputs that are valid for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing.builder import GraphWriter
from carina_testing.float_builder import Value
from carina_testing.reference import Array, pack, run_reference, unpack


@dataclass(frozen=True)
class Operand:
    """An input of the model, unless it is a constant or a variable."""

    values: Array
    scales: Sequence[float] = ()
    zero_point: int = 0
    is_constant: bool = False
    is_variable: bool = False


def const(values: Any, dtype: DTypeLike | None = None) -> Operand:
    return Operand(np.asarray(values, dtype), is_constant=True)


def variable(*shape: int) -> Operand:
    return Operand(np.zeros(shape, np.float32), is_variable=True)


def result(dtype: DTypeLike, scale: float = 0, zero_point: int = 0) -> Operand:
    return Operand(np.zeros((), dtype), [scale] if scale else (), zero_point)


Input = Operand | Array | list[Any] | int | None
"""An array is an input of the model, an int or a list an int32 constant, and None is left out."""


def _as_operand(given: Operand | Array | list[Any] | int) -> Operand:
    if isinstance(given, list | int):
        return const(given, np.int32)
    return given if isinstance(given, Operand) else Operand(np.asarray(given))


@dataclass
class Single:
    """`name` is that of a built-in operator, or else of a custom one, whose options are bytes.

    Without `outputs` there is one, like input `like`. `body` names the one operator of a second
    subgraph, or is "second" for one that returns its second input. `expect` stands in for TFLite.
    """

    name: str
    inputs: Sequence[Input]
    options: Any = None
    outputs: Sequence[Operand] = ()
    like: int = 0
    body: str = ""
    expect: Callable[..., list[Array]] | None = None
    operands: list[Operand | None] = field(init=False)

    def __post_init__(self) -> None:
        self.operands = [None if given is None else _as_operand(given) for given in self.inputs]

    @property
    def values(self) -> list[Array]:
        """Those of the model's inputs."""
        return [x.values for x in self.operands if x and not (x.is_constant or x.is_variable)]

    @property
    def has_only_integers(self) -> bool:
        """Among its operands."""
        return all(x.values.dtype.kind != "f" for x in self.operands if x)

    def build(self) -> tuple[bytes, list[Array]]:
        """The model and its outputs. Their shapes are found by running it."""
        model = unpack(_Writer().write(self))
        graph = model.subgraphs[0]
        if self.body:
            model.subgraphs.append(_make_body(model, self.body, graph.tensors[0].type))
        expected = (
            self.expect(*self.values) if self.expect else run_reference(pack(model), self.values)
        )
        for index, output in zip(graph.outputs, expected, strict=True):
            graph.tensors[index].shape = list(output.shape)
        return pack(model), expected


class _Writer(GraphWriter):
    def write(self, single: Single) -> bytes:
        inputs = [self._add(operand, is_input=True) for operand in single.operands]
        like = single.operands[single.like]
        assert like
        alike = Operand(np.zeros((), like.values.dtype), like.scales, like.zero_point)
        outputs = [self._add(operand, is_input=False) for operand in single.outputs or [alike]]
        is_custom = not hasattr(schema.BuiltinOperator, single.name)
        self._append_operator("CUSTOM" if is_custom else single.name, inputs, outputs, None)
        operator, kind = self._graph.operators[0], type(single.options).__name__.removesuffix("T")
        if is_custom:
            operator.customOptions = list(single.options)
        elif hasattr(schema.BuiltinOptions2, kind):
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            operator.builtinOptions2 = single.options
        elif single.options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = single.options
        model = unpack(self.finish(*(Value(index, ()) for index in outputs)))
        model.operatorCodes[0].customCode = single.name if is_custom else None
        model.operatorCodes[0].version = 2 if single.name == "BROADCAST_TO" else 1
        return pack(model)

    def _add(self, operand: Operand | None, is_input: bool) -> int:
        if operand is None:
            return -1
        scales = np.array(operand.scales) if len(operand.scales) else None
        index = self._add_tensor(
            "tensor", operand.values, scales, operand.zero_point, is_constant=operand.is_constant
        )
        self._graph.tensors[index].isVariable = operand.is_variable
        if is_input and not (operand.is_constant or operand.is_variable):
            self._graph.inputs.append(index)
        return index


def _make_body(model: Any, name: str, tensor_type: int) -> Any:
    body = schema.SubGraphT()
    body.tensors, body.operators = [schema.TensorT() for _ in range(3)], []
    for tensor in body.tensors:
        tensor.type, tensor.shape = tensor_type, []
    body.inputs, body.outputs = [0, 1], [1]
    if name != "second":
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        model.operatorCodes.append(code)
        operator.opcodeIndex, operator.inputs, operator.outputs = 1, [0, 1], [2]
        body.operators, body.outputs = [operator], [2]
    return body
