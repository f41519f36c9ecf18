"""uint8, int16, state and TOSA files on OpenCL, bit for bit."""

import numpy as np
import pytest

from carina_testing import generated, packages, reference, tools, tosa_cases
from carina_testing.builder import TYPES
from carina_testing.operators import OperatorBuilder
from carina_testing.packages import FIRST, OCLGRIND, PLANS, POCL
from carina_testing.reference import assert_close, random_inputs, run_reference, run_steps
from carina_testing.tosa_reference import run_tosa_reference

CASES = [f"{name}-{kind}" for kind in TYPES[1:3] for name in generated.NAMES] + [
    f"{name}-int16_bias32"
    for name in generated.NAMES
    if name.startswith(("conv", "fc", "transpose_conv"))
]
INT16_GROUPS = 4
PARTS = 8


def run(model, inputs, plan, folder, driver=POCL, steps=None):
    package = packages.compile_package(model, folder, *plan.compile_options())
    return packages.run_plan(package, inputs, plan, driver, steps)


def assert_equal(actual, expected):
    """Also for floats, which come straight from integers here."""
    assert_close(actual, expected)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def check_steps(model, plan, folder, steps):
    runs = [random_inputs(model, seed) for seed in range(steps)]
    inputs = [np.stack(values) for values in zip(*runs, strict=True)]
    assert_equal(run(model, inputs, plan, folder, steps=steps), run_steps(model, inputs))


def write(builder, output, folder):
    model = folder / "model.tflite"
    model.write_bytes(builder.finish(output))
    return model


# Generated models


@pytest.mark.matrix(8, case=CASES, plan=PLANS)
def test_other_types(case, plan, tmp_path):
    name, kind = case.split("-")
    model = generated.write_model(name, tmp_path, kind)
    inputs = random_inputs(model)
    if name == "bilinear_uneven":
        with pytest.raises(tools.CommandError, match="cannot be resized exactly"):
            run(model, inputs, plan, tmp_path)
        return
    # Where TensorFlow has no kernel, the NPU's tests hold the interpreter to its float kernels.
    if generated.has_reference(name, kind):
        expected = run_reference(model, inputs)
    else:
        expected = tools.interpret(model, inputs, tmp_path)
    outputs = run(model, inputs, plan, tmp_path)
    if name.endswith("in_floats") and kind == "int16":
        # These compute in floats, where two libraries' last bits differ.
        np.testing.assert_allclose(outputs, expected, rtol=0, atol=1)
    else:
        assert_equal(outputs, expected)


@pytest.mark.matrix(1, group=range(INT16_GROUPS), plan=PLANS)
def test_the_int16_extension(group, plan, tmp_path):
    names, function = tosa_cases.INT16_NAMES[group::INT16_GROUPS], tmp_path / "cases.mlir"
    inputs = tosa_cases.write_cases(names, function)
    expected = run_tosa_reference(function, inputs, len(names))
    assert_equal(run(function, inputs, plan, tmp_path), expected)


@pytest.mark.matrix(2, depth=[511, 512, 700], plan=PLANS, driver=["pocl", "oclgrind"])
def test_sums_at_and_beyond_32_bits(depth, plan, driver, tmp_path):
    """The most negative inputs and weights. 512 of their products make 2^31."""
    rng, function = np.random.default_rng(0), tmp_path / "sums.mlir"
    weights = rng.integers(-128, 128, (5, 1, 1, depth))
    weights[0] = -128
    function.write_text(WIDE_SUMS.format(depth=depth, weights=weights.tolist()))
    value = rng.integers(-32768, 32768, (1, 1, 3, depth), np.int16)
    value[0, 0, 0] = -32768
    sums = value.astype(np.int64) @ weights.reshape(5, depth).T
    outputs = run(function, [value], plan, tmp_path, OCLGRIND if driver == "oclgrind" else POCL)
    assert_equal(outputs, [((sums * 3 + 8) >> 4).astype(np.int32)])


WIDE_SUMS = """
func.func @main(%x: tensor<1x1x3x{depth}xi16>) -> tensor<1x1x3x5xi32> {{
  %w = arith.constant dense<{weights}> : tensor<5x1x1x{depth}xi8>
  %z8 = arith.constant dense<0> : tensor<1xi8>
  %z16 = arith.constant dense<0> : tensor<1xi16>
  %z32 = arith.constant dense<0> : tensor<1xi32>
  %z48 = arith.constant dense<0> : tensor<1xi48>
  %factor = arith.constant dense<3> : tensor<1xi16>
  %shift = arith.constant dense<4> : tensor<1xi8>
  %sums = tosa.conv2d %x, %w, %z48, %z16, %z8 {{acc_type = i48, dilation = array<i64: 1, 1>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}}
    : (tensor<1x1x3x{depth}xi16>, tensor<5x1x1x{depth}xi8>, tensor<1xi48>, tensor<1xi16>,
       tensor<1xi8>) -> tensor<1x1x3x5xi48>
  %y = tosa.rescale %sums, %factor, %shift, %z48, %z32 {{input_unsigned = false,
      output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = false}}
    : (tensor<1x1x3x5xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi32>)
    -> tensor<1x1x3x5xi32>
  return %y : tensor<1x1x3x5xi32>
}}
"""


def test_weights_of_four_bits(tmp_path):
    rng, function = np.random.default_rng(0), tmp_path / "nibbles.mlir"
    weights = rng.integers(-7, 8, (5, 1, 1, 9))
    function.write_text(NIBBLES.format(weights=weights.tolist()))
    value = rng.integers(-128, 128, (1, 1, 3, 9), np.int8)
    sums = value.astype(np.int32) @ weights.reshape(5, 9).T
    assert_equal(run(function, [value], FIRST, tmp_path), [sums.astype(np.int32)])


NIBBLES = """
func.func @main(%x: tensor<1x1x3x9xi8>) -> tensor<1x1x3x5xi32> {{
  %w = arith.constant dense<{weights}> : tensor<5x1x1x9xi4>
  %z4 = arith.constant dense<0> : tensor<1xi4>
  %z8 = arith.constant dense<0> : tensor<1xi8>
  %z32 = arith.constant dense<0> : tensor<1xi32>
  %y = tosa.conv2d %x, %w, %z32, %z8, %z4 {{acc_type = i32, dilation = array<i64: 1, 1>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}}
    : (tensor<1x1x3x9xi8>, tensor<5x1x1x9xi4>, tensor<1xi32>, tensor<1xi8>, tensor<1xi4>)
    -> tensor<1x1x3x5xi32>
  return %y : tensor<1x1x3x5xi32>
}}
"""


# State


def write_streaming(kind, folder):
    m = OperatorBuilder(kind=kind)
    x = m.conv(m.remember(m.input(1, 2, 1, 8), 4), 12, (5, 1), padding="VALID")
    return write(m, m.depthwise(m.remember(x, 3), (4, 1), padding="VALID"), folder)


@pytest.mark.matrix(1, kind=["int8", "int16"], plan=PLANS)
def test_variables_carry_over(kind, plan, tmp_path):
    check_steps(write_streaming(kind, tmp_path), plan, tmp_path, 5)


@pytest.mark.matrix(1, time_major=[False, True], plan=PLANS)
def test_an_lstm_keeps_its_state(time_major, plan, tmp_path):
    m = OperatorBuilder()
    check_steps(write(m, m.lstm(m.input(2, 3, 9), 21, time_major), tmp_path), plan, tmp_path, 3)


def test_verify_carries_state_over(tmp_path, monkeypatch):
    # A cache that cannot be written saves the time of filling it.
    monkeypatch.setenv("CARINA_CACHE_DIR", "/dev/null/cache")
    monkeypatch.setenv("OCL_ICD_VENDORS", POCL["OCL_ICD_VENDORS"])
    model = write_streaming("int8", tmp_path)
    package = packages.compile_package(model, tmp_path, *FIRST.compile_options())
    assert "State " in tools.run("carina", "report", package).stdout
    assert "equals" in tools.run("carina", "verify", package, "--against", model).stdout


# Public models


@pytest.mark.matrix(1, name=tools.OTHER_MODELS, plan=PLANS)
def test_public_model(name, plan, models_dir, tmp_path):
    check_steps(models_dir / f"{name}.tflite", plan, tmp_path, 40 if "stateful" in name else 2)


def test_a_detector_up_to_its_custom_operator(models_dir, tmp_path):
    source = models_dir / "int8/ssd_mobilenet_v1_uint8.tflite"
    objects = reference.unpack(source)
    graph = objects.subgraphs[0]
    graph.outputs = list(graph.operators.pop().inputs[:2])
    model = tmp_path / "backbone.tflite"
    model.write_bytes(reference.pack(objects))
    check_steps(model, FIRST, tmp_path, 1)


def read_vectors(stem, like):
    return [
        np.fromfile(f"{stem}.input{index}.bin", value.dtype).reshape(value.shape)
        for index, value in enumerate(like)
    ]


@pytest.mark.matrix(1, part=range(PARTS), plan=PLANS)
def test_published_layers(part, plan, models_dir, tmp_path):
    layers = sorted((models_dir / "layers").glob("*.tflite"))[part::PARTS]
    assert layers
    for model in layers:
        inputs = read_vectors(model.with_suffix(""), random_inputs(model))
        (output,) = run(model, inputs, plan, tmp_path)
        assert output.tobytes() == model.with_suffix(".output.bin").read_bytes(), model.name


@pytest.mark.matrix(1, part=range(PARTS), plan=PLANS)
def test_public_tosa_files(part, plan, models_dir, tmp_path):
    files = sorted(path for path in (models_dir / "tosa").iterdir() if path.suffix != ".bin")
    files = [path for path in files if "while" not in path.name][part::PARTS]
    assert files
    for path in files:
        # The reference model takes neither arith.constant nor unsigned types.
        plain, generic = tmp_path / "plain.mlir", tmp_path / "generic.mlir"
        tools.run("carina-translate", "--import-tosa", path, "-o", plain)
        tools.run_command(
            tools.llvm_tool("mlir-opt"), plain, "--mlir-print-op-generic", "-o", generic
        )
        package = packages.compile_package(path, tmp_path, *plan.compile_options())
        inputs = packages.random_inputs(package)
        outputs = packages.run_plan(package, inputs, plan)
        signed = [value.view(np.int8) if value.dtype == np.uint8 else value for value in inputs]
        assert_close(outputs, run_tosa_reference(generic, signed, len(outputs)))
