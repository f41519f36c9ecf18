"""Sizes that a signature leaves open are placeholders, and must be inferred."""

import re

import numpy as np
import pytest
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import cases, generated, generated_float, packages
from carina_testing.builder import GraphWriter, Tensor, make_options
from carina_testing.compiled import get_plan, report, run_file
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, load, pack, random_inputs, run_reference, unpack
from carina_testing.tools import interpret, run

NPU = "--target=ethos-u55-128"


def with_placeholders(content):
    """The model as if nothing were known of the sizes of its computed tensors."""
    model = unpack(content)
    graph = model.subgraphs[0]
    for operator in graph.operators:
        code = model.operatorCodes[operator.opcodeIndex].builtinCode
        for tensor in (graph.tensors[index] for index in operator.outputs):
            if tensor.shape is None:
                continue
            is_lstm = code == schema.BuiltinOperator.UNIDIRECTIONAL_SEQUENCE_LSTM
            fixed = [tensor.shape[-1]] if is_lstm else []
            count = len(tensor.shape) - len(fixed)
            tensor.shape, tensor.shapeSignature = [1] * count + fixed, [-1] * count + fixed
    return pack(model)


def translate(content, folder, *flags):
    (folder / "model.tflite").write_bytes(content)
    ir = run("carina-translate", "--import-tflite", *flags, folder / "model.tflite").stdout
    # The source's own operators are kept as they were declared.
    return re.sub(r'carina.fallback = {.*?}|fallback_model: ".*"', "", ir)


def compile_model(content, folder, *flags, status=0):
    model, compiled = folder / "model.tflite", folder / "compiled.tflite"
    model.write_bytes(content)
    result = run("carina", "compile", model, NPU, *flags, "-o", compiled, status=status)
    return model, compiled, result.stderr


@pytest.mark.parametrize("catalogue", [generated, generated_float], ids=["int8", "float"])
def test_placeholders_change_nothing(catalogue, tmp_path):
    for name in catalogue.NAMES:
        content = catalogue.build_model(name)
        expected = translate(content, tmp_path)
        assert translate(with_placeholders(content), tmp_path) == expected, name


@pytest.mark.parametrize("name", ["dilated-npu", "dense-sequence", "upsampling", "batch-concat"])
def test_keras_with_an_open_batch(name, tmp_path):
    inputs, expected = cases.steps(name)
    _, compiled, _ = compile_model(cases.model(name).read_bytes(), tmp_path)
    assert report(compiled)["cpu_operators"] == 0
    assert_close(run_file(compiled, inputs, tmp_path, f"--steps={len(inputs[0])}"), expected)


@pytest.mark.parametrize("name", ["dilated-npu", "dilated-opencl"])
def test_keras_dilation_is_one_convolution(name, tmp_path):
    source = unpack(cases.model(name))
    codes = [source.operatorCodes[op.opcodeIndex] for op in source.subgraphs[0].operators]
    count = sum(code.builtinCode == schema.BuiltinOperator.SPACE_TO_BATCH_ND for code in codes)
    ir = run("carina-translate", "--import-tflite", cases.model(name)).stdout
    assert len(re.findall(r"dilation = array<i64: (?!1, 1>)", ir)) == count > 0
    assert "tosa.transpose" not in ir

    inputs, expected = cases.steps(name)
    package = packages.compile_package(cases.model(name), tmp_path, "--tiers=generic")
    outputs = packages.run_plan(package, inputs, packages.FIRST, steps=len(inputs[0]))
    assert_close(outputs, expected)


@pytest.mark.parametrize("kind", ["SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", "CONV_2D"])
def test_the_cpu_gets_inferred_shapes(kind, tmp_path):
    content = with_placeholders(build_blocks("int8", (1, 9, 8, 3), (2, 3), "conv"))
    model, compiled, _ = compile_model(content, tmp_path, f"--ignore-ops={kind}")
    assert report(compiled)["cpu_operator_names"] == [kind]
    inputs = random_inputs(model)
    assert_close(run_file(compiled, inputs, tmp_path), run_reference(model, inputs))


def build_blocks(kind, shape, block, between):
    m = OperatorBuilder(kind=kind)
    x = m.input(*shape)
    sizes = list(zip(shape[1:-1], block, strict=True))
    paddings = [(2 * b - 1, 1 + -(n + 2 * b) % b) for n, b in sizes]
    inner = [(n + sum(pair)) // b for (n, b), pair in zip(sizes, paddings, strict=True)]
    noise = m.rng.choice(x.sample.ravel(), (shape[0] * np.prod(block), *inner, shape[-1]))
    y = m.move("SPACE_TO_BATCH_ND", noise, x, block, paddings)
    if between == "conv":
        y = m.conv(y, 5, (3, 2), padding="VALID", activation="RELU")
    elif between == "depthwise":
        y = m.depthwise(y, 3, multiplier=2, padding="VALID")
    elif between == "padded":
        y = m.conv(y, 5)
    elif between in ("row", "column"):
        extent = (1, -1) if between == "row" else (-1, 1)
        y = m.reshape(y, y.shape[0], *extent, y.shape[-1])
        y = m.conv(y, 6, tuple(3 if size < 0 else 1 for size in extent), padding="VALID")
        y = m.reshape(y, y.shape[0], -1, 6)
    crops = [(1, 2), (0, 1)][: len(block)]
    outer = [n * b - sum(c) for n, b, c in zip(y.shape[1:-1], block, crops, strict=True)]
    noise = m.rng.choice(y.sample.ravel(), (shape[0], *outer, y.shape[-1]))
    return m.finish(m.relu(m.move("BATCH_TO_SPACE_ND", noise, y, block, crops), "RELU6"))


@pytest.mark.parametrize("kind", ["int8", "uint8"])
@pytest.mark.parametrize(
    ("shape", "block", "between", "is_dilated"),
    [
        ((1, 9, 8, 3), (2, 3), "conv", True),
        ((2, 7, 10, 4), (4, 1), "depthwise", True),
        ((1, 21, 4), (4,), "row", True),
        ((2, 10, 3), (3,), "column", True),
        ((2, 5, 6, 3), (2, 2), "padded", False),
        ((2, 5, 3), (3,), "nothing", False),
    ],
)
def test_blocks_as_batches(shape, block, between, is_dilated, kind, tmp_path):
    content = with_placeholders(build_blocks(kind, shape, block, between))
    assert ("tosa.transpose" not in translate(content, tmp_path)) == is_dilated
    model, compiled, _ = compile_model(content, tmp_path)
    inputs = random_inputs(model)
    expected = run_reference(model, inputs)
    assert_close(interpret(model, inputs, tmp_path / "source"), expected)
    assert_close(run_file(compiled, inputs, tmp_path), expected)


def ints(*values):
    return np.array(values, np.int32)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def strided(**masks):
    return make_options("StridedSlice", **masks)


VOLUME = make_options(
    "Conv3D", padding=schema.Padding.VALID, strideD=1, strideH=2, strideW=3, dilationDFactor=2
)
POOL = make_options("Pool2D", strideH=2, strideW=3, filterHeight=2, filterWidth=2)

# The first operand is the model's input.
CPU_OPERATORS = [
    ("ATAN2", [ones(2, 3), ones(2, 3)], None),
    ("BROADCAST_TO", [ones(3, 1), ints(2, 3, 4)], None),
    ("CONV_3D", [ones(2, 7, 6, 9, 3), ones(2, 3, 2, 3, 5)], VOLUME),
    ("CUMSUM", [ones(2, 3), np.int32(1)], make_options("Cumsum")),
    ("EMBEDDING_LOOKUP", [ones(4, dtype=np.int32), ones(5, 2, 3)], None),
    ("FLOOR_MOD", [ones(2, 1, 3), ones(4, 1)], None),
    (
        "GATHER",
        [ones(2, 5, 3), ones(2, 4, dtype=np.int32)],
        make_options("Gather", axis=1, batchDims=1),
    ),
    ("GATHER_ND", [ones(4, 5, 3), ones(6, 7, 2, dtype=np.int32)], None),
    ("L2_POOL_2D", [ones(2, 7, 7, 3)], POOL),
    (
        "LOCAL_RESPONSE_NORMALIZATION",
        [ones(2, 3, 4, 5)],
        make_options("LocalResponseNormalization"),
    ),
    (
        "ONE_HOT",
        [ones(2, 3, dtype=np.int32), np.int32(5), np.float32(1), np.float32(0)],
        make_options("OneHot", axis=1),
    ),
    ("SCATTER_ND", [ones(2, 1, dtype=np.int32), ones(2, 3), ints(4, 3)], None),
    (
        "STRIDED_SLICE",
        [ones(2, 3, 4, 9), ints(0, 0, 1), ints(0, 0, 8), ints(1, 1, 3)],
        strided(ellipsisMask=1, newAxisMask=2),
    ),
    ("TOPK_V2", [ones(2, 9), np.int32(4)], None),
]


@pytest.mark.parametrize(
    ("name", "operands", "options"), CPU_OPERATORS, ids=lambda v: v if isinstance(v, str) else ""
)
def test_shapes_of_operators_that_stay_on_the_cpu(name, operands, options, tmp_path):
    m = GraphWriter()
    inputs = [
        m._add_tensor("operand", np.asarray(value), is_constant=position > 0)
        for position, value in enumerate(operands)
    ]
    m._graph.inputs = inputs[:1]
    types = (np.float32, np.int32) if name == "TOPK_V2" else (np.float32,)
    outputs = [m._add_tensor("result", ones(dtype=dtype), is_constant=False) for dtype in types]
    m._append_operator(name, inputs, outputs, options)
    model = unpack(m.finish(*(Tensor(index, ones(), (1, 0)) for index in outputs)))
    # The results have not even a rank.
    for index in inputs:
        model.subgraphs[0].tensors[index].hasRank = True

    model.operatorCodes[0].version = 2 if name == "BROADCAST_TO" else 1
    interpreter = load(pack(model), use_xnnpack=True)
    interpreter.set_tensor(inputs[0], operands[0])
    interpreter.invoke()
    expected = ["x".join(map(str, interpreter.get_tensor(index).shape)) for index in outputs]
    ir = translate(pack(model), tmp_path, f"--ignore-ops={name}")
    results = re.search(r"tosa\.custom.* -> (.*)", ir)[1]
    assert re.findall(r"tensor<([\dx?]*)x[if]\d+>", results) == expected


def test_a_shape_that_only_the_run_gives_stays_off_the_npu(tmp_path):
    m = OperatorBuilder()
    x = m.conv(m.input(1, 4, 4, 3), 8)
    count = m._add_tensor("count", ints(1, 1, 1, 1), is_constant=False)
    m._graph.inputs.append(count)
    tiled = m._add_operator("TILE", [x.index, count], x.sample, quantization=x.quantization)
    content = with_placeholders(m.finish(m.conv(tiled, 5)))
    _, compiled, messages = compile_model(content, tmp_path)
    assert "the shape of tensor 'tile_5' is known only at run time" in messages
    assert messages.count("which TFLite Micro does not resize") == 1
    assert report(compiled)["cpu_operator_names"] == ["TILE", "CONV_2D"]

    result = unpack(compiled)
    plan = get_plan(result)
    for operator in result.subgraphs[0].operators[1:]:
        (index,) = operator.outputs
        assert plan[index] == -1
        assert list(result.subgraphs[0].tensors[index].shapeSignature) == [-1] * 4


def test_input_shape_reaches_past_a_cpu_operator(tmp_path):
    m = OperatorBuilder()
    content = m.finish(m.conv(m.cpu_conv(m.conv(m.input(1, 70, 3, 3), 4), 4), 4))
    model, compiled, _ = compile_model(content, tmp_path, "--input-shape=1x90x3x3")
    assert report(compiled)["cpu_operator_names"] == ["CONV_2D"]
    resized = unpack(with_placeholders(model.read_bytes()))
    resized.subgraphs[0].tensors[resized.subgraphs[0].inputs[0]].shape = [1, 90, 3, 3]
    inputs = random_inputs(pack(resized))
    assert_close(run_file(compiled, inputs, tmp_path), run_reference(pack(resized), inputs))
    run("carina", "verify", compiled, "--against", model, "--input-shape=1x90x3x3")


@pytest.mark.parametrize("name", ["RESHAPE", "BROADCAST_TO", "CONCATENATION"])
def test_a_cpu_operator_that_cannot_take_the_given_shape(name, tmp_path):
    m = OperatorBuilder()
    x = m.conv(m.input(1, 4, 4, 3), 4)
    other = m.constant(1, 4, 4, 1, quantization=x.quantization)
    y = {
        "RESHAPE": lambda: m.reshape(x, 1, 64),
        "BROADCAST_TO": lambda: m.move(name, x.sample, x, x.shape),
        "CONCATENATION": lambda: m.concatenate(3, x, other),
    }[name]()
    flags = ["--input-shape=1x3x3x3", f"--ignore-ops={name}"]
    _, _, messages = compile_model(m.finish(y), tmp_path, *flags, status=1)
    assert f"operator 1 ({name}" in messages
    assert "the shapes of its inputs do not fit" in messages


def test_a_fixed_size_that_contradicts_the_inputs_is_refused(tmp_path):
    m = OperatorBuilder()
    x = m.conv(m.input(1, 4, 4, 3), 8)
    model = unpack(m.finish(m.apply("L2_NORMALIZATION", x.sample, x)))
    result = model.subgraphs[0].tensors[-1]
    result.shape, result.shapeSignature = [1, 4, 4, 7], [-1, 4, 4, 7]
    _, _, messages = compile_model(pack(model), tmp_path, "--ignore-ops=L2_NORMALIZATION", status=1)
    assert "operator 1 (L2_NORMALIZATION" in messages
    assert "the shapes of its inputs do not fit" in messages
