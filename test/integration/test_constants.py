"""Operators on constants are folded, and constants come in several forms."""

import re
from itertools import product

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import cases, converter
from carina_testing.builder import GraphWriter, Tensor, make_options
from carina_testing.float_builder import FloatBuilder
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, load, pack, run_steps, unpack
from carina_testing.routes import make_steps, run_route
from carina_testing.tools import run


def ints(*values):
    return np.array(values, np.int32)


BOX = np.random.default_rng(0).integers(-9, 10, (2, 3, 4), np.int32)
ROW, REAL = ints(3, -2, 5, -7), BOX.astype(np.float32) / 4
REDUCER = make_options("Reducer")
# The operator, its operands, its options, and the types of its results if they are not int32.
FOLDED = [
    *((name, [BOX, ROW], None) for name in ("FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM")),
    *((name, [BOX, ROW], make_options(name.title())) for name in ("ADD", "SUB", "MUL", "DIV")),
    *((name, [BOX, ROW], None, bool) for name in ("EQUAL", "NOT_EQUAL", "LESS", "GREATER_EQUAL")),
    *((name, [BOX], None) for name in ("NEG", "SIGN", "ZEROS_LIKE", "RANK")),
    *((name, [BOX, ints(0, -1)], REDUCER) for name in ("SUM", "REDUCE_PROD", "REDUCE_MAX")),
    *((name, [REAL], None, np.float32) for name in ("FLOOR", "CEIL", "ROUND")),
    ("ADD", [BOX, ROW], make_options("Add", fusedActivationFunction=3)),
    ("ADD_N", [BOX, BOX, -3 * BOX], None),
    ("BROADCAST_ARGS", [ints(2, 1, 4), ints(3, 1)], None),
    ("BROADCAST_TO", [ROW, ints(2, 1, 4)], None),
    ("CAST", [REAL], None),
    ("CAST", [BOX], None, bool),
    ("CONCATENATION", [BOX, BOX[:, :0], BOX[:, :1]], make_options("Concatenation", axis=-2)),
    ("CUMSUM", [BOX, np.int32(1)], make_options("Cumsum", exclusive=True, reverse=True)),
    ("DIV", [REAL, ROW.astype(np.float32)], make_options("Div"), np.float32),
    ("DYNAMIC_UPDATE_SLICE", [BOX, BOX[:1, :2, :2], ints(1, 5, -1)], None),
    ("FILL", [ints(2, 3), np.float32(0.5)], None, np.float32),
    ("GATHER", [BOX, ints([2, 0], [1, 1])], make_options("Gather", axis=1)),
    ("GATHER_ND", [BOX, ints([1, 2], [0, 1])], None),
    ("LOGICAL_OR", [BOX > 0, ROW > 0], None, bool),
    ("PACK", [BOX, -BOX], make_options("Pack", valuesCount=2, axis=2)),
    ("PADV2", [BOX, ints([0, 1], [2, 0], [1, 1]), ints(7)], None),
    ("POW", [BOX, abs(ROW)], None),
    ("RANGE", [np.int32(9), np.int32(-2), np.int32(-3)], None),
    ("RANGE", [np.float32(x) for x in (0.5, 2, 0.4)], None, np.float32),
    ("REDUCE_ANY", [BOX > 5, ints(1)], REDUCER, bool),
    ("REDUCE_PROD", [ROW[:0], ints(0)], REDUCER),
    ("REVERSE_V2", [BOX, ints(1)], None),
    ("SCATTER_ND", [ints([3], [1]), BOX[:, 0], ints(5, 4)], None),
    ("SELECT_V2", [ROW > 0, BOX, ints(1)], None),
    ("SLICE", [BOX, ints(1, 0, 1), ints(1, -1, 2)], None),
    ("SPLIT", [np.int32(2), BOX], make_options("Split", numSplits=2), np.int32, np.int32),
    (
        "SPLIT_V",
        [BOX, ints(-1, 1), np.int32(1)],
        make_options("SplitV", numSplits=2),
        np.int32,
        np.int32,
    ),
    (
        "STRIDED_SLICE",
        [BOX, ints(-1, 0, 0, 3), ints(0, 0, 0, 0), ints(1, 1, 1, -2)],
        make_options("StridedSlice", shrinkAxisMask=1, ellipsisMask=2, newAxisMask=4, endMask=8),
    ),
    ("TILE", [BOX, ints(1, 2, 3)], None),
    ("TRANSPOSE", [BOX, ints(2, 0, 1)], None),
    ("UNPACK", [BOX], make_options("Unpack", num=2), np.int32, np.int32),
]


def test_operators_on_constants(tmp_path):
    m, results = GraphWriter(), []
    for name, operands, options, *types in FOLDED:
        inputs = [m._add_tensor("operand", np.asarray(x), is_constant=True) for x in operands]
        outputs = [
            m._add_tensor(name, np.ones((), dtype), is_constant=False)
            for dtype in types or [np.int32]
        ]
        m._append_operator(name, inputs, outputs, options)
        results += outputs
    model = unpack(m.finish(*(Tensor(index, ROW, (1, 0)) for index in results)))
    # The results have not even a rank.
    for tensor in model.subgraphs[0].tensors:
        tensor.hasRank = not tensor.name[:1].isupper()
    for code in model.operatorCodes:
        code.version = 2 if code.builtinCode == schema.BuiltinOperator.BROADCAST_TO else 1
    (path := tmp_path / "model.tflite").write_bytes(pack(model))
    ir = run("carina-translate", "--import-tflite", path).stdout
    assert set(re.findall(r"tosa\.\w+", ir)) == {"tosa.const"}

    interpreter = load(path, use_xnnpack=True)
    interpreter.invoke()
    run("carina", "run", path, "--seed=0", "--output-dir", tmp_path)
    for position, index in enumerate(results):
        np.testing.assert_array_equal(
            np.load(tmp_path / f"output_{position}.npy"),
            interpreter.get_tensor(index),
            err_msg=model.subgraphs[0].tensors[index].name.decode(),
            strict=True,
        )


def test_sizes_that_pass_through_floats_and_empty_lists(tmp_path):
    def function(x):
        shape = tf.shape(x)
        size = tf.cast(tf.math.ceil(tf.cast(shape[1:3], tf.float32) * 1.5), tf.int32)
        y = tf.image.resize(x, size) + tf.cast(tf.range(size[1])[:, None], tf.float32)
        y = tf.tile(y, tf.maximum(tf.ones_like(shape), shape // 5))
        return tf.reshape(y, tf.concat([shape[4:], tf.shape(y)[:1], [-1]], 0))

    content = converter.from_function(function, tf.TensorSpec((None, None, None, 2))).convert()
    x = np.random.default_rng(0).uniform(-1, 1, (2, 11, 5, 2)).astype(np.float32)
    found = run_route("interpreter", content, [x[None]], tmp_path, "--input-shape=2x11x5x2")
    assert_close(found, [function(x).numpy()[None]])


@pytest.mark.parametrize(
    ("name", "route", "flags"),
    [
        ("resize-to-shape", "npu", ["--input-shape=1x12x16x3"]),
        ("rnn-fill", "npu", []),
        ("rnn-fill-float", "opencl", []),
        ("zero-scale", "npu", []),
        ("zero-scale", "opencl", []),
        ("sparse-weights", "opencl", []),
        ("int4-weights", "npu", []),
    ],
)
def test_recorded_models(name, route, flags, tmp_path):
    inputs, expected = cases.steps(name)
    assert_close(run_route(route, cases.model(name), inputs, tmp_path, *flags), expected)


def test_a_product_with_zeros_may_have_the_scale_0(tmp_path):
    """As in the first step of an LSTM, whose cells start at 0."""
    m = OperatorBuilder(kind="int16")
    x, zeros = m.input(1, 8), m.constant(1, 8)
    product_ = m.mul(x, zeros)
    model = unpack(m.finish(m.add(m.add(product_, x), zeros)))
    tensors = model.subgraphs[0].tensors
    model.buffers[tensors[zeros.index].buffer].data = np.zeros(16, np.uint8)

    def with_scale(scale):
        for tensor in (zeros, product_):
            tensors[tensor.index].quantization.scale = [scale]
        return pack(model)

    # TensorFlow aborts when it adds a tensor whose scale is 0.
    inputs = make_steps(pack(model))
    expected = run_steps(with_scale(1e-20), inputs)
    assert_close(run_route("npu", with_scale(0), inputs, tmp_path), expected)


def test_the_cpu_gets_int4_weights_as_they_are(tmp_path):
    inputs, expected = cases.steps("int4-weights")
    kind = "FULLY_CONNECTED"
    model, flag = cases.model("int4-weights"), f"--ignore-ops={kind}"
    assert_close(run_route("npu", model, inputs, tmp_path, flag, on_cpu=[kind]), expected)
    compiled = unpack(tmp_path / "compiled.tflite")
    (weights,) = (t for t in compiled.subgraphs[0].tensors if t.type == schema.TensorType.INT4)
    assert 2 * len(compiled.buffers[weights.buffer].data) == np.prod(weights.shape)


@pytest.mark.parametrize("kind", ["int8", "uint8", "int16"])
def test_a_group_for_each_channel_is_one_convolution(kind, tmp_path):
    m = OperatorBuilder(kind=kind)
    content = m.finish(m.conv(m.input(1, 8, 7, 12), m.weights(12, 3, 5, 1)))
    inputs = make_steps(content)
    assert_close(run_route("npu", content, inputs, tmp_path), run_steps(content, inputs))
    ir = run("carina-translate", "--import-tflite", tmp_path / "source.tflite").stdout
    assert re.findall(r"tosa\.\w*conv2d", ir) == ["tosa.depthwise_conv2d"]


def make_dense_layer(values):
    """A float layer with these weights, and their tensor."""
    m = FloatBuilder()
    model = unpack(m.finish(m.dense(m.input(2, values.shape[1]), values.shape[0])))
    weights = model.subgraphs[0].tensors[model.subgraphs[0].operators[0].inputs[1]]
    model.buffers[weights.buffer].data = values.flatten().view(np.uint8)
    return model, weights


def make_level(size=0, ends=None, indices=None):
    level = schema.DimensionMetadataT()
    level.denseSize = size
    if ends is not None:
        level.format = schema.DimensionType.SPARSE_CSR
        level.arraySegments, level.arrayIndices = schema.Uint16VectorT(), schema.Uint8VectorT()
        level.arraySegmentsType = schema.SparseIndexVector.Uint16Vector
        level.arrayIndicesType = schema.SparseIndexVector.Uint8Vector
        level.arraySegments.values, level.arrayIndices.values = list(ends), list(indices)
    return level


def make_sparse(block, by_columns=False):
    """A layer with dense weights, and the same with only the blocks that are not 0."""
    rng = np.random.default_rng(0)
    counts = (8 // block[0], 16 // block[1])
    is_set = rng.random(counts) < 0.4
    blocks = (rng.normal(size=(*counts, *block)) * is_set[..., None, None]).astype(np.float32)
    model, weights = make_dense_layer(blocks.transpose(0, 2, 1, 3).reshape(8, 16))
    dense = pack(model)
    if by_columns:
        is_set, blocks = is_set.T, blocks.swapaxes(0, 1)
    axes = [axis for axis in (0, 1) if block[axis] > 1]
    weights.sparsity = schema.SparsityParametersT()
    weights.sparsity.blockMap = axes
    weights.sparsity.traversalOrder = [int(by_columns), int(not by_columns), 2, 3][: 2 + len(axes)]
    weights.sparsity.dimMetadata = [
        make_level(len(is_set)),
        make_level(0, [0, *is_set.sum(1).cumsum()], is_set.nonzero()[1]),
        *(make_level(block[axis]) for axis in axes),
    ]
    model.buffers[weights.buffer].data = blocks[is_set].flatten().view(np.uint8)
    return dense, model, weights.sparsity


@pytest.mark.parametrize(
    ("block", "by_columns"), list(product([(1, 1), (1, 4), (2, 4)], [False, True]))
)
def test_sparse_weights(block, by_columns, tmp_path):
    dense, model, _ = make_sparse(block, by_columns)
    inputs = make_steps(dense)
    assert_close(run_route("interpreter", pack(model), inputs, tmp_path), run_steps(dense, inputs))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda s: s.traversalOrder.__setitem__(0, 1), "does not list each axis once"),
        (lambda s: setattr(s.dimMetadata[2], "denseSize", 3), "into blocks of size 3"),
        (lambda s: setattr(s.dimMetadata[0], "denseSize", 7), "7 entries to an axis of 8"),
        (lambda s: s.dimMetadata[1].arraySegments.values.pop(), "do not fit its indices"),
        (lambda s: s.dimMetadata[1].arrayIndices.values.__setitem__(0, 4), "the index 4 on"),
        (lambda s: setattr(s.dimMetadata[2], "denseSize", 2), "bytes of its buffer"),
    ],
)
def test_damaged_sparse_weights(damage, message, tmp_path):
    _, model, sparsity = make_sparse((1, 4))
    damage(sparsity)
    (path := tmp_path / "model.tflite").write_bytes(pack(model))
    assert message in run("carina", "run", path, "--seed=0", status=1).stderr


def test_int4_weights_in_blocks(tmp_path):
    """TensorFlow 2.19's schema lacks the table, so another with the same fields stands in."""
    rng = np.random.default_rng(0)
    steps, scales = rng.integers(-8, 8, (5, 3, 4)), rng.random((5, 3, 1)).astype(np.float16)
    model, weights = make_dense_layer((steps * scales.astype(float)).astype("f").reshape(5, 12))
    dense, nibbles = pack(model), (steps.flatten() & 15).astype(np.uint8)
    model.buffers[weights.buffer].data = nibbles[::2] | nibbles[1::2] << 4
    tensors, factors = model.subgraphs[0].tensors, schema.TensorT()
    factors.type, factors.shape = schema.TensorType.FLOAT16, [5, 3]
    factors.buffer = len(model.buffers)
    model.buffers.append(schema.BufferT())
    model.buffers[-1].data = scales.flatten().view(np.uint8)
    weights.type, weights.quantization = schema.TensorType.INT4, schema.QuantizationParametersT()
    weights.quantization.detailsType = 2
    weights.quantization.details = make_options(
        "StridedSlice", beginMask=len(tensors), endMask=-1, ellipsisMask=4
    )
    tensors.append(factors)
    inputs = make_steps(dense)
    assert_close(run_route("interpreter", pack(model), inputs, tmp_path), run_steps(dense, inputs))
