"""Encodes the same weights with Carina and with Vela's API."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ethosu.vela import api
from ethosu.vela.tflite.BuiltinOperator import BuiltinOperator
from ethosu.vela.tflite.Model import Model
from numpy.typing import NDArray

from carina_testing import probe


@dataclass(frozen=True)
class Weights:
    """A layer's weights, and all that their order in the stream depends on."""

    # Indexed [output][y][x][input], also if depthwise.
    values: NDArray[np.int8]
    depthwise: bool = False
    part_kernel: bool = False
    block_depth: int = 32
    ifm_bits: int = 8
    dilation: tuple[int, int] = (1, 1)
    zero_point: int = 0
    first_channel: int = 0


@dataclass(frozen=True)
class Encoding:
    # One for each core.
    streams: list[bytes]
    cpu_seconds: float

    @property
    def size(self) -> int:
        return sum(map(len, self.streams))


def vela_accelerator(name: str) -> api.NpuAccelerator:
    return api.NpuAccelerator[name.title().replace("-", "_")]


def encode_with_carina(accelerator: str, layers: Sequence[Weights]) -> list[Encoding]:
    def question(layer: Weights) -> dict[str, object]:
        stored = layer.values.transpose(3, 1, 2, 0) if layer.depthwise else layer.values
        return vars(layer) | {
            "values": stored.tobytes().hex(),
            "shape": layer.values.shape,
            "channels": (layer.first_channel, len(layer.values)),
        }

    return [
        Encoding([bytes.fromhex(stream) for stream in answer["streams"]], answer["seconds"])
        for answer in probe.ask("weights", accelerator, map(question, layers))
    ]


def encode_with_vela(accelerator: str, layers: Sequence[Weights]) -> list[Encoding]:
    cores = 2 if accelerator == "ethos-u65-512" else 1
    orders = api.NpuBlockTraversal

    def encode(layer: Weights, share: NDArray[np.int16]) -> bytes:
        stream = api.npu_encode_weights(
            vela_accelerator(accelerator),
            share,
            layer.dilation[::-1],
            layer.ifm_bits,
            layer.block_depth // cores,
            layer.depthwise,
            orders.PART_KERNEL_FIRST if layer.part_kernel else orders.DEPTH_FIRST,
        )
        return bytes(stream)

    encodings = []
    for layer in layers:
        values = layer.values[layer.first_channel :].astype(np.int16) - np.int16(layer.zero_point)
        shares = [np.ascontiguousarray(values[core::cores]) for core in range(cores)]
        start = time.thread_time()
        streams = [encode(layer, share) if len(share) else b"" for share in shares]
        encodings.append(Encoding(streams, time.thread_time() - start))
    return encodings


def _pads_less_part_kernel(shape: tuple[int, ...]) -> bool:
    _, height, width, inputs = shape
    taps = height * width
    return (inputs + -inputs % 8) * (taps + -taps % 4) <= (inputs + -inputs % 32) * taps


def read_weights(path: Path) -> Iterator[Weights]:
    """The weights of an int8 TFLite model, each in the traversal that pads it least."""
    model = Model.GetRootAsModel(path.read_bytes(), 0)
    graph = model.Subgraphs(0)
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        entry = model.OperatorCodes(operator.OpcodeIndex())
        code = max(entry.BuiltinCode(), entry.DeprecatedBuiltinCode())
        depthwise = code == BuiltinOperator.DEPTHWISE_CONV_2D
        if not depthwise and code not in (BuiltinOperator.CONV_2D, BuiltinOperator.FULLY_CONNECTED):
            continue
        tensor = graph.Tensors(operator.Inputs(1))
        values = model.Buffers(tensor.Buffer()).DataAsNumpy().view(np.int8)
        values = values.reshape(tensor.ShapeAsNumpy())
        if depthwise:
            yield Weights(values.transpose(3, 1, 2, 0), depthwise=True)
        elif values.ndim == 2:
            yield Weights(values[:, None, None, :])
        else:
            yield Weights(values, part_kernel=_pads_less_part_kernel(values.shape))
