"""A catalogue of small TOSA functions: every operator of TOSA 1.0 on each of its types.

`NAMES` lists those of the integer and floating-point profiles, with double rounding. `INT16_NAMES`
lists those of the int16 extension. A name always gives the same text and inputs.
"""

import itertools
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from carina_testing.reference import Array
from carina_testing.tosa_builder import Attribute, Shape, TosaBuilder, Value

Recipe = Callable[[TosaBuilder], Value]

_FLOATS = "f16 f32"
_INTEGERS = "i8 i16 i32"
_ALL = f"i1 {_INTEGERS} {_FLOATS}"
_SHAPE = (3, 5, 7)

_RECIPES: dict[str, Recipe] = {}
_INT16_RECIPES: dict[str, Recipe] = {}


def _add(
    name: str, elements: str, function: Callable[..., Value], *args: Any, **kwargs: Any
) -> None:
    """Adds a case for each element type. `i16+` is i16 where that needs the extension."""
    for element in elements.split():
        recipes = _INT16_RECIPES if element.endswith("+") else _RECIPES
        plain = element.removesuffix("+")
        recipes[f"{name}_{plain}"] = partial(_call, function, plain, args, kwargs)


def _call(
    function: Callable[..., Value], element: str, args: Any, kwargs: Any, b: TosaBuilder
) -> Value:
    return function(b, element, *args, **kwargs)


def rescale(
    b: TosaBuilder,
    x: Value,
    to: str,
    shift: int,
    *,
    scale32: bool = True,
    twice: bool = False,
    per_channel: bool = False,
    unsigned: str = "",
) -> Value:
    """Scales by nearly `2^-shift`. `unsigned` may be input or output."""
    count, bits = x.shape[-1] if per_channel else 1, 31 if scale32 else 15
    multiplier = b.noise(f"i{bits + 1}", [count], (2 ** (bits - 1), 2**bits - 1))
    shifts = b.noise("i8", [count], (bits + shift, bits + shift + per_channel))
    zero_points = [
        b.constant(element, -(2 ** (int(element[1:]) - 1)))
        if unsigned == side
        else b.zero_point(element)
        for side, element in [("input", x.element), ("output", to)]
    ]
    return b.op(
        "rescale",
        [x, multiplier, shifts, *zero_points],
        x.shape,
        to,
        scale32=scale32,
        rounding_mode=f"#tosa.rounding_mode<{'DOUBLE' if twice else 'SINGLE'}_ROUND>",
        per_channel=per_channel,
        input_unsigned=unsigned == "input",
        output_unsigned=unsigned == "output",
    )


def _narrow(b: TosaBuilder, x: Value) -> Value:
    """Few tools take an output of 48 bits."""
    return rescale(b, x, "i32", 8, scale32=False) if x.element == "i48" else x


# Tensor operators


def _accumulator(element: str) -> str:
    return {"i8": "i32", "i16": "i48"}.get(element, element)


def _slid(shape: Shape, kernel: Shape, stride: Shape, dilation: Shape, pad: Shape) -> list[int]:
    spans = (np.array(kernel) - 1) * dilation + 1
    return [int(n) for n in (np.array(shape[1:-1]) + pad[::2] + pad[1::2] - spans) // stride + 1]


def convolution(
    b: TosaBuilder,
    element: str,
    name: str,
    shape: Shape,
    weights: Shape,
    *,
    shared_bias: bool = False,
    computed: bool = False,
    **window: Shape,
) -> Value:
    is_depthwise = name == "depthwise_conv2d"
    kernel = weights[:2] if is_depthwise else weights[1:-1]
    depth = weights[2] * weights[3] if is_depthwise else weights[0]
    if name == "transpose_conv2d":
        pad, inner = np.reshape(window["out_pad"], (2, 2)).sum(1), np.array(shape[1:3]) - 1
        sizes = list(inner * window["stride"] + pad + kernel)
    else:
        sizes = _slid(shape, kernel, **window)
    result, weight = _accumulator(element), "i8" if element == "i16" else element
    limits = (-1, 1) if element[0] == "f" else (-9000, 9000)
    operands = [
        b.input(element, shape),
        (b.input if computed else b.noise)(weight, weights),
        (b.input if computed and result == "i32" else b.noise)(
            result, [1 if shared_bias else depth], limits
        ),
        b.zero_point(element),
        b.zero_point(weight),
    ]
    accumulator = "f32" if element[0] == "f" else result
    return _narrow(
        b, b.op(name, operands, [shape[0], *sizes, depth], result, acc_type=accumulator, **window)
    )


def _matmul(b: TosaBuilder, element: str, result: str = "") -> Value:
    operands = [b.input(element, (2, 5, 19)), b.input(element, (2, 19, 7))]
    operands += [b.zero_point(element), b.zero_point(element)]
    return _narrow(b, b.op("matmul", operands, (2, 5, 7), result or _accumulator(element)))


def _deep_matmul(b: TosaBuilder, element: str, is_constant: bool) -> Value:
    """Sums far beyond 32 bits, under shifts on both sides of each multiple of 16."""
    shifts = [2, 15, 16, 17, 31, 32, 33, 47, 48, 62]
    right = b.random(element, (1, 600, len(shifts)))
    right[..., :4] = b.rng.integers(-1, 2, (1, 600, 4))
    right[..., -3] = -32768
    left = b.random(element, (1, 6, 600))
    left[0, 0], left[0, 1] = -32768, 32767
    zero = b.zero_point(element)
    operands = [b.given(element, left), (b.constant if is_constant else b.given)(element, right)]
    sums = b.op("matmul", [*operands, zero, zero], (1, 6, len(shifts)), "i48")
    multipliers = b.constant("i16", [97, 32767, 20001, 1, 31111, 32767, 16385, 32767, 29999, 32767])
    return b.op(
        "rescale",
        [sums, multipliers, b.constant("i8", shifts), b.zero_point("i48"), b.zero_point("i32")],
        sums.shape,
        "i32",
        scale32=False,
        rounding_mode="#tosa.rounding_mode<SINGLE_ROUND>",
        per_channel=True,
        input_unsigned=False,
        output_unsigned=False,
    )


def _shared_sums(b: TosaBuilder, element: str) -> Value:
    """Two rescales of one convolution's sums."""
    operands = [b.input(element, (1, 4, 5, 6)), b.noise("i8", (7, 3, 1, 6))]
    operands += [b.noise("i48", [7], (-1e11, 1e11)), b.zero_point(element), b.zero_point("i8")]
    window = {"stride": (1, 1), "dilation": (1, 1), "pad": (1, 1, 0, 0)}
    sums = b.op("conv2d", operands, (1, 4, 5, 7), "i48", acc_type="i48", **window)
    return b.op("sub", [_narrow(b, sums), rescale(b, sums, "i32", 12, scale32=False)])


def _pool(
    b: TosaBuilder, element: str, name: str, x: Value | None = None, **extra: Attribute
) -> Value:
    x = x or b.input(element, (2, 9, 8, 5))
    kernel, stride, pad = (3, 4), (2, 1), (1, 1, 2, 0)
    operands, shape = [x], [x.shape[0], *_slid(x.shape, kernel, stride, (1, 1), pad), x.shape[3]]
    if name == "avg_pool2d":
        operands += [b.zero_point(element), b.zero_point(element)]
        extra["acc_type"] = "f32" if element[0] == "f" else "i32"
    return b.op(name, operands, shape, kernel=kernel, stride=stride, pad=pad, **extra)


def _resize(
    b: TosaBuilder, element: str, mode: str, scale: Shape, offset: Shape, border: Shape
) -> Value:
    x = b.input(element, (2, 5, 7, 3))
    sizes = (np.array((4, 6)) * scale[::2] - offset + border) // scale[1::2] + 1
    operands = [x, b.shape(*scale), b.shape(*offset), b.shape(*border)]
    result = _accumulator(element) if mode == "BILINEAR" else element
    return _narrow(
        b, b.op("resize", operands, [2, *sizes, 3], result, mode=f"#tosa.resize_mode<{mode}>")
    )


def _add_tensor_operators() -> None:
    types = f"i8 i16+ {_FLOATS}"
    plain = {"stride": (1, 1), "dilation": (1, 1), "pad": (1, 1, 1, 1)}
    uneven = {"stride": (2, 3), "dilation": (2, 1), "pad": (0, 2, 3, 1)}
    _add("conv2d", types, convolution, "conv2d", (1, 6, 7, 9), (10, 3, 3, 9), **plain)
    _add(
        "conv2d_uneven",
        types,
        convolution,
        "conv2d",
        (2, 9, 10, 3),
        (5, 3, 2, 3),
        shared_bias=True,
        **uneven,
    )
    _add(
        "depthwise_conv2d",
        types,
        convolution,
        "depthwise_conv2d",
        (1, 6, 7, 9),
        (3, 3, 9, 1),
        **plain,
    )
    _add(
        "depthwise_conv2d_uneven",
        types,
        convolution,
        "depthwise_conv2d",
        (2, 9, 10, 3),
        (3, 2, 3, 2),
        **uneven,
    )
    _add(
        "conv3d",
        types,
        convolution,
        "conv3d",
        (2, 4, 5, 6, 3),
        (5, 2, 3, 2, 3),
        stride=(1, 2, 1),
        dilation=(1, 1, 2),
        pad=(1, 0, 1, 1, 0, 2),
    )
    for label, kernel, stride, pad in [
        ("", (3, 3), (2, 2), (0, -1, -1, 0)),
        ("_blocks", (2, 2), (2, 2), (0, 0, 0, 0)),
        ("_uneven", (2, 5), (3, 2), (1, 2, -3, -1)),
    ]:
        _add(
            f"transpose_conv2d{label}",
            types,
            convolution,
            "transpose_conv2d",
            (2, 4, 5, 6),
            (7, *kernel, 6),
            stride=stride,
            out_pad=pad,
        )
    cube = {"stride": (1, 2, 1), "dilation": (1, 1, 2), "pad": (1, 0, 1, 1, 0, 2)}
    spread = {"stride": (3, 2), "out_pad": (1, 2, -3, -1)}
    for name, shape, weights, window in [
        ("conv2d", (2, 9, 10, 45), (5, 3, 2, 45), uneven),
        ("depthwise_conv2d", (2, 9, 10, 3), (3, 2, 3, 2), uneven),
        ("conv3d", (1, 4, 5, 6, 3), (5, 2, 3, 2, 3), cube),
        ("transpose_conv2d", (1, 4, 5, 6), (7, 2, 5, 6), spread),
    ]:
        _add(
            f"{name}_computed",
            "i8 i16+",
            convolution,
            name,
            shape,
            weights,
            computed=True,
            **window,
        )
    _add("conv2d_shared", "i16+", _shared_sums)
    _add("matmul_deep", "i16+", _deep_matmul, False)
    _add("matmul_deep_constant", "i16+", _deep_matmul, True)
    _add("matmul", types, _matmul)
    _add("matmul_to_f32", "f16", _matmul, "f32")
    _add("avg_pool2d", types, _pool, "avg_pool2d")
    _add("max_pool2d", types, _pool, "max_pool2d")
    for mode, label in [("BILINEAR", "bilinear"), ("NEAREST_NEIGHBOR", "nearest")]:
        _add(f"resize_{label}_up", types, _resize, mode, (4, 2, 6, 2), (-1, -2), (1, 2))
        _add(f"resize_{label}_down", types, _resize, mode, (3, 5, 2, 3), (1, 0), (-1, 0))


# Elementwise operators and reductions


def _operand(b: TosaBuilder, element: str, shape: Shape = _SHAPE) -> Value:
    """Integers that can be added without overflow, and floats beyond the bends of functions."""
    return b.input(
        element, shape, {"i32": (-1e8, 1e8), "f16": (-4, 4), "f32": (-4, 4)}.get(element)
    )


def _unary(
    b: TosaBuilder, element: str, name: str, limits: tuple[float, float] | None = None
) -> Value:
    return b.op(name, [b.input(element, _SHAPE, limits) if limits else _operand(b, element)])


def _binary(
    b: TosaBuilder,
    element: str,
    name: str,
    limits: tuple[float, float] | None = None,
    **attributes: Attribute,
) -> Value:
    """`limits` are those of the second operand. Each is broadcast along an axis."""
    left = _operand(b, element, (3, 1, 7))
    right = b.input(element, (3, 5, 1), limits) if limits else _operand(b, element, (3, 5, 1))
    return b.op(name, [left, right], _SHAPE, **attributes)


def _shift(b: TosaBuilder, element: str, name: str, **attributes: Attribute) -> Value:
    amounts = b.input(element, _SHAPE, (0, int(element[1:]) - 1))
    return b.op(name, [b.input(element, _SHAPE), amounts], **attributes)


def _compare(b: TosaBuilder, element: str, name: str) -> Value:
    operands = [b.given(element, b.rng.integers(-2, 3, shape)) for shape in (_SHAPE, (1, 5, 7))]
    return b.op(name, operands, _SHAPE, "i1")


def _multiply(b: TosaBuilder, element: str, shift: int = 0) -> Value:
    operands = [_operand(b, element), _operand(b, element, (3, 1, 7)), b.constant("i8", shift)]
    return b.op("mul", operands, _SHAPE, element if element[0] == "f" else "i32")


def _divide(b: TosaBuilder, element: str) -> Value:
    divisors = b.rng.integers(1, 1000, _SHAPE) * b.rng.choice([-1, 1], _SHAPE)
    return b.op("intdiv", [_operand(b, element), b.given(element, divisors)])


def _clamp(b: TosaBuilder, element: str, x: Value | None = None, **extra: Attribute) -> Value:
    low, high = {"i8": (-50, 90), "i16": (-9000, 300)}.get(element, (-1.5, 2.25))
    bounds = {"min_val": f"{low} : {element}", "max_val": f"{high} : {element}"}
    return b.op("clamp", [x or _operand(b, element)], **bounds, **extra)


def _table(b: TosaBuilder, element: str) -> Value:
    is_wide = element == "i16"
    table = b.noise(element, [513], (-16000, 16000)) if is_wide else b.noise(element, [256])
    return b.op("table", [b.input(element, _SHAPE), table], _SHAPE, "i32" if is_wide else "i8")


def _cast(b: TosaBuilder, element: str, to: str) -> Value:
    """The values include ties, zeros and some that the result cannot hold."""
    values = b.random(element, _SHAPE, (-300, 300) if element[0] == "f" else None)
    if element[0] == "f":
        values.flat[:8] = [0.5, 1.5, -0.5, -2.5, 127.5, 40000, -40000, 1e-6]
    if element == "f32":
        values.flat[8:12] = [2049, 2051, 3e9, -3e9] if to[0] == "i" else [2049, 2051, 7e4, -7e4]
    if (element, to) == ("i32", "f16"):
        values >>= 15
    values[-1, -1] = 0
    return b.op("cast", [b.given(element, values)], _SHAPE, to)


def _scale(b: TosaBuilder, element: str, to: str, **options: Any) -> Value:
    shift = max(min(int(element[1:]), 28) - int(to[1:]) - 1, 0)
    return rescale(b, _operand(b, element), to, shift, **options)


def _widen(b: TosaBuilder, x: Value, factor: int) -> Value:
    exponent = factor.bit_length()
    scale = [b.constant("i32", factor << 31 - exponent), b.constant("i8", 31 - exponent)]
    return b.op(
        "rescale",
        [x, *scale, b.zero_point(x.element), b.zero_point("i32")],
        x.shape,
        "i32",
        scale32=True,
        rounding_mode="#tosa.rounding_mode<SINGLE_ROUND>",
        per_channel=False,
        input_unsigned=False,
        output_unsigned=False,
    )


def _weighted(
    b: TosaBuilder, element: str, name: str, factors: tuple[int, int], first: Shape = _SHAPE
) -> Value:
    """A sum or difference of whole multiples, in the type of its operands."""
    left = _widen(b, b.input(element, first), factors[0])
    right = _widen(b, b.input(element, _SHAPE), factors[1])
    return rescale(b, b.op(name, [left, right], _SHAPE), element, sum(factors).bit_length() - 1)


def _total(b: TosaBuilder, element: str, shape: Shape, axes: Shape) -> Value:
    """A sum over narrow values that stays in 32 bits."""
    x = _widen(b, b.input(element, shape), 1)
    for axis in axes:
        x = _reduce(b, "i32", "reduce_sum", axis, x)
    return x


def _reduce(
    b: TosaBuilder, element: str, name: str, axis: int, x: Value | None = None, **extra: Attribute
) -> Value:
    if element == "i1":
        x = b.given(element, b.random(element, _SHAPE) ^ (name == "reduce_all"))
    x = x or _operand(b, element)
    is_index = name == "argmax"
    shape = [*x.shape[:axis], *([] if is_index else [1]), *x.shape[axis + 1 :]]
    return b.op(name, [x], shape, "i32" if is_index else element, axis=axis, **extra)


def _with_nan(b: TosaBuilder, element: str, name: str, mode: str) -> Value:
    def noise(shape: Shape) -> Value:
        values = np.where(b.rng.random(shape) < 0.1, np.nan, b.rng.uniform(-4, 4, shape))
        values[0, :2] = np.nan
        return b.given(element, values)

    nan_mode = f"#tosa.nan_mode<{mode}>"
    if name == "clamp":
        return _clamp(b, element, noise(_SHAPE), nan_mode=nan_mode)
    if name == "max_pool2d":
        return _pool(b, element, name, noise((2, 9, 8, 5)), nan_mode=nan_mode)
    if name in ("maximum", "minimum"):
        return b.op(name, [noise(_SHAPE), noise(_SHAPE)], nan_mode=nan_mode)
    return _reduce(b, element, name, 2, noise(_SHAPE), nan_mode=nan_mode)


def _add_elementwise_operators() -> None:
    numbers = f"i32 {_FLOATS}"
    for name in ("ceil", "cos", "erf", "exp", "floor", "sigmoid", "sin", "tanh"):
        _add(name, _FLOATS, _unary, name)
    for name in ("log", "reciprocal", "rsqrt"):
        _add(name, _FLOATS, _unary, name, (0.1, 9))
    for name, types in [("abs", numbers), ("bitwise_not", _INTEGERS), ("logical_not", "i1")]:
        _add(name, types, _unary, name)
    _add(
        "clz",
        "i32",
        lambda b, t: b.op("clz", [b.given(t, [-1, *(2**31 - 1 >> n for n in range(32))])]),
    )
    _add(
        "negate",
        f"{_INTEGERS} {_FLOATS}",
        lambda b, t: b.op("negate", [_operand(b, t), b.zero_point(t), b.zero_point(t)]),
    )
    for name in ("add", "sub", "maximum", "minimum"):
        _add(name, numbers, _binary, name)
    for name in ("and", "or", "xor"):
        _add(f"bitwise_{name}", _INTEGERS, _binary, f"bitwise_{name}")
        _add(f"logical_{name}", "i1", _binary, f"logical_{name}")
    for name in ("logical_left_shift", "logical_right_shift"):
        _add(name, _INTEGERS, _shift, name)
    _add("arithmetic_right_shift", _INTEGERS, _shift, "arithmetic_right_shift", round=False)
    _add("arithmetic_right_shift_round", _INTEGERS, _shift, "arithmetic_right_shift", round=True)
    for name in ("equal", "greater", "greater_equal"):
        _add(name, numbers, _compare, name)
    _add("mul", f"{_INTEGERS} {_FLOATS}", _multiply)
    _add("mul_shift", "i32", _multiply, 27)
    _add("intdiv", "i32", _divide)
    _add(
        "pow",
        _FLOATS,
        lambda b, t: b.op("pow", [b.input(t, _SHAPE, (0.5, 3)), b.input(t, _SHAPE, (-2, 2))]),
    )
    _add("clamp", f"i8 i16+ {_FLOATS}", _clamp)
    _add("table", "i8 i16+", _table)
    _add(
        "select",
        _ALL,
        lambda b, t: b.op(
            "select",
            [b.input("i1", (3, 5, 1)), b.input(t, (1, 5, 7)), b.input(t, _SHAPE)],
            _SHAPE,
            t,
        ),
    )
    for source, to in itertools.permutations(_ALL.split(), 2):
        if "i1" not in (source, to) or source[0] == to[0]:
            _add(f"cast_to_{to}_from", source, _cast, to)
    for to in _INTEGERS.split():
        _add(f"rescale_to_{to}_from", _INTEGERS, _scale, to)
    for factor in (1, 100, 2000):
        _add(f"widen_by_{factor}", "i8 i16", lambda b, t, n: _widen(b, _operand(b, t), n), factor)
    for name in ("add", "sub"):
        _add(f"{name}_weighted", "i8 i16", _weighted, name, (3, 5))
        _add(f"{name}_weighted_broadcast", "i8", _weighted, name, (700, 90), (1, 1, 7))
    _add("add_weighted_heavily", "i8", _weighted, "add", (40001, 9))
    _add("total", "i8 i16", _total, (1, 5, 6, 7), (1, 2))
    _add("total_of_many", "i8 i16", _total, (1, 70, 67, 2), (1, 2))
    _add("rescale_twice", "i32", _scale, "i8", twice=True, per_channel=True)
    _add("rescale_scale16", _INTEGERS, _scale, "i16", scale32=False, per_channel=True)
    for side, to in itertools.product(["input", "output"], ["i8", "i16"]):
        _add(f"rescale_unsigned_{side}_to_{to}_from", "i8 i16", _scale, to, unsigned=side)

    for name, types, axis in [
        ("argmax", f"i8 i16+ {_FLOATS}", 1),
        ("reduce_all", "i1", 0),
        ("reduce_any", "i1", 1),
        ("reduce_max", f"{_INTEGERS} {_FLOATS}", 2),
        ("reduce_min", f"{_INTEGERS} {_FLOATS}", 0),
        ("reduce_product", _FLOATS, 0),
        ("reduce_sum", numbers, 1),
    ]:
        _add(name, types, _reduce, name, axis)
    for name in ("argmax", "clamp", "max_pool2d", "maximum", "minimum", "reduce_max", "reduce_min"):
        for mode in ("PROPAGATE", "IGNORE"):
            _add(f"{name}_{mode.lower()}_nan", "f32", _with_nan, name, mode)


# Data movement


def _scatter(b: TosaBuilder, element: str) -> Value:
    indices = b.given("i32", [b.rng.permutation(5)[:4] for _ in range(3)])
    return b.op("scatter", [b.input(element, _SHAPE), indices, b.input(element, (3, 4, 7))])


def _move(b: TosaBuilder, element: str, name: str) -> Value:
    x = b.input(element, _SHAPE)
    match name:
        case "concat":
            parts = [x, b.noise(element, (3, 1, 7)), b.input(element, (3, 2, 7))]
            return b.op(name, parts, (3, 8, 7), axis=1)
        case "gather":
            return b.op(name, [x, b.input("i32", (3, 9), (0, 4))], (3, 9, 7))
        case "pad":
            return b.op(name, [x, b.shape(0, 1, 2, 0, 1, 3), b.noise(element, [1])], (4, 7, 11))
        case "reshape":
            return b.op(name, [x, b.shape(7, 15)], (7, 15))
        case "reverse":
            return b.op(name, [x], axis=1)
        case "slice":
            return b.op(name, [x, b.shape(1, 0, 2), b.shape(2, 4, 3)], (2, 4, 3))
        case "tile":
            return b.op(name, [x, b.shape(2, 1, 3)], (6, 5, 21))
        case "transpose":
            return b.op(name, [x], (7, 3, 5), perms="array<i32: 2, 0, 1>")
        case _:
            return b.op(name, [x])


def _add_data_movement() -> None:
    for name in ("identity", "pad", "reshape", "reverse", "slice", "tile", "transpose"):
        _add(name, _ALL, _move, name)
    _add("concat", _ALL.replace("i16", "i16+"), _move, "concat")
    _add("gather", f"{_INTEGERS} {_FLOATS}", _move, "gather")
    _add("scatter", f"{_INTEGERS} {_FLOATS}", _scatter)


_add_tensor_operators()
_add_elementwise_operators()
_add_data_movement()

NAMES = tuple(_RECIPES)
INT16_NAMES = tuple(_INT16_RECIPES)


def write_case(name: str, folder: Path) -> tuple[Path, list[Array]]:
    """Writes NAME.mlir into `folder`. Returns it, and inputs on which its result is defined."""
    builder = TosaBuilder(seed=zlib.crc32(name.encode()))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.mlir"
    path.write_text(builder.finish((_RECIPES | _INT16_RECIPES)[name](builder)))
    return path, builder.inputs


def write_cases(names: Sequence[str], path: Path) -> list[Array]:
    """Writes one function with a result for each name, which is quicker to run than many."""
    builder = TosaBuilder()
    results = []
    for name in names:
        builder.rng = np.random.default_rng(zlib.crc32(name.encode()))
        results.append((_RECIPES | _INT16_RECIPES)[name](builder))
    path.write_text(builder.finish(*results))
    return builder.inputs
