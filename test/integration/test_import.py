"""The imported TOSA, run by the interpreter, against TFLite's reference kernels."""

import random
import re

import numpy as np
import pytest

from carina_testing import generated, tools
from carina_testing.builder import ModelBuilder
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import random_inputs, run_reference, without_softmax
from carina_testing.tools import import_model, interpret, llvm_tool

TOSA_TARGET = "--tosa-attach-target=profiles=pro_int extensions=doubleround level=none"
TO_LLVM = (
    "builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,"
    "tosa-to-arith{include-apply-rescale},tosa-to-tensor),canonicalize,"
    "one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops,"
    "expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-to-llvm,"
    "reconcile-unrealized-casts)"
)


def assert_equal(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert len(np.unique(theirs)) > 1, "equal values would prove little"
        np.testing.assert_array_equal(ours, theirs, strict=True)


def check_model(model, folder):
    """Checks the file itself, and its TOSA once upstream has validated and printed it."""
    inputs = random_inputs(model)
    expected = run_reference(model, inputs)
    assert_equal(interpret(model, inputs, folder), expected)
    printed = folder / "printed.mlir"
    validate = [TOSA_TARGET, "--tosa-validate"]
    tools.run_command(llvm_tool("mlir-opt"), import_model(model, folder), *validate, "-o", printed)
    assert_equal(interpret(printed, inputs, folder), expected)


def check_built(builder, outputs, folder, inputs=None):
    model = folder / "model.tflite"
    model.write_bytes(builder.finish(*outputs))
    inputs = inputs or random_inputs(model)
    assert_equal(interpret(model, inputs, folder), run_reference(model, inputs))


@pytest.mark.parametrize("name", generated.NAMES)
def test_generated_model(name, tmp_path):
    check_model(generated.write_model(name, tmp_path), tmp_path)


@pytest.mark.parametrize("name", tools.MODELS)
def test_public_model(name, public_model, tmp_path):
    check_model(public_model(name), tmp_path)
    logits = tmp_path / "logits.tflite"
    logits.write_bytes(without_softmax(public_model(name)))
    inputs = random_inputs(logits, seed=1)
    assert_equal(interpret(logits, inputs, tmp_path), run_reference(logits, inputs))


def test_example_model(tmp_path):
    check_model(tools.build_dir() / "examples/tiny_cnn.tflite", tmp_path)


def test_bytecode(tmp_path):
    model = generated.write_model("classifier", tmp_path)
    bytecode = tmp_path / "model.mlirbc"
    imported = import_model(model, tmp_path)
    tools.run_command(llvm_tool("mlir-opt"), imported, "--emit-bytecode", "-o", bytecode)
    inputs = random_inputs(model)
    assert_equal(interpret(bytecode, inputs, tmp_path), run_reference(model, inputs))


# A scale that is worked out in the wrong precision changes a few results in a million.


@pytest.mark.parametrize("operator", ["add", "sub", "mul"])
def test_every_pair_of_values_under_many_scales(operator, tmp_path):
    m = ModelBuilder()
    outputs = [getattr(m, operator)(m.input(256, 1), m.input(256)) for _ in range(100)]
    values = np.arange(-128, 128, dtype=np.int8)
    check_built(m, outputs, tmp_path, [values.reshape(256, 1), values] * len(outputs))


@pytest.mark.parametrize("operator", ["relu", "logistic", "tanh"])
def test_every_value_under_many_scales(operator, tmp_path):
    m = ModelBuilder()
    outputs = [getattr(m, operator)(m.input(256)) for _ in range(500)]
    check_built(m, outputs, tmp_path, [np.arange(-128, 128, dtype=np.int8)] * len(outputs))


@pytest.mark.parametrize("per_channel", [False, True])
def test_sums_under_many_scales(per_channel, tmp_path):
    m = ModelBuilder()
    x = m.input(1, 50, 50, 16)
    outputs = []
    for _ in range(30):
        outputs.append(m.fully_connected(x, 32, keep_dims=True, per_channel=per_channel))
        outputs.append(m.conv(x, 32, 1, per_channel=per_channel))
    check_built(m, outputs, tmp_path)


def test_averages_of_many_counts(tmp_path):
    m = ModelBuilder()
    outputs = []
    for count in [*range(1, 30), 49, 64, 100]:
        x = m.input(1, count, 2, 2000)
        outputs += [m.mean(x, [1]), m.mean(x, [1, 2], True, x.quantization)]
        outputs.append(m.average_pool(x, (count, 2), (3, 1), padding="SAME"))
    check_built(m, outputs, tmp_path)


@pytest.mark.parametrize("classes", [2, 3, 12, 511, 512, 1001])
def test_softmax_under_many_scales(classes, tmp_path):
    m = ModelBuilder()
    # The reference fails once a row's exponentials sum to 512, as they would with small scales.
    scales = np.geomspace(0.001 if classes < 20 else 0.01, 40, 24)
    shape = (24000 // classes, classes)
    outputs = [m.softmax(m.input(*shape, quantization=(scale, 0))) for scale in scales]
    check_built(m, outputs, tmp_path)


@pytest.mark.parametrize("beta", [1, 0.4])
def test_int16_softmax_reaches_every_point_of_its_tables(beta, tmp_path):
    m = OperatorBuilder(0, "int16")
    inputs = [m.input(10_000, 3, quantization=(scale, 0)) for scale in (0.0161, 0.1)]
    check_built(m, [m.softmax(x, beta) for x in inputs], tmp_path)


def test_softmax_whose_reciprocal_saturates(tmp_path):
    """Found by search: the exponentials sum to exactly 2, and the second ends in half a step."""
    m = ModelBuilder()
    output = m.softmax(m.input(2, 5, quantization=(0.068713896, 0)))
    distances = np.array([[0, 1, 40, 88, 157], [0, 1, 40, 88, 156]])
    check_built(m, [output], tmp_path, [(100 - distances).astype(np.int8)])


def test_softmax_of_ties_among_many_classes(tmp_path):
    """From 512 ties on the reference aborts, so the expected values are the exact ones."""
    ties = np.array([1, 2, 3, 100, 256, 511, 513, 1024, 2048, 4095]).reshape(-1, 1)
    is_tied = np.arange(4095) < ties
    m = ModelBuilder()
    model = tmp_path / "model.tflite"
    model.write_bytes(m.finish(m.softmax(m.input(*is_tied.shape, quantization=(1, 0)))))
    expected = np.minimum(np.rint(256 * is_tied / ties) - 128, 127).astype(np.int8)
    logits = np.where(is_tied, 100, -100).astype(np.int8)
    assert_equal(interpret(model, [logits], tmp_path), [expected])


def test_interpreter_agrees_with_upstream(tmp_path):
    """Upstream's lowering to loops is a second reading of the TOSA specification."""
    m = ModelBuilder()
    x = m.conv(m.input(1, 9, 8, 3), 6, 3, 2, activation="RELU6")
    x = m.add(x, m.tanh(m.depthwise(x, dilation=2)))
    x = m.mul(m.average_pool(x, 3, padding="SAME"), m.max_pool(x, 2, padding="SAME"))
    x = m.softmax(m.pad(x, (0, 0), (0, 0), (1, 0), (0, 0)))
    model = tmp_path / "model.tflite"
    model.write_bytes(m.finish(x))
    inputs = random_inputs(model)

    input_type, output_type = "tensor<1x9x8x3xi8>", "tensor<1x5x5x6xi8>"
    wide_type = output_type.replace("i8", "i32")
    caller = f"""
      func.func private @printMemrefI32(tensor<*xi32>)
      func.func @print_result() {{
        %input = arith.constant dense<{inputs[0].tolist()}> : {input_type}
        %output = call @main(%input) : ({input_type}) -> {output_type}
        %wide = tosa.cast %output : ({output_type}) -> {wide_type}
        %unranked = tensor.cast %wide : {wide_type} to tensor<*xi32>
        call @printMemrefI32(%unranked) : (tensor<*xi32>) -> ()
        return
      }}"""
    module = import_model(model, tmp_path).read_text().replace("module {", "module {" + caller, 1)
    lowered = tools.run_command(
        llvm_tool("mlir-opt"), f"--pass-pipeline={TO_LLVM}", stdin=module
    ).stdout
    runner = llvm_tool("mlir-runner")
    libraries = runner.parents[1] / "lib"
    printed = tools.run_command(
        runner,
        "-e=print_result",
        "--entry-point-result=void",
        f"--shared-libs={libraries}/libmlir_runner_utils.so,{libraries}/libmlir_c_runner_utils.so",
        stdin=lowered,
    ).stdout
    values = [int(word) for word in re.findall(r"-?\d+", printed.partition("data =")[2])]
    assert_equal(interpret(model, inputs, tmp_path), [np.array(values, np.int8).reshape(x.shape)])


@pytest.mark.matrix(
    2, name=["classifier", "branches", "pad_conv", "mean", "squeeze"], seed=range(8)
)
def test_damaged_model_never_crashes(name, seed, tmp_path):
    original = generated.build_model(name)
    rng = random.Random(seed)
    model = tmp_path / "damaged.tflite"
    refusals = 0
    for _ in range(200):
        damaged = bytearray(original)
        for _ in range(rng.randint(1, 4)):
            damaged[rng.randrange(len(damaged))] = rng.choice(
                [0, 1, 2, 127, 128, 255, rng.randrange(256)]
            )
        model.write_bytes(damaged)
        result = tools.run("carina-translate", "--import-tflite", model, status=None)
        assert (result.returncode, "error: " in result.stderr) in [(0, False), (1, True)]
        refusals += result.returncode
    assert 0 < refusals < 200
