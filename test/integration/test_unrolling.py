"""Loops, branches and composites go away where constants decide what they do."""

import copy
import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import cases, converter
from carina_testing.builder import make_options
from carina_testing.keras_networks.network import Call, run_calls, stack
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, pack, run_steps, unpack
from carina_testing.routes import FLOAT_ROUTES, ROUTES, make_steps, run_route
from carina_testing.tools import run

from_keras = tf.lite.TFLiteConverter.from_keras_model
SEQUENCES = {"return_sequences": True}
RECURRENT = {
    "gru": lambda x: layers.GRU(8)(x),
    "lstm": lambda x: layers.LSTM(8, **SEQUENCES)(x),
    "simple": lambda x: layers.SimpleRNN(8, **SEQUENCES, go_backwards=True)(x),
    "bidirectional": lambda x: layers.Bidirectional(layers.GRU(4, **SEQUENCES))(x),
    "stacked": lambda x: layers.LSTM(8)(layers.SimpleRNN(5, **SEQUENCES)(x)),
}


def make_model(name, batch=1, steps=4):
    keras.utils.set_random_seed(0)
    x = keras.Input((steps, 6), batch_size=batch)
    return keras.Model(x, layers.Dense(3)(RECURRENT[name](x)))


def make_int8(name, steps=4):
    samples = np.random.default_rng(0).uniform(-1, 1, (4, 1, 1, steps, 6)).astype(np.float32)
    settings = from_keras(make_model(name, 1, steps))
    return converter.convert_loops(converter.quantise(settings, samples))


def has(content, operator):
    code = getattr(schema.BuiltinOperator, operator)
    return any(entry.builtinCode == code for entry in unpack(content).operatorCodes)


def check(content, routes, folder, *flags, **options):
    inputs = make_steps(content)
    calls = run_calls(unpack(content), [Call(0, [value]) for value in inputs[0]])
    expected = stack([call.outputs for call in calls])
    for route in routes:
        assert_close(run_route(route, content, inputs, folder, *flags, **options), expected)


def translate(content, folder, *flags, status=0):
    (folder / "model.tflite").write_bytes(content)
    model = folder / "model.tflite"
    return run("carina-translate", "--import-tflite", *flags, model, status=status)


@pytest.mark.parametrize(("name", "route"), [("while-npu", "npu"), ("while-opencl", "opencl")])
def test_recorded_loops(name, route, tmp_path):
    inputs, expected = cases.steps(name)
    assert_close(run_route(route, cases.model(name), inputs, tmp_path), expected)


@pytest.mark.matrix(1, name=RECURRENT)
def test_keras_in_floats(name, tmp_path):
    content = from_keras(make_model(name)).convert()
    assert has(content, "WHILE")
    check(content, FLOAT_ROUTES, tmp_path)


@pytest.mark.matrix(2, name=RECURRENT)
def test_keras_in_int8(name, tmp_path):
    content = make_int8(name)
    assert has(content, "WHILE")
    check(content, ROUTES, tmp_path)


def test_a_sequence_is_joined_once_and_the_cpu_can_take_a_step(tmp_path):
    content = make_int8("simple", steps=9)
    assert translate(content, tmp_path).stdout.count("tosa.concat") == 1
    check(content, ["npu"], tmp_path, "--ignore-ops=TANH", on_cpu=["TANH"])
    flags = ["--target=ethos-u55-128", "--ignore-ops=TANH", "-o", tmp_path / "again.tflite"]
    summary = run("carina", "compile", tmp_path / "source.tflite", *flags).stdout
    on_npu, total = map(int, re.search(r"(\d+) of (\d+) operators", summary).groups())
    assert total - on_npu == 9
    assert on_npu > 4 * 9


@pytest.mark.matrix(1, name=RECURRENT)
def test_keras_with_an_open_batch(name, tmp_path):
    """The converter refuses it, and advises these settings, which keep TensorFlow's lists."""
    settings = from_keras(model := make_model(name, batch=None))
    sets = tf.lite.OpsSet
    settings.target_spec.supported_ops = [sets.TFLITE_BUILTINS, sets.SELECT_TF_OPS]
    settings._experimental_lower_tensor_list_ops = False
    content = settings.convert()
    assert b"FlexTensorListSetItem" in content
    x = np.random.default_rng(0).uniform(-1, 1, (2, 4, 6)).astype(np.float32)
    found = run_route("interpreter", content, [x[None]], tmp_path, "--input-shape=2x4x6")
    assert_close(found, [model(x).numpy()[None]])


def nest(x):
    """The inner loop's length, and which branch runs, depend on the outer loop's counter."""

    def step(i, y):
        _, y = tf.while_loop(lambda j, _: j < i, lambda j, z: (j + 1, tf.sin(z) + x), (0, y))
        return i + 1, tf.cond(i % 2 == 0, lambda: y * y, lambda: tf.tanh(y) - 0.5)

    return tf.while_loop(lambda i, _: i < 4, step, (0, x))[1]


def grow(x):
    """It starts from a tensor without elements."""
    return tf.while_loop(
        lambda i, *_: i < tf.shape(x)[1],
        lambda i, y, rows: (i + 1, tf.cos(y), tf.concat([rows, y], 1)),
        (0, x, tf.zeros((2, 0))),
        shape_invariants=(tf.TensorShape(()), x.shape, tf.TensorShape((2, None))),
    )[2]


def fill_backwards(x):
    def step(i, y, rows):
        return i - 1, tf.cos(y), rows.write(i, y)

    rows = tf.TensorArray(tf.float32, 6, element_shape=x.shape)
    return tf.while_loop(lambda i, *_: i > 0, step, (4, x, rows))[2].stack()


@pytest.mark.parametrize(
    ("function", "updates_slices"),
    [(nest, False), (grow, False), (fill_backwards, False), (fill_backwards, True)],
)
def test_tensorflow_functions(function, updates_slices, tmp_path):
    settings = converter.from_function(function, tf.TensorSpec((2, 3)))
    settings._experimental_enable_dynamic_update_slice = updates_slices
    content = settings.convert()
    assert has(content, "WHILE")
    assert has(content, "DYNAMIC_UPDATE_SLICE") == updates_slices
    check(content, ["interpreter"], tmp_path)


def wrap_in_composite(model, callee):
    """Appends a subgraph with the interface of `callee`, which it only calls."""
    inner, outer = model.subgraphs[callee], schema.SubGraphT()
    outer.tensors = [copy.deepcopy(inner.tensors[n]) for n in (*inner.inputs, *inner.outputs)]
    outer.inputs = list(range(len(inner.inputs)))
    outer.outputs = list(range(len(inner.inputs), len(outer.tensors)))
    code, op = schema.OperatorCodeT(), schema.OperatorT()
    code.builtinCode, code.deprecatedBuiltinCode = schema.BuiltinOperator.STABLEHLO_COMPOSITE, 127
    op.opcodeIndex, op.inputs, op.outputs = len(model.operatorCodes), outer.inputs, outer.outputs
    op.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    op.builtinOptions2 = make_options(
        "StableHLOComposite", name="test.layer", decompositionSubgraphIndex=callee
    )
    outer.operators = [op]
    model.operatorCodes.append(code)
    model.subgraphs.append(outer)


def make_composite():
    """A plain model, and the same within two composites."""
    m = OperatorBuilder()
    x = m.conv(m.input(1, 6, 6, 3), 8)
    plain = m.finish(m.tanh(x), x)
    model = unpack(plain)
    model.subgraphs.append(model.subgraphs[0])
    wrap_in_composite(model, 1)
    wrap_in_composite(model, 2)
    model.subgraphs[0] = model.subgraphs.pop()
    return plain, model


def test_composites_are_their_decompositions(tmp_path):
    plain, model = make_composite()
    inputs = make_steps(plain)
    assert_close(run_route("npu", pack(model), inputs, tmp_path), run_steps(plain, inputs))
    names = re.findall(r'carina.name = "(\w+)"', translate(pack(model), tmp_path).stdout)
    assert names == [tensor.name.decode() for tensor in model.subgraphs[0].tensors]


def test_a_call_passes_bytes_whatever_they_mean(tmp_path):
    plain, model = make_composite()
    for tensor in model.subgraphs[0].tensors:
        tensor.quantization.scale = 3 * tensor.quantization.scale
    inputs = make_steps(plain)
    assert_close(run_route("npu", pack(model), inputs, tmp_path), run_steps(plain, inputs))


def test_a_recursion_without_end_is_refused(tmp_path):
    _, model = make_composite()
    model.subgraphs[2].operators[0].builtinOptions2.decompositionSubgraphIndex = 2
    assert "STABLEHLO_COMPOSITE" in translate(pack(model), tmp_path, status=1).stderr


def test_a_loop_beyond_the_limits_stays(tmp_path):
    model = unpack(cases.model("while-npu"))
    condition = model.subgraphs[1]
    bound = condition.tensors[condition.operators[0].inputs[1]]
    model.buffers[bound.buffer].data = np.array([2**31 - 1], "<i4").view(np.uint8)
    result = translate(pack(model), tmp_path, "--keep-unsupported")
    assert re.search(r"remark: operator 3 \(WHILE .*: it is not unrolled", result.stderr)
    assert result.stdout.count("tosa.table") < 5
