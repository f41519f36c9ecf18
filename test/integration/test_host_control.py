"""Loops and branches that depend on data: their bodies are compiled, and the host runs them."""

import numpy as np
import pytest
import tensorflow as tf

from carina_testing import cases, converter
from carina_testing.compiled import pack_aligned
from carina_testing.reference import assert_close, random_array, run_reference, unpack
from carina_testing.tools import run

NPU = "ethos-u55-128"
WEIGHTS = np.random.default_rng(0).uniform(-0.5, 0.5, (16, 16)).astype(np.float32)


def iterate(x, turns):
    """A branch within a loop, with work before and after, and a value that skips the loop."""
    start = tf.tanh(x @ WEIGHTS)

    def step(i, h):
        y = tf.cond(i % 2 == 0, lambda: tf.tanh(h @ WEIGHTS + start), lambda: tf.nn.relu(h - x))
        return i + 1, y

    _, h = tf.while_loop(lambda i, _: i < turns, step, (0, start))
    return h * start


def iterate_integers(x, turns):
    def step(i, h):
        return i + 1, tf.cond(i < 2, lambda: h + x, lambda: tf.maximum(h - i, -x))

    return tf.while_loop(lambda i, _: i < turns, step, (0, x + x))[1] - x


def convert(folder, function, spec):
    path = folder / f"{function.__name__}.tflite"
    specs = (spec, tf.TensorSpec((), tf.int32))
    path.write_bytes(converter.from_function(function, *specs).convert())
    return path


@pytest.fixture(scope="module")
def floats(tmp_path_factory):
    return convert(tmp_path_factory.mktemp("control"), iterate, tf.TensorSpec((None, 16)))


@pytest.fixture(scope="module")
def integers(tmp_path_factory):
    spec = tf.TensorSpec((2, 16), tf.int32)
    return convert(tmp_path_factory.mktemp("control"), iterate_integers, spec)


def check_turns(model, source):
    rng = np.random.default_rng(1)
    for turns in (0, 1, 5):
        inputs = [
            np.array(turns, np.int32)
            if not info.shape
            else (random_array(rng, "float32", info.shape) * (1 if info.dtype.kind == "f" else 99))
            for info in model.inputs
        ]
        inputs = [x.astype(info.dtype) for x, info in zip(inputs, model.inputs, strict=True)]
        assert_close(model.run(*inputs), run_reference(source, inputs))


@pytest.mark.parametrize("target", [None, "opencl"])
def test_floats_from_tflite(carina, floats, target):
    check_turns(
        carina.compile(floats, target=target).open() if target else carina.load(floats), floats
    )


def test_an_open_batch_reaches_the_bodies(carina, floats):
    compiled = carina.compile(floats, target="opencl", input_shapes={"inputs_0": (3, 16)})
    assert [info.shape for info in compiled.outputs] == [(3, 16)]


def get_names(model, graph):
    codes = [model.operatorCodes[op.opcodeIndex] for op in graph.operators]
    names = {118: "IF", 119: "WHILE"}
    return [(code.customCode or b"").decode() or names.get(code.builtinCode) for code in codes]


def get_plan(model):
    """The offsets of each subgraph, as views."""
    (plan,) = (item for item in model.metadata if item.name == b"OfflineMemoryAllocation")
    words = model.buffers[plan.buffer].data.view(np.int32).copy()
    model.buffers[plan.buffer].data = words.view(np.uint8)
    return np.split(words[3:], np.cumsum([len(graph.tensors) for graph in model.subgraphs])[:-1])


def test_the_npu_runs_the_subgraphs_of_tflite(carina, integers, tmp_path):
    compiled = tmp_path / "compiled.tflite"
    run("carina", "compile", integers, "--target", NPU, "-o", compiled)
    check_turns(carina.load(compiled), integers)
    assert (
        "in the subgraphs of WHILE"
        in run("carina", "verify", compiled, "--against", integers).stdout
    )

    model = unpack(compiled)
    names = [get_names(model, graph) for graph in model.subgraphs]
    assert all("ethos-u" in own for own in names)
    body = model.subgraphs[0].operators[names[0].index("WHILE")].builtinOptions.bodySubgraphIndex
    assert "IF" in names[body]
    # The caller's tensors outlive the body, which must keep clear of them.
    plan = get_plan(model)
    scratch = [tensor.name for tensor in model.subgraphs[0].tensors].index(b"scratch")
    start = plan[body][plan[body] >= 0].min()
    assert start >= model.subgraphs[0].tensors[scratch].shape[0]
    plan[body][plan[body] >= 0] -= start
    compiled.write_bytes(pack_aligned(model))
    assert "among the tensors of its caller" in run("carina", "verify", compiled, status=1).stderr


def test_quantised_layers_in_a_loop(carina, tmp_path):
    def repeat(x, turns):
        def step(i, h):
            return i + 1, tf.tanh(h @ WEIGHTS)

        return tf.while_loop(lambda i, _: i < turns, step, (0, tf.tanh(x @ WEIGHTS)))[1] * x

    rng, source = np.random.default_rng(2), tmp_path / "quantised.tflite"
    setup = converter.from_function(repeat, tf.TensorSpec((1, 16)), tf.TensorSpec((), tf.int32))
    setup.optimizations = [tf.lite.Optimize.DEFAULT]
    setup.representative_dataset = lambda: (
        {"inputs_0": random_array(rng, "float32", (1, 16)), "inputs_1": np.array(turns, np.int32)}
        for turns in range(6)
    )
    source.write_bytes(converter.convert_loops(setup))
    compiled = carina.compile(source, target=NPU)
    assert set(compiled.report()["cpu_operator_names"]) == {"DEQUANTIZE", "QUANTIZE", "WHILE"}
    check_turns(compiled.open(), source)


# The branch reads values from outside, and writes a variable.
LOOP = """
!t = tensor<8xi32>
!n = tensor<1xi32>
!b = tensor<1xi1>
tosa.variable @count = dense<0> : !n
func.func @main(%x: !t, %limit: !n) -> (!t, !n) {
  %zero = "tosa.const"() <{values = dense<0> : !n}> : () -> !n
  %two = "tosa.const"() <{values = dense<2> : !n}> : () -> !n
  %one = "tosa.const"() <{values = dense<STEP> : !n}> : () -> !n
  %start = tosa.minimum %x, %limit : (!t, !n) -> !t
  %r:2 = tosa.while_loop (%i = %zero, %h = %start) : (!n, !t) -> (!n, !t) {
    %goes = tosa.greater %limit, %i : (!n, !n) -> !b
    tosa.yield %goes : !b
  } do {
  ^bb0(%i: !n, %h: !t):
    %early = tosa.greater %two, %i : (!n, !n) -> !b
    %y = tosa.cond_if %early : !b -> !t {
      %sum = tosa.add %h, %i : (!t, !n) -> !t
      tosa.yield %sum : !t
    } else {
      %old = tosa.variable_read @count : !n
      %new = tosa.add %old, %two : (!n, !n) -> !n
      tosa.variable_write @count, %new : !n
      tosa.yield %start : !t
    }
    %next = tosa.add %i, %one : (!n, !n) -> !n
    tosa.yield %next, %y : !n, !t
  }
  %out = tosa.sub %r#1, %two : (!t, !n) -> !t
  %total = tosa.variable_read @count : !n
  return %out, %total : !t, !n
}
"""


@pytest.fixture
def loop(tmp_path):
    (tmp_path / "loop.mlir").write_text(LOOP.replace("STEP", "1"))
    return tmp_path / "loop.mlir"


@pytest.mark.parametrize("target", [None, "opencl", NPU])
def test_from_tosa(carina, loop, target):
    model = carina.load(
        carina.compile(loop, target=target, verify_passes=True).data if target else loop
    )
    x, count = np.arange(-4, 4, dtype=np.int32), 0
    for limit in (2, 0, 5, 3):
        h = start = np.minimum(x, limit)
        for i in range(limit):
            h, count = (h + i, count) if i < 2 else (start, count + 2)
        assert_close(model.run(x, np.int32([limit])), [h - 2, np.int32([count])])


def test_an_endless_loop_is_an_error(carina):
    model = carina.load(LOOP.replace("STEP", "0"))
    with pytest.raises(carina.CarinaError, match="has not ended after 100000 turns"):
        model.run(np.zeros(8, np.int32), np.int32([1]))


def test_a_raw_file_cannot_hold_a_loop(loop, tmp_path):
    flags = ("--target", NPU, "--output-format=raw", "-o", tmp_path / "out.npz")
    message = run("carina", "compile", loop, *flags, status=1).stderr
    assert "cannot hold an operator for the CPU, such as WHILE" in message


@pytest.mark.parametrize("kind", ["tosa", "tflite", "signatures"])
@pytest.mark.parametrize("target", ["opencl", NPU])
def test_pipelines_and_saved_ir_give_the_same_bytes(carina, loop, integers, kind, target, tmp_path):
    source = {"tosa": loop, "tflite": integers, "signatures": cases.model("signatures")}[kind]
    expected = carina.compile(source, target=target).data
    imported, lowered, result = (tmp_path / name for name in ("a.mlir", "b.mlir", "result"))
    importer = ["--import-tosa"] if kind == "tosa" else ["--import-tflite", "--keep-unsupported"]
    run("carina-translate", *importer, source, "--mlir-print-debuginfo", "-o", imported)
    pipeline, emitter, last = (
        (f"--tosa-to-ethosu-pipeline=accelerator={NPU}", "--emit-ethosu", "npu-share-constants")
        if target == NPU
        else ("--tosa-to-opencl-pipeline", "--emit-clpkg", "outline-host-functions")
    )
    dump = run(
        "carina-opt", imported, pipeline, "--mlir-print-debuginfo", "-o", lowered,
        "--mlir-disable-threading", f"--mlir-print-ir-after={last}",
    ).stderr  # fmt: skip
    run("carina-translate", emitter, lowered, "-o", result)
    assert result.read_bytes() == expected
    saved = tmp_path / "c.mlir"
    saved.write_text(dump[dump.index("// -----//") :])
    for path in (imported, saved, lowered):
        assert carina.compile(path, target=target).data == expected
