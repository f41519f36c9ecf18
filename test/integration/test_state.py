"""State must start at its initial value, and lie in memory that the runtime keeps for it."""

import re

import numpy as np
import pytest
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import cases, generated_float, packages
from carina_testing.compiled import get_plan, report, run_file
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, random_inputs, run_steps, unpack
from carina_testing.tools import SOURCE_DIR, run

RELEASED = SOURCE_DIR / "test/integration/Inputs/released/649ce95"
NPU = "--target=ethos-u55-128"
RESOURCES = "--resource-variables"
ROUTES = {
    "interpreter": None,
    "region": [NPU],
    "dedicated": ["--target=ethos-u65-256"],
    "resources": [NPU, RESOURCES],
    "opencl": ["--target=opencl", "--tiers=generic"],
}
STEPS = 5


def compile_model(model, folder, *flags, name="compiled.tflite"):
    run("carina", "compile", model, *flags, "-o", folder / name)
    return folder / name


def run_route(route, model, inputs, folder):
    steps = len(inputs[0])
    if route == "opencl":
        package = compile_model(model, folder, *ROUTES[route], name="compiled.clpkg")
        return packages.run_plan(package, inputs, packages.FIRST, steps=steps)
    if route != "interpreter":
        source, model = model, compile_model(model, folder, *ROUTES[route], "--verify-passes")
        run("carina", "verify", model, "--against", source)
    flags = [f"--steps={steps}", f"--output-dir={folder}/out"]
    for index, value in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", value)
        flags.append(f"--input={folder}/input_{index}.npy")
    run("carina", "run", model, *flags)
    return [np.load(path) for path in sorted((folder / "out").iterdir())]


def make_steps(model):
    runs = [random_inputs(model, seed) for seed in range(STEPS)]
    return [np.stack(values) for values in zip(*runs, strict=True)]


def write_mixed(folder):
    """Its state starts as several different bytes, and the CPU reads some of it."""
    m = OperatorBuilder()
    x = m.cpu_conv(m.remember(m.input(1, 2, 1, 8), 70), 8, padding="VALID")
    x = m.remember(m.relu(x), 3)
    (folder / "mixed.tflite").write_bytes(m.finish(m.lstm(m.reshape(x, 1, 11, 8), 9)))
    return folder / "mixed.tflite"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", ["state-uint8", "state-int16", "state-beside-cpu"])
def test_converted_models(name, route, tmp_path):
    inputs, expected = cases.steps(name)
    assert_close(run_route(route, cases.model(name), inputs, tmp_path), expected)


@pytest.mark.parametrize("route", ROUTES)
def test_state_that_starts_as_several_bytes(route, tmp_path):
    model = write_mixed(tmp_path)
    inputs = make_steps(model)
    assert_close(run_route(route, model, inputs, tmp_path), run_steps(model, inputs))


@pytest.mark.parametrize("route", ["interpreter", "opencl"])
@pytest.mark.parametrize("name", [name for name in generated_float.NAMES if "lstm" in name])
def test_a_float_lstm_keeps_its_state(name, route, tmp_path):
    model = generated_float.write_model(name, tmp_path)
    inputs = make_steps(model)
    assert_close(run_route(route, model, inputs, tmp_path), run_steps(model, inputs))


INITIAL_VALUES = {
    "bytes": [("i8", np.int8, 5), ("i8", np.int8, -128), ("i8", np.int8, 127), ("i8", np.int8, 5)],
    "unsigned": [("ui8", np.uint8, 200), ("ui8", np.uint8, [0, 1, 255, 128])],
    "wide": [("i16", np.int16, -300), ("i32", np.int32, -(2**31)), ("i8", np.int8, -7)],
    "uneven": [("i16", np.int16, [1, -2, 32767, 0]), ("i32", np.int32, [2**31 - 1, -5, 0, 9])],
    "bool": [("i1", bool, True), ("i1", bool, [True, False, False, True]), ("i8", np.int8, -9)],
    "float": [("f32", np.float32, 1.5), ("f32", np.float32, [0.0, -2.0, 3.25, 8.0])],
}


@pytest.mark.parametrize("route", ["interpreter", "region", "resources", "opencl"])
@pytest.mark.parametrize("kind", INITIAL_VALUES)
def test_any_initial_value(kind, route, tmp_path):
    """Each variable delays an input by one inference, so its first value is the first output."""
    variables = list(enumerate(INITIAL_VALUES[kind]))
    types = ", ".join(f"tensor<4x{element}>" for _, (element, _, _) in variables)
    arguments, declarations, body = [], [], []
    for n, (element, _, value) in variables:
        tensor = f"tensor<4x{element}>"
        declarations.append(f"tosa.variable @v{n} = dense<{str(value).lower()}> : {tensor}")
        arguments.append(f"%x{n}: {tensor}")
        body.append(f"%y{n} = tosa.variable_read @v{n} : {tensor}")
        body.append(f"tosa.variable_write @v{n}, %x{n} : {tensor}")
    body.append(f"return {', '.join(f'%y{n}' for n, _ in variables)} : {types}")
    model = tmp_path / "model.mlir"
    signature = f"func.func @main({', '.join(arguments)}) -> ({types}) {{"
    model.write_text("\n".join([*declarations, signature, *body, "}"]))
    if kind == "float" and route in ("region", "resources"):
        result = run("carina", "compile", model, *ROUTES[route], "-o", tmp_path / "o", status=1)
        assert "the model computes with floats" in result.stderr
        return

    rng = np.random.default_rng(0)
    inputs = [
        rng.integers(0, 2 if dtype is bool else 100, (3, 4)).astype(dtype)
        for _, (_, dtype, _) in variables
    ]
    expected = [
        np.concatenate([np.full((1, 4), value, dtype), steps[:-1]])
        for steps, (_, (_, dtype, value)) in zip(inputs, variables, strict=True)
    ]
    assert_close(run_route(route, model, inputs, tmp_path), expected)


def test_a_quantised_variable(tmp_path):
    element = "!quant.uniform<i8:f32, 0.1:5>"
    model = tmp_path / "model.mlir"
    model.write_text(f"""
"tosa.variable"() <{{sym_name = "v", var_shape = dense<4> : tensor<1xindex>, type = {element},
  initial_value = dense<9> : tensor<4xi8>}}> : () -> ()
func.func @main(%x: tensor<4x{element}>) -> tensor<4x{element}> {{
  %v = tosa.variable_read @v : tensor<4x{element}>
  tosa.variable_write @v, %x : tensor<4x{element}>
  return %v : tensor<4x{element}>
}}""")
    steps = np.int8([[1, 2, 3, 4], [5, 6, 7, 8]])
    assert_close(run_route("region", model, [steps], tmp_path), [np.int8([[9] * 4, steps[0]])])


def test_a_variable_tensor_that_two_operators_use_stays_on_the_cpu(tmp_path):
    m, model = OperatorBuilder(), tmp_path / "model.tflite"
    y = m.lstm(m.relu(m.input(1, 3, 8)), 6)
    hidden = type(y)(m._graph.operators[-1].inputs[18], y.sample[:, 0], y.quantization)
    model.write_bytes(m.finish(y, m.add(hidden, hidden)))
    compiled = compile_model(model, tmp_path, NPU)
    assert report(compiled)["cpu_operator_names"] == ["UNIDIRECTIONAL_SEQUENCE_LSTM", "ADD"]
    operators = unpack(compiled).subgraphs[0].operators
    assert operators[1].inputs[18] == operators[2].inputs[0]
    assert "shares a variable" in run("carina", "run", compiled, "--seed=0", status=1).stderr
    run("carina", "verify", compiled, "--against", model)


@pytest.mark.parametrize("flags", [[], ["--ignore-ops=UNIDIRECTIONAL_SEQUENCE_LSTM"]])
def test_state_takes_the_batch_that_is_given(flags, tmp_path):
    m, model = OperatorBuilder(), tmp_path / "model.tflite"
    model.write_bytes(m.finish(m.lstm(m.relu(m.input(1, 3, 8)), 6)))
    compiled = compile_model(model, tmp_path, NPU, "--input-shape=2x3x8", *flags)
    (first,) = make_steps(model)
    alone = [run_steps(model, [steps])[0] for steps in (first, first[::-1])]
    both = [np.concatenate([first, first[::-1]], 1)]
    assert_close(run_file(compiled, both, tmp_path, f"--steps={STEPS}"), [np.concatenate(alone, 1)])


def test_the_state_is_one_variable_that_the_plan_leaves_out(tmp_path):
    """TFLite Micro gives such a tensor memory of its own, and input 4 becomes region 3."""
    compiled = compile_model(write_mixed(tmp_path), tmp_path, NPU)
    model = unpack(compiled)
    graph = model.subgraphs[0]
    (state,) = (index for index, tensor in enumerate(graph.tensors) if tensor.isVariable)
    assert get_plan(model)[state] == -1
    assert graph.tensors[state].type == schema.TensorType.INT8
    parts = [op for op in graph.operators if model.operatorCodes[op.opcodeIndex].customCode]
    assert [op.inputs[4] for op in parts] == [state, state]

    figures = report(compiled)
    assert figures["cpu_operator_names"] == ["CONV_2D"]
    assert [figures["state_bytes"]] == list(graph.tensors[state].shape)
    (scratch,) = graph.tensors[parts[0].inputs[2]].shape
    assert figures["arena_bytes"] == scratch + figures["state_bytes"]


def test_the_limit_counts_the_state(tmp_path):
    model, output = write_mixed(tmp_path), tmp_path / "compiled.tflite"
    refusal = run("carina", "compile", model, NPU, "--sram-limit=64", "-o", output, status=1)
    least = int(re.search(r"it fits is (\d+)", refusal.stderr)[1])
    run("carina", "compile", model, NPU, f"--sram-limit={least}", "-o", output)
    assert report(output)["state_bytes"] < report(output)["arena_bytes"] <= least


@pytest.mark.parametrize("flag", [RESOURCES, "--ignore-ops=READ_VARIABLE"])
def test_resource_variables_leave_the_arithmetic_on_the_npu(flag, tmp_path):
    model = cases.model("state-uint8")
    compiled = compile_model(model, tmp_path, NPU, flag)
    assert not any(tensor.isVariable for tensor in unpack(compiled).subgraphs[0].tensors)
    names = {"CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"}
    assert set(report(compiled)["cpu_operator_names"]) == names
    inputs, expected = cases.steps("state-uint8")
    assert_close(run_file(compiled, inputs, tmp_path, f"--steps={len(inputs[0])}"), expected)
    run("carina", "verify", compiled, "--against", model)


@pytest.mark.parametrize(
    ("flags", "region"), [((), 3), (("--cop-format=COP2", "--separate-io-regions"), 5)]
)
def test_raw_and_c_keep_the_state_apart(flags, region, tmp_path):
    m, model = OperatorBuilder(), tmp_path / "model.tflite"
    x = m.conv(m.remember(m.input(1, 2, 1, 8), 4), 8, (5, 1))
    model.write_bytes(m.finish(m.lstm(m.reshape(x, 1, 6, 8), 9)))
    raw = compile_model(model, tmp_path, NPU, *flags, "--output-format=raw", name="net.npz")
    arrays = np.load(raw)
    assert (list(arrays["variable_region"]), list(arrays["variable_offset"])) == ([region], [0])
    inputs = make_steps(model)
    (expected,) = run_steps(model, inputs)
    six = [value.reshape(STEPS, 1, 1, *value.shape[1:]) for value in inputs]
    (found,) = run_file(raw, six, tmp_path, f"--steps={STEPS}")
    assert_close([found.reshape(expected.shape)], [expected])
    run("carina", "verify", raw, "--against", model)

    compile_model(model, tmp_path, NPU, *flags, "--output-format=c", name="net.c")
    macros = dict(re.findall(r"#define NET_(\w+) \(?(-?\d+)", (tmp_path / "net.h").read_text()))
    assert int(macros["NUM_VARIABLES"]) == 1
    assert int(macros["VARIABLE_0_REGION"]) == region
    assert int(macros["VARIABLE_0_ZERO_POINT"]) == arrays["variable_zero_point"][0]
    assert int(macros["STATE_BYTES"]) == arrays["variable_shape"].prod()
    assert int(macros["SCRATCH_BYTES"]) == arrays["scratch_size"]


def test_a_tflite_has_no_region_left_beside_separate_ones(tmp_path):
    flags = [NPU, "--cop-format=COP2", "--separate-io-regions", "-o", tmp_path / "out"]
    result = run("carina", "compile", cases.model("state-int16"), *flags, status=1)
    assert "use the output format raw or c" in result.stderr


def test_released_files_with_planned_state_run_but_do_not_pass(tmp_path):
    compiled, source = RELEASED / "state-beside-cpu.u55.tflite", cases.model("state-beside-cpu")
    inputs, expected = cases.steps("state-beside-cpu")
    assert_close(run_file(compiled, inputs, tmp_path, f"--steps={len(inputs[0])}"), expected)
    assert "lies in planned memory" in run("carina", "run", compiled, "--seed=0").stderr
    for flags in ([], ["--against", source]):
        assert (
            "lies in planned memory" in run("carina", "verify", compiled, *flags, status=1).stderr
        )


@pytest.mark.parametrize("name", ["state-mixed", "state-uint8"])
def test_released_commands_get_resource_variables(name, tmp_path):
    compiled = tmp_path / "compiled.tflite"
    run("carina-translate", "--emit-ethosu", RELEASED / f"{name}.commands.mlir", "-o", compiled)
    assert "ASSIGN_VARIABLE" in report(compiled)["cpu_operator_names"]
    model = cases.model(name)
    inputs = make_steps(model)
    assert_close(run_file(compiled, inputs, tmp_path, f"--steps={STEPS}"), run_steps(model, inputs))
    run("carina", "verify", compiled, "--against", model)
