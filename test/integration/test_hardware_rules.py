"""Holds Carina's description of the hardware against Vela's."""

import configparser
import random
from pathlib import Path

import numpy as np
import pytest
from ethosu import mlw_codec
from ethosu.vela import api, architecture_features
from ethosu.vela.architecture_allocator import try_block_config
from ethosu.vela.architecture_features import Accelerator, ArchitectureFeatures, Block
from ethosu.vela.ethos_u55_regs.ethos_u55_regs import resampling_mode
from ethosu.vela.operation import Kernel, NpuBlockType

from carina_testing import probe
from carina_testing.tools import MODELS, U55_ACCELERATORS
from carina_testing.weights import (
    Weights,
    encode_with_carina,
    encode_with_vela,
    read_weights,
    vela_accelerator,
)

# Weights


def decode(encoding):
    return [mlw_codec.decode(bytearray(stream)) if stream else [] for stream in encoding.streams]


def random_values(rng, shape):
    """Each distribution favours another of the format's codings."""
    bell = rng.normal(0, rng.choice([0.4, 3, 15, 50]), shape)
    choices = [
        bell,
        bell * (rng.random(shape) < rng.choice([0.01, 0.3])),
        bell * rng.choice([0, 0.1, 1], (shape[0], 1, 1, 1)),
        rng.integers(-128, 128, shape),
        rng.choice(rng.integers(-128, 128, rng.integers(1, 40)), shape),
    ]
    return np.clip(np.rint(choices[rng.integers(len(choices))]), -128, 127).astype(np.int8)


def random_layer(rng):
    depthwise = bool(rng.random() < 0.3)
    outputs = int(rng.integers(1, 100))
    height, width = rng.choice([1, 1, 2, 3, 3, 5, 9], 2)
    inputs = 1 if depthwise else rng.integers(1, 70)
    return Weights(
        random_values(rng, (outputs, height, width, inputs)),
        depthwise=depthwise,
        part_kernel=not depthwise and bool(rng.integers(2)),
        block_depth=int(rng.choice([16, 32, 48, 128])),
        ifm_bits=int(rng.choice([8, 16])),
        dilation=(int(rng.integers(1, 3)), int(rng.integers(1, 3))),
        zero_point=int(rng.choice([0, 0, 0, 127, -128])),
        first_channel=int(rng.choice(range(0, outputs, 16))),
    )


@pytest.mark.parametrize("accelerator", U55_ACCELERATORS)
def test_random_weights_decode_to_velas_order(accelerator):
    rng = np.random.default_rng(U55_ACCELERATORS.index(accelerator))
    layers = [random_layer(rng) for _ in range(80)]
    ours, velas = encode_with_carina(accelerator, layers), encode_with_vela(accelerator, layers)
    for layer, our, vela in zip(layers, ours, velas, strict=True):
        assert decode(our) == decode(vela), layer


def random_stretch(rng):
    """Nine-bit weights, in lengths around those at which the format or the encoder changes."""
    length = max(rng.choice([1, 12, 16, 256, 8192, 32767]) + rng.integers(-2, 3), 1)
    spread, step = 2 ** rng.integers(10), rng.choice([1, 1, rng.integers(1, 100)])
    values = rng.choice([0, 0, rng.integers(-255, 256)]) + step * rng.integers(
        -spread, spread, length
    )
    values[rng.random(length) < 2.0 ** -rng.integers(1, 15)] = rng.choice([-255, 255])
    return np.clip(values, -255, 255) * (
        rng.random(length) < rng.choice([0, 0.001, 0.1, 0.7, 1, 1])
    )


@pytest.mark.parametrize("seed", range(3))
def test_velas_decoder_reads_any_mixture_of_weights(seed):
    rng = np.random.default_rng(seed)
    mixtures = [
        np.concatenate([random_stretch(rng) for _ in range(rng.integers(1, 5))]).tolist()
        for _ in range(60)
    ]
    streams = probe.ask("codec", "ethos-u55-128", [{"values": values} for values in mixtures])
    for index, (values, stream) in enumerate(zip(mixtures, streams, strict=True)):
        assert mlw_codec.decode(bytearray.fromhex(stream)) == values, index


@pytest.mark.parametrize("model", MODELS)
def test_real_weights_decode_alike_and_are_no_larger(model, public_model):
    layers = list(read_weights(public_model(model)))
    ours = encode_with_carina("ethos-u55-128", layers)
    velas = encode_with_vela("ethos-u55-128", layers)
    assert all(decode(our) == decode(vela) for our, vela in zip(ours, velas, strict=True))
    assert 0 < sum(our.size for our in ours) <= sum(vela.size for vela in velas)


def test_scale_records_equal_velas():
    scales = [(0, 1, 0), (-1, 2**32 - 1, 63), (2**39 - 1, 0x12345678, 31), (-(2**39), 2**31, 1)]
    streams = probe.ask("scale", "ethos-u55-128", [{"scale": scale} for scale in scales])
    for stream, (bias, multiplier, shift) in zip(streams, scales, strict=True):
        record = api.npu_encode_bias(np.int64(bias), multiplier, shift)
        assert bytes.fromhex(stream) == bytes(record).ljust(16, b"\0")


# Blocks

# The values of KernelKind.
CONV, DEPTHWISE, MAX_POOL, REDUCE_SUM, ADD = 0, 1, 2, 4, 6
BLOCK_TYPES = {
    CONV: NpuBlockType.ConvolutionMxN,
    DEPTHWISE: NpuBlockType.ConvolutionDepthWise,
    MAX_POOL: NpuBlockType.Pooling,
    REDUCE_SUM: NpuBlockType.ReduceSum,
    ADD: NpuBlockType.ElementWise,
}


def random_kernel(rng):
    kind = rng.choice(list(BLOCK_TYPES))
    has_window = kind in (CONV, DEPTHWISE, MAX_POOL)
    bits = rng.choice([8, 8, 16] if has_window else [8, 16, 32])
    depth = 1 if kind == REDUCE_SUM else rng.choice([1, 3, 8, 20, 32, 72, 96, 250])

    def axis():
        dilation = rng.randint(1, 2) if kind in (CONV, DEPTHWISE) else 1
        return (rng.choice([1, 2, 3, 7, 10]), rng.randint(1, 3), dilation)

    return {
        "kind": kind,
        "ofm": (rng.choice([1, 2, 7, 28, 49]), rng.choice([1, 5, 14, 56, 112]), depth),
        "ifm_depth": rng.choice([1, 3, 12, 24, 200]) if kind in (CONV, REDUCE_SUM) else depth,
        "y": axis() if has_window else (1, 1, 1),
        "x": axis() if has_window else (1, 1, 1),
        "ifm_bits": bits,
        "scalar": kind == ADD and rng.random() < 0.5,
        "part_kernel": kind == CONV and rng.random() < 0.5,
        "upscale": rng.choice([0, 0, 1, 2]) if has_window else 0,
        "wide": bits == 16 and kind != MAX_POOL,
        "table": rng.random() < 0.3,
        "blocks": [],
    }


def vela_partition(accelerator, kernel, block):
    """What Vela's API checks a block with. The API itself lists only blocks with even sides."""
    height, width, depth = kernel["ofm"]
    if block[2] < depth and block[2] % ArchitectureFeatures.OFMSplitDepth:
        return None
    (taps_y, stride_y, dilation_y), (taps_x, stride_x, dilation_x) = kernel["y"], kernel["x"]
    config = try_block_config(
        Block(block[1], block[0], block[2]),
        architecture_features.create_default_arch(Accelerator(accelerator)),
        BLOCK_TYPES[kernel["kind"]],
        Block(width, height, depth),
        Block(width, height, kernel["ifm_depth"]),
        None,
        kernel["scalar"],
        kernel["ifm_bits"],
        kernel["part_kernel"],
        Kernel(taps_x, taps_y, stride_x, stride_y, dilation_x, dilation_y),
        2 * kernel["table"],
        True,
        resampling_mode(kernel["upscale"]),
    )
    return config and [config.layout.ib_end, config.layout.ib_start2, config.layout.ab_start]


@pytest.mark.parametrize("accelerator", U55_ACCELERATORS)
def test_shram_is_partitioned_as_by_vela(accelerator):
    rng = random.Random(accelerator)
    sides, depths = [1, 2, 2, 3, 4, 4, 6, 8, 16, 32, 34, 66], [4, 8, 16, 16, 24, 32, 64, 128, 144]
    kernels = [random_kernel(rng) for _ in range(200)]
    for kernel in kernels:
        kernel["blocks"] = [(*rng.choices(sides, k=2), rng.choice(depths)) for _ in range(60)]
    answers = probe.ask("blocks", accelerator, kernels)
    for kernel, answer in zip(kernels, answers, strict=True):
        expected = [vela_partition(accelerator, kernel, block) for block in kernel["blocks"]]
        assert answer["partitions"] == expected, kernel
    assert sum(bool(banks) for answer in answers for banks in answer["partitions"]) > 500


@pytest.mark.parametrize("accelerator", U55_ACCELERATORS)
def test_vela_allows_every_candidate_block(accelerator):
    rng = random.Random(accelerator)
    kernels = [random_kernel(rng) for _ in range(300)]
    for kernel, answer in zip(kernels, probe.ask("blocks", accelerator, kernels), strict=True):
        assert answer["candidates"], kernel
        for block in answer["candidates"]:
            assert vela_partition(accelerator, kernel, block), (kernel, block)


@pytest.mark.parametrize("accelerator", U55_ACCELERATORS)
def test_velas_api_lists_the_even_candidates_of_a_convolution(accelerator):
    def feature_map(*shape):
        result = api.NpuFeatureMap()
        result.data_type = api.NpuDataType.INT8
        result.shape = api.NpuShape3D(*shape)
        result.quantization = api.NpuQuantization(1.0, 0)
        return result

    operation = api.NpuConv2DOperation()
    operation.ifm, operation.ofm = feature_map(34, 34, 40), feature_map(32, 32, 96)
    operation.kernel = api.NpuKernel(3, 3)
    operation.block_traversal = api.NpuBlockTraversal.DEPTH_FIRST
    listed = api.npu_find_block_configs(operation, vela_accelerator(accelerator))

    kernel = {"kind": CONV, "ofm": (32, 32, 96), "ifm_depth": 40, "y": (3, 1, 1), "x": (3, 1, 1)}
    kernel |= dict.fromkeys(["scalar", "part_kernel", "wide", "table"], False)
    kernel |= {"ifm_bits": 8, "upscale": 0, "blocks": []}
    [answer] = probe.ask("blocks", accelerator, [kernel])
    even = {(h, w, d) for h, w, d in answer["candidates"] if h % 2 == w % 2 == 0}
    assert even
    assert even <= set(listed)


# Systems

VELA_INI = Path(architecture_features.__file__).parents[1] / "config_files/Arm/vela.ini"


def ask_system(accelerator, system_config="", memory_mode="", files=()):
    question = {"system_config": system_config, "memory_mode": memory_mode, "files": files}
    return probe.ask("system", accelerator, [question])[0]


def test_built_in_systems_equal_those_that_vela_ships():
    shipped = configparser.ConfigParser()
    shipped.read(VELA_INI)
    names = [section.split(".") for section in shipped.sections() if "U85" not in section]
    pairs = [
        (name, "Shared_Sram") if kind == "System_Config" else ("Ethos_U65_High_End", name)
        for kind, name in names
    ]
    assert len(pairs) == 12
    for pair in pairs:
        built_in = ask_system("ethos-u65-256", *pair)
        assert built_in == ask_system("ethos-u65-256", *pair, files=[str(VELA_INI)])


@pytest.mark.parametrize("name", ["Flash_Low", "Flash_High", "DRAM_Low", "DRAM_Mid", "DRAM_High"])
def test_the_systems_for_u85_are_velas(name):
    question = "ethos-u85-2048", f"Ethos_U85_SYS_{name}", "Shared_Sram"
    assert f"[System_Config.Ethos_U85_SYS_{name}]" in ask_system(*question)
    assert ask_system(*question) == ask_system(*question, files=[str(VELA_INI)])


@pytest.mark.parametrize("accelerator", U55_ACCELERATORS)
def test_default_systems_are_velas(accelerator):
    vela = architecture_features.create_default_arch(Accelerator(accelerator))
    assert ask_system(accelerator) == ask_system(accelerator, vela.system_config, vela.memory_mode)
