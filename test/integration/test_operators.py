"""Every quantised operator in every type, on the NPU, against TFLite's reference kernels."""

import numpy as np
import pytest

from carina_testing import generated, tools
from carina_testing.builder import TYPES
from carina_testing.compiled import report, run_file
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import (
    assert_close,
    random_inputs,
    run_as_int8,
    run_in_floats,
    run_reference,
    run_steps,
)
from carina_testing.tools import ACCELERATORS, OPTIMISE_MODES, Target, compile_with_carina
from carina_testing.vela import compile_with_vela

# These need the CPU.
NOT_ON_NPU = {
    "uint8": {"bilinear_uneven"},
    "int16": {"bilinear_uneven", "sin_in_floats", "chain_in_floats", "elu", "gelu", "hard_swish"},
}
CASES = [
    f"{name}-{kind}"
    for kind in TYPES[1:3]
    for name in generated.NAMES
    if name not in NOT_ON_NPU[kind]
] + [
    f"{name}-int16_bias32"
    for name in generated.NAMES
    if name.startswith(("conv", "fc", "transpose_conv"))
]


def write(builder, outputs, folder):
    model = folder / "model.tflite"
    model.write_bytes(builder.finish(*outputs))
    return model


def check_steps(model, folder, target=None, optimise="Performance", steps=3):
    """Several inferences in a row, so that state shows. Returns the compiled file."""
    compiled = compile_with_carina(model, folder, target or Target(), optimise)
    runs = [random_inputs(model, seed) for seed in range(steps)]
    inputs = [np.stack(values) for values in zip(*runs, strict=True)]
    assert_close(run_file(compiled, inputs, folder, f"--steps={steps}"), run_steps(model, inputs))
    return compiled


@pytest.mark.matrix(len(CASES), case=CASES, accelerator=ACCELERATORS)
def test_other_types(case, accelerator, tmp_path):
    name, kind = case.split("-")
    model = generated.write_model(name, tmp_path, kind)
    if not generated.has_reference(name, kind):
        compiled = compile_with_carina(model, tmp_path, Target(accelerator), "Size")
        tools.run("carina", "verify", compiled, "--against", model)
        inputs = [np.abs(value | 1) if name == "rsqrt" else value for value in random_inputs(model)]
        stand_in = run_as_int8 if kind == "uint8" else run_in_floats
        (ours,), (theirs,) = run_file(compiled, inputs, tmp_path), stand_in(model, inputs)
        assert len(np.unique(theirs)) > 1
        steps = {"uint8": int(kind == "int16"), "int16": 8}.get(ours.dtype.name, 0)
        assert (
            np.quantile(np.abs(ours.astype(int) - theirs), 0.95 if name == "rsqrt" else 1) <= steps
        )
    else:
        compiled = check_steps(model, tmp_path, Target(accelerator), "Size", steps=1)
    assert report(compiled)["cpu_operators"] == 0


@pytest.mark.matrix(9, name=tools.OTHER_MODELS, accelerator=ACCELERATORS, optimise=OPTIMISE_MODES)
def test_public_model(name, accelerator, optimise, models_dir, tmp_path):
    model, target = models_dir / f"{name}.tflite", Target(accelerator)
    ours = check_steps(model, tmp_path, target, optimise, steps=40 if "stateful" in name else 2)
    theirs = compile_with_vela(model, tmp_path, target, optimise)
    assert report(ours)["cpu_operators"] == (2 if "selfie" in name else 0)
    assert report(ours)["cpu_operators"] <= report(theirs, "--unchecked")["cpu_operators"]


def test_published_layers(models_dir, tmp_path):
    layers = sorted((models_dir / "layers").glob("*.tflite"))
    assert layers
    for model in layers:
        inputs = [
            np.fromfile(model.with_suffix(f".input{index}.bin"), like.dtype).reshape(like.shape)
            for index, like in enumerate(random_inputs(model))
        ]
        compiled = compile_with_carina(model, tmp_path, Target(), "Performance")
        (output,) = run_file(compiled, inputs, tmp_path)
        assert output.tobytes() == model.with_suffix(".output.bin").read_bytes(), model.name
        assert report(compiled)["cpu_operators"] == 0


@pytest.mark.parametrize(("time_major", "cell_bits"), [(False, 4), (True, 0), (False, 6)])
def test_lstm_keeps_its_state(time_major, cell_bits, tmp_path):
    m = OperatorBuilder()
    model = write(m, [m.lstm(m.input(2, 3, 9), 21, time_major, cell_bits)], tmp_path)
    assert report(check_steps(model, tmp_path))["cpu_operators"] == 0


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_more_rows_or_units_than_a_feature_map_holds(kind, tmp_path):
    m = OperatorBuilder(kind=kind)
    wide = m.fully_connected(m.input(1, 3), 65537, per_channel=True)
    model = write(m, [wide, m.fully_connected(m.input(65537, 2), 2, per_channel=True)], tmp_path)
    assert report(check_steps(model, tmp_path, steps=1))["cpu_operators"] == 0


def test_int16_lstm_equals_the_interpreter(tmp_path):
    m = OperatorBuilder(kind="int16")
    model = write(m, [m.lstm(m.input(2, 3, 9), 21)], tmp_path)
    compiled = compile_with_carina(model, tmp_path, Target(), "Size")
    tools.run("carina", "verify", compiled, "--against", model)
    assert report(compiled)["cpu_operators"] == 0


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_variables_stay_on_the_npu(kind, tmp_path):
    m = OperatorBuilder(kind=kind)
    x = m.conv(m.remember(m.input(1, 2, 1, 8), 4), 12, (5, 1), padding="VALID")
    x = m.depthwise(m.remember(x, 3), (4, 1), padding="VALID")
    figures = report(check_steps(write(m, [x], tmp_path), tmp_path, steps=5))
    assert figures["cpu_operators"] == 0


@pytest.mark.parametrize("kind", TYPES[:3])
def test_what_the_reference_gets_wrong_or_lacks(kind, tmp_path):
    """TensorFlow's SUM is at fault, and it has no quantised TILE or NEG. NumPy stands in."""
    m = OperatorBuilder(kind=kind)
    x = m.input(3, 4, 5, quantization=(0.1, 0))
    tiled = m.move("TILE", np.tile(x.sample, (2, 1, 3)), x, (2, 1, 3))
    model = write(m, [m.reduce("SUM", x, 1), tiled, m.move("NEG", x.sample, x)], tmp_path)
    limits, zero = np.iinfo(kind), 128 * (kind == "uint8")
    value = m.rng.integers(limits.min, limits.max, x.shape, kind, endpoint=True)
    steps = value.astype(int) - zero
    expected = [steps.sum(1), np.tile(steps, (2, 1, 3)), -steps]
    compiled = compile_with_carina(model, tmp_path, Target(), "Size")
    assert_close(
        run_file(compiled, [value], tmp_path),
        [np.clip(part + zero, limits.min, limits.max).astype(kind) for part in expected],
    )


@pytest.mark.parametrize("kind", TYPES[:2])
def test_widening_to_int16(kind, tmp_path):
    m = OperatorBuilder(kind=kind)
    model = write(m, [m.requantize(m.input(5, 70), "int16")], tmp_path)
    inputs, compiled = random_inputs(model), compile_with_carina(model, tmp_path, Target(), "Size")
    (ours,), (theirs,) = run_file(compiled, inputs, tmp_path), run_in_floats(model, inputs)
    np.testing.assert_allclose(ours.astype(int), theirs, atol=1)


@pytest.mark.parametrize(
    ("name", "operations"), [("swish", 1), ("chain_in_floats", 1), ("channels_first", 4)]
)
def test_what_folds_away(name, operations, tmp_path):
    """A function is one table in its producer, and only the outer transposes remain."""
    model = generated.write_model(name, tmp_path)
    ir = tools.run("carina-translate", "--import-tflite", model).stdout
    passes = ("--simplify-tosa", "--convert-tosa-to-npu", "--npu-pack-passes")
    assert tools.run("carina-opt", *passes, stdin=ir).stdout.count("npu.pass") == operations


def test_input_shape(tmp_path):
    def build(height, width):
        m = OperatorBuilder()
        x = m.input(1, height, width, 4, quantization=(0.02, 0))
        return m, m.add(m.max_pool(x, 3, 2), m.average_pool(x, 3, 2))

    m, output = build(8, 8)
    m._graph.tensors[0].shapeSignature = [-1, -1, -1, 4]
    model = write(m, [output], tmp_path)
    flags = (model, "--target=ethos-u55-128", "-o", compiled := tmp_path / "compiled.tflite")
    assert (
        "'input_0' has the dynamic shape" in tools.run("carina", "compile", *flags, status=1).stderr
    )
    assert (
        "is no shape" in tools.run("carina", "compile", *flags, "--input-shape=1x", status=2).stderr
    )
    assert (
        "no input 'x'"
        in tools.run("carina", "compile", *flags, "--input-shape=x=1", status=1).stderr
    )
    tools.run("carina", "compile", *flags, "--input-shape=input_0=1x13x7x4")

    for tensor in m._graph.tensors:
        tensor.shape = [1, 13, 7, 4] if tensor.shape[1] == 8 else [1, 6, 3, 4]
    resized = m.finish(output)
    inputs = random_inputs(resized)
    assert_close(run_file(compiled, inputs, tmp_path), run_reference(resized, inputs))
