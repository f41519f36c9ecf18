"""Models with operators that stay on the CPU."""

import numpy as np
import pytest
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import generated
from carina_testing.builder import make_options
from carina_testing.compiled import report, run_file
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, pack, random_inputs, run_reference, unpack
from carina_testing.tools import run

TARGETS = ("ethos-u55-128", "ethos-u65-256")


def compile_model(content, folder, target=TARGETS[0], status=0):
    """The source's and the result's paths, and the messages."""
    model, compiled = folder / "model.tflite", folder / "compiled.tflite"
    model.write_bytes(content)
    result = run("carina", "compile", model, f"--target={target}", "-o", compiled, status=status)
    return model, compiled, result.stderr


def describe_operators(path):
    model = unpack(path)
    names = {code: name for name, code in vars(schema.BuiltinOperator).items()}
    codes = [model.operatorCodes[op.opcodeIndex] for op in model.subgraphs[0].operators]
    return [
        code.customCode.decode() if code.customCode else names[code.builtinCode] for code in codes
    ]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["int8", "uint8", "int16"])
def test_the_cpu_takes_what_breaks_a_limit(kind, target, tmp_path):
    m = OperatorBuilder(kind=kind)
    x = m.conv(m.input(1, 70, 3, 4), 4)
    y = m.add(m.conv(middle := m.cpu_conv(x, 4), 4), m.conv(x, 4))
    model, compiled, messages = compile_model(m.finish(y, middle), tmp_path, target)
    assert "left to the CPU: operator 1 (CONV_2D 'conv_2d_6'): " in messages
    assert "its largest dimension is 65537, but the NPU allows at most 65536" in messages
    assert describe_operators(compiled) == ["ethos-u", "CONV_2D", "ethos-u"]
    inputs = random_inputs(model)
    assert_close(run_file(compiled, inputs, tmp_path), run_reference(model, inputs))
    run("carina", "verify", compiled, "--against", model)


def check_against_tflite(content, folder, operators):
    model, compiled, _ = compile_model(content, folder)
    assert describe_operators(compiled) == operators
    inputs = random_inputs(model)
    assert_close(run_file(compiled, inputs, folder), run_reference(model, inputs))
    run("carina", "verify", compiled, "--against", model)


@pytest.mark.parametrize("kind", ["int8", "uint8"])
def test_no_npu_part_stands_between_cpu_operators(kind, tmp_path):
    m = OperatorBuilder(kind=kind)
    x = m.cpu_conv(m.conv(m.input(1, 70, 3, 4), 4), 4)
    y = m.cpu_conv(m.reshape(x, *x.shape), 4)
    content = m.finish(m.conv(y, 4), y)
    check_against_tflite(content, tmp_path, ["ethos-u", "CONV_2D", "CONV_2D", "ethos-u"])


@pytest.mark.parametrize("seed", range(4))
def test_uint8_results_keep_their_readers(seed, tmp_path):
    m = OperatorBuilder(seed, "uint8")
    maps = [m.conv(m.input(1, 66, 2, 4), 4)]
    for step in range(9):
        x, y = (maps[index] for index in m.rng.integers(len(maps), size=2))
        maps.append(m.add(x, y) if step % 3 else m.cpu_conv(x, 4))
    model, compiled, _ = compile_model(m.finish(*maps), tmp_path)
    inputs = random_inputs(model)
    assert describe_operators(compiled).count("CONV_2D") == 3
    assert_close(run_file(compiled, inputs, tmp_path), run_reference(model, inputs))


@pytest.mark.parametrize("kind", ["int8", "uint8"])
def test_operators_that_were_merged_leave_together(kind, tmp_path):
    m = OperatorBuilder(kind=kind)
    x = m.conv(m.input(1, 140, 1, 4), 4096, 1)
    y = m.move("SPACE_TO_BATCH_ND", x.sample.reshape(2, 70, 1, -1), x, (2, 1), [(0, 0)] * 2)
    # So many weights may overflow an accumulator.
    y = m.conv(y, 4, (65, 1), padding="VALID")
    y = m.move("BATCH_TO_SPACE_ND", y.sample.reshape(1, 12, 1, 4), y, (2, 1), [(0, 0)] * 2)
    merged = ["SPACE_TO_BATCH_ND", "CONV_2D", "BATCH_TO_SPACE_ND"]
    check_against_tflite(m.finish(m.conv(y, 4)), tmp_path, ["ethos-u", *merged, "ethos-u"])


def test_an_lstm_takes_its_state_to_the_cpu(tmp_path):
    m = OperatorBuilder()
    content = m.finish(m.lstm(m.lstm(m.input(1, 2, 65537), 2), 3))
    model, compiled, _ = compile_model(content, tmp_path)
    assert describe_operators(compiled) == ["UNIDIRECTIONAL_SEQUENCE_LSTM", "ethos-u"]
    assert "Compared: the state" in run("carina", "verify", compiled, "--against", model).stdout


def test_operators_are_ordered_for_the_fewest_changes(tmp_path):
    m = OperatorBuilder()
    x = m.input(1, 70, 3, 4)
    branches = [m.conv(m.cpu_conv(m.conv(x, 4), 4), 4) for _ in range(3)]
    model, compiled, _ = compile_model(m.finish(*branches), tmp_path)
    assert describe_operators(compiled) == ["ethos-u", *["CONV_2D"] * 3, "ethos-u"]
    run("carina", "verify", compiled, "--against", model)


def build_with_custom_operator():
    m = OperatorBuilder()
    x = m.conv(m.input(1, 8, 8, 3), 8)
    y = m.apply("CUSTOM", x.sample, x, m.constant(300))
    boxes = m._add_tensor("boxes", np.zeros((), np.float32), is_constant=False)
    m._graph.operators[-1].outputs.append(boxes)
    m._graph.operators[-1].customOptions = list(b"options")
    model = unpack(m.finish(m.conv(y, 5)))
    model.operatorCodes[1].customCode = "Mine"
    model.subgraphs[0].outputs = [*model.subgraphs[0].outputs, boxes]
    for name in ("labels", "OfflineMemoryAllocation"):
        model.metadata = [*(model.metadata or []), schema.MetadataT()]
        model.metadata[-1].name, model.metadata[-1].buffer = name, len(model.buffers)
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.frombuffer(b"cat dog", np.uint8)
    return pack(model)


def test_a_custom_operator_is_kept_whole(tmp_path):
    model, compiled, messages = compile_model(build_with_custom_operator(), tmp_path)
    assert "left to the CPU: operator 1 (Mine 'custom_5')" in messages
    assert report(compiled)["cpu_operator_names"] == ["Mine"]

    def describe(objects):
        graph = objects.subgraphs[0]
        op = graph.operators[1]
        tensors = [graph.tensors[index] for index in (*op.inputs, *op.outputs)]
        constant = objects.buffers[tensors[1].buffer].data.tobytes()
        return op.customOptions.tobytes(), [tensor.name for tensor in tensors], constant

    result = unpack(compiled)
    assert describe(result) == describe(unpack(model))
    metadata = [(entry.name, result.buffers[entry.buffer].data) for entry in result.metadata]
    assert [data.tobytes() for name, data in metadata if name == b"labels"] == [b"cat dog"]
    (plan,) = (data.view("<i4")[3:] for name, data in metadata if name.startswith(b"Offline"))
    known, unknown = result.subgraphs[0].operators[1].outputs
    assert plan[known] >= 0
    assert plan[unknown] == -1

    assert (
        "cannot run operator 1 (Mine)"
        in run("carina", "run", compiled, "--seed=0", status=1).stderr
    )
    assert (
        "Not run: 1 CPU operator(s) (Mine)"
        in run("carina", "verify", compiled, "--against", model).stdout
    )


def test_cpu_operators_pass_through_the_ir(tmp_path):
    model, compiled, _ = compile_model(build_with_custom_operator(), tmp_path)
    assert "not supported" in run("carina-translate", "--import-tflite", model, status=1).stderr
    ir = run("carina-translate", "--import-tflite", "--keep-unsupported", model).stdout
    ir = run("carina-opt", f"--tosa-to-ethosu-pipeline=accelerator={TARGETS[0]}", stdin=ir).stdout
    run("carina-translate", "--emit-ethosu", "-o", tmp_path / "emitted.tflite", stdin=ir)
    assert (tmp_path / "emitted.tflite").read_bytes() == compiled.read_bytes()


def test_control_flow_keeps_its_subgraphs(tmp_path):
    m = OperatorBuilder()
    x = m.conv(m.input(1, 8, 8, 3), 8)
    condition = m._add_tensor("condition", np.ones(1, bool), is_constant=False)
    m._graph.inputs.append(condition)
    options = make_options("If", thenSubgraphIndex=1, elseSubgraphIndex=1)
    y = m._add_operator("IF", [condition, x.index], x.sample, options)
    model = unpack(m.finish(m.conv(y, 4)))
    branch = schema.SubGraphT()
    branch.name, branch.tensors = "branch", [model.subgraphs[0].tensors[x.index]]
    branch.inputs = branch.outputs = [0]
    model.subgraphs.append(branch)

    _, compiled, _ = compile_model(pack(model), tmp_path)
    result = unpack(compiled)
    assert describe_operators(compiled) == ["ethos-u", "IF", "ethos-u"]
    index = result.subgraphs[0].operators[1].builtinOptions.thenSubgraphIndex
    assert result.subgraphs[index].name == b"branch"


def test_a_model_with_nothing_for_the_npu(tmp_path):
    content = generated.build_model("gelu", "int16")
    _, compiled, messages = compile_model(content, tmp_path, status=1)
    assert "the NPU can run none of the model's operators" in messages
    assert "operator 0 (GELU" in messages
    assert not compiled.exists()


def test_public_detector(public_model, tmp_path):
    content = public_model("ssd_mobilenet_v1_uint8").read_bytes()
    model, compiled, _ = compile_model(content, tmp_path)
    assert describe_operators(compiled) == ["ethos-u", "TFLite_Detection_PostProcess"]
    inputs = random_inputs(model)
    assert_close(run_file(compiled, inputs, tmp_path), run_reference(model, inputs))
