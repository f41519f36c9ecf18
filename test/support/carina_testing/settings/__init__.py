"""Sorts the register settings of a command stream into kinds, whichever compiler wrote it.

A kind is what the hardware might treat in a way of its own: a mode, a combination of types, a
range of a scale, a pattern of strides, a relation to the operation before. Sizes and addresses
within such a range make no new kind.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from carina_testing.reference import unpack
from carina_testing.settings.common import LONG, Kernel, Registers
from carina_testing.settings.u55 import U55Kernel
from carina_testing.settings.u85 import U85Kernel

# The Ethos-U85's kinds are its own, and begin with this.
U85_PREFIX = "U85 "
_HEADER_WORDS, _ID_WORD, _U85_ID = 8, 3, 0x20007000


def _classify_stream(payload: bytes, constants: bytes) -> set[str]:
    content = np.frombuffer(payload, "<u4").tolist()
    is_u85 = content[_ID_WORD] == _U85_ID
    family: type[Kernel] = U85Kernel if is_u85 else U55Kernel
    words = iter(content[_HEADER_WORDS:])
    registers: Registers = defaultdict(int)
    kinds, memory, before = set(), defaultdict(bytearray, {0: bytearray(constants)}), None
    for word in words:
        parameter, code = divmod(word, 1 << 16)
        name = family.commands[code]
        kinds.add(f"command {name}")
        registers[name] = next(words) if code & LONG else parameter
        registers[f"{name}.parameter"] = parameter
        if name in family.modes:
            kernel = family(registers, name, parameter, memory)
            kinds.update(kernel.kinds(before))
            before = kernel
        elif name == "DMA_START":
            kinds.update(family.transfer(registers, memory))
        elif name.endswith("_WAIT"):
            kinds.add(f"{name}: {parameter}")
    return {U85_PREFIX * is_u85 + kind for kind in kinds}


def classify(compiled: Path) -> set[str]:
    """The kinds of setting in a compiled `.tflite` or a raw archive."""
    if compiled.suffix == ".npz":
        archive = np.load(compiled)
        return _classify_stream(archive["cmd_data"].tobytes(), archive["weight_data"].tobytes())
    model, kinds = unpack(compiled), set()
    for graph in model.subgraphs:
        for operator in graph.operators:
            if model.operatorCodes[operator.opcodeIndex].customCode == b"ethos-u":
                buffers = (model.buffers[graph.tensors[n].buffer].data for n in operator.inputs[:2])
                kinds |= _classify_stream(*(b"" if x is None else x.tobytes() for x in buffers))
    return kinds
