"""The kinds of setting that every family has."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from carina_testing.tools import SOURCE_DIR

LONG, TABLE_MEMORY = 0x4000, 0x100

Shape = tuple[int, int, int]
# The data word of a long command, and the parameter of a short one. The parameter of a long
# command is under its name and ".parameter".
Registers = defaultdict[str, int]
# The constants, and what has been transferred, by region.
Memory = defaultdict[int, bytearray]


def read_command_names(family: str) -> dict[int, str]:
    files = ("CommonRegisters.def", f"{family}/Registers.def")
    text = "".join((SOURCE_DIR / "include/carina/EthosU" / name).read_text() for name in files)
    return {int(code, 16): name for name, code in re.findall(r'"(\w+)", (0x\w+)', text)}


def as_signed(word: int) -> int:
    return (word + 2**31) % 2**32 - 2**31


@dataclass(frozen=True)
class Map:
    """A feature map, as far as one operation touches it."""

    region: int
    bits: int
    is_signed: bool
    is_bricked: bool
    shape: Shape
    strides: tuple[int, int, int]
    base: int
    # The rows in the first tile, and where the others begin.
    upper_rows: int
    lower_base: int
    right_base: int
    # The height and the width of the first tile.
    tile: tuple[int, int]

    @staticmethod
    def read(registers: Registers, name: str, shape: Shape) -> "Map":
        precision = registers[f"{name}_PRECISION"]
        y, x, c = (as_signed(registers[f"{name}_STRIDE_{axis}"]) for axis in "YXC")
        return Map(
            registers[f"{name}_REGION"],
            8 << (precision >> (1 if name == "OFM" else 2) & 3),
            bool(precision & 1),
            bool(precision & 0x40),
            shape,
            (y, x, c),
            registers[f"{name}_BASE0"],
            min(registers[f"{name}_HEIGHT0_M1"] + 1, shape[0]),
            registers[f"{name}_BASE2"],
            registers[f"{name}_BASE1"],
            (registers[f"{name}_HEIGHT0_M1"] + 1, registers[f"{name}_WIDTH0_M1"] + 1),
        )

    @property
    def type(self) -> str:
        return f"{'' if self.is_signed else 'u'}int{self.bits}"

    def spans(self) -> Iterator[tuple[int, int]]:
        """From the lowest address of each tile to behind its highest."""
        (height, width, depth), (y, x, c), size = self.shape, self.strides, self.bits // 8
        pitch, left = 16 * size if self.is_bricked else x, min(self.tile[1], width)
        deep = (depth - 1) // 16 * c + 16 * size if self.is_bricked else depth * size
        for base, rows, columns in (
            (self.base, self.upper_rows, left),
            (self.lower_base, height - self.upper_rows, left),
            (self.right_base, height, width - left),
        ):
            if rows and columns:
                steps = ((rows - 1) * y, (columns - 1) * pitch)
                yield (
                    base + sum(min(step, 0) for step in steps),
                    base + sum(max(step, 0) for step in steps) + deep,
                )

    def meets(self, other: "Map") -> bool:
        return self.region == other.region and any(
            a < d and c < b for a, b in self.spans() for c, d in other.spans()
        )

    def addressing(self) -> Iterator[str]:
        (height, width, depth), (y, x, _) = self.shape, self.strides
        yield f"{'NHCWB16' if self.is_bricked else 'NHWC'} of {self.bits} bits"
        if self.upper_rows < height:
            yield "two rows of tiles"
        if self.tile[1] < width:
            yield "two columns of tiles"
        for word, tile, size in zip(("higher", "wider"), self.tile, self.shape, strict=False):
            if tile > size:
                yield f"tile {word} than the map"
        pixel = depth * self.bits // 8
        axes = [("row", height, y)] + [("column", width, x)] * (not self.is_bricked)
        for axis, size, stride in axes:
            if size > 1 and stride <= 0:
                yield f"{'negative' if stride else 'zero'} {axis} stride"
        if self.is_bricked:
            return
        if any(size > 1 and 0 < abs(stride) < pixel for _, size, stride in axes):
            yield "pixels that overlap"
        if width > 1 and abs(x) > pixel:
            yield "gaps between pixels"
        if height > 1 and width > 1 and 0 < abs(y) < width * abs(x):
            yield "rows that interleave"


def describe_scale(multiplier: int, shift: int) -> str:
    if multiplier == 1 << shift:
        return "unit scale"
    return "shift" if multiplier == 1 else f"multiplier{' of 32 bits' * (multiplier >= 2**31)}"


def broadcast(shape: Shape, bits: int) -> Shape:
    height, width, depth = (1 if bits >> axis & 1 else size for axis, size in enumerate(shape))
    return height, width, depth


def copy_bytes(registers: Registers, memory: Memory) -> str:
    """Carries out a plain transfer, since scales may be read from its destination."""
    source, target = registers["DMA0_SRC_REGION"], registers["DMA0_DST_REGION"]
    data = memory[source][registers["DMA0_SRC"] : registers["DMA0_SRC"] + registers["DMA0_LEN"]]
    start = registers["DMA0_DST"]
    memory[target] += bytes(max(0, start - len(memory[target])))
    memory[target][start : start + len(data)] = data
    return f"DMA: region {source} to {target}"


class Kernel(ABC):
    """An operation other than a transfer. Its kinds must be taken before a register changes."""

    commands: ClassVar[dict[int, str]]
    # The operations of each command, by its parameter.
    modes: ClassVar[dict[str, dict[int, str]]]

    def __init__(self, registers: Registers, command: str, mode: int, memory: Memory) -> None:
        self._registers, self._memory = registers, memory
        self.name = self.modes[command][mode]
        self._is_elementwise = command == "ELEMENTWISE"
        self._group = "elementwise" if self._is_elementwise else self.name
        self._has_weights = self.name in ("CONV", "DEPTHWISE")
        height, width, depth = (registers[f"OFM_{x}_M1"] + 1 for x in ("HEIGHT", "WIDTH", "DEPTH"))
        self.shape = height, width, depth
        self.ofm = Map.read(registers, "OFM", self.shape)
        # Those in memory.
        self.inputs: dict[str, Map] = {}
        self.broadcasts = False
        bits = registers["KERNEL_STRIDE"]
        self._strides = [1 + (bits >> a & 1) + 2 * (bits >> b & 1) for a, b in ((1, 9), (0, 6))]
        self._extents = [registers[f"KERNEL_{side}_M1"] + 1 for side in ("HEIGHT", "WIDTH")]
        self._pads = [registers[f"IFM_PAD_{x}"] for x in ("TOP", "BOTTOM", "LEFT", "RIGHT")]
        self._is_padded = any(self._pads) and not self._is_elementwise

    @staticmethod
    @abstractmethod
    def transfer(registers: Registers, memory: Memory) -> Iterator[str]:
        """The kinds of a DMA_START."""

    @abstractmethod
    def kinds(self, before: Self | None) -> Iterator[str]: ...

    def _read_along(self, axis: int) -> int:
        reach = (self.shape[axis] - 1) * self._strides[axis] + self._extents[axis]
        inner = reach - sum(self._pads[2 * axis : 2 * axis + 2])
        return (inner + 1) // 2 if self._registers["IFM_UPSCALE"] else inner

    def _scale_records(self, count: int) -> Iterator[bytearray]:
        registers = self._registers
        region, start = self._memory[registers["SCALE_REGION"]], registers["SCALE_BASE"]
        for index in range(min(registers["SCALE_LENGTH"] // 10, count)):
            if len(record := region[start + 10 * index : start + 10 * index + 10]) == 10:
                yield record

    def _types(self, operands: dict[str, Map]) -> Iterator[str]:
        for role, feature_map in operands.items():
            if not feature_map.is_signed:
                yield f"{self._group}: {feature_map.type} {role}"
            if self._registers[f"{role}_ZERO_POINT"]:
                yield f"{role}: zero point of {feature_map.type}"

    def _places(self, maps: dict[str, Map]) -> Iterator[str]:
        for role, feature_map in maps.items():
            yield from (f"{role}: {kind}" for kind in feature_map.addressing())
            yield f"{role}: region {feature_map.region}"
            if role != "OFM" and "OFM" in maps and feature_map.meets(self.ofm):
                yield f"{self._group}: OFM {self._describe_overlap(feature_map)} its {role}"
            sizes = zip("HWC", feature_map.shape, self.shape, strict=True)
            axes = "".join(axis for axis, part, whole in sizes if part < whole)
            if axes and self._is_elementwise and role != "OFM":
                yield f"{role}: broadcast along {axes}"

    def _describe_overlap(self, read: Map) -> str:
        is_same = read.base == self.ofm.base and read.shape == self.ofm.shape
        return "over" if is_same else "among the bytes of"

    def _window(self, ifm: Map) -> Iterator[str]:
        registers, name = self._registers, self.name
        bits = registers["KERNEL_STRIDE"]
        yield f"{name}: stride up to {max(self._strides)}"
        if self._strides[0] != self._strides[1]:
            yield f"{name}: unequal strides"
        if max(self._extents) > 8:
            yield f"{name}: kernel above 8"
        if bits & 0x18:
            yield f"{name}: dilation{' and stride' * (max(self._strides) > 1)}"
        if self._is_padded:
            yield f"{name}: padding {'above' if max(self._pads) > 7 else 'up to'} 7"
        if upscale := registers["IFM_UPSCALE"]:
            yield f"{name}: upscaling {upscale}"
        if name == "CONV":
            yield f"CONV: {'part-kernel' if bits & 4 else 'depth'} first on {ifm.bits} bits"
        if self._has_weights:
            yield f"weights: region {registers['WEIGHT_REGION']}"
            yield f"scales: region {registers['SCALE_REGION']}"

    def _pipelining(self, before: "Kernel | None") -> Iterator[str]:
        if not self._registers["BLOCKDEP"]:
            return
        if before is None:
            yield "BLOCKDEP: on the first operation"
            return
        made = before.ofm
        read = {role: item for role, item in self.inputs.items() if item.meets(made)}
        if not read:
            yield "BLOCKDEP: after an independent operation"
        if len(read) == 2:
            yield "BLOCKDEP: after the producer of both inputs"
        if any(item.meets(self.ofm) for item in before.inputs.values()):
            yield "BLOCKDEP: overwriting the last operation's input"
        if read and before.broadcasts:
            yield "BLOCKDEP: after a producer that broadcasts"
        for role, item in read.items():
            if self._is_elementwise and item.shape != self.shape:
                yield f"BLOCKDEP: after the producer of a broadcast {role}"
            elif (item.base, item.shape) == (made.base, made.shape):
                yield f"BLOCKDEP: after the producer of the {role}"
            elif item.strides[0] == made.strides[0]:
                yield f"BLOCKDEP: after the producer of a part of the {role}"
            else:
                yield f"BLOCKDEP: after the producer of the {role} under another shape"
