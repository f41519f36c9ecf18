"""Makes a valid quantised TFLite model from a seed."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from carina_testing.builder import Quantization, Tensor, Weights, make_options
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import Array

_DEPTHS = (1, 1, 2, 3, 4, 7, 8, 13, 16, 16, 17, 17, 24, 31, 32, 33, 48, 64, 100)
_SIZES = (1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 16, 17, 19, 23, 24, 29, 31, 32, 37, 47, 67)
_KERNELS = (1, 1, 1, 2, 3, 3, 3, 3, 4, 5, 7, 9, 11, 17)
_ACTIVATIONS = ("NONE",) * 5 + ("RELU", "RELU", "RELU6", "RELU_N1_TO_1")


class _Builder(OperatorBuilder):
    """Follows values of any magnitude, and gives the share `extremes` of results a poor scale."""

    extremes = 0.0

    def _calibrate(self, sample: Array, least_range: float = 1e-3) -> Quantization:
        # A chain of products would otherwise leave the range of float32.
        sample = np.clip(sample, -1e12, 1e12)
        largest = float(np.abs(sample).max()) or least_range
        scale, zero_point = super()._calibrate(sample, max(largest, 1e-12))
        if self.rng.random() < self.extremes:
            scale *= 2 ** float(self.rng.choice((-7, -4, -2, -1, 1, 3, 5)))
            zero_point = int(self.rng.choice((-128, 0, 127, zero_point)))
        if self.rng.random() < self.extremes:
            scale = 2.0 ** round(math.log2(scale))
        return scale, zero_point

    def _bias_deviation(self, sums: Array) -> float:
        return 0.3 * float(sums.std())


class _Network:
    """Grows a model, mostly from its newest tensor. A step that does not suit it returns None."""

    def __init__(self, seed: int, for_u85: bool) -> None:
        self.rng = rng = random.Random(seed)
        self.for_u85 = for_u85
        (self.kind,) = rng.choices(("int8", "uint8", "int16", "int16_bias32"), (15, 2, 2, 1))
        self.is_int16 = self.kind.startswith("int16")
        self.has_depthwise = self.kind != "int16_bias32"
        self.model = _Builder(seed, self.kind)
        self.model.extremes = rng.choice((0, 0, 0, 0.3))
        # A large int16 model takes an OpenCL driver ten times as long as any other.
        shares = (17, 2.5, 0.5) if self.is_int16 else (5, 4, 1)
        (self.most_elements,) = rng.choices((600, 4000, 30_000), shares)
        self.has_constants = not self.chance(0.05)
        self.tensors: list[Tensor] = []
        self.constants: list[Tensor] = []
        self.filters: list[Weights] = []
        self.outputs: list[Tensor] = []
        self.inputs: list[Tensor] = []

    # Choices

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def fits(self, shape: Sequence[int]) -> bool:
        return 0 < math.prod(shape) <= self.most_elements

    def pick_depth(self, pixels: int) -> int:
        return self.rng.choice([n for n in _DEPTHS if n == 1 or self.fits((pixels, n))])

    def pick_shape(self) -> list[int]:
        (rank,) = self.rng.choices((1, 2, 3, 4, 5), (1, 2, 2, 30, 1))
        while True:
            shape = [*self.rng.choices(_SIZES, k=rank - 1), self.rng.choice(_DEPTHS)]
            if rank > 3:
                (shape[0],) = self.rng.choices((1, 2, 3), (18, 1, 1))
            if self.fits(shape):
                return shape

    def pick_axis(self, x: Tensor) -> int:
        axes = [axis for axis, size in enumerate(x.shape) if size > 1 or self.chance(0.2)]
        return self.rng.choice(axes or [0])

    def pick_window(self, x: Tensor, is_dilated: bool) -> tuple[Any, Any, dict[str, Any]]:
        """A kernel, its stride, and the other options."""
        kernel, stride = (
            self.rng.choices(_KERNELS, k=2),
            self.rng.choices((1, 2, 3, 4, 5), (24, 8, 2, 1, 1), k=2),
        )
        dilation = self.rng.choices((1, 2, 3, 5), (20, 3, 1, 1), k=2) if is_dilated else [1, 1]
        if self.chance(0.5):
            kernel, stride, dilation = ([pair[0]] * 2 for pair in (kernel, stride, dilation))
        spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilation, strict=True)]
        is_valid = spans[0] <= x.shape[1] and spans[1] <= x.shape[2] and self.chance(0.35)
        options: dict[str, Any] = {
            "padding": "VALID" if is_valid else "SAME",
            "activation": self.pick_activation(x),
        }
        if is_dilated:
            options["dilation"] = tuple(dilation)
        return tuple(kernel), tuple(stride), options

    def pick_activation(self, x: Tensor) -> str:
        # The range of a RELU6 must be a number of steps that TFLite can count.
        is_moderate = 1e-4 < x.quantization[0] < 1
        return self.rng.choice(_ACTIVATIONS if is_moderate else ("NONE", "RELU"))

    def pick_weight_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"per_channel": self.chance(0.8)}
        if self.chance(0.2):
            options["zeros"] = self.rng.choice((0.5, 0.9))
        if self.chance(0.15):
            options["levels"] = self.rng.choice((2, 5, 32, 33))
        if self.chance(0.1):
            options["empty"] = [(self.rng.choice((0, -1)), 0.4)]
        if self.for_u85 and self.chance(0.3):
            options["sparse"] = self.chance(0.7)
            options["levels"] = self.rng.choice((None, None, 3, 15))
        return options

    def add_input(self, shape: Sequence[int], quantization: Quantization | None = None) -> Tensor:
        if not quantization and self.chance(2 * self.model.extremes):
            quantization = 10 ** self.rng.uniform(-8, 5), self.rng.choice((-128, -3, 0, 127))
        self.inputs.append(self.model.input(*shape, quantization=quantization))
        return self.inputs[-1]

    def pick_partner(
        self, shape: Sequence[int], quantization: Quantization, must_match: bool = False
    ) -> Tensor:
        """An earlier tensor or constant of this shape, or a new one."""
        known = [
            tensor
            for tensor in self.tensors + self.constants
            if tensor.shape == tuple(shape)
            and (not must_match or tensor.quantization == quantization)
        ]
        if known and self.chance(0.75):
            return self.rng.choice(known)
        if not must_match and self.chance(0.8):
            quantization = quantization[0] * self.rng.uniform(0.2, 3), self.rng.randint(-60, 60)
        if self.has_constants and (len(self.inputs) > 2 or self.chance(0.6)):
            self.constants.append(self.model.constant(*shape, quantization=quantization))
            return self.constants[-1]
        return self.add_input(shape, quantization)

    def pick_operands(self, x: Tensor, must_match: bool = False) -> tuple[Tensor, Tensor]:
        shape = list(x.shape)
        if self.chance(0.4):
            shape = [self.rng.choice((1, size)) for size in shape]
            shape = shape[self.rng.choice((0, 0, self.rng.randrange(len(shape)))) :]
        elif self.chance(0.15):
            wider = [size if size > 1 else self.rng.choice((1, 3, 5)) for size in shape]
            shape = wider if self.fits(wider) else shape
        other = self.pick_partner(shape, x.quantization, must_match)
        return (x, other) if self.chance(0.5) else (other, x)

    # Steps on images

    def conv(self, x: Tensor, depth: int | None = None, like: Tensor | None = None) -> Tensor:
        """With `like`, the result has its quantisation and the height and width of `x`."""
        kernel, stride, options = self.pick_window(x, is_dilated=True)
        if math.prod(kernel) * x.sample.size > 40 * self.most_elements:
            kernel = (1, 1)
        if like:
            stride, options["padding"], options["quantization"] = 1, "SAME", like.quantization
        shared = [
            weights
            for weights in self.filters
            if weights.real.shape[3] == x.shape[3]
            and depth in (None, len(weights.real))
            and self.fits((*x.shape[:3], len(weights.real)))
        ]
        if shared and self.chance(0.4):
            options["padding"] = "SAME"
            return self.model.conv(x, self.rng.choice(shared), stride=stride, **options)
        depth = depth or self.pick_depth(math.prod(x.shape[:3]))
        common = math.gcd(depth, x.shape[3])
        groups = min(common, 4) if common in (2, 3, 4, 8, 16) and self.chance(0.08) else 1
        shape = (depth, *kernel, x.shape[3] // groups)
        self.filters.append(self.model.weights(*shape, **self.pick_weight_options()))
        return self.model.conv(x, self.filters[-1], stride=stride, **options)

    def depthwise(self, x: Tensor) -> Tensor:
        kernel, stride, options = self.pick_window(x, is_dilated=True)
        multiplier = self.rng.choice((2, 3, 8)) if self.chance(0.2) else 1
        options["multiplier"] = multiplier if self.fits((*x.shape, multiplier)) else 1
        return self.model.depthwise(x, kernel, stride, **options, **self.pick_weight_options())

    def transpose_conv(self, x: Tensor) -> Tensor | None:
        kernel = self.rng.choice(((2, 2), (3, 3), (4, 4), (1, 3), (5, 2), (1, 1)))
        stride = self.rng.choice(((2, 2), (2, 2), (1, 1), (1, 2), (3, 3), (4, 2)))
        pixels = x.shape[0] * (x.shape[1] * stride[0] + 4) * (x.shape[2] * stride[1] + 4)
        if not self.fits([pixels]):
            return None
        return self.model.transpose_conv(
            x,
            self.pick_depth(pixels),
            kernel,
            stride,
            padding=self.rng.choice(("SAME", "VALID")),
            bias=self.chance(0.7),
            activation=self.pick_activation(x),
            **self.pick_weight_options(),
        )

    def pool(self, x: Tensor) -> Tensor:
        kernel, stride, options = self.pick_window(x, is_dilated=False)
        if self.chance(0.1):
            kernel, options["padding"] = x.shape[1:3], "VALID"
        pool = self.rng.choice((self.model.max_pool, self.model.average_pool))
        return pool(x, kernel, stride, **options)

    def residual(self, x: Tensor) -> Tensor:
        wide = self.model.conv(x, self.pick_depth(math.prod(x.shape[:3])), 1)
        if self.has_depthwise and self.chance(0.6):
            wide = self.model.depthwise(wide, self.rng.choice((3, 3, 5)))
        return self.model.add(x, self.conv(wide, x.shape[3], like=x), self.pick_activation(x))

    def excite(self, x: Tensor) -> Tensor:
        gate = self.conv(self.model.mean(x, (1, 2), keep_dims=True), x.shape[3])
        return self.model.mul(x, self.model.logistic(gate))

    def branches(self, x: Tensor) -> Tensor:
        first = self.conv(x, like=x)
        others = [self.conv(x, like=first) for _ in range(self.rng.randint(1, 2))]
        return self.model.concatenate(3, first, *others, *[x] * self.chance(0.3))

    def resize(self, x: Tensor) -> Tensor | None:
        is_bilinear, mode = self.chance(0.5), self.rng.choice(("", "corners", "centres"))
        factor = self.rng.choice((2, 2, 4))
        height, width = (
            (n - 1) * factor + 1 if mode == "corners" else n * factor for n in x.shape[1:3]
        )
        # The other types' bilinear kernels work in floats, which only an even grid makes exact.
        if (not is_bilinear or self.kind == "int8") and self.chance(0.4):
            height, width = self.rng.choices(_SIZES[:16], k=2)
        if not self.fits((x.shape[0], height, width, x.shape[3])):
            return None
        return self.model.resize(x, (height, width), is_bilinear, mode)

    def blocks(self, x: Tensor) -> Tensor | None:
        size = self.rng.choice((2, 2, 3))
        if x.shape[1] % size == 0 and x.shape[2] % size == 0:
            return self.model.blocks(x, size, to_depth=True)
        return None if x.shape[3] % size**2 else self.model.blocks(x, size, to_depth=False)

    def remember(self, x: Tensor) -> Tensor | None:
        return self.model.remember(x, self.rng.randint(1, 3)) if x.shape[0] == 1 else None

    # Steps on any rank

    def fully_connected(self, x: Tensor) -> Tensor:
        keep_dims = x.sample.size > 2000 or self.chance(0.5)
        options = self.pick_weight_options() | {"bias": self.chance(0.8), "keep_dims": keep_dims}
        units = self.pick_depth(math.prod(x.shape[:-1]) if keep_dims else x.shape[0])
        return self.model.fully_connected(x, units, activation=self.pick_activation(x), **options)

    def matmul(self, x: Tensor) -> Tensor | None:
        if len(x.shape) < 2:
            return None
        adjoint = self.rng.choice(("", "", "x", "y", "xy"))
        depth = x.shape[-2 if "x" in adjoint else -1]
        columns = self.pick_depth(x.sample.size // depth)
        matrix = (columns, depth) if "y" in adjoint else (depth, columns)
        shape = (*x.shape[:-2], *matrix) if self.chance(0.5) else matrix
        if not self.fits(shape):
            return None
        return self.model.matmul(x, self.pick_partner(shape, x.quantization), adjoint)

    def arithmetic(self, x: Tensor) -> Tensor:
        a, b = self.pick_operands(x)
        # The difference of equals would get a scale too fine for TFLite's kernel.
        differ = not np.allclose(a.sample, b.sample, atol=0)
        operators = [self.model.add, self.model.mul, *[self.model.sub] * differ]
        return self.rng.choice(operators)(a, b, self.pick_activation(x))

    def extreme(self, x: Tensor) -> Tensor:
        a, b = self.pick_operands(x, must_match=True)
        name, function = self.rng.choice((("MAXIMUM", np.maximum), ("MINIMUM", np.minimum)))
        return self.model.move(name, function(a.sample, b.sample), a, b)

    def squared_difference(self, x: Tensor) -> Tensor | None:
        a, b = self.pick_operands(x)
        return self.model.squared_difference(a, b) if a is not b and len(x.shape) < 5 else None

    def function(self, x: Tensor) -> Tensor:
        m = self.model
        choices: list[Callable[[], Tensor]] = [
            lambda: m.relu(x),
            lambda: m.requantize(x),
            lambda: m.leaky_relu(x, self.rng.choice((0.01, 0.2, 0.5, 1.5, -0.3))),
        ]
        if 1e-3 < x.quantization[0] < 0.25:
            choices += [
                lambda: m.tanh(x),
                lambda: m.logistic(x),
                lambda: m.mul(x, m.logistic(x)),
                lambda: m.relu(x, "RELU6"),
            ]
            if x.shape[-1] < 256:
                choices.append(lambda: m.softmax(x, self.rng.choice((1, 1, 0.4, 3))))
            if not self.is_int16:
                choices.append(
                    lambda: m.function("HARD_SWISH", x, lambda v: v * np.clip(v / 6 + 0.5, 0, 1))
                )
        if self.kind != "uint8":
            choices.append(lambda: m.function("ABS", x, np.abs))
        return self.rng.choice(choices)()

    def prelu(self, x: Tensor) -> Tensor | None:
        if len(x.shape) > 4:
            return None
        alpha = self.model.constant(self.rng.choice((1, x.shape[-1])), quantization=(0.005, 3))
        return self.model.prelu(x, alpha)

    def reduce(self, x: Tensor) -> Tensor | None:
        axes = sorted({self.pick_axis(x) for _ in range(self.rng.randint(1, 3))})
        is_whole = len(axes) == len(x.shape)
        if self.chance(0.6):
            return self.model.mean(x, axes, keep_dims=is_whole or self.chance(0.7))
        name = self.rng.choice(("REDUCE_MAX", "REDUCE_MIN"))
        return None if is_whole else self.model.reduce(name, x, *axes)

    def reshape(self, x: Tensor) -> Tensor:
        shape, left = [], x.sample.size
        (rank,) = self.rng.choices((1, 2, 3, 4, 5), (1, 2, 2, 12, 1))
        for axis in range(rank - 1):
            divisors = [n for n in range(1, min(left, 100) + 1) if left % n == 0]
            is_batch = axis == 0 and rank > 3
            shape.append(1 if is_batch and self.chance(0.9) else self.rng.choice(divisors[:8]))
            left //= shape[-1]
        return self.model.reshape(x, *shape, left)

    def transpose(self, x: Tensor) -> Tensor:
        first = int(len(x.shape) > 3 and self.chance(0.85))
        rest = range(first, len(x.shape))
        return self.model.transpose(x, *range(first), *self.rng.sample(rest, len(rest)))

    def pad(self, x: Tensor) -> Tensor | None:
        shares = (0.05, 0.8, 0.8, 0.2) if len(x.shape) == 4 else [0.5] * len(x.shape)
        amounts = [
            (self.rng.randint(0, 3), self.rng.randint(0, 3)) if self.chance(share) else (0, 0)
            for share in shares
        ]
        sample = np.pad(x.sample, amounts)
        if not self.fits(sample.shape):
            return None
        if self.chance(0.15) and all(max(a) < n for a, n in zip(amounts, x.shape, strict=True)):
            return self.model.mirror_pad(x, self.rng.choice(("REFLECT", "SYMMETRIC")), *amounts)
        if self.chance(0.2):
            value = self.model.constant(1, quantization=x.quantization)
            return self.model.move("PADV2", sample, x, amounts, value)
        return self.model.pad(x, *amounts)

    def slice(self, x: Tensor) -> Tensor:
        ranges = []
        for size in x.shape:
            start, end, step = 0, size, 1
            if self.chance(0.5):
                start = self.rng.randint(0, size // 3)
                end = size - self.rng.randint(0, (size - 1) // 3)
                step = self.rng.choice((1, 1, 1, 2, 3, -1, -2))
            ranges.append((start, end, step) if step > 0 else (end - 1, start - size - 1, step))
        return self.model.slice(x, *ranges)

    def reorder(self, x: Tensor) -> Tensor:
        axis = self.pick_axis(x)
        if self.chance(0.5):
            return self.model.move("REVERSE_V2", np.flip(x.sample, axis), x, [axis])
        indices = self.rng.choices(range(x.shape[axis]), k=min(x.shape[axis] + 1, 6))
        options = make_options("Gather", axis=axis)
        return self.model.move("GATHER", x.sample.take(indices, axis), x, indices, options=options)

    def compare(self, x: Tensor) -> Tensor:
        names = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
        return self.model.decide(self.rng.choice(names), *self.pick_operands(x))

    def select(self, x: Tensor) -> Tensor | None:
        # TFLite's comparisons scale only down.
        if len(x.shape) > 4 or x.quantization[0] > 0.3:
            return None
        truth = self.compare(x)
        if self.chance(0.3):
            partner = self.pick_partner(x.shape, x.quantization)
            other = self.model.decide("LESS", x, partner)
            truth = self.model.decide(self.rng.choice(("LOGICAL_AND", "LOGICAL_OR")), truth, other)
        if self.chance(0.2):
            truth = self.model.decide("LOGICAL_NOT", truth)
        self.outputs += [truth] * self.chance(0.15)
        b = self.pick_partner([self.rng.choice((1, n, n)) for n in x.shape], x.quantization, True)
        sample = np.where(self.model.rng.random(truth.shape) < 0.5, x.sample, b.sample)
        operands = (truth, *self.rng.sample((x, b), 2))
        return self.model.apply("SELECT_V2", sample, *operands, quantization=x.quantization)

    def divide(self, x: Tensor) -> Tensor:
        return self.model.divide(x, *(self.rng.choice((1, size)) for size in x.shape))

    def look_up(self, x: Tensor) -> Tensor | None:
        """Gathers by the positions of extremes."""
        if len(x.shape) not in (2, 3, 4):
            return None
        axis, name = self.pick_axis(x), self.rng.choice(("ARG_MAX", "ARG_MAX", "ARG_MIN"))
        indices = self.model.arg_extreme(name, x, axis, self.rng.choice(("int32", "int64")))
        shape = (x.shape[axis], self.pick_depth(indices.sample.size))
        table = self.pick_partner(shape, x.quantization)
        sample, options = table.sample[indices.sample], make_options("Gather")
        return self.model.move("GATHER", sample, table, indices, options=options)

    def join(self, x: Tensor) -> Tensor | None:
        if not self.fits((2, *x.shape)):
            return None
        axis, is_stack = self.pick_axis(x), len(x.shape) < 4 and self.chance(0.4)
        parts = [x]
        for _ in range(self.rng.choice((1, 1, 2))):
            shape = list(x.shape)
            if not is_stack and self.chance(0.4):
                shape[axis] = self.rng.randint(1, shape[axis])
            parts.append(self.pick_partner(shape, x.quantization, must_match=True))
        self.rng.shuffle(parts)
        return (self.model.pack if is_stack else self.model.concatenate)(axis, *parts)

    def split(self, x: Tensor) -> Tensor | None:
        size = x.shape[axis := self.pick_axis(x)]
        if size < 4 and len(x.shape) > 1 and self.chance(0.5):
            parts = self.model.unpack(x, axis)
        elif size % 2 == 0 and self.chance(0.5):
            parts = self.model.split(x, axis, 2)
        elif size > 1:
            cut = self.rng.randrange(1, size)
            parts = self.model.split(x, axis, (cut, size - cut))
        else:
            return None
        *others, chosen = self.rng.sample(parts, len(parts))
        self.tensors += others
        self.outputs += [part for part in others if self.chance(0.5)]
        return chosen

    # The whole

    def list_steps(self, x: Tensor) -> dict[Callable[[Tensor], Tensor | None], float]:
        """The steps that TFLite has kernels for, and how likely each is."""
        is_image = len(x.shape) == 4
        steps: dict[Callable[[Tensor], Tensor | None], float] = {
            self.arithmetic: 5,
            self.extreme: 0.7,
            self.function: 3,
            self.join: 1.5,
            self.pool: 3 * is_image,
            self.squared_difference: 0.3 * (self.kind == "int8"),
            self.matmul: 0.4 * (self.kind == "int8"),
            self.blocks: 0.7 * (is_image and not self.is_int16),
        }
        if self.has_constants:
            steps |= {
                self.conv: 9 * is_image,
                self.depthwise: 4 * (is_image and self.has_depthwise),
                self.transpose_conv: 1.2 * is_image,
                self.residual: 2 * is_image,
                self.excite: 0.5 * (is_image and 1e-3 < x.quantization[0] < 0.25),
                self.branches: 1 * is_image,
                self.resize: 1.5 * is_image,
                self.remember: 0.3 * (is_image and self.kind != "uint8"),
                self.fully_connected: 1.5,
                self.prelu: 0.4 * (not self.is_int16),
                self.reduce: 1,
                self.reshape: 1.5 if is_image else 8,
                self.transpose: 1.2,
                self.pad: 2,
                self.slice: 1.5,
                self.reorder: 0.6,
                self.split: 1,
            }
        if self.for_u85:
            steps[self.matmul] = 2 * (self.kind in ("int8", "int16"))
            steps[self.select] = 2 * (not self.is_int16)
        if self.for_u85 and self.has_constants:
            steps[self.look_up] = 1.5 * (not self.is_int16)
            steps[self.divide] = 1 * (self.kind == "uint8")
            steps[self.reorder] = 1.5
        return steps

    def finish(self) -> bytes:
        if self.chance(0.05):
            self.add_input(self.pick_shape())
        self.tensors.append(self.add_input(self.pick_shape()))
        steps_left = self.rng.randint(2, 12)
        while steps_left:
            x = self.tensors[-1]
            if len(self.tensors) > 1 and (x.sample.size < 4 or self.chance(0.1)):
                if self.chance(0.95):
                    self.outputs += [x] * (x not in self.outputs)
                x = self.rng.choice(self.tensors)
            steps = self.list_steps(x)
            (step,) = self.rng.choices(list(steps), list(steps.values()))
            if result := step(x):
                self.tensors.append(result)
                steps_left -= 1

        outputs = [*self.outputs, last := self.tensors[-1]]
        for candidates in self.tensors, self.inputs, outputs:
            if self.chance(0.08):
                outputs.append(self.rng.choice(candidates))
        if self.has_constants and not self.is_int16 and len(last.shape) > 1 and self.chance(0.05):
            name = self.rng.choice(("ARG_MAX", "ARG_MIN"))
            outputs.append(self.model.arg_extreme(name, last, self.pick_axis(last)))
        self.rng.shuffle(outputs)
        return self.model.finish(*outputs)


def generate(seed: int, for_u85: bool = False) -> bytes:
    """`for_u85` adds the operators and weights for which only that NPU has hardware."""
    return _Network(seed, for_u85).finish()
