"""Arithmetic that wraps around, and 16-bit tables that jump, on every back end."""

import numpy as np
import pytest

from carina_testing import tools
from carina_testing.builder import Tensor, make_options
from carina_testing.compiled import report, run_file
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, random_inputs, run_in_floats, run_reference
from carina_testing.tools import Target, compile_with_carina, interpret
from carina_testing.tosa_builder import TosaBuilder

EDGES = [-(2**31), 1 - 2**31, -(2**30), -65537, -65536, -32769, -32768, -1, 0]
EDGES += [1, 32767, 32768, 65535, 65536, 2**30, 2**31 - 32769, 2**31 - 32768, 2**31 - 1]
ALL_INT16 = np.arange(-32768, 32768, dtype=np.int16).reshape(256, 256)


def int32_values(seed):
    noise = np.random.default_rng(seed).integers(-(2**31), 2**31, 46)
    return np.array([*EDGES, *noise], np.int32)


def run_on_opencl(model, inputs, folder):
    package, flags = folder / "model.clpkg", []
    tools.run("carina", "compile", model, "--target=opencl", "--tiers=generic", "-o", package)
    for index, value in enumerate(inputs):
        np.save(path := folder / f"input_{index}.npy", value)
        flags += ["--input", path]
    tools.run("carina-run", package, *flags, "--output-dir", results := folder / "opencl")
    return [np.load(results / f"output_{n}.npy") for n in range(len(list(results.iterdir())))]


def check_everywhere(model, inputs, expected, folder):
    assert all(len(np.unique(value)) > 1 for value in expected)
    assert_close(interpret(model, inputs, folder), expected)
    assert_close(run_on_opencl(model, inputs, folder), expected)
    compiled = folder / "compiled.tflite"
    for target in "--target=ethos-u55-128", "--target=ethos-u85-256":
        assert not tools.run("carina", "compile", model, target, "-o", compiled).stderr
        assert_close(run_file(compiled, inputs, folder), expected)


def write(builder, outputs, folder):
    (model := folder / "model.tflite").write_bytes(builder.finish(*outputs))
    return model


def test_tosa_products_and_shifts_wrap(tmp_path):
    """TOSA keeps the low 32 bits, as NumPy does."""
    b, left, right = TosaBuilder(), int32_values(0)[:, None], int32_values(1)[None]
    shifts, constants = np.arange(32, dtype=np.int32)[None], (0, 1, 16, 31)
    x = b.given("i32", left)
    outputs = [
        b.op("mul", [x, b.given("i32", right), b.constant("i8", 0)], (64, 64)),
        b.op("logical_left_shift", [x, b.given("i32", shifts)], (64, 32)),
        *(b.op("logical_left_shift", [x, b.constant("i32", [[n]])]) for n in constants),
    ]
    (model := tmp_path / "model.mlir").write_text(b.finish(*outputs))
    expected = [left * right, left << shifts, *(left << n for n in constants)]
    check_everywhere(model, b.inputs, expected, tmp_path)


def test_tflite_int32_arithmetic_wraps(tmp_path):
    m = OperatorBuilder()

    def tensor(*shape):
        sample = np.zeros(shape, np.int32)
        return Tensor(m._add_tensor("wide", sample, is_constant=False), sample, (1, 0))

    def apply(name, operands, shape, options=None):
        m._append_operator(name, operands, [(result := tensor(*shape)).index], options)
        return result

    a, b, many = tensor(64, 1).index, tensor(1, 64).index, tensor(3, 40000).index
    m._graph.inputs = [a, b, many]
    outputs = [apply(n.upper(), [a, b], (64, 64), make_options(n)) for n in ("Add", "Sub", "Mul")]
    outputs.append(apply("NEG", [a], (64, 1)))
    for axis, size in ((0, 40000), (1, 3)):
        outputs.append(apply("SUM", [many, m._indices([axis])], (size,), make_options("Reducer")))
    model = write(m, outputs, tmp_path)
    inputs = [int32_values(0)[:, None], int32_values(1)[None]]
    inputs.append(m.rng.integers(-(2**31), 2**31, (3, 40000), np.int32))
    check_everywhere(model, inputs, run_reference(model, inputs), tmp_path)


def _product(m, scale):
    a, b = m.input(9, 40), m.input(9, 40)
    return m.apply("MUL", a.sample, a, b, options=make_options("Mul"), quantization=(scale, 0))


def _leaky_relu(m, scale):
    x, options = m.input(9, 40), make_options("LeakyRelu", alpha=0.3)
    return m.apply("LEAKY_RELU", x.sample, x, options=options, quantization=(scale, 0))


SCALED_UP = {
    "conv": ("int8", lambda m: m.conv(m.input(1, 9, 9, 16), 8, quantization=(1e-9, 3))),
    "mul": ("int8", lambda m: _product(m, 1e-10)),
    "mul16": ("int16", lambda m: _product(m, 1e-10)),
    "mean": (
        "int8",
        lambda m: m.apply(
            "MEAN",
            (x := m.input(1, 5, 5, 64)).sample.mean((1, 2)),
            x,
            [1, 2],
            options=make_options("Reducer"),
            quantization=(1e-10, 0),
        ),
    ),
    "leaky_relu": ("int8", lambda m: _leaky_relu(m, 1e-9)),
    "leaky_relu16": ("int16", lambda m: _leaky_relu(m, 1e-8)),
}


@pytest.mark.parametrize("name", SCALED_UP)
def test_a_value_that_is_scaled_beyond_32_bits_wraps(name, tmp_path):
    kind, recipe = SCALED_UP[name]
    m = OperatorBuilder(kind=kind)
    model = write(m, [recipe(m)], tmp_path)
    ir, inputs = tools.import_model(model, tmp_path).read_text(), random_inputs(model)
    assert ("tosa.table" if name == "leaky_relu" else "tosa.logical_left_shift") in ir
    check_everywhere(model, inputs, run_reference(model, inputs), tmp_path)


def test_a_wide_sum_that_may_be_scaled_beyond_32_bits_is_left_to_the_cpu(tmp_path):
    m = OperatorBuilder(kind="int16")
    x = m.conv(m.max_pool(m.input(1, 9, 9, 16), 2), 8, quantization=(3e-8, 0))
    flags = ("--target=ethos-u55-128", "-o", tmp_path / "compiled.tflite")
    message = tools.run("carina", "compile", write(m, [x], tmp_path), *flags).stderr
    assert "left to the CPU: operator 1 (CONV_2D" in message
    assert "may exceed 32 bits" in message


def test_a_table_that_jumps_by_more_than_16_bits(tmp_path):
    m = OperatorBuilder(kind="int16")
    x = m.input(256, 256, quantization=(0.5, 0))
    model = write(m, [m.apply("LOG", x.sample, x, quantization=(4e-4, 0))], tmp_path)
    assert tools.import_model(model, tmp_path).read_text().count("tosa.table") > 1
    check_everywhere(model, [ALL_INT16], run_reference(model, [ALL_INT16]), tmp_path)


@pytest.mark.parametrize("name", ["FLOOR", "SIGN", "SIN", "SQUARE", "ELU", "GELU", "HARD_SWISH"])
def test_an_int16_function_without_a_kernel_is_not_interpolated(name, tmp_path):
    m = OperatorBuilder(kind="int16")
    x = m.max_pool(m.input(1, 256, 256, 1, quantization=(0.25, 0)), 1)
    options = make_options("Gelu") if name == "GELU" else None
    y = m.apply(name, x.sample, x, options=options, quantization=(0.4871, 0))
    model, inputs = write(m, [y], tmp_path), [ALL_INT16.reshape(x.shape)]
    (ours,), (theirs,) = interpret(model, inputs, tmp_path), run_in_floats(model, inputs)
    # Two libraries' floats may differ in the last bit, and so beside a tie.
    np.testing.assert_allclose(ours.astype(int), theirs, atol=1)
    assert np.mean(ours != theirs) < 0.001
    assert_close(run_on_opencl(model, inputs, tmp_path), [ours])
    compiled = compile_with_carina(model, tmp_path, Target(), "Size")
    assert report(compiled)["cpu_operators"] == 1
