"""The kinds of setting of the Ethos-U85."""

from collections.abc import Iterator
from typing import ClassVar, Self

from carina_testing.settings.common import (
    TABLE_MEMORY,
    Kernel,
    Map,
    Memory,
    Registers,
    Shape,
    as_signed,
    broadcast,
    copy_bytes,
    describe_scale,
    read_command_names,
)

_POOLS = "MAX_POOL AVERAGE_POOL REDUCE_SUM SUM_POOL NONE_POOL MIN_POOL ARGMAX_X ARGMAX_Y"
# By the parameter of the first.
_ELEMENTWISE = {
    0: "MUL ADD SUB MIN MAX LRELU ABS CLZ SHR SHL LSR DIV",
    16: "EQ NE GE GT",
    33: "AND OR XOR NOT",
    42: "AND_NOT",
}
_UNARY = {"LRELU", "ABS", "CLZ", "NOT"}
_ROUNDINGS = ("double", "natural", "asymmetric", "symmetric", "truncating", "downward")
_ORDERS = {0: "HWC", 1: "WHC", 2: "HCW", 3: "WCH", 6: "CHW", 7: "CWH"}
_TABLES = {
    1: "uint8",
    4: "int8",
    5: "int8 to int16",
    7: "int8 to int32",
    8: "int16",
    9: "int16 to int32",
    10: "tanh",
    11: "sigmoid",
}
_IN_MEMORY, _CHAINED, _SCALAR = 0, 2, 3
_INDEXED = 0x800


class U85Kernel(Kernel):
    commands: ClassVar = read_command_names("U85")
    modes: ClassVar = {
        "CONV": {0: "CONV", 1: "MATMUL"},
        "DEPTHWISE": {0: "DEPTHWISE"},
        "POOL": dict(enumerate(_POOLS.split())),
        "ELEMENTWISE": {
            mode: name
            for first, names in _ELEMENTWISE.items()
            for mode, name in enumerate(names.split(), first)
        },
        "RESIZE": {0: "BILINEAR", 1: "REPLICATE", 2: "NEAREST"},
    }

    def __init__(self, registers: Registers, command: str, mode: int, memory: Memory) -> None:
        super().__init__(registers, command, mode, memory)
        self._is_resize = command == "RESIZE"
        self._order = _ORDERS[registers["OFM_PRECISION"] >> 11 & 7]
        self._reversal = registers["OFM_PRECISION"] >> 9 & 3
        height, width, depth = (self.shape["HWC".index(axis)] for axis in self._order)
        self.ofm = Map.read(registers, "OFM", (height, width, depth))
        self._operands = {role: Map.read(registers, role, size) for role, size in self._sizes()}
        self._bits = next(iter(self._operands.values())).bits
        self._storage = {
            role: registers[f"{role}_PRECISION"] >> 14 for role in (*self._operands, "OFM")
        }
        self.inputs = self._select(_IN_MEMORY)
        self.broadcasts = self._is_elementwise and any(
            item.shape != self.shape for item in self.inputs.values()
        )
        self._table = registers["ACTIVATION"] & 0xFF
        # The members before it, and the operation before them.
        self._chain: list[U85Kernel] = []
        self._last_writer: U85Kernel | None = None

    @staticmethod
    def transfer(registers: Registers, memory: Memory) -> Iterator[str]:
        source, target = registers["DMA0_SRC_REGION"], registers["DMA0_DST_REGION"]
        if target & TABLE_MEMORY:
            yield f"DMA: region {source} to tables"
            return
        if (source | target) <= 7:
            yield copy_bytes(registers, memory)
            return
        name = "gather" if source & _INDEXED else "scatter" if target & _INDEXED else "DMA"
        dimensions = (source >> 9 & 3) + 1
        yield f"{name}: {dimensions}D"
        yield f"DMA: region {source & 7} to {target & 7}"
        if name != "DMA":
            yield f"DMA: indices in region {registers['DMA0_IDX_REGION']}"
        if dimensions > 1 and registers["DMA0_SIZE0"] == 1:
            yield f"{name}: {dimensions}D with one row"
        if name != "DMA" and dimensions == 3 and (skip := as_signed(registers["DMA0_IDX_SKIP1"])):
            yield f"{name}: {'gaps' if skip > 0 else 'negative gaps'} between indices"
        for side, bits in ("SRC", source), ("DST", target):
            rows = registers["DMA0_IDX_MAX"] + 1 if bits & _INDEXED else registers["DMA0_SIZE0"]
            for axis in range(rows == 1, max(dimensions - 1, 1)):
                pitch = as_signed(registers[f"DMA0_{side}_STRIDE{axis}"])
                if pitch < registers["DMA0_LEN"]:
                    word = "negative" if pitch < 0 else "short" if pitch else "zero"
                    yield f"DMA: {word} {side} pitch"
                elif axis == 0 and pitch > registers["DMA0_LEN"]:
                    yield f"DMA: gaps between {side} rows"

    def _sizes(self) -> Iterator[tuple[str, Shape]]:
        """Those of the inputs."""
        registers, depth = self._registers, self.shape[2]
        if self._is_elementwise:
            for role in ("IFM",) if self.name in _UNARY else ("IFM", "IFM2"):
                yield role, broadcast(self.shape, registers[f"{role}_BROADCAST"])
            return
        if self.name in ("CONV", "MATMUL", "REDUCE_SUM"):
            depth = registers["IFM_DEPTH_M1"] + 1
        if self._is_resize:
            yield "IFM", (self._extents[0], self._extents[1], depth)
        elif self.name != "NONE_POOL":
            yield "IFM", (self._read_along(0), self._read_along(1), depth)
        if self.name == "MATMUL":
            yield "IFM2", (1, self.shape[2], depth)
        elif self.name == "NONE_POOL" or registers["ACC_FORMAT"] >> 4 & 3 == 2:
            yield "IFM2", self.shape

    def _select(self, storage: int) -> dict[str, Map]:
        return {role: x for role, x in self._operands.items() if self._storage[role] == storage}

    def _scales(self) -> set[tuple[int, int]]:
        registers = self._registers
        if registers["OFM_PRECISION"] & 0x100:
            shift = registers["OFM_SCALE.parameter"] & 63
            has_fraction = self._is_resize or self.name.startswith("ARGMAX")
            return {(registers["OFM_SCALE"], max(shift - 16 * has_fraction, 0))}
        first = 6 if registers["ACC_FORMAT"] & 1 else 4
        records = self._scale_records(self.shape[2])
        return {(int.from_bytes(record[first:8], "little"), record[8]) for record in records}

    def _results(self) -> Iterator[str]:
        registers, name = self._registers, self.name
        bits, sums = f"{self._bits} to {self.ofm.bits} bits", registers["ACC_FORMAT"]
        yield f"{name}: {bits}"
        yield from self._types(self._operands | {"OFM": self.ofm})
        if registers["OFM_ZERO_POINT"]:
            yield f"{name}: OFM zero point"
        summed = f"{name}: {self._bits} bits summed in {48 if sums & 1 else 32}"
        has_sums = not (self._is_elementwise or self._is_resize)
        if has_sums:
            yield summed
            if sums >> 4 & 7:
                yield f"{name}: kept or loaded accumulators"
        yield f"{name}: {'with' if registers['OFM_PRECISION'] & 0x100 else 'no'} global scale"
        rounding = _ROUNDINGS[registers["OFM_SCALE.parameter"] >> 13]
        if name == "SHR":
            yield f"SHR: {rounding} rounding"
        for multiplier, shift in self._scales():
            if (scale := describe_scale(multiplier, shift)) != "unit scale":
                yield f"{name}: {bits}, {scale}"
                yield f"{name}: {rounding} rounding, shift {'above' if shift > 31 else 'up to'} 31"
                if has_sums:
                    yield f"{summed} and scaled"
        if self._table:
            yield f"{name}: table of {_TABLES[self._table & 31]}"
        elif (self.ofm.bits < 32) == bool(registers["ACTIVATION"] & 0x1000):
            yield f"{name}: {'unclamped narrow' if self.ofm.bits < 32 else 'clamped wide'} OFM"

    def _input_scales(self) -> Iterator[str]:
        for role in ("IFM", "IFM2") if self.name == "LRELU" else self._operands:
            bits = self._registers[f"{role}_SCALE.parameter"]
            shift, headroom = bits & 63, bits >> 6 & 31
            if self._registers[f"{role}_SCALE"] != 1 << shift:
                yield f"{self.name}: scaled input of {self._bits} bits"
                if shift:
                    mode = "natural rounding" if bits >> 13 else f"double rounding by {headroom}"
                    yield f"scaled input: {mode}"

    def _resizing(self) -> Iterator[str]:
        registers, name = self._registers, self.name
        for axis in "XY":
            unit, step = registers[f"RESIZE_{axis}_SCALE_N_M1"] + 1, f"RESIZE_{axis}_STEP"
            stride = (registers[f"{step}.parameter"] & 15) * unit + (registers[step] & 2047)
            yield f"{name}: {'reduces' if stride > unit else 'enlarges'}"
            if unit & (unit - 1):
                yield f"{name}: numerator that is no power of two"
            if offset := registers[f"RESIZE_{axis}_OFFSET"]:
                yield f"{name}: {'negative' if offset & 0x800 else 'positive'} offset"
        if self.inputs["IFM"].upper_rows < self._extents[0]:
            yield f"{name}: IFM in two rows of tiles"

    def _geometry(self) -> Iterator[str]:
        registers, name = self._registers, self.name
        is_stored = self._storage["OFM"] == _IN_MEMORY
        yield from self._places(self.inputs | ({"OFM": self.ofm} if is_stored else {}))
        if self._order != "HWC" or self._reversal:
            axis = "HWC"[self._reversal - 1]
            change = f"reversed along {axis}" if self._reversal else f"transposed to {self._order}"
            yield f"{self._group}: {change}"
            yield f"OFM: {change} in {'NHCWB16' if self.ofm.is_bricked else 'NHWC'}"
            yield f"OFM: {change} with {self.ofm.bits} bits"
            if self.ofm.upper_rows < self.ofm.shape[0]:
                yield f"OFM: {change} in two rows of tiles"
        if self._is_elementwise:
            yield from self._input_scales()
            if len({operand.type for operand in self._operands.values()}) > 1:
                yield "elementwise: inputs of two types"
            yield from (f"{role}: scalar {x.type}" for role, x in self._select(_SCALAR).items())
        elif self._is_resize:
            yield from self._resizing()
        elif name != "NONE_POOL":
            yield from self._window(self._operands["IFM"])
        if name == "CONV" and (coding := registers["WEIGHT_FORMAT"]):
            words = [word for word, bit in (("sparse", 16), ("fast", 1)) if coding & bit]
            yield f"CONV: {' and '.join(words)} weights on {self._bits} bits"

    def _chaining(self) -> Iterator[str]:
        members, feeds = [*self._chain, self], self._storage["OFM"] == _CHAINED
        if feeds:
            yield f"chain: buffer of {self.ofm.bits} bits"
        if feeds and not self._chain:
            yield f"chain: started by {self.name}"
        if not self._chain:
            return
        yield f"chain: continued by {self.name}"
        yield f"chain: {len(members)} members"
        yield f"chain: {sum(len(member.inputs) for member in members)} maps"
        yield f"chain: {len({member._table for member in members} - {0})} tables"
        buffers = self._select(_CHAINED)
        yield f"chain: buffer as {' and '.join(buffers)}"
        if len(buffers) > len({buffer.region for buffer in buffers.values()}):
            yield "chain: one buffer as both inputs"
        for buffer in buffers.values():
            writer = self._chain[buffer.region]
            if writer is not self._chain[-1]:
                yield "chain: buffer of an earlier member"
            if writer.ofm.is_signed != buffer.is_signed:
                yield "chain: buffer with another sign"
        if self.broadcasts:
            yield "chain: later member that broadcasts"
        for member in [] if feeds else self._chain:
            for read in filter(self.ofm.meets, member.inputs.values()):
                yield f"chain: OFM {self._describe_overlap(read)} an input of {member._group}"

    def kinds(self, before: Self | None) -> Iterator[str]:
        self._last_writer = before
        if before and before._storage["OFM"] == _CHAINED:
            self._chain, self._last_writer = [*before._chain, before], before._last_writer
        if self._storage["OFM"] in (_IN_MEMORY, _CHAINED):
            yield from self._results()
        yield from self._geometry()
        yield from self._chaining()
        last = self._last_writer
        yield from self._pipelining(last)
        if last and self._registers["BLOCKDEP"] and (last._order != "HWC" or last._reversal):
            yield "BLOCKDEP: after a transposed or reversed OFM"
