"""Random sequences of computations and transfers, and a model of when they are safe.

The model follows the hardware's rules on sets of addresses. It shares nothing with the compiler
or the simulator, and so can judge both.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The model gives each memory its own addresses.
_CONSTANTS, _SHRAM = 1 << 20, 1 << 21
_MAP_BYTES, _STREAM_BYTES, _TABLE_BYTES = 1024, 640, 256
_SHAPES = ((8, 8, 16), (16, 4, 16), (4, 8, 32), (4, 4, 64))

Addresses = frozenset[int]


def _collect(*arrays: NDArray[np.int64]) -> Addresses:
    return frozenset(address for array in arrays for address in array.ravel().tolist())


@dataclass(frozen=True)
class Buffer:
    name: str
    # Of each element.
    addresses: NDArray[np.int64]
    storage: str = "arena"

    @property
    def type(self) -> str:
        return f"!npu.buffer<{'x'.join(map(str, self.addresses.shape))}xi8, {self.storage}>"


@dataclass(frozen=True)
class Transfer:
    reads: Addresses
    writes: Addresses


@dataclass(frozen=True)
class Computation:
    reads: Addresses
    writes: Addresses
    has_table: bool
    # What its first jobs read of its maps, and what its last blocks write, from the end back.
    first_jobs: Sequence[Addresses]
    last_blocks: Sequence[Addresses]
    blockdep: int = 0


@dataclass(frozen=True)
class Wait:
    is_for_transfers: bool
    unfinished: int


Step = Transfer | Computation | Wait


def shares_table_banks(accelerator: str) -> bool:
    return accelerator in ("ethos-u55-32", "ethos-u55-64")


def _conflict(step: Transfer | Computation, other: Transfer | Computation) -> bool:
    return bool(step.writes & (other.reads | other.writes) or step.reads & other.writes)


def _races(before: Computation, step: Computation, accelerator: str) -> bool:
    if shares_table_banks(accelerator) and before.has_table and not step.has_table:
        return step.blockdep > 0
    return any(
        i + j < step.blockdep and job & block
        for i, job in enumerate(step.first_jobs)
        for j, block in enumerate(before.last_blocks)
    )


def find_hazard(steps: Sequence[Step], accelerator: str) -> str | None:
    """The command that the first unsafe step lacks, or has set too high."""
    transfers: list[Transfer] = []
    computations: list[Computation] = []
    for step in steps:
        if isinstance(step, Wait):
            queue = transfers if step.is_for_transfers else computations
            del queue[: -step.unfinished or None]
            continue
        # Issuing into a full queue waits for its oldest entry.
        if isinstance(step, Transfer):
            del transfers[: -1 if "u65" in accelerator else None]
            if any(_conflict(step, other) for other in computations):
                return "KERNEL_WAIT"
        if any(_conflict(step, other) for other in transfers):
            return "DMA_WAIT"
        if isinstance(step, Transfer):
            transfers.append(step)
        elif computations and _races(computations[-1], step, accelerator):
            return "BLOCKDEP"
        else:
            computations = [*computations[-1:], step]
    return None


class RandomSequence:
    """A function on allocated buffers, which overwrites a few of them again and again."""

    def __init__(self, accelerator: str, seed: int, length: int) -> None:
        self.steps: list[Transfer | Computation] = []
        self._accelerator = accelerator
        self._rng = random.Random(f"{accelerator} {seed}")
        self._lines: list[str] = []
        self._ends = {"arena": 0, "constants": 0, "shram": 0}
        self._stored = self._place("constants", _STREAM_BYTES)
        self._entries = self._place("constants", _TABLE_BYTES)
        self._noise = self._place("constants", *_SHAPES[0])
        self._maps = [self._place("arena", *_SHAPES[0]) for _ in range(3)]
        self._streams = [self._place("arena", _STREAM_BYTES) for _ in range(2)]
        self._tables = [self._place("shram", _TABLE_BYTES) for _ in range(2)]
        self._bricks = self._place_bricks()
        self._loaded: set[str] = set()

        for buffer in self._maps:
            self._transfer(self._noise, buffer)
        self._compute("abs", [self._reshape(self._maps[0], (4, 8, 32))], self._bricks)
        for _ in range(length):
            self._rng.choice([self._add_computation] * 2 + [self._add_transfer])()

    @property
    def ir(self) -> str:
        result, tensor = self._maps[0], f"tensor<{_MAP_BYTES}xi8>"
        return "\n".join(
            [
                f"func.func @main() -> {tensor} {{",
                *self._lines,
                f"%result = npu.output {result.name} : {result.type} -> {tensor}",
                f"return %result : {tensor}",
                "}",
            ]
        )

    def _define(self, operation: str, addresses: NDArray[np.int64], storage: str) -> Buffer:
        buffer = Buffer(f"%{len(self._lines)}", addresses, storage)
        self._lines.append(f"{buffer.name} = npu.{operation} {buffer.type}")
        return buffer

    def _place(self, space: str, *shape: int) -> Buffer:
        size, offset = int(np.prod(shape)), self._ends[space]
        self._ends[space] += size
        first = offset + {"arena": 0, "constants": _CONSTANTS, "shram": _SHRAM}[space]
        kind = f"constant(dense<1> : tensor<{size}xi8>)" if space == "constants" else "alloc"
        addresses = np.arange(first, first + size).reshape(shape)
        return self._define(f"{kind} at {offset} :", addresses, space)

    def _place_bricks(self) -> Buffer:
        offset = self._ends["arena"]
        self._ends["arena"] += _MAP_BYTES
        stored = np.arange(offset, offset + _MAP_BYTES).reshape(4, 2, 8, 16)
        addresses = stored.transpose(0, 2, 1, 3).reshape(4, 8, 32)
        return self._define(f"alloc at {offset} :", addresses, "arena, nhcwb16")

    def _reshape(self, whole: Buffer, shape: Sequence[int]) -> Buffer:
        operation = f"reinterpret {whole.name} : {whole.type} ->"
        return self._define(operation, whole.addresses.reshape(shape), whole.storage)

    def _cut(self, whole: Buffer, shape: Sequence[int]) -> Buffer:
        """Any box of this shape."""
        if whole is not self._bricks:
            shapes = [other for other in _SHAPES if np.all(np.greater_equal(other, shape))]
            whole = self._reshape(whole, self._rng.choice(shapes))
        origin = [
            self._rng.randrange(0, extent - size + 1, step)
            for extent, size, step in zip(whole.addresses.shape, shape, (1, 1, 16), strict=True)
        ]
        box = tuple(slice(first, first + size) for first, size in zip(origin, shape, strict=True))
        operation = f"view {whole.name}{origin} : {whole.type} ->"
        return self._define(operation, whole.addresses[box], whole.storage)

    def _transfer(self, source: Buffer, destination: Buffer) -> None:
        self._lines.append(
            f"npu.dma {source.name} to {destination.name} : {source.type} to {destination.type}"
        )
        self._loaded.add(destination.name)
        self.steps.append(Transfer(_collect(source.addresses), _collect(destination.addresses)))

    def _add_transfer(self) -> None:
        choices = [
            (self._stored, self._rng.choice(self._streams)),
            (self._entries, self._rng.choice(self._tables)),
            (self._noise, self._rng.choice(self._maps)),
            self._rng.sample(self._maps, 2),
        ]
        self._transfer(*self._rng.choice(choices))

    def _load(self, source: Buffer, places: Sequence[Buffer]) -> Buffer:
        place = self._rng.choice(places)
        if place.name not in self._loaded:
            self._transfer(source, place)
        return place

    def _add_computation(self) -> None:
        rng = self._rng
        kind = rng.choice(["conv", "depthwise", "max_pool", "abs", "add"])
        limit = rng.choice(_SHAPES)
        wholes = [*self._maps, self._bricks] if limit == (4, 8, 32) else self._maps
        target, *others = rng.sample(wholes, len(wholes))
        read = [rng.choice([size, size, rng.randint(1, size)]) for size in limit[:2]]
        read.append(rng.randrange(16, limit[2] + 1, 16))
        inputs = [self._cut(whole, read) for whole in others[: 1 + (kind == "add")]]
        stride, taps = (1, 1) if kind in ("abs", "add") else (rng.randint(1, 2), rng.choice([1, 3]))
        written = [-(-size // stride) for size in read[:2]]
        written.append(rng.randrange(16, limit[2] + 1, 16) if kind == "conv" else read[2])
        self._compute(kind, inputs, self._cut(target, written), taps, stride)

    def _compute(
        self, kind: str, inputs: Sequence[Buffer], output: Buffer, taps: int = 1, stride: int = 1
    ) -> None:
        rng, shape = self._rng, output.addresses.shape
        others = {}
        if kind in ("conv", "depthwise"):
            for role in ("weights", "scales"):
                is_staged = rng.random() < 0.6
                others[role] = (
                    self._load(self._stored, self._streams) if is_staged else self._stored
                )
        if rng.random() < 0.3:
            others["table"] = self._load(self._entries, self._tables)
        spoiled = []
        if "table" not in others and shares_table_banks(self._accelerator):
            spoiled = [table.addresses for table in self._tables]
            self._loaded -= {table.name for table in self._tables}

        block = [rng.choice([2, 4]), rng.choice([2, 4, 8]), 16]
        # Only a window of one tap can end before the input does.
        inputs = [self._trim(buffer, shape, stride) if taps == 1 else buffer for buffer in inputs]
        pad = []
        for outputs, size in zip(shape[:2], inputs[0].addresses.shape[:2], strict=True):
            pad += [taps // 2, (outputs - 1) * stride + taps - taps // 2 - size]
        has_second_core = "weights" in others and self._accelerator == "ethos-u65-512"
        operands = [*inputs, *others.values(), output]
        self._lines.append(
            f"npu.compute<{kind}> {', '.join(buffer.name for buffer in inputs)} "
            + "".join(f"{role} {buffer.name} " for role, buffer in others.items())
            + f"to {output.name} window<kernel = {[taps] * 2}, stride = {[stride] * 2},"
            + f" pad = {pad}> input<> output<> blocking<{block}>"
            + f" second_core {[_STREAM_BYTES // 2] * 2}" * has_second_core
            + f" : ({', '.join(buffer.type for buffer in operands)}) -> ()"
        )

        spans = (
            [slice(first, min(first + step, size)) for first in range(0, size, step)]
            for size, step in zip(shape, block, strict=True)
        )
        blocks = list(itertools.product(*spans))
        jobs = _list_jobs(blocks, inputs, kind == "conv", taps, stride)
        self.steps.append(
            Computation(
                _collect(*(buffer.addresses for buffer in operands[:-1])),
                _collect(output.addresses, *spoiled),
                "table" in others,
                list(itertools.islice(jobs, 3)),
                [_collect(output.addresses[box]) for box in blocks[:-4:-1]],
            )
        )

    def _trim(self, buffer: Buffer, outputs: Sequence[int], stride: int) -> Buffer:
        rows, columns = ((size - 1) * stride + 1 for size in outputs[:2])
        operation = f"view {buffer.name}[0, 0, 0] : {buffer.type} ->"
        return self._define(operation, buffer.addresses[:rows, :columns], buffer.storage)


def _list_jobs(
    blocks: Sequence[tuple[slice, ...]],
    inputs: Sequence[Buffer],
    reads_all_channels: bool,
    taps: int,
    stride: int,
) -> Iterator[Addresses]:
    """A job is one block's work on up to 32 input channels."""
    depth = inputs[0].addresses.shape[2]
    for *sides, own in blocks:
        rows, columns = (
            slice(max(side.start * stride - taps // 2, 0), (side.stop - 1) * stride + taps // 2 + 1)
            for side in sides
        )
        parts = [slice(first, first + 32) for first in range(0, depth, 32)]
        for channels in parts if reads_all_channels else [own]:
            yield _collect(*(buffer.addresses[rows, columns, channels] for buffer in inputs))
