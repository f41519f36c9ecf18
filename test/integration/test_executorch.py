"""Transformers that ExecuTorch lowers for an Ethos-U85, against the TOSA reference model."""

import numpy as np
import pytest

from carina_testing import executorch, tools
from carina_testing.compiled import run_file
from carina_testing.tosa_reference import run_tosa_flatbuffer

# What ExecuTorch passes for an Ethos-U85, unless it is told otherwise.
FLAGS = (
    "--config=Arm/vela.ini --output-format=raw --system-config=Ethos_U85_SYS_DRAM_Mid "
    "--memory-mode=Sram_Only"
)
VOCABULARY = 30522


@pytest.fixture(params=executorch.TRANSFORMERS)
def model(request):
    if not executorch.find_python():
        pytest.skip("PyTorch is not installed; run-tests --torch does that")
    return executorch.export(request.param)


def test_the_program_leaves_the_cpu_only_its_ends(model):
    program = model.with_suffix(".pte").read_bytes()
    assert program.count(b"vela_bin_stream") == 1
    assert np.load(model.with_suffix(".npz"))["cmd_data"].tobytes() in program
    operators = {name.partition("::")[2] for name in model.with_suffix(".txt").read_text().split()}
    assert operators <= {"quantize_per_tensor", "dequantize_per_tensor"}


def make_input(port, rng):
    if port.dtype == np.int8:
        return np.int8(rng.normal(0, 28, port.shape).clip(-128, 127))
    # MiniLM takes tokens, and then their mask.
    if port.name == "inputs_1":
        return (np.arange(128) < 100).astype(port.dtype).reshape(port.shape)
    return rng.integers(0, VOCABULARY, port.shape, port.dtype)


def test_the_stream_equals_the_reference_model(model, carina, tmp_path):
    source, rng = carina.load(model), np.random.default_rng(0)
    inputs = {port.name: make_input(port, rng) for port in source.inputs}
    (expected,) = run_tosa_flatbuffer(model, inputs, [source.outputs[0].name], tmp_path)
    assert len(np.unique(expected)) > 50
    given = [x.reshape((1,) * (6 - x.ndim) + x.shape) for x in inputs.values()]
    for flags in (
        "--accelerator-config=ethos-u85-256",
        "--accelerator-config=ethos-u85-1024 --memory-mode=Shared_Sram --optimise=Size",
        "--accelerator-config=ethos-u85-2048 --memory-mode=Dedicated_Sram_384KB",
    ):
        tools.run("carina-vela", *FLAGS.split(), *flags.split(), "--output-dir", tmp_path, model)
        (found,) = run_file(tmp_path / f"{model.stem}_vela.npz", given, tmp_path)
        np.testing.assert_array_equal(found.ravel(), expected.ravel())
