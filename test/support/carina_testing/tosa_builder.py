"""Writes small TOSA functions, together with inputs that are valid for them.

The text is in MLIR's generic form, which other versions of MLIR read too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from carina_testing.reference import Array, random_array

DTYPES = {
    "i1": np.bool,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i48": np.int64,
    "f16": np.float16,
    "f32": np.float32,
}

Shape = Sequence[int]
Attribute = str | bool | int | Shape
"""A string is taken as it is. An int is an i32, and a sequence an array of i64."""


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple[int, ...]
    element: str

    @property
    def type(self) -> str:
        if self.element == "index":
            return f"!tosa.shape<{self.shape[0]}>"
        return f"tensor<{''.join(f'{size}x' for size in self.shape)}{self.element}>"


def _format(attribute: Attribute) -> str:
    if isinstance(attribute, str):
        return attribute
    if isinstance(attribute, bool):
        return str(attribute).lower()
    if isinstance(attribute, int):
        return f"{attribute} : i32"
    return f"array<i64: {', '.join(map(str, attribute))}>"


class TosaBuilder:
    """Element types go by their names in MLIR. Random values cover `limits` if given."""

    def __init__(self, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        self.inputs: list[Array] = []
        self._arguments: list[Value] = []
        self._lines: list[str] = []

    def finish(self, *outputs: Value) -> str:
        arguments = ", ".join(f"{value.name}: {value.type}" for value in self._arguments)
        types = ", ".join(value.type for value in outputs)
        body = [*self._lines, f"return {', '.join(value.name for value in outputs)} : {types}"]
        return "\n  ".join([f"func.func @main({arguments}) -> ({types}) {{", *body]) + "\n}\n"

    def random(
        self, element: str, shape: Shape, limits: tuple[float, float] | None = None
    ) -> Array:
        if limits is None:
            return random_array(self.rng, DTYPES[element], shape)
        values = self.rng.uniform(*limits, shape)
        return (values if element[0] == "f" else np.rint(values)).astype(DTYPES[element])

    def input(self, element: str, shape: Shape, limits: tuple[float, float] | None = None) -> Value:
        return self.given(element, self.random(element, shape, limits))

    def given(self, element: str, values: ArrayLike) -> Value:
        """An input with these values."""
        self.inputs.append(np.asarray(values, DTYPES[element]))
        self._arguments.append(Value(f"%arg{len(self._arguments)}", self.inputs[-1].shape, element))
        return self._arguments[-1]

    def constant(self, element: str, values: ArrayLike) -> Value:
        array = np.atleast_1d(np.asarray(values, DTYPES[element]))
        text = f'"0x{array.tobytes().hex()}"' if element[0] == "f" else str(array.tolist()).lower()
        attribute = f"dense<{text}> : {Value('', array.shape, element).type}"
        return self.op("const", [], array.shape, element, values=attribute)

    def noise(self, element: str, shape: Shape, limits: tuple[float, float] | None = None) -> Value:
        return self.constant(element, self.random(element, shape, limits))

    def zero_point(self, element: str) -> Value:
        """Only 8-bit integers may have one that is not 0."""
        return self.constant(element, self.rng.integers(-20, 20) if element == "i8" else 0)

    def shape(self, *values: int) -> Value:
        attribute = f"dense<{list(values)}> : tensor<{len(values)}xindex>"
        return self.op("const_shape", [], [len(values)], "index", values=attribute)

    def op(
        self,
        name: str,
        operands: Sequence[Value],
        shape: Shape | None = None,
        element: str = "",
        /,
        **attributes: Attribute,
    ) -> Value:
        """The result's shape and element type are those of the first operand unless given."""
        shape = operands[0].shape if shape is None else shape
        result = Value(f"%{len(self._lines)}", tuple(shape), element or operands[0].element)
        fields = ", ".join(f"{key} = {_format(value)}" for key, value in attributes.items())
        self._lines.append(
            f'{result.name} = "tosa.{name}"({", ".join(value.name for value in operands)})'
            f"{f' <{{{fields}}}>' if fields else ''}"
            f" : ({', '.join(value.type for value in operands)}) -> {result.type}"
        )
        return result
