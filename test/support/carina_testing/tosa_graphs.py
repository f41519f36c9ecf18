"""Random TOSA graphs, in which operators meet in ways that no one thought of."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import prod
from pathlib import Path

from carina_testing.reference import Array
from carina_testing.tosa_builder import TosaBuilder, Value

MAX_ELEMENTS = 3000


class Graph(TosaBuilder, ABC):
    """Each step makes a value of rank 4 from the latest, and at times from earlier ones."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.values: list[Value] = []

    def pick(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    @abstractmethod
    def like(self, shape: list[int], element: str) -> Value:
        """An earlier value of this shape if there is one, or else a new one."""

    @abstractmethod
    def filling(self, element: str) -> Value: ...

    def reshape(self, x: Value) -> Value:
        shape, rest, factor = [1] * 4, prod(x.shape), 2
        while rest > 1:
            if rest % factor:
                factor += 1
            else:
                shape[self.pick(0, 3)] *= factor
                rest //= factor
        return self.op("reshape", [x, self.shape(*shape)], shape)

    def transpose(self, x: Value) -> Value:
        order = self.rng.permutation(4)
        perms = f"array<i32: {', '.join(map(str, order))}>"
        return self.op("transpose", [x], [x.shape[axis] for axis in order], perms=perms)

    def slice(self, x: Value) -> Value:
        sizes = [self.pick((size + 1) // 2, size) if self.pick(0, 1) else size for size in x.shape]
        start = [self.pick(0, whole - part) for whole, part in zip(x.shape, sizes, strict=True)]
        return self.op("slice", [x, self.shape(*start), self.shape(*sizes)], sizes)

    def pad(self, x: Value) -> Value:
        axes = (1, 2) if self.pick(0, 1) else range(4)
        pads = [self.pick(0, 2) if side // 2 in axes else 0 for side in range(8)]
        shape = [size + pads[2 * axis] + pads[2 * axis + 1] for axis, size in enumerate(x.shape)]
        fill = self.filling(x.element)
        return self.op("pad", [x, self.shape(*pads), fill], shape)

    def tile(self, x: Value) -> Value:
        counts = [1] * 4
        counts[self.pick(0, 3)] = self.pick(2, 3)
        shape = [size * count for size, count in zip(x.shape, counts, strict=True)]
        return self.op("tile", [x, self.shape(*counts)], shape)

    def reverse(self, x: Value) -> Value:
        return self.op("reverse", [x], axis=self.pick(0, 3))

    def concat(self, x: Value) -> Value:
        axis, shape = self.pick(0, 3), list(x.shape)
        if self.pick(0, 1):
            shape[axis] = self.pick(1, 5)
        parts = [x, self.like(shape, x.element)][:: 1 if self.pick(0, 1) else -1]
        shape[axis] += x.shape[axis]
        return self.op("concat", parts, shape, axis=axis)


class _FloatGraph(Graph):
    def like(self, shape: list[int], element: str = "f32") -> Value:
        earlier = [value for value in self.values if list(value.shape) == shape]
        if earlier and self.pick(0, 3):
            return earlier[self.pick(0, len(earlier) - 1)]
        fresh = self.input(element, shape) if self.pick(0, 1) else self.noise(element, shape)
        return self.unary(fresh) if self.pick(0, 1) else fresh

    def unary(self, x: Value) -> Value:
        return self.op(("tanh", "abs", "sin")[self.pick(0, 2)], [x])

    def binary(self, x: Value) -> Value:
        shape = [size if self.pick(0, 5) else 1 for size in x.shape]
        return self.op(("add", "sub")[self.pick(0, 1)], [self.like(shape), x], x.shape)

    def filling(self, element: str) -> Value:
        return self.constant(element, self.pick(0, 1) / 2)

    def reduce(self, x: Value) -> Value:
        axis, shape = self.pick(0, 3), list(x.shape)
        shape[axis] = 1
        result = self.op(("reduce_sum", "reduce_max")[self.pick(0, 1)], [x], shape, axis=axis)
        return self.op("sub", [x, result]) if self.pick(0, 1) else result

    def window(self, x: Value) -> Value:
        name = ("conv2d", "depthwise_conv2d", "transpose_conv2d", "max_pool2d")[self.pick(0, 3)]
        kernel, stride, dilation, pad, sizes = [], [], [], [], []
        for size in x.shape[1:3]:
            taps, step = self.pick(1, 4), self.pick(1, 3)
            gap = self.pick(1, 2) if name in ("conv2d", "depthwise_conv2d") else 1
            before, after = self.pick(0, taps - 1), self.pick(0, taps - 1)
            if name == "transpose_conv2d":
                before = -before
                sizes.append((size - 1) * step + taps + before + after)
            else:
                room = size + before + after - (taps - 1) * gap - 1
                if room < 0:
                    return x
                step = step if room % step == 0 else 1
                sizes.append(room // step + 1)
            kernel.append(taps)
            stride.append(step)
            dilation.append(gap)
            pad += [before, after]
        batch, depth = x.shape[0], x.shape[3]
        if name == "max_pool2d":
            shape = [batch, *sizes, depth]
            return self.op(name, [x], shape, kernel=kernel, stride=stride, pad=pad)
        channels = self.pick(1, 40)
        filters = [channels, *kernel, depth]
        if name == "depthwise_conv2d":
            filters = [*kernel, depth, self.pick(1, 2)]
            channels = depth * filters[3]
        limit = (channels / prod(filters)) ** 0.5
        weights = (self.noise if self.pick(0, 3) else self.input)("f32", filters, (-limit, limit))
        zero = self.zero_point("f32")
        operands = [x, weights, self.noise("f32", [channels]), zero, zero]
        places = {"out_pad": pad} if "transpose" in name else {"pad": pad, "dilation": dilation}
        shape = [batch, *sizes, channels]
        return self.op(name, operands, shape, acc_type="f32", stride=stride, **places)

    def grow(self, steps: int) -> list[Value]:
        """A new graph's last value, and another."""
        shape = [self.pick(1, 2), self.pick(1, 6), self.pick(2, 9), self.pick(2, 20)]
        self.values = [x := self.input("f32", shape)]
        choices: list[Callable[[Value], Value]] = [self.transpose, self.slice, self.pad, self.tile]
        choices += [self.reverse, self.reduce]
        choices += [self.unary, self.binary, self.reshape, self.concat, self.window] * 2
        for _ in range(steps):
            is_large = prod(x.shape) > MAX_ELEMENTS
            x = self.slice(x) if is_large else choices[self.pick(0, len(choices) - 1)](x)
            self.values.append(x)
        other = self.values[self.pick(1, steps)]
        return [x] if other in (x, self.values[0]) else [x, other]


def write_graphs(seed: int, count: int, path: Path) -> tuple[list[Array], int]:
    """Writes `count` float graphs as one function. Returns its inputs and its number of results."""
    graph = _FloatGraph(seed)
    results = [value for _ in range(count) for value in graph.grow(8)]
    path.write_text(graph.finish(*results))
    return graph.inputs, len(results)
