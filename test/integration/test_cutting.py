"""`--inputs` and `--outputs` take the part of a model that lies between tensors."""

import numpy as np
import pytest

from carina_testing import cases
from carina_testing.builder import make_options
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, invoke, load, pack, run_steps, unpack
from carina_testing.routes import ROUTES, make_steps, run_route
from carina_testing.tools import interpret, run

TOSA = """
func.func @main(%x: tensor<3xi32>, %y: tensor<3xi32> {carina.name = "y"}) -> tensor<3xi32> {
  %0 = tosa.abs %x : (tensor<3xi32>) -> tensor<3xi32> loc("size")
  %1 = tosa.add %0, %y : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32> loc("sum")
  %2 = tosa.sub %1, %x : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32> loc("rest")
  return %2 : tensor<3xi32>
}
"""


def get_name(content, tensor):
    return unpack(content).subgraphs[0].tensors[tensor.index].name.decode()


def observe(content, inputs, *tensors):
    interpreter = load(content)
    invoke(interpreter, inputs)
    return [interpreter.get_tensor(tensor.index)[None] for tensor in tensors]


@pytest.mark.parametrize("route", ROUTES)
def test_the_middle_of_a_model(route, tmp_path):
    """The other input is still needed, and the custom operators around the part are not."""
    m = OperatorBuilder()
    x, other = m.input(1, 6, 6, 3), m.input(1, 1, 1, 8)
    start = m.tanh(m.conv(x, 4))
    middle = m.conv(start, 8)
    end = m.add(middle, other)
    content = m.finish(m.tanh(end))
    inputs = [value[0] for value in make_steps(content)]
    given, *expected = observe(content, inputs, start, end, middle)
    model = unpack(content)
    tanh = model.operatorCodes[model.subgraphs[0].operators[-1].opcodeIndex]
    tanh.builtinCode, tanh.deprecatedBuiltinCode, tanh.customCode = 32, 32, "unknown"
    flags = [
        f"--inputs={get_name(content, start)}",
        f"--outputs={get_name(content, end)},{get_name(content, middle)}",
    ]
    found = run_route(route, pack(model), [given, inputs[1][None]], tmp_path, *flags)
    assert_close(found, expected)


def test_a_cpu_operator_within_and_another_shape(tmp_path):
    def build(side):
        m = OperatorBuilder()
        x = m.relu(m.input(1, side, side, 3), quantization=(0.01, -128))
        y = m._add_operator("TANH", [x.index], x.sample, None, quantization=(1 / 128, 0))
        pool = make_options("Pool2D", strideH=2, strideW=2, filterHeight=2, filterWidth=2)
        sample = y.sample[:, ::2, ::2]
        z = m._add_operator("MAX_POOL_2D", [y.index], sample, pool, quantization=y.quantization)
        return m.finish(z), x, z

    (small, x, z), (large, *_) = build(4), build(8)
    given, expected = observe(large, [make_steps(large)[0][0]], x, z)
    flags = [f"--inputs={get_name(small, x)}", "--input-shape=1x8x8x3", "--ignore-ops=TANH"]
    assert_close(run_route("npu", small, [given], tmp_path, *flags, on_cpu=["TANH"]), [expected])


def test_state_that_is_read_stays_up_to_date(tmp_path):
    model = unpack(cases.model("float-state"))
    graph = model.subgraphs[0]
    # The gate, which is computed before the variable's next value.
    (gate,) = graph.outputs = graph.operators[7].outputs
    model.signatureDefs = None
    inputs, flag = make_steps(pack(model)), f"--outputs={graph.tensors[gate].name.decode()}"
    found = run_route("interpreter", cases.model("float-state"), inputs, tmp_path, flag)
    assert_close(found, run_steps(pack(model), inputs))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--outputs=nothing_like_it", "names 'nothing_like_it', but the model has no such tensor"),
        ("--outputs={0}x", "; the nearest is '{0}'"),
        ("--outputs={0},{0}", "names '{0}' twice"),
        ("--inputs={1}", "names '{1}', which no operator computes"),
    ],
)
def test_wrong_names(flag, message, tmp_path):
    m = OperatorBuilder()
    constant = m.constant(1, 4)
    content = m.finish(y := m.add(m.input(1, 4), constant))
    names = get_name(content, y), get_name(content, constant)
    (path := tmp_path / "model.tflite").write_bytes(content)
    result = run("carina-translate", "--import-tflite", path, flag.format(*names), status=1)
    assert message.format(*names) in result.stderr


def test_tosa(tmp_path):
    (model := tmp_path / "model.mlir").write_text(TOSA)
    part, flags = tmp_path / "part.mlir", ["--inputs=size", "--outputs=sum"]
    run("carina-translate", "--import-tosa", model, *flags, "-o", part)
    x, y = np.array([[-1, 2, -3], [10, 20, 30]], np.int32)
    assert_close(interpret(part, [x, y], tmp_path), [x + y])
    compiled = tmp_path / "part.tflite"
    run("carina", "compile", model, "--target=ethos-u55-128", *flags, "-o", compiled)
    run("carina", "verify", compiled, "--against", model, *flags)
    assert "no such tensor" in run("carina", "run", model, "--outputs=z", status=1).stderr
