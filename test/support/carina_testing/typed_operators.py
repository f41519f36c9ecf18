"""The operators that Vela takes for an Ethos-U85 in any type, each in every integer type.

TFLite lacks a kernel for some, which then fail to build.
"""

from collections.abc import Iterator

import numpy as np

from carina_testing.builder import make_options as options
from carina_testing.reference import random_array
from carina_testing.single_operators import Operand, Single, const, result

TYPES = ("int8", "uint8", "int16", "int32", "int64", "bool")
_MAP = (2, 5, 6, 7)


def _list_operators(kind: str) -> Iterator[Single]:
    rng = np.random.default_rng(0)

    def data(*shape: int, is_constant: bool = False) -> Operand:
        """With a scale if it has 8 or 16 bits. All 64 bits are used."""
        zero_point = {"int8": 7, "uint8": 135, "int16": 0}.get(kind)
        values = random_array(rng, kind, shape)
        return Operand(values, [] if zero_point is None else [0.05], zero_point or 0, is_constant)

    x, sides = data(*_MAP), [[0, 0], [1, 2], [2, 0], [0, 1]]
    yield Single("RESHAPE", [x, [10, 42]])
    yield Single("SQUEEZE", [data(3, 1, 4)], options("Squeeze", squeezeDims=[1]))
    yield Single("EXPAND_DIMS", [x, 1])
    yield Single("TRANSPOSE", [x, [3, 0, 2, 1]])
    yield Single("REVERSE_V2", [x, [1]])
    yield Single("TILE", [x, [1, 2, 1, 3]])
    yield Single("PAD", [x, sides])
    yield Single("PADV2", [x, sides, data(1, is_constant=True)])
    yield Single("MIRROR_PAD", [x, sides], options("MirrorPad"))
    yield Single("SLICE", [x, [0, 1, 2, 3], [2, 3, 3, 4]])
    steps = [[0, 0, 1, 0], list(_MAP), [1, 2, 2, 1]]
    yield Single("STRIDED_SLICE", [x, *steps], options("StridedSlice"))
    yield Single("CONCATENATION", [x, data(2, 5, 6, 3)], options("Concatenation", axis=3))
    yield Single("PACK", [data(4, 5), data(4, 5)], options("Pack", axis=1, valuesCount=2))
    yield Single("UNPACK", [x], options("Unpack", num=2), [x, x])
    yield Single("SPLIT", [2, x], options("Split", numSplits=2), [x, x], like=1)
    yield Single("SPLIT_V", [x, [3, 4], 3], options("SplitV", numSplits=2), [x, x])
    yield Single("GATHER", [data(9, 3, 4), rng.integers(0, 9, 12, "int32")], options("Gather"))
    # Zeros are what fills the rest.
    updates = Operand(data(3, 4).values)
    yield Single("SCATTER_ND", [[[4], [0], [2]], updates, [6, 4]], like=1)
    for name in "SELECT", "SELECT_V2":
        yield Single(name, [random_array(rng, "bool", _MAP), x, data(*_MAP)], like=1)
    for name in "MAXIMUM", "MINIMUM":
        yield Single(name, [x, data(7)])
    for name in "EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL":
        other = Operand(x.values[:1], x.scales, x.zero_point)
        yield Single(name, [x, other], None, [result(bool)])
    for name in "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL":
        # Rows of noise are seldom all true.
        rows = Operand(x.values | (np.arange(7) % 2 == 0)) if kind == "bool" else x
        yield Single(name, [rows, [2]], options("Reducer"))
    yield Single("ARG_MAX", [x, [2]], options("ArgMax", outputType=2), [result("int32")])
    for name in "Add", "Sub", "Mul":
        yield Single(name.upper(), [x, data(7)], options(name))
    divisors = Operand(np.arange(1, 8).astype(kind), x.scales, 0)
    yield Single("DIV", [x, divisors], options("Div"))
    for name in "ABS", "NEG", "RELU", "LOGICAL_NOT":
        yield Single(name, [x])
    for name in "LOGICAL_AND", "LOGICAL_OR":
        yield Single(name, [x, data(7)])
    for target in TYPES:
        values = np.where(np.arange(7) == 3, 0, x.values).astype(kind)
        yield Single("CAST", [Operand(values)], None, [result(target)])
    wide = Operand(x.values, x.scales or [1e-9], x.zero_point)
    for target in "int8", "int16", "int32":
        yield Single("QUANTIZE", [wide], None, [result(target, 0.04)])
    sizes = const([10, 12], "int32")
    yield Single("RESIZE_NEAREST_NEIGHBOR", [x, sizes], options("ResizeNearestNeighbor"))


def _name(single: Single, kind: str) -> str:
    changes = single.name in ("CAST", "QUANTIZE")
    return f"{single.name}-{kind}" + (f"-{single.outputs[0].values.dtype}" if changes else "")


RECIPES = {_name(single, kind): single for kind in TYPES for single in _list_operators(kind)}
