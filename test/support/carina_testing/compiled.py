"""Runs compiled files, and edits their command streams."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from carina_testing.reference import Array, pack, unpack
from carina_testing.tools import run

_HEADER_WORDS = 8
_LONG = 0x4000


def run_file(model: Path, inputs: Sequence[Array], folder: Path, *flags: str) -> list[Array]:
    """What `carina run` makes of the inputs. It keeps its files in `folder`."""
    options = [f"--output-dir={folder}", *flags]
    for index, value in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", value)
        options.append(f"--input={folder}/input_{index}.npy")
    run("carina", "run", model, *options)
    if model.suffix == ".c":
        count = int(model.with_suffix(".h").read_text().split("_NUM_OUTPUTS ")[1].split()[0])
    elif model.suffix == ".npz":
        count = len(np.load(model)["output_offset"])
    else:
        count = len(unpack(model).subgraphs[0].outputs)
    return [np.load(folder / f"output_{index}.npy") for index in range(count)]


def report(model: Path, *flags: str) -> Any:
    return json.loads(run("carina", "report", model, "--json", *flags).stdout)


def get_plan(objects: Any) -> Array:
    """Each tensor's offset in the arena of an unpacked compiled file, or -1."""
    (entry,) = (entry for entry in objects.metadata if entry.name == b"OfflineMemoryAllocation")
    return np.asarray(objects.buffers[entry.buffer].data.view("<i4")[3:])


@dataclass
class Command:
    name: str
    code: int
    # The data word of a long command, and the parameter of a short one.
    value: int
    long_parameter: int = 0

    def words(self) -> list[int]:
        if self.code & _LONG:
            return [self.code | self.long_parameter << 16, self.value]
        return [self.code | self.value << 16]


def _read_payload(objects: Any) -> tuple[Any, list[int]]:
    """The tensor of the first operator's driver payload, and the words in it."""
    graph = objects.subgraphs[0]
    tensor = graph.tensors[graph.operators[0].inputs[0]]
    return tensor, objects.buffers[tensor.buffer].data.view("<u4").tolist()


def read_stream(model: Path) -> list[Command]:
    commands, words = [], iter(_read_payload(unpack(model))[1][_HEADER_WORDS:])
    for line in run("carina", "disasm", model).stdout.splitlines():
        parameter, code = divmod(next(words), 1 << 16)
        values = (next(words), parameter) if code & _LONG else (parameter,)
        commands.append(Command(line.split()[1], code, *values))
    return commands


def pack_aligned(objects: Any) -> bytes:
    """TensorFlow's writer does not align buffers, so they go behind the flatbuffer."""
    filled = [buffer for buffer in objects.buffers if buffer.data is not None and len(buffer.data)]
    blobs = [(buffer, buffer.data.tobytes()) for buffer in filled]
    start, tail = len(pack(objects)) // 16 * 16 + 4096 + 32 * len(blobs), b""
    for buffer, blob in blobs:
        buffer.data, buffer.offset, buffer.size = None, start + len(tail), len(blob)
        tail += blob + bytes(-len(blob) % 16)
    return pack(objects).ljust(start, b"\0") + tail


Edit = Callable[[list[Command]], list[Command]]


def drop(name: str) -> Edit:
    return lambda commands: [command for command in commands if command.name != name]


def change(name: str, function: Callable[[int], int]) -> Edit:
    return lambda commands: [
        replace(command, value=function(command.value)) if command.name == name else command
        for command in commands
    ]


def edit_stream(model: Path, output: Path, edit: Edit) -> Path:
    """Writes a copy of `model` with other commands."""
    objects = unpack(model)
    tensor, payload = _read_payload(objects)
    stream = [word for command in edit(read_stream(model)) for word in command.words()]
    action = 2 | len(stream) >> 16 << 8 | (len(stream) & 0xFFFF) << 16
    data = np.array([*payload[: _HEADER_WORDS - 1], action, *stream], "<u4").view(np.uint8)
    objects.buffers[tensor.buffer].data, tensor.shape = data, [len(data)]
    output.write_bytes(pack_aligned(objects))
    return output
