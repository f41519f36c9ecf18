"""Proves the simulator on streams that Carina did not make."""

import random
import re

import numpy as np
import pytest

from carina_testing import generated, layers, reference
from carina_testing.compiled import change, drop, edit_stream, run_file
from carina_testing.tools import (
    MODELS,
    OPTIMISE_MODES,
    U55_ACCELERATORS,
    U85_ACCELERATORS,
    Target,
    run,
)
from carina_testing.vela import compile_with_vela

# Results

VECTORS = [
    *(f"kws_{net}_{name}" for net in ("cnn_small", "dnn_medium") for name in U55_ACCELERATORS),
    *(
        f"kws_{net}_{name}"
        for net in ("cnn_small", "dnn_medium", "ds_cnn_large")
        for name in U85_ACCELERATORS
    ),
    "kws_ds_dnn_large_ethos-u55-128",
    "zephyr_kws_cnn_small_ethos-u55-128",
    "zephyr_kws_cnn_small_ethos-u55-256",
]


@pytest.mark.parametrize("name", VECTORS)
def test_hardware_vector(name, models_dir, tmp_path):
    folder = models_dir / "hardware-vectors" / name
    graph = reference.unpack(folder / "model.tflite").subgraphs[0]
    value = np.fromfile(folder / "input.bin", np.int8).reshape(graph.tensors[graph.inputs[0]].shape)
    (output,) = run_file(folder / "model.tflite", [value], tmp_path)
    assert output.tobytes() == (folder / "output.bin").read_bytes()


def check_vela(model, accelerator, optimise, folder):
    compiled = compile_with_vela(model, folder, Target(accelerator), optimise)
    inputs = reference.random_inputs(model)
    expected = reference.run_reference(model, inputs)
    for ours, theirs in zip(run_file(compiled, inputs, folder), expected, strict=True):
        assert theirs.size == 1 or len(np.unique(theirs)) > 1
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.matrix(6, model=MODELS, accelerator=U55_ACCELERATORS, optimise=OPTIMISE_MODES)
def test_vela_on_public_model(model, accelerator, optimise, public_model, tmp_path):
    check_vela(public_model(model), accelerator, optimise, tmp_path)
    logits = tmp_path / "logits.tflite"
    logits.write_bytes(reference.without_softmax(public_model(model)))
    check_vela(logits, accelerator, optimise, tmp_path)


@pytest.mark.matrix(
    6, model=("mobilenet_v1_uint8", "yolo_fastest", "rnnoise"), accelerator=U55_ACCELERATORS
)
def test_vela_on_other_public_model(model, accelerator, public_model, tmp_path):
    check_vela(public_model(model), accelerator, "Size", tmp_path)


@pytest.mark.matrix(
    24, model=generated.BASIC_NAMES, accelerator=U55_ACCELERATORS, optimise=OPTIMISE_MODES
)
def test_vela_on_generated_model(model, accelerator, optimise, tmp_path):
    check_vela(generated.write_model(model, tmp_path), accelerator, optimise, tmp_path)


@pytest.mark.matrix(len(layers.NAMES), model=layers.NAMES, accelerator=U55_ACCELERATORS)
def test_vela_on_layer(model, accelerator, tmp_path):
    check_vela(layers.write_model(model, tmp_path), accelerator, "Performance", tmp_path)


# Corrupted streams


@pytest.fixture(scope="module")
def legal(tmp_path_factory):
    """A stream with weight transfers, tables and dependent operations, on 16 banks."""
    folder = tmp_path_factory.mktemp("legal")
    model = generated.write_model("branches", folder)
    return compile_with_vela(model, folder, Target("ethos-u55-64"), "Performance")


def test_editing_alone_does_no_harm(legal, tmp_path):
    run("carina", "verify", edit_stream(legal, tmp_path / "same.tflite", list), "--against", legal)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (drop("DMA_WAIT"), "missing DMA_WAIT"),
        (drop("KERNEL_WAIT"), "missing KERNEL_WAIT"),
        (change("BLOCKDEP", lambda _: 3), "BLOCKDEP 3 is unsafe"),
        (change("OFM_BLK_HEIGHT_M1", lambda _: 31), "does not fit SHRAM"),
        (change("OFM_BLK_DEPTH_M1", lambda depth: depth - 1), "not a multiple of the micro-block"),
        (change("WEIGHT_BASE", lambda base: base + 8), "weight stream is misaligned"),
        (change("OFM_BASE0", lambda base: base + (1 << 20)), "OFM is out of region"),
        (drop("DMA_START"), "never written|has not been loaded"),
        (drop("IFM_ZERO_POINT"), "IFM_ZERO_POINT, which was never set"),
        (change("WEIGHT_LENGTH", lambda length: length - 16), "weight stream of core 0 is invalid"),
        (change("STOP", lambda _: 0), "expected 0xffff"),
    ],
)
def test_corrupted_stream(edit, cause, legal, tmp_path):
    result = run("carina", "verify", edit_stream(legal, tmp_path / "bad.tflite", edit), status=1)
    assert re.search(rf"bad.tflite: command \d+ \(\w+\): .*({cause})", result.stderr)


def test_wrong_result_of_a_legal_stream(legal, tmp_path):
    wrong = edit_stream(legal, tmp_path / "wrong.tflite", change("ACTIVATION_MAX", lambda _: 100))
    run("carina", "verify", wrong)
    result = run("carina", "verify", wrong, "--against", legal.parent / "branches.tflite", status=1)
    assert re.search(r"with seed 0, \d+ of the \d+ elements of output 0 differ", result.stderr)


def test_damaged_file_never_crashes(legal, tmp_path):
    rng, original, damaged = random.Random(0), legal.read_bytes(), tmp_path / "damaged.tflite"
    refusals = 0
    for _ in range(100):
        content = bytearray(original)
        for _ in range(rng.randint(1, 8)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        damaged.write_bytes(content)
        for command in ("verify", "report", "disasm"):
            result = run("carina", command, damaged, status=None)
            assert result.returncode == (1 if "error: " in result.stderr else 0)
            refusals += result.returncode
    assert refusals > 50
