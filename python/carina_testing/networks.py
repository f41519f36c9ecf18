"""Random int8 networks, which combine operators in ways that nobody thought of."""

import random
from collections.abc import Callable
from pathlib import Path

from carina_testing.builder import ModelBuilder, Tensor

_DEPTHS = (1, 3, 8, 16, 17, 24, 32, 48, 64, 100)
_ACTIVATIONS = ("NONE", "NONE", "RELU", "RELU6")


class _Network:
    """Grows a model of rank-4 tensors, mostly from the newest one."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.model = ModelBuilder(seed)
        sizes = (self.rng.randint(6, 48), self.rng.randint(1, 40), self.rng.choice(_DEPTHS[:5]))
        self.tensors = [self.model.input(1, *sizes)]

    def window(self, x: Tensor) -> tuple[tuple[int, int], tuple[int, int]]:
        """A kernel that fits `x`, and its stride."""
        height, width = (min(size, self.rng.choice((1, 2, 3, 3, 5))) for size in x.shape[1:3])
        stride_y, stride_x = self.rng.choices((1, 2, 3), (8, 3, 1), k=2)
        return (height, width), (stride_y, stride_x)

    def options(self) -> dict[str, str]:
        padding = self.rng.choice(("SAME", "SAME", "VALID"))
        return {"padding": padding, "activation": self.rng.choice(_ACTIVATIONS)}

    def conv(self, x: Tensor) -> Tensor:
        options = self.options()
        # Rescaling such sums to the range 0 to 6 overflows in TFLite's own kernel.
        if options["activation"] == "RELU6" and abs(x.sample).max() > 1e4:
            options["activation"] = "RELU"
        dilation = self.rng.choice((1, 1, 2)) if options["padding"] == "SAME" else 1
        return self.model.conv(
            x,
            self.rng.choice(_DEPTHS),
            *self.window(x),
            dilation=dilation,
            padding=options["padding"],
            activation=options["activation"],
        )

    def depthwise(self, x: Tensor) -> Tensor:
        return self.model.depthwise(x, *self.window(x), padding=self.options()["padding"])

    def pool(self, x: Tensor) -> Tensor:
        pool = self.rng.choice((self.model.max_pool, self.model.average_pool))
        return pool(x, *self.window(x), padding=self.options()["padding"])

    def residual(self, x: Tensor) -> Tensor:
        wide = self.model.depthwise(self.model.conv(x, self.rng.choice(_DEPTHS), 1))
        return self.model.add(x, self.model.conv(wide, x.shape[3], 1))

    def binary(self, x: Tensor) -> Tensor:
        others = [tensor for tensor in self.tensors if tensor.shape == x.shape]
        others.append(self.model.constant(*(self.rng.choice((1, size)) for size in x.shape)))
        others.append(self.model.mean(x, (1, 2), keep_dims=True))
        operands = [x, self.rng.choice(others)]
        self.rng.shuffle(operands)
        operators = [self.model.add, self.model.mul]
        # x - x would get a scale so small that TFLite's kernel shifts by a negative amount.
        if operands[0] is not operands[1] and max(x.shape[1:3]) > 1:
            operators.append(self.model.sub)
        return self.rng.choice(operators)(operands[0], operands[1])

    def table(self, x: Tensor) -> Tensor:
        return self.rng.choice((self.model.tanh, self.model.logistic))(x)

    def pad(self, x: Tensor) -> Tensor:
        rows, columns = ((self.rng.randint(0, 2), self.rng.randint(0, 2)) for _ in range(2))
        return self.model.pad(x, (0, 0), rows, columns, (0, self.rng.choice((0, 0, 0, 5))))

    def reshape(self, x: Tensor) -> Tensor:
        return self.model.reshape(x, 1, x.shape[2], x.shape[1], x.shape[3])

    def finish(self) -> bytes:
        steps: dict[Callable[[Tensor], Tensor], int] = {
            self.conv: 6,
            self.depthwise: 3,
            self.pool: 2,
            self.residual: 2,
            self.binary: 3,
            self.table: 1,
            self.pad: 1,
            self.reshape: 1,
        }
        outputs = []
        for step in self.rng.choices(list(steps), list(steps.values()), k=self.rng.randint(3, 14)):
            x = self.tensors[-1]
            if len(self.tensors) > 2 and self.rng.random() < 0.1:
                outputs.append(x)
                x = self.rng.choice(self.tensors)
            self.tensors.append(step(x))
        return self.model.finish(*outputs, self.tensors[-1])


def write_network(seed: int, folder: Path) -> Path:
    path = folder / f"network_{seed}.tflite"
    path.write_bytes(_Network(seed).finish())
    return path
