"""The kinds of setting of the Ethos-U55 and U65."""

from collections.abc import Iterator
from typing import ClassVar, Self

from carina_testing.settings.common import (
    TABLE_MEMORY,
    Kernel,
    Map,
    Memory,
    Registers,
    broadcast,
    copy_bytes,
    describe_scale,
    read_command_names,
)

_MODES = {
    "CONV": ["CONV"],
    "DEPTHWISE": ["DEPTHWISE"],
    "POOL": ["MAX_POOL", "AVERAGE_POOL", "REDUCE_SUM"],
    "ELEMENTWISE": ["MUL", "ADD", "SUB", "MIN", "MAX", "LRELU", "ABS", "CLZ", "SHR", "SHL"],
}
_BINARY = {"MUL", "ADD", "SUB", "MIN", "MAX", "SHR", "SHL"}
_UNSCALED = {"MIN", "MAX", "CLZ", "SHR", "SHL"}
_ROUNDINGS = ("double", "truncating", "natural")


class U55Kernel(Kernel):
    commands: ClassVar = read_command_names("U55")
    modes: ClassVar = {command: dict(enumerate(names)) for command, names in _MODES.items()}

    def __init__(self, registers: Registers, command: str, mode: int, memory: Memory) -> None:
        super().__init__(registers, command, mode, memory)
        self._broadcast = registers["IFM2_BROADCAST"] if self.name in _BINARY else 0
        self.broadcasts = bool(self._broadcast & 7)
        if self.name in _BINARY and not self._broadcast & 0x80:
            self.inputs["IFM2"] = Map.read(
                registers, "IFM2", broadcast(self.shape, self._broadcast)
            )
        height, width, _ = self.shape
        if not self._is_elementwise:
            height, width = self._read_along(0), self._read_along(1)
        self.ifm = Map.read(registers, "IFM", (height, width, registers["IFM_DEPTH_M1"] + 1))
        self.inputs["IFM"] = self.ifm

    @staticmethod
    def transfer(registers: Registers, memory: Memory) -> Iterator[str]:
        source, target = registers["DMA0_SRC_REGION"], registers["DMA0_DST_REGION"]
        if target & TABLE_MEMORY:
            yield f"DMA: region {source} to SHRAM"
        else:
            yield "DMA: strided" if (source | target) > 7 else copy_bytes(registers, memory)

    def _scales(self) -> set[tuple[int, int]]:
        registers = self._registers
        if self.name in _UNSCALED:
            return set()
        if registers["OFM_PRECISION"] & 0x100:
            return {(registers["OFM_SCALE"], registers["OFM_SCALE.parameter"])}
        if self.name == "MAX_POOL" or (self.name == "AVERAGE_POOL" and self._is_padded):
            return set()
        records = self._scale_records((self.shape[2] + 1) // 2)
        return {(int.from_bytes(record[5:9], "little"), record[9]) for record in records}

    def _arithmetic(self) -> Iterator[str]:
        registers, name, function = self._registers, self.name, self._registers["ACTIVATION"] & 31
        bits = f"{self.ifm.bits} to {self.ofm.bits} bits"
        yield f"{name}: {bits}"
        yield from self._types(self.inputs | {"OFM": self.ofm})
        if not self._is_elementwise:
            yield f"{name}: {self.ifm.bits} bits summed in {32 + 8 * registers['ACC_FORMAT']}"
        if not self._has_weights and name not in _UNSCALED:
            yield f"{name}: {'with' if registers['OFM_PRECISION'] & 0x100 else 'no'} global scale"
        rounding = _ROUNDINGS[registers["OFM_PRECISION"] >> 14]
        if name == "SHR":
            yield f"SHR: {rounding} rounding"
        for multiplier, shift in self._scales():
            if (scale := describe_scale(multiplier, shift)) != "unit scale":
                yield f"{name}: {bits}, {scale}"
                yield f"{name}: {rounding} rounding, shift {'above' if shift > 31 else 'up to'} 31"
            if registers["ACC_FORMAT"] and not self._is_elementwise and multiplier >= 2**15:
                yield f"{name}: 40-bit sums with a multiplier above 15 bits"
        if function >= 16:
            yield f"{name}: table of {self.ofm.type}"
        elif function:
            yield f"{name}: built-in activation"
        if name in ("ADD", "SUB"):
            yield from (f"ADD, SUB: {kind}" for kind in self._operand_scales())

    def _operand_scales(self) -> Iterator[str]:
        registers, precision = self._registers, self._registers["IFM_PRECISION"]
        if mode := precision >> 8 & 3:
            yield f"operand mode {mode} on {self.ifm.bits} bits{', swapped' * self._is_swapped}"
            yield f"operand with {_ROUNDINGS[precision >> 14]} rounding"
            return
        factors = registers["OPA_SCALE"], registers["OPB_SCALE"]
        if factors != (1, 1):
            relation = "equal" if factors[0] == factors[1] else "unequal"
            yield f"{relation} operand factors on {self.ifm.bits} bits"
            if relation == "unequal" and self._is_swapped:
                yield "unequal operand factors, swapped"
        if max(factors) >= 2**15:
            yield "operand factor of 32,768 or more"

    @property
    def _is_swapped(self) -> bool:
        return bool(self._broadcast & 0x40)

    def kinds(self, before: Self | None) -> Iterator[str]:
        yield from self._arithmetic()
        yield from self._places(self.inputs | {"OFM": self.ofm})
        yield from self._pipelining(before)
        if not self._is_elementwise:
            yield from self._window(self.ifm)
        if self._broadcast & 0x80:
            yield "IFM2: scalar"
        if self._is_swapped:
            yield f"{self.name}: swapped"
