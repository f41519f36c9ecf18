"""Operators of all types, one at a time, against TFLite's kernels."""

import re

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import packages, tools
from carina_testing.compiled import report, run_file
from carina_testing.operators import OperatorBuilder
from carina_testing.packages import FIRST, POCL
from carina_testing.reference import (
    assert_close,
    pack,
    random_inputs,
    run_reference,
    run_steps,
    unpack,
)
from carina_testing.single_operators import Operand, Single, result
from carina_testing.single_recipes import RECIPES
from carina_testing.tools import ACCELERATORS, Target, compile_with_carina, interpret, run

STEPS = 4
ON_NPU = [
    name
    for name in RECIPES
    if re.fullmatch(
        r"(L2_NORMALIZATION|LOG_SOFTMAX|DIV|SVDF|SELECT\w*|BROADCAST_TO|\w*EQUAL|LESS|GREATER)-u?int(8|16).*"
        r"|(GATHER|GATHER_ND|DYNAMIC_UPDATE_SLICE)-constant(-int8)?|STRIDED_SLICE-ellipsis-int8"
        r"|CAST-u?int(8|16|32)-u?int(8|16|32)",
        name,
    )
]


def write(single, folder):
    """The model's file, its inputs, the outputs and the flags. State takes several inferences."""
    content, expected = single.build()
    model = folder / "model.tflite"
    model.write_bytes(content)
    if not any(operand and operand.is_variable for operand in single.operands):
        return model, single.values, expected, ()
    inputs = [np.stack([np.roll(x, step) for step in range(STEPS)]) for x in single.values]
    return model, inputs, run_steps(model, inputs), (f"--steps={STEPS}",)


@pytest.mark.parametrize("name", RECIPES)
def test_interpreter(name, tmp_path):
    model, inputs, expected, flags = write(RECIPES[name], tmp_path)
    assert_close(run_file(model, inputs, tmp_path, *flags), expected)


@pytest.mark.matrix(8, name=list(RECIPES))
def test_opencl(name, tmp_path):
    model, inputs, expected, flags = write(RECIPES[name], tmp_path)
    package = packages.compile_package(model, tmp_path)
    steps = STEPS if flags else None
    assert_close(packages.run_plan(package, inputs, FIRST, POCL, steps), expected)


@pytest.mark.matrix(16, name=ON_NPU, accelerator=ACCELERATORS)
def test_npu(name, accelerator, tmp_path):
    model, inputs, expected, flags = write(RECIPES[name], tmp_path)
    compiled = compile_with_carina(model, tmp_path, Target(accelerator), "Performance")
    assert report(compiled)["cpu_operators"] == 0
    assert_close(run_file(compiled, inputs, tmp_path, *flags), expected)


def add_layer_for_npu(model):
    """Gives the model another input and output, with a RELU between them."""
    objects = unpack(model)
    graph, code, relu = objects.subgraphs[0], schema.OperatorCodeT(), schema.OperatorT()
    extra = Single("RELU", [Operand(np.zeros(2, np.int8), [1.0])]).build()[0]
    first = len(graph.tensors)
    graph.tensors += unpack(extra).subgraphs[0].tensors
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.RELU
    relu.opcodeIndex, relu.inputs, relu.outputs = len(objects.operatorCodes), [first], [first + 1]
    objects.operatorCodes.append(code)
    graph.operators.append(relu)
    graph.inputs, graph.outputs = [*graph.inputs, first], [*graph.outputs, first + 1]
    model.write_bytes(pack(objects))


@pytest.mark.matrix(24, name=list(RECIPES), accelerator=("ethos-u55-128", "ethos-u85-256"))
def test_beside_the_npu(name, accelerator, tmp_path):
    """Whether the NPU takes it or leaves it to the CPU, the compiled file runs."""
    model, inputs, expected, flags = write(RECIPES[name], tmp_path)
    add_layer_for_npu(model)
    extra = np.broadcast_to(np.int8([-1, 1]), (STEPS, 2) if flags else 2)
    compiled = compile_with_carina(model, tmp_path, Target(accelerator), "Performance")
    assert report(compiled)["cpu_operators"] <= 1 + bool(RECIPES[name].body)
    assert_close(run_file(compiled, [*inputs, extra], tmp_path, *flags), [*expected, extra.clip(0)])


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_division_where_the_reference_shifts_too_far(kind, tmp_path):
    x, y = np.arange(-100, 100, dtype=kind)[:, None], np.array([-77, -2, 1, 3, 64], kind)
    exact = x / y * 0.9
    pair = [Operand(x, [0.9]), Operand(y, [1.0])]
    options = schema.DivOptionsT()
    single = Single("DIV", pair, options, [result(kind, 1.0)], expect=lambda *_: [exact])
    model, inputs, _, _ = write(single, tmp_path)
    np.testing.assert_allclose(interpret(model, inputs, tmp_path)[0], exact, atol=0.501)


def test_the_table_names_each_operator_of_the_schema_once():
    page = run("carina", "operators").stdout
    rows = [line.split("|") for line in page.splitlines() if line.startswith("| `")]
    listed = [name for row in rows for name in re.findall("`([A-Z_0-9]+)`", row[1])]
    assert sorted(listed) == sorted(filter(str.isupper, vars(schema.BuiltinOperator)))
    assert all("".join(row[2:]).strip() for row in rows), "a row has neither a type nor a reason"


def test_a_refusal_lists_every_missing_operator(tmp_path):
    m = OperatorBuilder()
    x = m.conv(m.input(1, 4, 4, 3), 4)
    for name in "LSH_PROJECTION", "SKIP_GRAM", "STABLEHLO_CBRT":
        x = m.conv(m.apply(name, x.sample, x), 4)
    model = tmp_path / "model.tflite"
    model.write_bytes(m.finish(x))
    compiled = compile_with_carina(model, tmp_path, Target(), "Size")
    for command in (
        ("carina-translate", "--import-tflite", model),
        ("carina", "run", model, "--seed=0"),
        ("carina", "run", compiled, "--seed=0"),
    ):
        messages = tools.run(*command, status=1).stderr
        assert messages.count("error:") == 1
        assert re.findall(r"operator (\d) \((\w+)", messages) == [
            ("1", "LSH_PROJECTION"),
            ("3", "SKIP_GRAM"),
            ("5", "STABLEHLO_CBRT"),
        ]


@pytest.mark.parametrize("lengths", [(1, 32), (4, 8)])
def test_spectrum(lengths, tmp_path):
    """The converter pads what is too short, and leaves it to RFFT2D to cut what is too long."""

    @tf.function(input_signature=[tf.TensorSpec((2, 1 if lengths[0] == 1 else 3, 20))])
    def analyse(x):
        spectrum = tf.reshape(tf.signal.rfft2d(x, lengths), (2, -1))
        return tf.abs(spectrum), tf.math.real(spectrum), tf.math.imag(spectrum)

    model = tmp_path / "model.tflite"
    functions = [analyse.get_concrete_function()]
    model.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions(functions, analyse).convert())
    inputs = random_inputs(model)
    expected = run_reference(model, inputs)
    assert_close(interpret(model, inputs, tmp_path), expected)
    package = packages.compile_package(model, tmp_path)
    assert_close(packages.run_plan(package, inputs, FIRST, POCL), expected)

    # Beside an NPU, the operators that the last ones stand for are put back in their order.
    add_layer_for_npu(model)
    names = report(compile_with_carina(model, tmp_path, Target(), "Size"))["cpu_operator_names"]
    assert names[-5:-3] == ["RFFT2D", "RESHAPE"]
    assert sorted(names[-3:]) == ["COMPLEX_ABS", "IMAG", "REAL"]
