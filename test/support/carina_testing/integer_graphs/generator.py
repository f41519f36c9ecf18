"""Makes valid graphs of integer TOSA operators, most of which TFLite has no counterpart for."""

from collections.abc import Callable
from math import prod

import numpy as np

from carina_testing.tosa_builder import Value
from carina_testing.tosa_cases import rescale
from carina_testing.tosa_graphs import MAX_ELEMENTS, Graph

_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")


def _bits(x: Value) -> int:
    return int(x.element[1:])


class IntegerGraph(Graph):
    """Values have 8 or 16 bits, but for stretches in 32, over which a bound is followed."""

    def one_of(self, *names: str) -> str:
        return names[self.pick(0, len(names) - 1)]

    def fresh(self, shape: list[int], element: str, limits: tuple[int, int] | None = None) -> Value:
        return (self.input if self.pick(0, 1) else self.noise)(element, shape, limits)

    def like(self, shape: list[int], element: str) -> Value:
        earlier = [x for x in self.values if list(x.shape) == shape and x.element == element]
        if earlier and self.pick(0, 3):
            return earlier[self.pick(0, len(earlier) - 1)]
        return self.fresh(shape, element, (-100, 100) if element == "i32" else None)

    def filling(self, element: str) -> Value:
        return self.constant(element, self.pick(0, 1) * self.pick(-100, 100))

    def part_of(self, x: Value) -> list[int]:
        """A shape that broadcasts to that of `x`."""
        share = (1, 1, 0.6, 0)[self.pick(0, 3)]
        return [size if self.rng.random() < share else 1 for size in x.shape]

    def apply(self, name: str, x: Value, other: Value, element: str = "") -> Value:
        return self.op(name, [x, other][:: self.pick(0, 1) * 2 - 1], x.shape, element)

    def scale(self, x: Value, element: str, shift: int) -> Value:
        is_long = x.element != "i48" and self.pick(0, 3) > 0
        twice, per_channel = is_long and bool(self.pick(0, 1)), not self.pick(0, 4)
        # A shift of 15 bits or more, which the values must be within.
        shift = max(shift, -14 * is_long)
        return rescale(
            self, x, element, shift, scale32=is_long, twice=twice, per_channel=per_channel
        )

    # Any width

    def logic(self, x: Value) -> Value:
        if not self.pick(0, 4):
            return self.op("bitwise_not", [x])
        name = self.one_of(*_BITWISE, *["maximum", "minimum"] * (x.element == "i32"))
        return self.apply(name, x, self.like(self.part_of(x), x.element))

    def shift_down(self, x: Value) -> Value:
        amounts = self.fresh(self.part_of(x), x.element, (0, 4))
        return self.op("arithmetic_right_shift", [x, amounts], round=bool(self.pick(0, 1)))

    def shift_bits(self, x: Value) -> Value:
        amounts = self.fresh(self.part_of(x), x.element, (0, _bits(x) - 1))
        return self.op(self.one_of("logical_left_shift", "logical_right_shift"), [x, amounts])

    def compare(self, x: Value) -> Value:
        other = self.like(self.part_of(x), x.element)
        if x.element != "i32":
            x, other = self.widen(x)[0], self.widen(other)[0]
        return self.apply(self.one_of("equal", "greater", "greater_equal"), x, other, "i1")

    def select(self, x: Value) -> Value:
        truth = self.compare(x)
        if not self.pick(0, 2):
            name = self.one_of("logical_and", "logical_or", "logical_xor")
            truth = self.apply(name, self.op("logical_not", [truth]), self.compare(x))
        pair = [x, self.like(self.part_of(x), x.element)][:: self.pick(0, 1) * 2 - 1]
        return self.op("select", [truth, *pair], x.shape, x.element)

    def as_rows(self, x: Value) -> Value:
        cut = self.pick(0, 2)
        shape = [prod(x.shape[:cut]), x.shape[cut], prod(x.shape[cut + 1 :])]
        return self.op("reshape", [x, self.shape(*shape)], shape)

    def as_map(self, x: Value) -> Value:
        return self.op("reshape", [x, self.shape(1, *x.shape)], [1, *x.shape])

    def gather(self, x: Value) -> Value:
        batch, count, depth = (rows := self.as_rows(x)).shape
        if x.element != "i32" and depth < 40 and self.pick(0, 1):
            indices = self.op("argmax", [rows], [batch, depth], "i32", axis=1)
        else:
            indices = self.fresh([batch, self.pick(1, count + 2)], "i32", (0, count - 1))
        return self.as_map(self.op("gather", [rows, indices], [*indices.shape, depth]))

    def scatter(self, x: Value) -> Value:
        batch, count, depth = (rows := self.as_rows(x)).shape
        size = self.pick(1, count)
        lists = [self.rng.permutation(count)[:size] for _ in range(batch)]
        indices = (self.given if self.pick(0, 1) else self.constant)("i32", lists)
        shape = [batch, size, depth]
        updates = self.like(shape, x.element)
        if self.pick(0, 1):
            corner = [self.shape(0, count - size, 0), self.shape(*shape)]
            updates = self.op("slice", [rows, *corner], shape)
        return self.as_map(self.op("scatter", [rows, indices, updates]))

    def extreme(self, x: Value) -> Value:
        shape = list(x.shape)
        shape[axis := self.pick(0, 3)] = 1
        result = self.op(self.one_of("reduce_max", "reduce_min"), [x], shape, axis=axis)
        return self.apply("bitwise_xor", x, result)

    def list_any_width(self) -> list[Callable[[Value], Value]]:
        moves = [self.transpose, self.slice, self.pad, self.tile, self.reverse, self.reverse]
        moves += [self.reshape, self.concat, self.gather, self.scatter]
        return [*moves, self.extreme, self.shift_down, *[self.logic, self.select] * 2]

    # 32 bits. Each also returns the bits that its result may need.

    def widen(self, x: Value) -> tuple[Value, int]:
        if self.pick(0, 1):
            return self.op("cast", [x], None, "i32"), _bits(x)
        return self.scale(x, "i32", -(up := self.pick(0, 9))), _bits(x) + up + 1

    def wide_step(self, x: Value, bits: int, element: str) -> tuple[Value, int]:
        name = self.one_of(
            "add", "sub", "mul", "mul", "intdiv", "abs", "clz", "sum", "shift", "", ""
        )
        if name in ("add", "sub", "mul"):
            other, its_bits = self.widen(self.like(self.part_of(x), element))
            if name == "mul":
                shift = self.pick(0, 1) * (max(bits + its_bits - 31, 0) + self.pick(1, 9))
                product = self.op(name, [x, other, self.constant("i8", shift)])
                return product, min(bits + its_bits - shift + 1, 32)
            if bits < 32:
                return self.apply(name, x, other), max(bits, its_bits) + 1
        if name == "intdiv" and bits < 32:
            values = self.rng.choice([-9, -2, -1, 1, 3, 7], self.part_of(x))
            divisors = (self.given if self.pick(0, 1) else self.constant)("i32", values)
            return self.op(name, [x, divisors]), bits + 1
        if name == "abs" and bits < 32:
            return self.op(name, [x]), bits + 1
        if name == "clz":
            return self.op(name, [x]), 8
        shape = list(x.shape)
        count, shape[axis] = shape[axis := self.pick(0, 3)], 1
        if name == "sum" and (total := bits + count.bit_length() + 1) <= 32:
            return self.apply("sub", x, self.op("reduce_sum", [x], shape, axis=axis)), total
        if name == "shift":
            return self.shift_bits(x), 32
        steps = [self.slice] if prod(x.shape) > MAX_ELEMENTS else self.list_any_width()
        return steps[self.pick(0, len(steps) - 1)](x), max(bits, 8)

    def in_32_bits(self, x: Value) -> Value:
        wide, bits = self.widen(x)
        for _ in range(self.pick(1, 4)):
            wide, bits = self.wide_step(wide, bits, x.element)
        if not self.pick(0, 4):
            return self.op("cast", [wide], None, x.element)
        return self.scale(wide, x.element, max(bits - _bits(x) - 2, 1))

    # 8 and 16 bits

    def function(self, x: Value) -> Value:
        name = self.one_of("clamp", "table", "negate", "rescale")
        if name == "clamp":
            bound = 2 ** (_bits(x) - 2)
            return self.op(
                name, [x], min_val=f"{-bound} : {x.element}", max_val=f"99 : {x.element}"
            )
        if name == "negate":
            return self.op(name, [x, self.zero_point(x.element), self.zero_point(x.element)])
        if name == "rescale":
            return self.scale(x, "i8", _bits(x) - 8) if self.pick(0, 1) else self.scale(x, "i16", 0)
        if x.element == "i8":
            return self.op(name, [x, self.noise("i8", [256])])
        table = self.noise("i16", [513], (-16000, 16000))
        return self.scale(self.op(name, [x, table], None, "i32"), "i16", 6)

    def scale_sums(self, sums: Value, x: Value, terms: int, bits: int) -> Value:
        return self.scale(sums, x.element, bits - 1 + terms.bit_length() // 2)

    def product(self, x: Value) -> Value:
        batch, rows, depth = (lhs := self.as_rows(x)).shape
        if self.pick(0, 1) and batch * rows * rows < MAX_ELEMENTS:
            rhs = self.op("transpose", [lhs], [batch, depth, rows], perms="array<i32: 0, 2, 1>")
        else:
            rhs = self.fresh([batch, depth, self.pick(1, 20 if batch < 30 else 2)], x.element)
        operands = [lhs, rhs, self.zero_point(x.element), self.zero_point(x.element)]
        shape, wide = [batch, rows, rhs.shape[2]], "i32" if x.element == "i8" else "i48"
        sums = self.op("matmul", operands, shape, wide)
        return self.as_map(self.scale_sums(sums, x, depth, _bits(x)))

    def window(self, x: Value) -> Value:
        name = self.one_of("conv2d", "conv2d", "depthwise_conv2d", "max_pool2d", "avg_pool2d")
        kernel = [self.pick(1, 3), self.pick(1, 3)]
        pad = [side for taps in kernel for side in (taps // 2, (taps - 1) // 2)]
        zero, wide = self.zero_point(x.element), "i32" if x.element == "i8" else "i48"
        if name == "max_pool2d":
            return self.op(name, [x], kernel=kernel, stride=(1, 1), pad=pad)
        if name == "avg_pool2d":
            operands = [x, zero, self.zero_point(x.element)]
            return self.op(name, operands, kernel=kernel, stride=(1, 1), pad=pad, acc_type="i32")
        channels = self.pick(1, 36) if name == "conv2d" else x.shape[3]
        shape = [channels, *kernel, x.shape[3]] if name == "conv2d" else [*kernel, channels, 1]
        weights = (self.noise if self.pick(0, 5) else self.input)("i8", shape, (-127, 127))
        operands = [
            x,
            weights,
            self.noise(wide, [channels], (-999, 999)),
            zero,
            self.zero_point("i8"),
        ]
        places = {"stride": (1, 1), "dilation": (1, 1), "pad": pad}
        sums = self.op(name, operands, [*x.shape[:3], channels], wide, acc_type=wide, **places)
        return self.scale_sums(sums, x, prod(shape) // channels, 8)

    def resize(self, x: Value) -> Value:
        units = np.array([(1, 2, 3, 4, 8, 20)[self.pick(0, 5)] for _ in "yx"])
        steps = self.rng.integers((units + 1) // 2, 2 * units + 1)
        reach = (np.array(x.shape[1:3]) - 1) * units
        offsets = np.minimum(self.rng.integers(-units, 2 * units), reach)
        sizes = (reach - offsets + units - 1) // steps + 1
        borders = (sizes - 1) * steps + offsets - reach
        scale = (units[0], steps[0], units[1], steps[1])
        operands = [x, *(self.shape(*map(int, values)) for values in (scale, offsets, borders))]
        shape = [x.shape[0], *map(int, sizes), x.shape[3]]
        if self.pick(0, 1):
            return self.op("resize", operands, shape, mode="#tosa.resize_mode<NEAREST_NEIGHBOR>")
        wide = "i32" if x.element == "i8" else "i48"
        sums = self.op("resize", operands, shape, wide, mode="#tosa.resize_mode<BILINEAR>")
        return self.scale(sums, x.element, int(units.prod()).bit_length() - 1)

    def grow(self, steps: int) -> list[Value]:
        """A new graph's last value, and another."""
        shape = [self.pick(1, 2), self.pick(1, 12), self.pick(1, 9), self.pick(1, 36)]
        self.values = [x := self.input(self.one_of("i8", "i8", "i16"), shape)]
        choices = [*self.list_any_width(), self.shift_bits, *[self.in_32_bits] * 5]
        choices += [self.function, self.product, self.window, self.resize] * 2
        for _ in range(steps):
            is_large = prod(x.shape) > MAX_ELEMENTS
            x = self.slice(x) if is_large else choices[self.pick(0, len(choices) - 1)](x)
            self.values.append(x)
        other = self.values[self.pick(1, steps)]
        return [x] if other == x else [x, other]
